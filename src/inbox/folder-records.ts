import { CommitLoop } from '../engine/base/commit-loop.js';
import { type Entry, inboxClosed } from '../store/inbox.js';
import type { KeyValueStore } from '../store/level/key-value.js';
import { sortable, under } from '../store/level/keys.js';
import type { Clock } from '../time/clock.js';
import { SteadyClock } from '../time/steady-clock.js';
import { WriteBuffer } from './write-buffer.js';

interface StoredEntry extends Entry {
  /** By `FolderRecords.now()`. Only a finished call expires: an interrupted one is kept until it is resolved. */
  expiresAt: number;
}

// These prefixes are capitals, so that they cannot clash with the keys of a broker's store.
const ENTRY = 'K';
const FENCE = 'F';
const EXPIRY = 'X';
const TIME = 'T';
const COMPACTED = 'C';

/** The most keys in one note of expiry. A sweep reads about as many in one turn of the event loop. */
const NOTE_KEYS = 1000;

/** The inbox's entries and fences in LevelDB. Writes that are made at about the same time share one commit. */
export class FolderRecords {
  readonly #database: KeyValueStore;
  readonly #buffer: WriteBuffer;
  readonly #loop: CommitLoop;
  readonly #steady: SteadyClock;
  /** The keys that have finished since the last commit, and when the last of them expires. */
  #finished: { keys: string[]; expiresAt: number } | undefined;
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

  /** The key's entry, unless it has expired. */
  entry(key: string): StoredEntry | undefined {
    const entry = this.#read<StoredEntry>(ENTRY + key);
    return entry?.done && entry.expiresAt <= this.now() ? undefined : entry;
  }

  setEntry(key: string, entry: StoredEntry | undefined): void {
    this.#buffer.set(ENTRY + key, entry);
    if (!entry?.done) return;
    this.#finished ??= { keys: [], expiresAt: 0 };
    this.#finished.keys.push(key);
    this.#finished.expiresAt = entry.expiresAt;
    if (this.#finished.keys.length === NOTE_KEYS) this.#noteExpiry();
  }

  /** The highest sequence that the entity has run. It never expires. */
  fence(entity: string): bigint | undefined {
    const sequence = this.#read<string>(FENCE + entity);
    return sequence === undefined ? undefined : BigInt(sequence);
  }

  setFence(entity: string, sequence: bigint): void {
    this.#buffer.set(FENCE + entity, String(sequence));
  }

  /** Removes some of the entries that have expired, in one commit. Resolves with false if there were none. */
  async removeExpired(): Promise<boolean> {
    const notes = await this.#database.page({ gt: EXPIRY, lt: EXPIRY + sortable(this.now()) });
    if (notes.length === 0) return false;
    let count = 0;
    for (const [note, text] of notes) {
      // Before format 3, each key had a note to itself, which was not a list.
      const keys: string[] = [JSON.parse(text)].flat();
      // A key may have run again since it expired, so each is looked up before it is removed.
      for (const key of keys) if (!this.entry(key)) this.setEntry(key, undefined);
      this.#buffer.set(note, undefined);
      count += keys.length;
      if (count >= NOTE_KEYS) break;
    }
    await this.committed();
    return true;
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

  /** One note for all the keys of a commit saves each of them a write. It is named after the last of them. */
  #noteExpiry(): void {
    if (!this.#finished) return;
    const { keys, expiresAt } = this.#finished;
    this.#buffer.set(EXPIRY + sortable(expiresAt) + keys.at(-1), keys);
    this.#finished = undefined;
  }

  async #commit(): Promise<void> {
    if (this.#closed) throw inboxClosed();
    if (this.#buffer.isEmpty) return;
    this.#noteExpiry();
    this.#buffer.set(TIME, this.#steady.record());
    await this.#buffer.commit();
  }
}
