import { CommitLoop } from '../engine/base/commit-loop.js';
import { type Entry, inboxClosed } from '../store/inbox.js';
import type { KeyValueStore } from '../store/level/key-value.js';
import { sortable, under } from '../store/level/keys.js';
import type { Clock } from '../time/clock.js';
import { SteadyClock } from '../time/steady-clock.js';
import { WriteBuffer } from './write-buffer.js';

export interface StoredEntry extends Entry {
  /** By `FolderRecords.now()`. Only a finished call expires: an interrupted one is kept until it is resolved. */
  expiresAt: number;
}

// These prefixes are capitals, so that they cannot clash with the keys of a broker's store.
const ENTRY = 'K';
const FENCE = 'F';
const EXPIRY = 'X';
const TIME = 'T';
const COMPACTED = 'C';

/** The inbox's entries and fences in LevelDB. Writes that are made at about the same time share one commit. */
export class FolderRecords {
  readonly #database: KeyValueStore;
  readonly #buffer: WriteBuffer;
  readonly #loop: CommitLoop;
  readonly #steady: SteadyClock;
  #closed = false;

  constructor(database: KeyValueStore, clock: Clock) {
    this.#database = database;
    this.#buffer = new WriteBuffer(database);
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

  /** Saves the time. Otherwise a jump of the wall clock since the last commit would count as time spent closed. */
  saveTime(): Promise<void> {
    this.#buffer.set(TIME, this.#steady.record());
    return this.committed();
  }

  entry(key: string): StoredEntry | undefined {
    return this.#read(ENTRY + key);
  }

  setEntry(key: string, entry: StoredEntry | undefined): void {
    const earlier = this.entry(key);
    if (earlier) this.#buffer.set(EXPIRY + sortable(earlier.expiresAt) + key, undefined);
    if (entry?.done) this.#buffer.set(EXPIRY + sortable(entry.expiresAt) + key, key);
    this.#buffer.set(ENTRY + key, entry);
  }

  /** The highest sequence that the entity has run. It never expires. */
  fence(entity: string): bigint | undefined {
    const sequence = this.#read<string>(FENCE + entity);
    return sequence === undefined ? undefined : BigInt(sequence);
  }

  setFence(entity: string, sequence: bigint): void {
    this.#buffer.set(FENCE + entity, String(sequence));
  }

  /** One page of the keys that expired before `now`. It does not see uncommitted writes. */
  async expired(now: number): Promise<string[]> {
    const page = await this.#database.page({ gt: EXPIRY, lt: EXPIRY + sortable(now) });
    return page.map(([, key]) => JSON.parse(key));
  }

  compactedAt(): number {
    return this.#read(COMPACTED) ?? 0;
  }

  /** Frees the space of removed entries. A short-lived process would exit before LevelDB did so by itself. */
  async compact(): Promise<void> {
    await this.#database.compact(under(ENTRY));
    await this.#database.compact(under(EXPIRY));
    this.#buffer.set(COMPACTED, this.now());
  }

  committed(): Promise<void> {
    return this.#loop.committed();
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#database.close();
  }

  #read<Value>(key: string): Value | undefined {
    if (this.#closed) throw inboxClosed();
    return this.#buffer.get(key) as Value | undefined;
  }

  async #commit(): Promise<void> {
    if (this.#closed) throw inboxClosed();
    if (this.#buffer.isEmpty) return;
    this.#buffer.set(TIME, this.#steady.record());
    await this.#buffer.commit();
  }
}
