import { type ErrorCode, LastwordError } from '../model/errors.js';
import type { Alert, Health, Warning } from '../model/health.js';
import type { DestinationStats, Skip, Transition } from '../model/message.js';
import { plural } from '../model/words.js';
import type { Share } from '../store/shared.js';
import type { Level, Line, LogFields } from './logger.js';

// What the log says. A failure is told by its code: its reason can quote a body, and `purge` cannot erase a log.

/** The broker words these errors itself. Any other may have been thrown by the user's code, and quote anything. */
const OWN_ERRORS: ErrorCode[] = ['store_failed', 'store_damaged', 'store_too_new', 'broker_failed'];

const line = (level: Level, fields: LogFields, text: string): Line => ({ level, fields, text });
const iso = (time: number): string => new Date(time).toISOString();
const inBrackets = (text: string | undefined): string => (text ? ` (${text})` : '');

export function faulted({ id, destination, entity, attempt, reason }: Transition): Line {
  const about = `${id} to ${destination}${entity === undefined ? '' : `, entity ${entity}`}`;
  const fields = { event: 'faulted', id, destination, entity, attempt, reason };
  return line('error', fields, `Faulted: ${about} (${reason})`);
}

export function alerted({ type, destination, entity, id, since, lastFailure }: Alert): Line {
  const code = lastFailure?.code;
  const subject = entity === undefined ? id && `message ${id}` : `entity ${entity}`;
  const about = `${destination}${subject ? `, ${subject}` : ''}`;
  const fields = { event: type, destination, entity, id, since: iso(since), code };
  return type === 'stuck'
    ? line('warn', fields, `Stuck: ${about}, since ${fields.since}${inBrackets(code)}`)
    : line('info', fields, `Unstuck: ${about}`);
}

export function healthChanged(
  destination: string,
  { health, lastFailure, members }: DestinationStats,
  previous: Health,
  share: Share | undefined,
): Line {
  const code = health === 'failing' ? lastFailure?.code : undefined;
  const partition = share && share.count > 1 ? numberOf(share) : undefined;
  return line(
    health === 'failing' || health === 'held' ? 'warn' : 'info',
    { event: 'health', destination, partition, health, previous, code, members },
    `Health: ${share ? nameOf(share) : destination} is ${health}${inBrackets(code)}, and was ${previous}`,
  );
}

export const tookOver = (share: Share): Line =>
  line('info', { event: 'takeover', ...placeOf(share) }, `Takeover: this replica delivers ${nameOf(share)}`);

export const released = (share: Share): Line =>
  line('info', { event: 'released', ...placeOf(share) }, `Released: ${nameOf(share)}`);

export const warned = ({ code, destination, message }: Warning): Line =>
  line('warn', { event: 'warning', code, destination, reason: message }, `Warning: ${message}`);

export function skipped({ schedule, at, reason, count }: Skip): Line {
  const text = `Skipped: ${plural(count, 'tick')} of ${schedule} (${reason})`;
  return line('warn', { event: 'skipped', schedule, tick: iso(at), reason, count }, text);
}

export const recovered = (): Line =>
  line('info', { event: 'recovered' }, 'Recovered: the store is open again');

export function failed(error: Error): Line {
  const code = error instanceof LastwordError ? error.code : undefined;
  const reason =
    code && OWN_ERRORS.includes(code)
      ? error.message
      : `${code ?? error.name}. Its message may quote a body, so only the "error" event has it.`;
  const stack = framesOf(error.cause instanceof Error ? error.cause : error);
  return line('error', { event: 'error', code, reason, stack }, `Error: ${reason}`);
}

/** The stack without the message that it starts with. */
function framesOf({ stack = '', message }: Error): string {
  const lines = String(stack).replace(message, '').split('\n');
  return lines.filter((each) => each.startsWith('    at ')).join('\n');
}

/** From 1, as in the console and the command. */
const numberOf = ({ index }: Share): number => index + 1;

const placeOf = (share: Share) => ({
  destination: share.destination,
  partition: numberOf(share),
  partitions: share.count,
});

const nameOf = (share: Share): string =>
  share.count > 1
    ? `${share.destination}, partition ${numberOf(share)} of ${share.count}`
    : share.destination;
