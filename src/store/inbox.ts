import { LastwordError } from '../model/errors.js';
import { Database } from './shared.js';

/** What is known of one key. It is written before the effect, and again with the result. */
export interface Entry {
  /** The hash of the payload, if one was given. */
  digest?: string;
  startedAt: number;
  /** Absent while the effect runs, and if it was interrupted. Only an entry that has it expires. */
  done?: { result?: unknown };
}

/** What a call needs to have to itself. A call that is only fenced has no key. */
export interface Claim {
  key?: string;
  /** The key's entry, as the call has just read it. */
  known?: Entry;
  fence?: { entity: string; sequence: bigint };
}

/** A call's hold on its key and its entity. Its methods are given an entry if the call has a key. */
export interface Hold<Context> {
  /** What the effect is given. */
  readonly context: Context;
  /** The highest sequence that the entity has started. It never expires. */
  highestSequence(): bigint | undefined;
  /** Raises the entity's fence, and records that the effect is about to run. */
  start(entry?: Entry): Promise<void>;
  /** Records that the effect has run, on disk. The writes of one that has refused its request are rolled back. */
  finish(entry?: Entry, isRefusal?: boolean): Promise<void>;
  /** The effect has changed nothing, so its key is as it was before. The fence stays raised. */
  undo(): Promise<void>;
}

/** Thrown by `hold`, instead of running the task, if another replica has changed the key's entry since it was read. */
export const OVERTAKEN: unique symbol = Symbol('overtaken');

/** Where an inbox keeps its entries and fences: a folder, or a database that replicas share. */
export interface InboxStore<Context> {
  /** Whether an effect's writes commit together with its entry, so that nothing has happened until `finish`. */
  readonly isTransactional: boolean;
  /** The key's entry, unless it has expired. Those that are not `done` come in the order in which they were asked for. */
  entry(key: string): Promise<Entry | undefined>;
  /** Runs `task` while no other replica can hold the key or the entity. The caller keeps its own calls apart. */
  hold<Result>(claim: Claim, task: (hold: Hold<Context>) => Promise<Result>): Promise<Result>;
  /** Removes the entries that have expired. */
  sweep(): Promise<void>;
  close(): Promise<void>;
}

/** The transaction that records a key. `query` is that of a `pg` client, and refuses once the effect has ended. */
export interface InboxTransaction {
  query<Row = Record<string, unknown>>(
    statement: string | { text: string; values?: unknown[] },
    values?: unknown[],
  ): Promise<{ rows: Row[]; rowCount: number | null }>;
}

/** What an effect is given when the inbox is in a database. */
export interface EffectContext {
  transaction: InboxTransaction;
}

export interface SharedInboxSettings {
  retentionMs: number;
  effectTimeoutMs: number;
}

/** A database that can keep an inbox too. It brings the code for that, so that the inbox loads no driver. */
export abstract class InboxDatabase extends Database {
  /** Makes or migrates the schema, and opens the inbox in it. */
  abstract openInbox(settings: SharedInboxSettings): Promise<InboxStore<EffectContext>>;
}

export const inboxClosed = (): LastwordError => new LastwordError('broker_closed', 'The inbox is closed.');

/** Whether the inbox could not do its part, so that the sender should come back. */
export const isUnavailable = (error: unknown): error is LastwordError =>
  error instanceof LastwordError && (error.code === 'store_failed' || error.code === 'broker_closed');
