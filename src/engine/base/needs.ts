import type { DestinationRecord, MessageRecord, Subject } from '../../store/records.js';
import type { EngineStore, Loaded, Wanted } from '../../store/store.js';
import { type Cache, type CacheTable, type MarksHolder, scopedKey } from './cache.js';

type Kind = keyof Wanted;

interface Miss<K extends Kind = Kind> {
  wanted: Wanted[K][number];
  receive(answer: Loaded[K][number]): void;
}

/** Looking ahead stops once a load has this much to fetch. */
const MAX_MISSES_PER_LOAD = 2048;

/**
 * What decisions are about to touch. Each method returns true if the thing is in the cache, and otherwise adds it to
 * the next load. A decision runs only once all that it has asked for is there.
 */
export class Needs {
  /** How often something was not there. Compare it before and after to check a group of things. */
  misses = 0;
  readonly #cache: Cache;
  #missing: Map<Kind, Map<unknown, Miss>> | undefined;

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  get areMet(): boolean {
    return this.misses === 0;
  }

  get isFull(): boolean {
    return this.misses >= MAX_MISSES_PER_LOAD;
  }

  record(arrival: number): boolean {
    return this.#want('messages', this.#cache.records, arrival, arrival);
  }

  /** An attempt holds its record, which may have been evicted. This puts that object back, so that no copy is loaded. */
  keep(record: MessageRecord): void {
    this.#cache.records.set(record.arrival, record);
  }

  body(arrival: number): boolean {
    return this.#want('bodies', this.#cache.bodies, arrival, arrival);
  }

  reply(arrival: number): boolean {
    return this.#want('replies', this.#cache.replies, arrival, arrival);
  }

  idempotencyKey(destination: string, key: string): boolean {
    return this.#want('keys', this.#cache.keys, scopedKey(destination, key), { destination, key });
  }

  trouble(trouble: object, subject: Subject): boolean {
    return this.#want('troubles', this.#cache.troubles, trouble, subject);
  }

  /** The record with this id, or the knowledge that there is none. */
  id(id: string): boolean {
    const { ids, records } = this.#cache;
    if (ids.touch(id)) {
      const arrival = ids.get(id);
      return typeof arrival !== 'number' || this.record(arrival);
    }
    return this.#miss('ids', id, id, (found) => {
      const isRecord = found !== undefined && 'arrival' in found;
      ids.offer(id, isRecord ? found.arrival : found);
      if (isRecord) records.offer(found.arrival, found);
    });
  }

  marks(holder: MarksHolder, destination: string, entity: string): boolean {
    this.#cache.entities.set(holder, true);
    if (holder.hasMarks) return true;
    return this.#miss('marks', holder, { destination, entity }, (marks) => {
      this.#cache.entities.set(holder, true);
      holder.receiveMarks(marks);
    });
  }

  /** For a member that has not got its record yet, and keeps it itself. */
  member(name: string, receive: (record: DestinationRecord | undefined) => void): false {
    return this.#miss('members', name, name, receive);
  }

  /** Fetches all that is missing, in one batch. The store may leave some records for another time. */
  async load(store: EngineStore): Promise<void> {
    const missing = [...(this.#missing ?? [])].map(([kind, misses]) => [kind, [...misses.values()]] as const);
    const loaded = await store.load(
      Object.fromEntries(missing.map(([kind, misses]) => [kind, misses.map(({ wanted }) => wanted)])),
    );
    for (const [kind, misses] of missing) {
      for (const [index, answer] of loaded[kind].entries()) misses[index]?.receive(answer);
    }
  }

  #want<K extends Kind, Key>(
    kind: K,
    table: CacheTable<Key, NonNullable<Loaded[K][number]>>,
    key: Key,
    wanted: Miss<K>['wanted'],
  ): boolean {
    return table.touch(key) || this.#miss(kind, key, wanted, (value) => table.offer(key, value));
  }

  #miss<K extends Kind>(
    kind: K,
    key: unknown,
    wanted: Miss<K>['wanted'],
    receive: Miss<K>['receive'],
  ): false {
    this.#missing ??= new Map();
    const misses = this.#missing.get(kind) ?? new Map();
    this.#missing.set(kind, misses.set(key, { wanted, receive }));
    this.misses++;
    return false;
  }
}
