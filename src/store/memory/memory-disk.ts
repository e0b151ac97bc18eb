import type { Attempt, Transition } from '../../model/message.js';
import {
  type Counters,
  type DestinationRecord,
  type EntityKey,
  type IdempotencyKey,
  type IdempotencyRecord,
  type MarksRecord,
  type MessageRecord,
  newCounters,
  type PurgedKey,
  type ScheduleRecord,
  type Subject,
  type TroubleRecord,
} from '../records.js';
import type { Changes } from '../store.js';

export interface StoredMessage {
  record: MessageRecord;
  body: Uint8Array;
  /** The attempts before the latest, which is in the record. */
  earlierAttempts: Attempt[];
  /** The bytes of a reply that is not `inline`. */
  reply?: Uint8Array;
}

/** What a `MemoryStore` holds. It outlives the store, so another can be opened on it. */
export class MemoryDisk {
  counters: Counters = newCounters();
  /** By arrival number. */
  readonly messages = new Map<number, StoredMessage>();
  readonly arrivals = new Map<string, number>();
  readonly purgedKeys = new Map<string, PurgedKey>();
  readonly destinations = new Map<string, DestinationRecord>();
  readonly members = new Map<string, DestinationRecord>();
  readonly schedules = new Map<string, ScheduleRecord>();
  readonly marks = new Table<EntityKey, MarksRecord>(({ destination, entity }) => [destination, entity]);
  readonly keys = new Table<IdempotencyKey, IdempotencyRecord>(({ destination, key }) => [destination, key]);
  readonly troubles = new Table<Subject, TroubleRecord>(({ destination, entity, id }) => [
    destination,
    entity ?? { id },
  ]);
  /** A chunk for each commit that had transitions, under its last `seq` and in that order. */
  readonly journal = new Map<number, { transitions: Transition[]; committedAt: number }>();

  /** The changes become the disk's own. If they are unsound, it throws before it has applied any. */
  apply(changes: Changes): void {
    this.#check(changes);
    this.counters = changes.counters;
    this.#applyToMessages(changes);
    this.#applyToJournal(changes);
    for (const [key, marks] of changes.marks) put(this.marks, key, marks);
    for (const [key, record] of changes.keys) put(this.keys, key, record);
    for (const [id, purgedKey] of changes.purgedKeys) put(this.purgedKeys, id, purgedKey);
    for (const [subject, trouble] of changes.troubles) put(this.troubles, subject, trouble);
    for (const [name, schedule] of changes.schedules) put(this.schedules, name, schedule);
    for (const record of changes.destinations) put(this.destinations, record.name, record);
    for (const [name, record] of changes.members) put(this.members, name, record);
  }

  messageWithId(id: string): StoredMessage | undefined {
    const arrival = this.arrivals.get(id);
    return arrival === undefined ? undefined : this.messages.get(arrival);
  }

  #check({ added, updated, attempts, replies, erased }: Changes): void {
    const fresh = new Set(added.map(({ record }) => record.arrival));
    const changed = [...updated, ...attempts, ...erased].map(({ arrival }) => arrival);
    for (const arrival of [...changed, ...replies.map(([arrival]) => arrival)]) {
      if (!fresh.has(arrival) && !this.messages.has(arrival))
        throw new Error(`a commit changes message number ${arrival}, which is not stored`);
    }
  }

  #applyToMessages({ added, updated, attempts, replies, erased }: Changes): void {
    const stored = (arrival: number) => this.messages.get(arrival) as StoredMessage;
    for (const { record, body } of added) {
      this.messages.set(record.arrival, { record, body, earlierAttempts: [] });
      this.arrivals.set(record.id, record.arrival);
    }
    for (const record of updated) stored(record.arrival).record = record;
    for (const { arrival, attempt } of attempts)
      stored(arrival).earlierAttempts[attempt.number - 1] = attempt;
    for (const [arrival, bytes] of replies) stored(arrival).reply = bytes;
    for (const { arrival, id } of erased) {
      this.messages.delete(arrival);
      this.arrivals.delete(id);
    }
  }

  #applyToJournal({ transitions, trimmedChunks, counters }: Changes): void {
    const last = transitions.at(-1);
    if (last) this.journal.set(last.seq, { transitions, committedAt: counters.clock.last.steady });
    for (const seq of trimmedChunks) this.journal.delete(seq);
  }
}

/** A map whose keys have several parts. */
class Table<Key, Value> {
  readonly #rows = new Map<string, Value>();
  readonly #textOf: (key: Key) => string;

  constructor(partsOf: (key: Key) => unknown[]) {
    this.#textOf = (key) => JSON.stringify(partsOf(key));
  }

  get(key: Key): Value | undefined {
    return this.#rows.get(this.#textOf(key));
  }

  set(key: Key, value: Value): void {
    this.#rows.set(this.#textOf(key), value);
  }

  delete(key: Key): void {
    this.#rows.delete(this.#textOf(key));
  }

  values(): Iterable<Value> {
    return this.#rows.values();
  }
}

function put<Key, Value>(
  table: { set(key: Key, value: Value): void; delete(key: Key): void },
  key: Key,
  value: Value | undefined,
): void {
  if (value === undefined) table.delete(key);
  else table.set(key, value);
}
