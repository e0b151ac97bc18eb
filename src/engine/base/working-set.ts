import type { Attempt, Transition } from '../../model/message.js';
import type { Reply } from '../../model/reply.js';
import { missing } from '../../store/failures.js';
import type {
  ClockRecord,
  Counters,
  DestinationRecord,
  EntityKey,
  IdempotencyRecord,
  MarksRecord,
  MessageRecord,
  PurgedKey,
  ScheduleRecord,
  Subject,
  TroubleRecord,
} from '../../store/records.js';
import { inlineBytes, packReply, unpackReply } from '../../store/replies.js';
import type { Changes, DestinationStatus } from '../../store/store.js';
import { Cache, type MarksHolder, scopedKey, sizeOfFault, sizeOfHeaders } from './cache.js';
import { Needs } from './needs.js';

/** All that has been decided since the last commit was sealed. Of several changes to one thing, the last counts. */
class PendingChanges {
  readonly added: Changes['added'] = [];
  readonly updated = new Set<MessageRecord>();
  readonly attempts: Changes['attempts'] = [];
  readonly replies = new Map<number, Uint8Array | undefined>();
  readonly marks = new Map<MarksHolder, Changes['marks'][number]>();
  readonly keys = new Map<string, Changes['keys'][number]>();
  readonly purgedKeys = new Map<string, PurgedKey | undefined>();
  readonly troubles = new Map<string, Changes['troubles'][number]>();
  readonly destinations = new Set<DestinationRecord>();
  readonly members: Changes['members'] = [];
  readonly schedules = new Map<string, ScheduleRecord>();
  readonly transitions: Transition[] = [];
  readonly erased: MessageRecord[] = [];
  readonly trimmedChunks: number[] = [];
  reclaimBy: number | undefined;
  /** Roughly the memory that its new messages take. */
  bytes = 0;

  /** The other fields never change without one of these changing too. */
  get isEmpty(): boolean {
    const { updated, marks, keys, troubles, destinations, schedules, trimmedChunks } = this;
    return (
      updated.size +
        marks.size +
        keys.size +
        troubles.size +
        destinations.size +
        this.members.length +
        schedules.size +
        trimmedChunks.length ===
      0
    );
  }

  toChanges(counters: Changes['counters'], statuses: DestinationStatus[] = []): Changes {
    return {
      counters,
      statuses,
      added: this.added,
      updated: [...this.updated],
      attempts: this.attempts,
      replies: [...this.replies],
      marks: [...this.marks.values()],
      keys: [...this.keys.values()],
      purgedKeys: [...this.purgedKeys],
      troubles: [...this.troubles.values()],
      destinations: [...this.destinations],
      members: this.members,
      schedules: [...this.schedules],
      transitions: this.transitions,
      erased: this.erased,
      trimmedChunks: this.trimmedChunks,
      reclaimBy: this.reclaimBy,
    };
  }
}

/** The records as decisions see them. Reads come from the cache, and writes go to the cache and to the next commit. */
export class WorkingSet {
  readonly counters: Counters;
  readonly cache: Cache;
  #pending = new PendingChanges();
  #inFlightBytes = 0;

  constructor(counters: Counters, cacheBytes: number) {
    this.counters = counters;
    this.cache = new Cache(cacheBytes);
  }

  get uncommittedBytes(): number {
    return this.#pending.bytes + this.#inFlightBytes;
  }

  newNeeds(): Needs {
    return new Needs(this.cache);
  }

  record(arrival: number): MessageRecord | undefined {
    return this.cache.records.get(arrival);
  }

  recordOf(id: string): MessageRecord | undefined {
    const arrival = this.cache.ids.get(id);
    return typeof arrival === 'number' ? this.record(arrival) : undefined;
  }

  /** The idempotency key that a purged message has left behind, if it has. */
  purgedKeyOf(id: string): string | undefined {
    const found = this.cache.ids.get(id);
    return typeof found === 'object' ? found.purgedKey : undefined;
  }

  /** A copy, which its reader may change. */
  body({ id, arrival }: MessageRecord): Uint8Array {
    return Buffer.from(this.cache.bodies.get(arrival) ?? missing('the body', id));
  }

  reply({ id, arrival, reply }: MessageRecord): Reply | undefined {
    if (!reply) return undefined;
    const bytes = inlineBytes(reply) ?? this.cache.replies.get(arrival) ?? missing('the reply', id);
    return unpackReply(reply, bytes);
  }

  idempotency(destination: string, key: string): IdempotencyRecord | undefined {
    return this.cache.keys.get(scopedKey(destination, key));
  }

  trouble(trouble: object): TroubleRecord | undefined {
    return this.cache.troubles.get(trouble);
  }

  addMessage(record: MessageRecord, body: Uint8Array, footprint: number): void {
    this.#pending.added.push({ record, body });
    this.#pending.bytes += footprint;
    this.cache.bodies.set(record.arrival, body);
    this.putRecord(record);
  }

  /** The record is encoded with the commit, so it may still change until then. */
  putRecord(record: MessageRecord): void {
    this.#pending.updated.add(record);
    this.cache.records.set(record.arrival, record);
    this.cache.records.grow(sizeOfFault(record.fault));
  }

  /** Spares a later command on this id a load. */
  rememberId({ id, arrival }: Pick<MessageRecord, 'id' | 'arrival'>): void {
    this.cache.ids.set(id, arrival);
  }

  putAttempt(arrival: number, attempt: Attempt): void {
    this.#pending.attempts.push({ arrival, attempt });
  }

  /** Replaces the reply in a record that the caller then puts. */
  setReply(record: MessageRecord, reply: Reply | undefined): void {
    const { stored, bytes } = reply ? packReply(reply) : {};
    const isApart = stored !== undefined && stored.inline === undefined;
    if (isApart || (record.reply && record.reply.inline === undefined))
      this.#pending.replies.set(record.arrival, isApart ? bytes : undefined);
    // Only the cancel of a message that expects a callback reads a reply in a decision.
    if (isApart && record.correlation) this.cache.replies.set(record.arrival, bytes);
    this.cache.records.grow(sizeOfHeaders(stored?.headers));
    record.reply = stored;
  }

  putMarks(holder: MarksHolder, key: EntityKey, marks: MarksRecord): void {
    this.#pending.marks.set(holder, [key, marks]);
    this.cache.entities.set(holder, true);
  }

  putIdempotency(destination: string, key: string, record: IdempotencyRecord | undefined): void {
    this.#pending.keys.set(scopedKey(destination, key), [{ destination, key }, record]);
    this.cache.keys.set(scopedKey(destination, key), record);
  }

  putPurgedKey(id: string, purgedKey: string | undefined): void {
    const value = purgedKey === undefined ? undefined : { purgedKey };
    this.#pending.purgedKeys.set(id, value);
    this.cache.ids.set(id, value);
  }

  putTrouble(trouble: object, subject: Subject, record: TroubleRecord | undefined): void {
    const { destination, entity, id } = subject;
    this.#pending.troubles.set(JSON.stringify([destination, entity, id]), [subject, record]);
    this.cache.troubles.set(trouble, record);
  }

  putSchedule(name: string, record: ScheduleRecord): void {
    this.#pending.schedules.set(name, record);
  }

  /** The record is encoded with the commit, so it may still change until then. */
  putDestination(record: DestinationRecord): void {
    this.#pending.destinations.add(record);
  }

  /** At most once for each member and commit. */
  putMember(name: string, record: DestinationRecord | undefined): void {
    this.#pending.members.push([name, record]);
  }

  append(transition: Transition): void {
    this.#pending.transitions.push(transition);
  }

  /** Removes a final message, with all that belongs to it but its idempotency key. */
  erase(record: MessageRecord): void {
    this.#pending.erased.push(record);
    this.cache.records.set(record.arrival, undefined);
  }

  /** Removes the journal's oldest chunk. */
  trim(lastSeq: number): void {
    this.#pending.trimmedChunks.push(lastSeq);
    this.counters.trimmed = lastSeq;
  }

  /** What this commit removes has to be gone from the store's files by this steady time. */
  reclaimBy(at: number): void {
    this.#pending.reclaimBy = Math.min(this.#pending.reclaimBy ?? at, at);
  }

  /** Ends the draft, and returns what is to be committed, if anything is. `noteCommitted` must follow. */
  seal(clock: ClockRecord, statuses: DestinationStatus[]): Changes | undefined {
    const pending = this.#pending;
    this.#pending = new PendingChanges();
    this.#inFlightBytes = pending.bytes;
    this.cache.noteSealed();
    // A run that has nothing else to write must still record that the wall clock was set.
    if (pending.isEmpty && skewOf(clock) === skewOf(this.counters.clock)) return undefined;
    this.counters.clock = clock;
    return pending.toChanges({ ...this.counters, clock }, statuses);
  }

  /** A commit that leaves the store as it is. */
  noChanges(now: ClockRecord): Changes {
    return new PendingChanges().toChanges({ ...this.counters, clock: this.counters.clock ?? now });
  }

  noteCommitted(): void {
    this.#inFlightBytes = 0;
    this.cache.noteCommitted();
  }
}

function skewOf(clock: ClockRecord | undefined): number {
  return clock ? clock.last.wall - clock.last.steady : 0;
}
