import type { Clock } from '../engine/clock.js';
import { CommitLoop } from '../engine/commit-loop.js';
import { SteadyClock } from '../engine/steady-clock.js';
import { LastwordError } from '../model/errors.js';
import type { KeyValueStore } from '../store/level/key-value.js';
import { sortable, under } from '../store/level/keys.js';

/** What is known of one key. It is written before the effect, and again with the result. */
export interface Entry {
  /** Of the payload, if one was given. */
  digest?: string;
  startedAt: number;
  /** In steady time. It counts only once the call is done: an interrupted one is kept until it is decided. */
  expiresAt: number;
  /** Absent from the start of the effect until its end is on disk. */
  done?: { result?: unknown };
}

// Capitals, which the broker's keys never start with.
const ENTRY = 'K';
const FENCE = 'F';
const EXPIRY = 'X';
const TIME = 'T';
const COMPACTED = 'C';

export const inboxClosed = (): LastwordError => new LastwordError('broker_closed', 'The inbox is closed.');

/** The inbox's records, on the broker's store and with its group commit. */
export class Book {
  readonly #store: KeyValueStore;
  readonly #loop: CommitLoop;
  readonly #steady: SteadyClock;
  #open = new Map<string, unknown>();
  #sealed = new Map<string, unknown>();
  #closed = false;

  constructor(store: KeyValueStore, clock: Clock) {
    this.#store = store;
    this.#steady = new SteadyClock(clock, this.#read(TIME));
    this.#loop = new CommitLoop(
      clock,
      () => this.#commit(),
      (error) => error as Error,
    );
  }

  /** The time in which records expire. Setting the wall clock does not move it. */
  now(): number {
    return this.#steady.now();
  }

  /** Every commit holds the time. Without this, a jump since the last would count as time spent closed. */
  saveTime(): Promise<void> {
    this.#open.set(TIME, this.#steady.record());
    return this.committed();
  }

  entry(key: string): Entry | undefined {
    return this.#read(ENTRY + key);
  }

  setEntry(key: string, entry: Entry | undefined): void {
    const earlier = this.entry(key);
    if (earlier) this.#open.set(EXPIRY + sortable(earlier.expiresAt) + key, undefined);
    if (entry?.done) this.#open.set(EXPIRY + sortable(entry.expiresAt) + key, key);
    this.#open.set(ENTRY + key, entry);
  }

  /** The highest sequence that the entity has run. It never expires. */
  fence(entity: string): bigint | undefined {
    const sequence = this.#read<string>(FENCE + entity);
    return sequence === undefined ? undefined : BigInt(sequence);
  }

  setFence(entity: string, sequence: bigint): void {
    this.#open.set(FENCE + entity, String(sequence));
  }

  /** A page of the keys whose time had come by `now`, as far as the disk knows. */
  async expired(now: number): Promise<string[]> {
    const page = await this.#store.page({ gt: EXPIRY, lt: EXPIRY + sortable(now) });
    return page.map(([, key]) => JSON.parse(key));
  }

  compactedAt(): number {
    return this.#read(COMPACTED) ?? 0;
  }

  /** LevelDB's own compactions run in the background, and a process that ends soon cuts them off. */
  async compact(): Promise<void> {
    await this.#store.compact(under(ENTRY));
    await this.#store.compact(under(EXPIRY));
    this.#open.set(COMPACTED, this.now());
  }

  committed(): Promise<void> {
    return this.#loop.committed();
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#store.close();
  }

  #read<Value>(key: string): Value | undefined {
    if (this.#closed) throw inboxClosed();
    const draft = this.#open.has(key) ? this.#open : this.#sealed.has(key) ? this.#sealed : undefined;
    if (draft) return draft.get(key) as Value | undefined;
    const text = this.#store.text(key);
    return text === undefined ? undefined : JSON.parse(text);
  }

  async #commit(): Promise<void> {
    if (this.#closed) throw inboxClosed();
    if (this.#open.size === 0) return;
    this.#open.set(TIME, this.#steady.record());
    [this.#sealed, this.#open] = [this.#open, new Map()];
    const batch = this.#store.batch();
    for (const [key, value] of this.#sealed) {
      if (value === undefined) batch.delete(key);
      else batch.put(key, JSON.stringify(value));
    }
    await batch.commit();
    this.#sealed = new Map();
  }
}
