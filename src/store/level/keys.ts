import type { MessageState } from '../../../machines/message.js';
import { RANDOM_ID_LENGTH } from '../../model/id.js';
import { groupPart, keyPart } from '../../model/member.js';
import { isFinal } from '../../model/message.js';
import type { Subject } from '../records.js';
import type { Range } from './key-value.js';
import { arrivalInOldId } from './old-ids.js';

// Numbers have a fixed width, so that keys sort in their order. Names follow their length in UTF-16 code units, so that
// ("a:b", "c") and ("a", "b:c") cannot collide. Where a comment names a type, the value is that type's JSON.

const WIDTH = 14;

const name = (text: string): string => `${text.length}:${text}`;

export const sortable = (number: number): string => String(number).padStart(WIDTH, '0');

/** The number that a key ends with. */
export const numberIn = (key: string): number => Number(key.slice(-WIDTH));

export const under = (prefix: string): Range => ({ gt: prefix, lt: `${prefix}~` });

/** A key without the number that it ends with. */
export const withoutNumber = (key: string): string => key.slice(0, -WIDTH);

/** Splits a part of a key that starts with a name into that name and what follows it. */
export function splitName(text: string): [name: string, rest: string] {
  const start = text.indexOf(':') + 1;
  const end = start + Number.parseInt(text, 10);
  return [text.slice(start, end), text.slice(end)];
}

/**
 * The first letter of each kind of key. Keys that start with `!` belong to the database itself. Opening verifies all
 * that sorts before `recordPage`, so a kind that grows with the history belongs after it.
 */
export const kinds = {
  attempt: 'a',
  destination: 'd',
  marks: 'e',
  idempotency: 'k',
  live: 'l',
  recordPage: 'm',
  /** Only in formats 1 and 2. */
  oldByEntity: 'n',
  purgedKey: 'o',
  schedule: 'p',
  holders: 'q',
  reply: 'r',
  byDestinationAndFinalState: 's',
  journal: 't',
  byFinalState: 'u',
  member: 'v',
  trouble: 'w',
  byEntity: 'x',
  byId: 'y',
  /** Last, so that new bodies lie beyond every table, and LevelDB moves them down its levels without rewriting. */
  bodyBlock: 'z',
} as const;

/** What the keys of a group's members start with, if their own start with `prefix`. */
export const memberPrefix = (group: string, prefix: string): string => kinds.member + name(group) + prefix;

export const keys = {
  /** `StoredCounters`. */
  counters: 'counters',
  /** Present in a backup or a salvaged copy, until the engine first commits to it. `restores.ts` has its values. */
  restored: 'copy',
  /** The numbers of transitions that each restore has left out, as a list of `Restore`. */
  restores: 'journal-restores',
  /** Where erased messages may still be in the files: `Garbage`. */
  garbage: 'garbage',
  /** What has been worked out about the dates of format 1's journal chunks: `JournalDates`. */
  journalDates: 'journal-dates',
  /** The idempotency key of a purged message, as a JSON string, so that retention finds it. */
  purgedKey(id: string): string {
    const arrival = arrivalInOldId(id);
    return kinds.purgedKey + (arrival === undefined ? `#${id}` : sortable(arrival));
  },
  /**
   * The messages whose ids start like this one. Ids may share an entry freely, so unusual characters are replaced,
   * which keeps these keys in the same order as text and as bytes.
   */
  idPrefix: (id: string): string => `${kinds.byId}${id.slice(0, -RANDOM_ID_LENGTH).replace(/\W/g, '-')}:`,
  /** `DestinationRecord`. */
  destination: (destination: string): string => kinds.destination + name(destination),
  /** `DestinationRecord`. A NUL ends the key, so that a range can begin with a key that is the whole of a prefix. */
  member: (member: string): string => `${memberPrefix(groupPart(member) as string, keyPart(member))}\0`,
  /** What was fixed on acceptance, of the messages of one record page: a line for each slot, with its row or nothing. */
  fixed: (page: number): string => kinds.recordPage + sortable(page),
  /** What changes of them. It sorts next, so that one read of the disk finds both. */
  progress: (page: number): string => `${keys.fixed(page)}+`,
  /** The bodies of messages that arrived together, under the arrival number of the first. */
  bodyBlock: (arrival: number): string => kinds.bodyBlock + sortable(arrival),
  /** How many messages have the shared body that is stored under this arrival number. */
  holders: (block: number): string => kinds.holders + sortable(block),
  /** The body of a reply and then its attachments, if together they are too long for the message's record. */
  reply: (arrival: number): string => kinds.reply + sortable(arrival),
  /** An `Attempt` before the latest, which is in the message's record. */
  attempt: (arrival: number, number: number): string => kinds.attempt + sortable(arrival) + sortable(number),
  /** A row of `encodeMarks`. */
  marks: (destination: string, entity: string): string => kinds.marks + name(destination) + name(entity),
  /** `IdempotencyRecord`. */
  idempotency: (destination: string, key: string): string =>
    kinds.idempotency + name(destination) + name(key),
  /** `ScheduleRecord`. */
  schedule: (schedule: string): string => kinds.schedule + name(schedule),
  /** The `TroubleRecord` of an entity that is failing, or of a message without one. */
  trouble: ({ destination, entity, id }: Subject): string =>
    kinds.trouble + name(destination) + (entity === undefined ? `#${id}` : name(entity)),
  /** A chunk of transitions, under the `seq` of its last. */
  journalChunk: (lastSeq: number): string => kinds.journal + sortable(lastSeq),
} as const;

/**
 * The prefixes of the indexes. An entry's key ends with the number of a record page, and its value is a decimal number
 * with a bit for each message of that page that is in the index, the lowest for slot 0. An entry with no bits is deleted,
 * as is a page with no records.
 */
export const indexes = {
  /** Messages that are not final. Opening reads these and no others, and indexes them by state in memory. */
  live: kinds.live,
  /** Without a destination, it covers all of them. */
  byFinalState: (state: string, destination?: string): string =>
    destination === undefined
      ? `${kinds.byFinalState}${state}:`
      : `${kinds.byDestinationAndFinalState}${name(destination)}${state}:`,
  /** The entity comes first, so that its indexes at all destinations lie together. */
  byEntity: (entity: string, destination: string): string => entityIndexes(entity) + name(destination),
  /** It is kept and checked as an entity's index is. No entity's starts with `#`. */
  byTopic: (topic: string): string => `${kinds.byEntity}#${name(topic)}`,
  oldByEntity: (entity: string, destination: string): string =>
    kinds.oldByEntity + name(destination) + name(entity),
} as const;

/** What an entity's indexes at all destinations start with. */
export const entityIndexes = (entity: string): string => kinds.byEntity + name(entity);

/** The name under which the messages of all of a group's members are indexed by state. */
export const allMembersOf = (group: string): string => `${group}/`;

/** The names under which a destination's messages are. Any name with a slash is taken for a member's, which harms none. */
export function listsOf(destination: string): string[] {
  const group = groupPart(destination);
  return group === undefined ? [destination] : [destination, allMembersOf(group)];
}

const LIVE_INDEXES = [indexes.live];
/** The last answer for each final state. Neighbours mostly share it, and a string that is reused is quick to look up. */
const recentIndexes = new Map<MessageState, { destination: string; prefixes: string[] }>();

/** The indexes that a message is in because of its state. */
export function stateIndexes(state: MessageState, destination: string): readonly string[] {
  if (!isFinal(state)) return LIVE_INDEXES;
  const recent = recentIndexes.get(state);
  if (recent?.destination === destination) return recent.prefixes;
  const prefixes = [undefined, ...listsOf(destination)].map((each) => indexes.byFinalState(state, each));
  recentIndexes.set(state, { destination, prefixes });
  return prefixes;
}

/** The only one that formats 1 and 2 have. */
export function oldStateIndex(state: MessageState, destination: string): string {
  return isFinal(state) ? indexes.byFinalState(state, destination) : indexes.live;
}
