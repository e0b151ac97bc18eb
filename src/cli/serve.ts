import { plural } from '../model/words.js';
import { openBroker } from '../open.js';
import { blame, findConfig, loadConfig } from './config-file.js';
import { nextSignal } from './signals.js';
import { jsonLine, printable, timestamp } from './terminal.js';

interface ServeFlags {
  config?: string;
  port?: number;
  host?: string;
  json?: boolean;
}

export async function serve(flags: ServeFlags): Promise<void> {
  const log = (event: string, text: string, fields: object = {}): void => {
    const at = timestamp(Date.now());
    console.log(flags.json ? jsonLine({ at, event, ...fields }) : `${at}  ${printable(text)}`);
  };

  const file = findConfig(flags.config);
  const { listen, graceMs, ...options } = await loadConfig(file);
  const givenToken = listen.token ?? (process.env.LASTWORD_TOKEN || undefined);
  const stopSignal = nextSignal();
  const broker = await openBroker(options).catch(blame(file));

  broker.on('transition', ({ to, id, destination, entity, attempt, reason }) => {
    if (to !== 'faulted') return;
    const about = `${id} to ${destination}${entity === undefined ? '' : `, entity ${entity}`}`;
    log('faulted', `Faulted: ${about} (${reason})`, { id, destination, entity, attempt, reason });
  });
  broker.on('skip', ({ schedule, at, reason, count }) =>
    log('skipped', `Skipped: ${plural(count, 'tick')} of ${schedule} (${reason})`, {
      schedule,
      tick: timestamp(at),
      reason,
      count,
    }),
  );
  broker.on('recovered', () => log('recovered', 'Recovered: the store is open again'));
  broker.on('error', (error) => log('error', `Error: ${error.message}`, { reason: error.message }));

  try {
    const { url, token } = await broker
      .listen({
        ...listen,
        port: flags.port ?? listen.port,
        host: flags.host ?? listen.host,
        token: givenToken,
      })
      .catch(blame(file));
    // A token that was given is never logged. One that was generated can be learnt in no other way.
    const generated = givenToken ? undefined : token;
    const consoleNote = listen.only ? '' : `, with the console at ${url}/`;
    log('listening', `Listening on ${url}${consoleNote}`, { url, token: generated });
    for (const [index, { name, to }] of (listen.senders ?? []).entries()) {
      const urls = to.map((each) => `${url}/destinations/${encodeURIComponent(each)}/messages`);
      log('sender', `Sender ${name ?? index} can post to ${urls.join(' and ')}`, { name, to, urls });
    }
    if (generated && !flags.json) {
      console.log(
        `No token was set, so this run has one of its own:\n  export LASTWORD_URL=${url} LASTWORD_TOKEN=${token}`,
      );
      if (!listen.senders?.length && !listen.only) console.log(senderHint(Object.keys(options.destinations)));
    }
    const signal = await stopSignal;
    log('stopping', `Stopping on ${signal}`, { signal });
  } finally {
    await broker.close({ graceMs });
  }
  log('stopped', 'Stopped');
}

function senderHint([destination = 'crm']: string[]): string {
  return (
    'That token allows everything. Give a program that only sends a login of its own, in the config file:\n' +
    `  listen: { senders: [{ name: 'erp', token: process.env.ERP_TOKEN, to: [${jsonLine(destination)}] }] }`
  );
}
