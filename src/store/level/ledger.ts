import type { MessageState } from '../../../machines/message.js';
import { arrivalOf } from '../../model/id.js';
import type { Attempt, Transition } from '../../model/message.js';
import type { Reply } from '../../model/reply.js';
import { missing } from '../failures.js';
import type {
  ClockRecord,
  Counters,
  DestinationRecord,
  IdempotencyRecord,
  MarksRecord,
  MessageRecord,
  ScheduleRecord,
  Subject,
  TroubleRecord,
} from '../records.js';
import { inlineBytes, packReply, unpackReply } from '../replies.js';
import { Archive } from './archive.js';
import { decodeMarks, encodeMarks } from './codec.js';
import { Draft, type Entry } from './draft.js';
import { Garbage } from './garbage.js';
import type { RunDatesRecord } from './journal-dates.js';
import type { KeyValueStore } from './key-value.js';
import { indexes, indexesOf, keys } from './keys.js';
import { Sheet, sheetOf } from './record-page.js';

/** The sheets of a commit that is not huge stay in memory for the next, which mostly needs them again. */
const WARM_SHEETS = 64;

/** The broker's records as the actors see them: the disk, overlaid with decisions that are on their way to it. */
export class Ledger {
  readonly archive: Archive;
  readonly counters: Counters;
  readonly garbage: Garbage;
  readonly store: KeyValueStore;
  /** How much of the messages' records has been read from the disk so far. */
  readBytes = 0;
  readonly #sheetSource = {
    text: (key: string): string | undefined => {
      const text = this.store.text(key);
      this.readBytes += text?.length ?? 0;
      return text;
    },
  };
  #open: Draft;
  /** The commit in flight, or what is kept of the last. */
  #sealed: Pick<Draft, 'sheets' | 'entries' | 'bytes'> = new Draft(0);

  constructor(store: KeyValueStore) {
    this.store = store;
    this.archive = new Archive(store);
    this.counters = this.archive.counters();
    this.garbage = new Garbage(this.archive.garbage());
    this.#open = new Draft(this.counters.arrival);
  }

  get hasUncommittedMessages(): boolean {
    return this.#open.hasMessages;
  }

  get uncommittedBytes(): number {
    return this.#open.bytes + this.#sealed.bytes;
  }

  message(arrival: number): MessageRecord | undefined {
    return this.#sheet(arrival).get(arrival);
  }

  /** To be called between commits, when each body is either on disk or in the open draft. */
  bodies(records: MessageRecord[]): Promise<(Uint8Array | undefined)[]> {
    return Promise.all(
      records.map((record) => this.#open.bundles.get(record) ?? this.archive.bodies.read(record)),
    );
  }

  marks(destination: string, entity: string): MarksRecord | undefined {
    return this.#read(keys.marks(destination, entity), decodeMarks);
  }

  idempotency(destination: string, key: string): IdempotencyRecord | undefined {
    return this.#read(keys.idempotency(destination, key));
  }

  trouble(subject: Subject): TroubleRecord | undefined {
    return this.#read(keys.trouble(subject));
  }

  schedule(name: string): ScheduleRecord | undefined {
    return this.#read(keys.schedule(name));
  }

  /** The body and the reply of a message that has been sent. It blocks for as long as they take to read. */
  contentNow(record: MessageRecord): { body: Uint8Array; reply: Reply | undefined } {
    const { id, reply } = record;
    const stored = () => this.#entry(keys.reply(arrivalOf(id)), (key) => this.store.bytes(key));
    return {
      body: this.archive.bodies.readNow(record) ?? missing('the body', id),
      reply: reply && unpackReply(reply, inlineBytes(reply) ?? stored() ?? missing('the reply', id)),
    };
  }

  addMessage(arrival: number, record: MessageRecord, body: Uint8Array, footprint: number): void {
    this.#open.bundles.add(arrival, record, body);
    this.#open.bytes += footprint;
    this.counters.latestAt = Math.max(this.counters.latestAt, record.acceptedAt);
    this.counters.setBackMs = Math.max(this.counters.setBackMs, this.counters.latestAt - record.acceptedAt);
    const sheet = this.#sheetToChange(arrival);
    sheet.add(arrival, record);
    for (const index of indexesOf(record)) sheet.index(index, arrival, true);
  }

  putMessage(arrival: number, record: MessageRecord): void {
    this.#sheetToChange(arrival).update(arrival, record);
  }

  /** The message has become final. */
  retireMessage(arrival: number, { destination, state }: MessageRecord): void {
    const sheet = this.#sheetToChange(arrival);
    sheet.index(indexes.live, arrival, false);
    sheet.index(indexes.byFinalState(destination, state), arrival, true);
  }

  putAttempt(arrival: number, attempt: Attempt): void {
    this.#put(keys.attempt(arrival, attempt.number), attempt);
  }

  /** Replaces the reply in a record that the caller then puts. */
  setReply(arrival: number, record: MessageRecord, reply: Reply | undefined): void {
    if (record.reply && record.reply.inline === undefined)
      this.#open.entries.set(keys.reply(arrival), undefined);
    record.reply = undefined;
    if (!reply) return;
    const { stored, bytes } = packReply(reply);
    if (stored.inline === undefined) this.#open.entries.set(keys.reply(arrival), bytes);
    record.reply = stored;
  }

  putMarks(destination: string, entity: string, marks: MarksRecord): void {
    this.#open.entries.set(keys.marks(destination, entity), encodeMarks(marks));
  }

  putIdempotency(destination: string, key: string, record: IdempotencyRecord | undefined): void {
    this.#put(keys.idempotency(destination, key), record);
  }

  /** The key's message is being purged. A note under its arrival number lets retention find the key in time. */
  orphanIdempotency(arrival: number, destination: string, key: string, state: MessageState): void {
    this.putIdempotency(destination, key, {
      ...(this.idempotency(destination, key) as IdempotencyRecord),
      purgedAs: state,
    });
    this.#put(keys.orphan(arrival), key);
  }

  /** The idempotency key that a purged message has left behind, if any. It is told only once. */
  takeOrphan(arrival: number): string | undefined {
    return this.#take(keys.orphan(arrival));
  }

  /** Whether this is the first time that a backup or a salvaged copy is opened. */
  takeRestoredMark(): boolean {
    return this.#take(keys.restored) === true;
  }

  putTrouble(subject: Subject, record: TroubleRecord | undefined): void {
    this.#put(keys.trouble(subject), record);
  }

  putSchedule(name: string, record: ScheduleRecord): void {
    this.#put(keys.schedule(name), record);
  }

  /** The record is encoded with the commit, so it may still change until then. */
  putDestination(record: DestinationRecord): void {
    this.#open.destinations.add(record);
  }

  append(transition: Transition): void {
    this.#open.transitions.push(transition);
  }

  /** Removes a final message that is on disk, with all that belongs to it but its idempotency key. */
  erase(record: MessageRecord): void {
    const { id, attempt } = record;
    const arrival = arrivalOf(id);
    this.setReply(arrival, record, undefined);
    const sheet = this.#sheetToChange(arrival);
    sheet.erase(arrival);
    for (const index of indexesOf(record)) sheet.index(index, arrival, false);
    for (let number = 1; number < (attempt?.number ?? 0); number++)
      this.#open.entries.set(keys.attempt(arrival, number), undefined);
    this.#open.eraseBody(record);
    this.garbage.addMessage(record);
  }

  /** Removes the oldest entry of the journal. */
  trim(firstSeq: number, lastSeq: number): void {
    this.#open.entries.set(keys.journalEntry(lastSeq), undefined);
    this.counters.trimmed = lastSeq;
    this.garbage.addTransitions(firstSeq, lastSeq);
  }

  putRunDates(record: RunDatesRecord): void {
    this.#put(keys.runDates, record);
  }

  /** Writes all that has been decided as one batch. Resolves, with its transitions, once that is on disk. */
  async commit(clock: ClockRecord): Promise<Transition[]> {
    const garbage = this.garbage.takeChange();
    if (garbage) this.#put(keys.garbage, garbage);
    const draft = this.#open;
    this.#open = new Draft(this.counters.arrival);
    // A run that has nothing else to write must still leave word that the clock was set.
    if (draft.isEmpty && skewOf(clock) === skewOf(this.counters.clock)) return [];
    this.#sealed = draft;

    this.counters.clock = clock;
    const batch = this.store.batch();
    batch.put(keys.counters, JSON.stringify(this.counters));
    draft.write(this.store, batch, clock.last.steady);
    await batch.commit();
    if (garbage) this.archive.bodies.forget();

    this.#sealed = {
      sheets: draft.sheets.size <= WARM_SHEETS ? draft.sheets : new Map(),
      entries: new Map(),
      bytes: 0,
    };
    return draft.transitions;
  }

  #sheet(arrival: number): Sheet {
    const number = sheetOf(arrival);
    let sheet = this.#open.sheets.get(number);
    if (!sheet) {
      sheet =
        this.#sealed.sheets.get(number) ??
        new Sheet(number, this.#open.isNew(number) ? undefined : this.#sheetSource);
      this.#open.sheets.set(number, sheet);
    }
    return sheet;
  }

  #sheetToChange(arrival: number): Sheet {
    this.#open.hasMessages = true;
    return this.#sheet(arrival);
  }

  #put(key: string, value: unknown): void {
    this.#open.entries.set(key, JSON.stringify(value));
  }

  #take<Value>(key: string): Value | undefined {
    const value = this.#read<Value>(key);
    if (value !== undefined) this.#put(key, undefined);
    return value;
  }

  #read<Value>(key: string, decode: (text: string) => Value = JSON.parse): Value | undefined {
    const text = this.#entry(key, () => this.store.text(key));
    return text === undefined ? undefined : decode(text);
  }

  /** The latest value of a key, wherever it has got to. */
  #entry<Value extends Entry>(key: string, fromDisk: (key: string) => Value): Value {
    if (this.#open.entries.has(key)) return this.#open.entries.get(key) as Value;
    if (this.#sealed.entries.has(key)) return this.#sealed.entries.get(key) as Value;
    return fromDisk(key);
  }
}

function skewOf(clock: ClockRecord | undefined): number {
  return clock ? clock.last.wall - clock.last.steady : 0;
}
