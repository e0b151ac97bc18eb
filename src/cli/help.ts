// What `--help` prints below the options.

export const EXIT_HELP = `
Exit codes:
  0  done
  1  the broker refused, or something failed
  2  the command line or an option is wrong
  3  the broker could not be reached
  4  with --wait, a message settled without being delivered`;

export const CONFIG_HELP = `
A config file, lastword.config.mjs, in a folder where lastword is installed:

  import { defineConfig, http } from 'lastword';

  export default defineConfig({
    path: 'data',
    destinations: {
      crm: http({ url: 'https://crm.example/orders', entity: 'order/id', version: 'order/revision' }),
    },
  });

It takes the options of openBroker, and also listen, graceMs and onStart(broker). "lastword init" writes one.

The token is listen.token in the config file, or else LASTWORD_TOKEN, or else generated and printed.
It allows everything, so give a program that only sends a login of its own:

    listen: { senders: [{ name: 'erp', token: process.env.ERP_TOKEN, to: ['crm'] }] },

The store is --database, or else the config file's store, or else LASTWORD_DATABASE_URL, or else its path.
The variable is refused while that path holds a store.`;

export const COPY_HELP = `
<from> and <to> are each a folder, a postgres:// URL, or env:NAME for a variable that holds the URL.
The target must be empty. The source is left as it is, so start no broker on it afterwards.

Examples:
  lastword copy ./data env:DATABASE_URL
  lastword copy postgres://app@db.example/shop ./data --schema outbox`;

export const SEND_HELP = `
Examples:
  lastword send crm order.json order.xml
  lastword send crm orders.jsonl --idempotency-key import-7
  echo '{"status":"paid"}' | lastword send crm --entity 4711 --version 3 --wait`;
