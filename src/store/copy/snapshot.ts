import type { MessageState } from '../../../machines/message.js';
import type { Attempt, Transition } from '../../model/message.js';
import type {
  DestinationRecord,
  EntityKey,
  IdempotencyKey,
  IdempotencyRecord,
  MarksRecord,
  MessageRecord,
  Restore,
  ScheduleRecord,
  TroubleRecord,
} from '../records.js';

// The shape in which a store's contents pass from one kind of store to another.

/** A page ends once it has reached either bound, so it can be larger by one message. */
export const PAGE = { items: 2000, bytes: 4 * 1024 * 1024 };

/** All that a store holds, as of one moment. */
export interface Snapshot {
  head: SnapshotHead;
  /**
   * Messages come first, in the order of their arrival, and chunks last, in the order of `seq`. Each call starts afresh,
   * and gives objects that are the caller's to change. An outline leaves out the journal, and the messages' `contents`.
   */
  pages(detail: 'whole' | 'outline'): AsyncIterable<Page>;
}

export interface SnapshotHead {
  seq: number;
  trimmed: number;
  restores: Restore[];
  /** The names of the groups. */
  groups: string[];
  /** How far the store's steady time is ahead of this machine's wall clock. */
  aheadMs: number;
  /** The steady time of the last commit. A message in `mayLeave` has not left before then. */
  committedAt: number;
  /** It may be out of date, so its destinations have to open paused. */
  isRestoredCopy: boolean;
}

export interface Page {
  messages?: CopiedMessage[];
  marks?: [EntityKey, MarksRecord][];
  /** Those with `purgedAs` also stand for the purged keys. */
  keys?: [IdempotencyKey, IdempotencyRecord][];
  troubles?: TroubleRecord[];
  /** One for each destination as a whole. */
  destinations?: DestinationRecord[];
  members?: DestinationRecord[];
  schedules?: [name: string, ScheduleRecord][];
  chunks?: CopiedChunk[];
}

export interface CopiedMessage {
  record: MessageRecord;
  contents?: Contents;
}

export interface Contents {
  body: Uint8Array;
  /** Absent if the message has no reply, or has it inline. */
  reply: Uint8Array | undefined;
  /** Those before the latest. */
  attempts: Attempt[];
}

export interface CopiedChunk {
  transitions: Transition[];
  /** The steady time of its commit. */
  steadyAt: number;
}

/** Gives `use` a snapshot, which lasts until `use` has ended. */
export type Source = <Result>(use: (snapshot: Snapshot) => Promise<Result>) => Promise<Result>;

/** Makes a new store of a snapshot, or else leaves nothing behind. */
export type Target = (snapshot: Snapshot) => Promise<void>;

export interface CopyReport {
  messages: number;
  /** How many of the messages are in each state that has any. */
  states: Partial<Record<MessageState, number>>;
  /** Those that have marks. */
  entities: number;
  idempotencyKeys: number;
  schedules: number;
  transitions: number;
  /** The last transition. */
  seq: number;
}
