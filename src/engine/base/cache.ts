import type { Fault } from '../../model/message.js';
import type {
  IdempotencyRecord,
  MarksRecord,
  MessageRecord,
  PurgedKey,
  TroubleRecord,
} from '../../store/records.js';

export const CACHE_BYTES = 1024 * 1024;

// Rough sizes in memory.
const ENTRY_BYTES = 200;
const RECORD_BYTES = 700;

/** An entity's sequencer. It keeps its marks itself, and the cache decides for how long. */
export interface MarksHolder {
  readonly hasMarks: boolean;
  /** Ignored if it has marks by now, since those are newer. */
  receiveMarks(marks: MarksRecord | undefined): void;
  /** The store has all of its changes, and nothing has used it lately. */
  evict(): void;
}

/**
 * One kind of cached value, in two generations. Whatever is used or changed moves into the young one, and the old one
 * is dropped as a whole. `undefined` is a value too: it says that the store has nothing under the key.
 */
export class CacheTable<Key, Value> {
  readonly #name: string;
  readonly #sizeOf: (value: Value) => number;
  #young = new Map<Key, Value | null>();
  #old = new Map<Key, Value | null>();
  #youngBytes = 0;
  #oldBytes = 0;

  constructor(name: string, sizeOf: (value: Value) => number = () => 0) {
    this.#name = name;
    this.#sizeOf = sizeOf;
  }

  get bytes(): number {
    return this.#youngBytes + this.#oldBytes;
  }

  has(key: Key): boolean {
    return this.#young.has(key) || this.#old.has(key);
  }

  /** A decision never reads the store, so to ask for what has not been loaded is a bug. */
  get(key: Key): Value | undefined {
    const value = this.#young.get(key) ?? this.#old.get(key);
    if (!value && !this.has(key)) throw new Error(`A decision used ${this.#name} that was not loaded`);
    return value ?? undefined;
  }

  set(key: Key, value: Value | undefined): void {
    if (this.#young.get(key) === value && value !== undefined) return;
    this.#young.set(key, value ?? null);
    this.#youngBytes += ENTRY_BYTES + (value === undefined ? 0 : this.#sizeOf(value));
    this.#old.delete(key);
  }

  /** Takes what a load has brought, unless a decision has put something newer here meanwhile. */
  offer(key: Key, value: Value | undefined): void {
    if (!this.touch(key)) this.set(key, value);
  }

  /** Keeps the value from being evicted next. Returns false if it is not here. */
  touch(key: Key): boolean {
    if (this.#young.has(key)) return true;
    if (!this.#old.has(key)) return false;
    this.set(key, this.#old.get(key) ?? undefined);
    return true;
  }

  /** Counts memory that a value has gained since it was set. */
  grow(bytes: number): void {
    this.#youngBytes += bytes;
  }

  delete(key: Key): void {
    if (!this.#young.delete(key)) this.#old.delete(key);
  }

  /** Drops the old generation, and returns its keys. */
  age(): Iterable<Key> {
    const dropped = this.#old;
    [this.#old, this.#young] = [this.#young, new Map()];
    [this.#oldBytes, this.#youngBytes] = [this.#youngBytes, 0];
    return dropped.keys();
  }
}

/** What decisions read: all that they have changed and the store may not have yet, and what was used recently. */
export class Cache {
  /** These three are keyed by arrival number. */
  readonly records = new CacheTable<number, MessageRecord>('a record', sizeOfRecord);
  readonly bodies = new CacheTable<number, Uint8Array>('a body', ({ length }) => length);
  readonly replies = new CacheTable<number, Uint8Array>('a reply', ({ length }) => length);
  /** The arrival number that an id stands for. */
  readonly ids = new CacheTable<string, number | PurgedKey>('an id');
  /** Keyed by `scopedKey`. */
  readonly keys = new CacheTable<string, IdempotencyRecord>('an idempotency key');
  /** Keyed by the part of the trouble that is always in memory. */
  readonly troubles = new CacheTable<object, TroubleRecord>('a trouble', () => RECORD_BYTES);
  readonly entities = new CacheTable<MarksHolder, true>('an entity', () => ENTRY_BYTES);
  readonly #tables = [this.records, this.bodies, this.replies, this.ids, this.keys, this.troubles];
  readonly #limitBytes: number;
  #sealed = 0;
  #committed = 0;
  /** The commit that will hold the last of the old generation's changes. */
  #oldUntil = 0;

  constructor(limitBytes: number) {
    this.#limitBytes = limitBytes;
  }

  get isOverLimit(): boolean {
    return this.#tables.reduce((sum, { bytes }) => sum + bytes, this.entities.bytes) > this.#limitBytes;
  }

  noteSealed(): void {
    this.#sealed++;
  }

  noteCommitted(): void {
    this.#committed++;
  }

  /**
   * Drops the old generation, if the cache is full and the store has all of that generation's changes. No load may be
   * in flight, since what it brings could then be older than what has been dropped.
   */
  evict(): void {
    if (this.#committed < this.#oldUntil || !this.isOverLimit) return;
    this.#oldUntil = this.#sealed + 1;
    for (const table of this.#tables) table.age();
    for (const entity of this.entities.age()) entity.evict();
  }
}

/** One text for a destination and a name within it. The length keeps ("a", "bc") apart from ("ab", "c"). */
export const scopedKey = (destination: string, name: string): string =>
  `${destination.length}:${destination}${name}`;

export function sizeOfRecord({ headers, fault, reply }: MessageRecord): number {
  return RECORD_BYTES + sizeOfHeaders(headers) + sizeOfFault(fault) + sizeOfHeaders(reply?.headers);
}

export const sizeOfFault = (fault: Fault | undefined): number => (fault ? JSON.stringify(fault).length : 0);

export function sizeOfHeaders(headers: Readonly<Record<string, string | undefined>> | undefined): number {
  let size = 0;
  for (const name in headers) size += name.length + (headers[name]?.length ?? 0);
  return size;
}
