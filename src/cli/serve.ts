import { codeOf, LastwordError, reasonOf } from '../model/errors.js';
import { openBroker } from '../open.js';
import { chooseStore, type StoreFlags } from './choose-store.js';
import { attributeToFile, findConfig, loadConfig } from './config-file.js';
import { createLog, ServeLogger } from './log.js';
import { nextSignal } from './signals.js';
import { jsonLine } from './terminal.js';

interface ServeFlags extends StoreFlags {
  config?: string;
  port?: number;
  host?: string;
  json?: boolean;
}

export async function serve(flags: ServeFlags): Promise<void> {
  const log = createLog(flags.json);
  const file = findConfig(flags.config);
  const { listen, graceMs, onStart, ...options } = await loadConfig(file);
  const { unusedFolder, ...storeOptions } = await chooseStore(options, flags, file);
  const givenToken = listen.token ?? (process.env.LASTWORD_TOKEN || undefined);
  const stopSignal = nextSignal();
  const ownLogger = new ServeLogger(log);
  const logger = options.logger ?? ownLogger;
  const broker = await openBroker({ ...options, ...storeOptions, logger }).catch(attributeToFile(file));
  if (logger === ownLogger) ownLogger.follow(broker);

  try {
    const { url, token } = await broker
      .listen({
        ...listen,
        port: flags.port ?? listen.port,
        host: flags.host ?? listen.host,
        token: givenToken,
      })
      .catch(suggestPortFlag)
      .catch(attributeToFile(file));
    // A configured token is never logged. A generated token is, since the user has no other way to learn it.
    const generated = givenToken ? undefined : token;
    const consoleNote = listen.only ? '' : `, with the console at ${url}/`;
    log('listening', `Listening on ${url}${consoleNote}`, { url, token: generated });
    if (unusedFolder !== undefined) {
      const reason = `--database takes the place of the store at ${unusedFolder}, so nothing is delivered from there.`;
      log('warning', `Warning: ${reason}`, { reason });
    }
    for (const [index, { name, to }] of (listen.senders ?? []).entries()) {
      const urls = to.map(
        (each) =>
          `${url}/${Object.hasOwn(options.topics ?? {}, each) ? 'topics' : 'destinations'}/${encodeURIComponent(each)}/messages`,
      );
      log('sender', `Sender ${name ?? index} can post to ${urls.join(' and ')}`, { name, to, urls });
    }
    if (generated && !flags.json) {
      console.log('No token was set, so this run has one of its own. For the other commands:');
      console.log(`  export LASTWORD_URL=${url} LASTWORD_TOKEN=${token}`);
      if (!listen.only) console.log(`This link opens the console, signed in:\n  ${url}/#token=${token}`);
      if (!listen.senders?.length && !listen.only) console.log(senderHint(Object.keys(options.destinations)));
    }
    ownLogger.start();
    const started = (async () => onStart?.(broker))().catch((cause) => {
      throw new Error(`${file}: onStart failed: ${reasonOf(cause)}`, { cause });
    });
    // `onStart` may be waiting for a receiver that is down, which must not hold up a stop.
    const signal = await Promise.race([stopSignal, started.then(() => stopSignal)]);
    log('stopping', `Stopping on ${signal}`, { signal });
  } finally {
    ownLogger.start();
    await broker.close({ graceMs });
  }
  log('stopped', 'Stopped');
}

function suggestPortFlag(error: unknown): never {
  if (!(error instanceof LastwordError) || codeOf(error.cause) !== 'EADDRINUSE') throw error;
  throw new LastwordError(error.code, `${error.message} "--port 0" takes any free port.`, { cause: error });
}

function senderHint([destination = 'crm']: string[]): string {
  return (
    'That token allows everything. Give a program that only sends a login of its own, in the config file:\n' +
    `  listen: { senders: [{ name: 'erp', token: process.env.ERP_TOKEN, to: [${jsonLine(destination)}] }] }`
  );
}
