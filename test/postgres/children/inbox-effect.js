// Books an invoice in an effect, says so, and finishes the effect when it is told to.
import { once } from 'node:events';
import { openInbox } from 'lastword/inbox';
import { postgres } from 'lastword/postgres';

const { url, schema, effectTimeoutMs } = JSON.parse(process.argv[2]);
const inbox = await openInbox({ store: postgres({ url, schema }), effectTimeoutMs });

async function effect({ transaction }) {
  await transaction.query(`insert into ${schema}.invoices values ('child')`);
  process.send('booked');
  await once(process, 'message');
  return 'child';
}

process.send(
  await inbox.once('k', effect, { fence: { entity: 'x', sequence: 1 } }).catch(({ code }) => code),
);
