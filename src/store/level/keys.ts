import { isFinal } from '../../model/message.js';
import type { MessageRecord, Subject } from '../records.js';
import type { Range } from './key-value.js';

// Numbers have a fixed width, so that keys sort in their order. Names follow their length, so that
// ("a:b", "c") and ("a", "b:c") cannot collide.

const WIDTH = 14;

const name = (text: string): string => `${text.length}:${text}`;

export const sortable = (number: number): string => String(number).padStart(WIDTH, '0');

/** The number that a key ends with. */
export const numberIn = (key: string): number => Number(key.slice(-WIDTH));

export const under = (prefix: string): Range => ({ gt: prefix, lt: `${prefix}~` });

/** The first letter of each kind of key. Keys that start with `!` belong to the store itself. */
export const kinds = {
  attempt: 'a',
  destination: 'd',
  marks: 'e',
  idempotency: 'k',
  live: 'l',
  sheet: 'm',
  byEntity: 'n',
  orphan: 'o',
  schedule: 'p',
  reply: 'r',
  byFinalState: 's',
  journal: 't',
  trouble: 'w',
  /** Last, so that new bodies lie beyond every table, and LevelDB moves them down its levels without rewriting. */
  bundle: 'z',
} as const;

export const keys = {
  counters: 'counters',
  /** In a backup or a salvaged copy, until it is first opened. */
  restored: 'copy',
  /** The numbers of transitions that each restore has left out. */
  restores: 'journal-restores',
  /** Where erased messages may still be in the files. */
  garbage: 'garbage',
  /** What retention has worked out about the dates of format 1's runs. */
  runDates: 'journal-dates',
  /** The idempotency key of a purged message. */
  orphan: (arrival: number): string => kinds.orphan + sortable(arrival),
  destination: (destination: string): string => kinds.destination + name(destination),
  /** What was fixed on acceptance, of sixteen messages that arrived in a row. */
  fixed: (sheet: number): string => kinds.sheet + sortable(sheet),
  /** What changes of them. It comes next, so that one read of the disk finds both. */
  progress: (sheet: number): string => `${keys.fixed(sheet)}+`,
  /** The bodies of messages that arrived together, under the arrival number of the first. */
  bundle: (arrival: number): string => kinds.bundle + sortable(arrival),
  /** The body of a reply that is too long for its message's record. */
  reply: (arrival: number): string => kinds.reply + sortable(arrival),
  /** Attempts before the latest, which is in the message's record. */
  attempt: (arrival: number, number: number): string => kinds.attempt + sortable(arrival) + sortable(number),
  marks: (destination: string, entity: string): string => kinds.marks + name(destination) + name(entity),
  idempotency: (destination: string, key: string): string =>
    kinds.idempotency + name(destination) + name(key),
  schedule: (schedule: string): string => kinds.schedule + name(schedule),
  /** An entity that is failing, or a message without one. */
  trouble: ({ destination, entity, id }: Subject): string =>
    kinds.trouble + name(destination) + (entity === undefined ? `#${id}` : name(entity)),
  /** A run of transitions, under the `seq` of its last. */
  journalEntry: (lastSeq: number): string => kinds.journal + sortable(lastSeq),
} as const;

/**
 * The prefixes of the indexes. An entry's key ends with the number of a sheet, and its value has a bit for
 * each message of that sheet that is in the index.
 */
export const indexes = {
  /** Messages that are not final. Opening reads these and no others. */
  live: kinds.live,
  byFinalState: (destination: string, state: string): string =>
    `${kinds.byFinalState}${name(destination)}${state}:`,
  byEntity: (destination: string, entity: string): string =>
    kinds.byEntity + name(destination) + name(entity),
} as const;

/** The indexes that a message belongs in. */
export function indexesOf({ destination, entity, state }: MessageRecord): string[] {
  const byState = isFinal(state) ? indexes.byFinalState(destination, state) : indexes.live;
  return entity === undefined ? [byState] : [byState, indexes.byEntity(destination, entity)];
}
