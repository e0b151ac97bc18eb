import type { DestinationState } from '../../machines/destination.js';
import type { MessageState } from '../../machines/message.js';
import type { SequencerState } from '../../machines/sequencer.js';
import type { Attempt, MemberCounts, Transition } from '../model/message.js';
import type { Criteria } from './criteria.js';
import type { CauseCount } from './fault-counts.js';
import type {
  Counters,
  DestinationRecord,
  EntityKey,
  IdempotencyKey,
  IdempotencyRecord,
  MarksRecord,
  MessageRecord,
  PurgedKey,
  Restore,
  ScheduleRecord,
  Subject,
  TroubleRecord,
} from './records.js';

/**
 * Where one partition's messages, marks and transitions are kept.
 *
 * A read may take any time, and sees every commit that had resolved when it was called. What it returns is the
 * caller's own to change. Any method rejects with `store_failed` or `store_damaged` if it cannot do its job.
 */
export type Store = EngineStore & QueryStore & MaintainedStore & { close(): Promise<void> };

/** What the engine uses. It is the only writer. */
export interface EngineStore {
  /** To be called once, before anything else. */
  head(): Promise<Head>;
  /** The messages that are not final, in pages and oldest first. To be read to its end once, after `head`. */
  backlog(): AsyncIterable<MessageRecord[]>;
  troubles(): AsyncIterable<TroubleRecord[]>;
  /** It may also see the commit that is in flight. */
  load(wanted: Partial<Wanted>): Promise<Loaded>;
  /**
   * Stores all of the changes or none, and resolves once they are durable. It takes what it needs before it returns,
   * since the records go on changing. Only one commit may be in flight, and after one has failed, all do.
   */
  commit(changes: Changes): Promise<void>;
  /** In place of a commit that would change nothing. Statuses need not be durable: recovery works them out again. */
  publish(statuses: DestinationStatus[]): void | Promise<void>;
  /** The arrival number of the message that follows the one with this number. It is above all that the store has. */
  arrivalAfter(last: number): number;
}

/** What users are shown. It never includes a commit that is not durable yet. */
export interface QueryStore {
  record(id: string): Promise<MessageRecord | undefined>;
  /** All of one message, as it was at one moment. */
  message(id: string): Promise<WholeMessage | undefined>;
  list(query: ListQuery): Promise<{ items: ListedMessage[]; hasMore: boolean }>;
  /** A bounded page of the retained transitions that follow `seq`. Only an empty page means the end. */
  transitionsAfter(seq: number): Promise<Transition[]>;
  /** The records of a group's members, in the order of their names' bytes. A short page means the end. */
  members(query: MemberQuery): Promise<DestinationRecord[]>;
  /** In the order in which they were first published. A group has one, and its members none. */
  statuses(): Promise<DestinationStatus[]>;
  schedules(): Promise<Map<string, ScheduleRecord>>;
  /** Whether every status says `isIdle`. */
  isIdle(): Promise<boolean>;
}

/** What retention, purges and backups use. Times are in steady time. */
export interface MaintainedStore {
  /** A bounded page of the journal's oldest chunks, as far as they were committed by `cutOff`. */
  expiredChunks(cutOff: number, now: number): Promise<JournalChunk[]>;
  /** Whether enough has been erased to be worth a `reclaim`, or a commit's `reclaimBy` has come. */
  isReclaimDue(now: number): boolean;
  /** Resolves once no file holds what has been erased so far, or sooner if `isTimeUp`. Commits go on meanwhile. */
  reclaim(isTimeUp?: () => boolean): Promise<void>;
  /** Verifies a little of what opening left unread. Resolves with false once nothing is left. */
  verifyMore(): Promise<boolean>;
  /** Writes a consistent copy into a new folder. */
  backUp(path: string): Promise<void>;
}

/** What a store holds beside its messages and entities. */
export interface Head {
  counters: Counters;
  /** Without the members of groups, which are loaded when they are needed. */
  destinations: DestinationRecord[];
  schedules: Map<string, ScheduleRecord>;
  /** The earliest is first. */
  restores: Restore[];
  /** The store is a backup or a salvaged copy, and no commit has stored a destination since. */
  isRestoredCopy: boolean;
}

/** Messages are named by their arrival numbers, except in `ids`. */
export interface Wanted {
  messages: number[];
  ids: string[];
  marks: EntityKey[];
  keys: IdempotencyKey[];
  troubles: Subject[];
  /** By their names. */
  members: string[];
  bodies: number[];
  /** The bytes of replies that are not `inline`. */
  replies: number[];
}

/**
 * One answer for each thing that was wanted, in the same order: `undefined` if the store does not have it. To bound
 * the memory of one load, `messages` and `ids` may each stop short, but not before their first answer.
 */
export interface Loaded {
  messages: (MessageRecord | undefined)[];
  ids: (MessageRecord | PurgedKey | undefined)[];
  marks: (MarksRecord | undefined)[];
  keys: (IdempotencyRecord | undefined)[];
  troubles: (TroubleRecord | undefined)[];
  members: (DestinationRecord | undefined)[];
  bodies: (Uint8Array | undefined)[];
  replies: (Uint8Array | undefined)[];
}

/** What one commit writes. Where a value may be `undefined`, that removes it. */
export interface Changes {
  /** As they are after the commit. Transitions up to `trimmed`, which ends a chunk, are removed. */
  counters: Counters & Required<Pick<Counters, 'clock'>>;
  /** In the order of their arrival, with the numbers that `arrivalAfter` gave. */
  added: { record: MessageRecord; body: Uint8Array }[];
  /** Every record that has changed, once each. That includes the added ones. */
  updated: MessageRecord[];
  /** Attempts that are no longer their message's latest. */
  attempts: { arrival: number; attempt: Attempt }[];
  replies: [arrival: number, bytes: Uint8Array | undefined][];
  marks: [EntityKey, MarksRecord][];
  keys: [IdempotencyKey, IdempotencyRecord | undefined][];
  purgedKeys: [id: string, PurgedKey | undefined][];
  troubles: [Subject, TroubleRecord | undefined][];
  destinations: DestinationRecord[];
  members: [name: string, DestinationRecord | undefined][];
  schedules: [name: string, ScheduleRecord][];
  /** They replace these destinations' statuses. */
  statuses: DestinationStatus[];
  /** In the order of `seq`. */
  transitions: Transition[];
  /**
   * Final messages of earlier commits, to be removed with their bodies, replies and attempts. One may be among the
   * `updated` too, if it has only now become final.
   */
  erased: MessageRecord[];
  /** The last `seq` of each chunk that raising `counters.trimmed` removes. */
  trimmedChunks: number[];
  /** The steady time by which what this commit removes has to be gone from the files too. */
  reclaimBy: number | undefined;
}

export interface ListQuery extends Criteria {
  order: 'newest' | 'oldest';
  limit: number;
  /** Only messages that arrived after, or before, the one with this number. */
  after?: number;
  before?: number;
}

export interface MemberQuery {
  group: string;
  /** What their keys begin with. */
  prefix: string;
  /** Only those whose keys sort after this one, which begins with the prefix too. */
  after?: string;
  limit: number;
}

export interface ListedMessage {
  record: MessageRecord;
  /** All of them, the latest included. */
  attempts: Attempt[];
}

export interface WholeMessage extends ListedMessage {
  body: Uint8Array;
  /** The body and attachments of `record.reply`, whether `inline` or not. */
  replyBytes: Uint8Array | undefined;
}

/** Transitions that were committed together, and leave the journal together. There is at least one. */
export interface JournalChunk {
  transitions: Transition[];
}

/** How a destination stood after its last commit, as its owner has summed it up. Nobody changes it, so it is shared. */
export interface DestinationStatus {
  record: DestinationRecord;
  state: DestinationState;
  counts: Record<MessageState, number>;
  /** How many entities are in each state but `idle`. */
  entities: Partial<Record<SequencerState, number>>;
  faults: readonly CauseCount[];
  blockedEntities: number;
  stuckEntities: number;
  /** The steady time of the oldest change that still waits, if one does. */
  waitingSince: number | undefined;
  /** Nothing is left but dead letters and what is stuck behind them. */
  isIdle: boolean;
  /** Only a group has these. */
  members?: MemberCounts;
}
