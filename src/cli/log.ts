import type { Broker } from '../broker.js';
import type { Alert } from '../model/health.js';
import { plural } from '../model/words.js';
import { jsonLine, printable, timestamp } from './terminal.js';

// The log of `lastword serve`.

/** Writes one line: the text, or as JSON the event and its fields. */
type Log = (event: string, text: string, fields?: object) => void;

export function createLog(json: boolean | undefined): Log {
  return (event, text, fields) => {
    const at = timestamp(Date.now());
    console.log(json ? jsonLine({ at, event, ...fields }) : `${at}  ${printable(text)}`);
  };
}

export function logEvents(broker: Broker, log: Log): void {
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
  broker.on('stuck', (alert) => logAlert(alert, log));
  broker.on('unstuck', (alert) => logAlert(alert, log));
  broker.on('warning', ({ code, message, destination }) => {
    // The `stuck` listener has already logged each alert.
    if (code !== 'stuck') log('warning', `Warning: ${message}`, { code, destination, reason: message });
  });
  broker.on('recovered', () => log('recovered', 'Recovered: the store is open again'));
  broker.on('error', (error) => log('error', `Error: ${error.message}`, { reason: error.message }));
}

function logAlert({ type, destination, entity, id, since, lastFailure }: Alert, log: Log): void {
  // Only the code is logged: a failure's reason can quote a body, and `purge` cannot erase a log.
  const code = lastFailure?.code;
  const subject = entity === undefined ? id && `message ${id}` : `entity ${entity}`;
  const about = `${destination}${subject ? `, ${subject}` : ''}`;
  const text =
    type === 'stuck'
      ? `Stuck: ${about}, since ${timestamp(since)}${code ? ` (${code})` : ''}`
      : `Unstuck: ${about}`;
  log(type, text, { destination, entity, id, since: timestamp(since), code });
}
