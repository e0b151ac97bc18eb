import { isFinal } from '../../../model/message.js';
import type { MessageRecord, Restore } from '../../records.js';
import { type BodyPlace, decodeIdempotency, decodeMarks } from '../codec.js';
import type { Sink } from '../copy.js';
import { INDEX_FORMAT, readCounters, type StoredCounters } from '../counters.js';
import { decodeChunk } from '../journal-chunks.js';
import { readJson, writeJson } from '../key-value.js';
import { keys, kinds, numberIn } from '../keys.js';
import { arrivalsIn, type PageFinder, pageOf, RecordPage, storedPages } from '../record-page.js';
import { readRestores } from '../restores.js';
import { DestinationCounts } from './destination-counts.js';
import { IndexCheck } from './index-check.js';
import { RaisedMarks } from './raise-marks.js';
import type { ScratchCopy } from './scratch-copy.js';

/** One pass that checks a store and hands on what is intact. Indexes and counts are made anew from the records. */
export class Inspection {
  messages = 0;
  readonly #scratch: ScratchCopy;
  readonly #pageWith: PageFinder;
  readonly #counters: StoredCounters;
  readonly #restores: Restore[];
  readonly #indexes: IndexCheck;
  readonly #raisedMarks: RaisedMarks;
  readonly #destinations: DestinationCounts;
  /** The entities that have a message in flight or awaiting. */
  readonly #held = new Set<string>();
  /** By block, how many of the messages that are kept have that shared body. */
  readonly #holders = new Map<number, number>();
  #lastSeq: number;
  #lastBlock = { first: 0, isIntact: false };

  constructor(scratch: ScratchCopy) {
    this.#scratch = scratch;
    this.#pageWith = storedPages(scratch);
    this.#counters = readCounters(scratch);
    this.#restores = readRestores(scratch);
    this.#indexes = new IndexCheck(
      scratch,
      readJson<StoredCounters>(scratch, keys.counters)?.indexFormat === INDEX_FORMAT,
    );
    this.#destinations = new DestinationCounts(scratch);
    this.#raisedMarks = new RaisedMarks(scratch);
    this.#lastSeq = this.#counters.trimmed;
  }

  async run(sink: Sink): Promise<void> {
    // The database's own keys come before this, and the copy writes its own.
    for await (const [key, value] of this.#scratch.entries({ gt: '!~' })) {
      if (value) this.#entry(key, value, sink);
      else this.#report(`${describeKey(key)} fails its checksum`);
      await sink.drain();
    }
    this.#indexes.finish(sink);
    this.#writeHolders(sink);
    this.#raisedMarks.flush(sink);
    this.#expectTransition(this.#counters.seq + 1);
    const seq = Math.max(this.#counters.seq, this.#lastSeq);
    writeJson(sink, keys.counters, { ...this.#counters, seq, indexFormat: INDEX_FORMAT });
    this.#destinations.finish(sink);
  }

  #entry(key: string, value: Buffer, sink: Sink): void {
    switch (key[0]) {
      case kinds.recordPage:
        if (key === keys.fixed(numberIn(key))) this.#recordPage(numberIn(key), sink);
        break;
      case kinds.marks:
        this.#reserve(decodeMarks(value.toString()).sent?.arrival);
        sink.put(key, [value]);
        break;
      case kinds.idempotency:
        this.#idempotency(key, value, sink);
        break;
      case kinds.live:
      case kinds.byDestinationAndFinalState:
      case kinds.byFinalState:
        this.#indexes.checkStateEntry(key, Number(value));
        break;
      case kinds.byId:
        this.#indexes.checkIdEntry(key, (arrival) => this.#isKept(arrival));
        sink.put(key, [value]);
        break;
      case kinds.journal:
        this.#journal(key, value, sink);
        break;
      case kinds.attempt:
      case kinds.reply:
      case kinds.bodyBlock:
        // Without its record, nothing would ever remove it.
        if (this.#hasOwner(key)) sink.put(key, [value]);
        break;
      case kinds.holders:
      case kinds.byEntity:
      case kinds.oldByEntity:
        break;
      case kinds.destination:
      case kinds.member:
        this.#destinations.note(JSON.parse(value.toString()), key[0] === kinds.member);
        break;
      default:
        if (key !== keys.counters) sink.put(key, [value]);
    }
  }

  #recordPage(number: number, sink: Sink): void {
    const [found, intact] = [new RecordPage(number, this.#scratch), new RecordPage(number)];
    const kept: MessageRecord[] = [];
    for (const record of found.records()) {
      const { arrival, destination, entity } = record;
      this.#reserve(arrival);
      if (this.#raisedMarks.raise(record))
        this.#report(`the marks of entity ${entity} (to ${destination}) are behind its messages`);
      const body = found.bodyPlace(arrival) as BodyPlace;
      if (!this.#message(record, body, sink)) continue;
      intact.add(record, body);
      intact.update(record);
      kept.push(record);
      if (record.sharedBody) this.#holders.set(body.block, (this.#holders.get(body.block) ?? 0) + 1);
    }
    this.#indexes.checkRecords(found, kept);
    intact.flush(sink);
  }

  /** With too low a count a body would be erased early, and with too high a count never. */
  #writeHolders(sink: Sink): void {
    for (const [block, count] of this.#holders) {
      if (readJson(this.#scratch, keys.holders(block)) !== count)
        this.#report(`the shared body ${block} has a wrong count of its messages`);
      writeJson(sink, keys.holders(block), count);
    }
  }

  /** If the counters are lost, new messages must still arrive after every one that is remembered. */
  #reserve(arrival = 0): void {
    this.#counters.arrival = Math.max(this.#counters.arrival, arrival);
  }

  /** A lost message gives up its key, so that it can be sent again, unless it is known to be over. */
  #idempotency(key: string, value: Buffer, sink: Sink): void {
    const entry = decodeIdempotency(value.toString());
    // A format 1 store can hold such an entry, which its migration drops.
    if (entry.id === undefined) return;
    const { id, arrival } = entry;
    const record = this.#pageWith(arrival).get(arrival);
    this.#reserve(arrival);
    if (entry.purgedAs || this.#isKept(arrival)) {
      sink.put(key, [value]);
    } else if (record && isFinal(record.state)) {
      writeJson(sink, key, { ...entry, purgedAs: record.state });
      writeJson(sink, keys.purgedKey(id), record.idempotencyKey);
    }
  }

  /** Mends what a message can do without. Returns false if it cannot be kept. */
  #message(record: MessageRecord, body: BodyPlace, sink: Sink): boolean {
    const { id, arrival, destination, entity, state, attempt, reply, idempotencyKey } = record;
    const about = `message ${id} (${state}, to ${destination}${entity === undefined ? '' : `, entity ${entity}`})`;
    if (!this.#hasBlock(body.block)) {
      this.#report(`${about} has lost its body`);
      return false;
    }
    if (reply && reply.inline === undefined && !this.#scratch.bytes(keys.reply(arrival))) {
      this.#report(`${about} has lost its reply's body`);
      record.reply = { ...reply, size: 0, inline: '', truncated: true, attachments: undefined };
    }
    if (idempotencyKey !== undefined && !this.#scratch.bytes(keys.idempotency(destination, idempotencyKey)))
      this.#report(`${about} has lost its idempotency key`);
    for (let number = 1; number < (attempt?.number ?? 0); number++) {
      const key = keys.attempt(arrival, number);
      if (this.#scratch.bytes(key)) continue;
      this.#report(`${about} has lost the trace of attempt ${number}`);
      writeJson(sink, key, { number, startedAt: record.acceptedAt, outcome: 'unknown', code: 'lost' });
    }
    if (entity !== undefined && attempt && (state === 'sending' || state === 'awaiting'))
      this.#hold(record, about);

    this.#destinations.count(record);
    this.messages++;
    return true;
  }

  /** If two messages of an entity are in flight, the commit that ended one of them is lost. */
  #hold(record: MessageRecord, about: string): void {
    const key = keys.marks(record.destination, record.entity as string);
    if (this.#held.has(key)) {
      this.#report(`${about} is the second in flight for its entity`);
      const { number, startedAt } = record.attempt as NonNullable<MessageRecord['attempt']>;
      Object.assign(record, {
        state: 'retrying',
        dueAt: startedAt,
        doubt: record.doubt ?? { number, startedAt },
      });
    }
    this.#held.add(key);
  }

  /** Whether an attempt, a reply or a body block belongs to a message that is kept. */
  #hasOwner(key: string): boolean {
    const arrival = numberIn(key.slice(0, keys.bodyBlock(0).length));
    if (!key.startsWith(kinds.bodyBlock)) return this.#isKept(arrival);
    if (this.#holders.has(arrival)) return true;
    return arrivalsIn(pageOf(arrival)).some((each) => each >= arrival && this.#blockOf(each) === arrival);
  }

  #isKept(arrival: number): boolean {
    const block = this.#blockOf(arrival);
    return block !== undefined && this.#hasBlock(block);
  }

  /** `undefined` if the message has no whole record. */
  #blockOf(arrival: number): number | undefined {
    const page = this.#pageWith(arrival);
    return page.get(arrival) && page.bodyPlace(arrival)?.block;
  }

  #hasBlock(first: number): boolean {
    if (this.#lastBlock.first !== first)
      this.#lastBlock = { first, isIntact: this.#scratch.bytes(keys.bodyBlock(first)) !== undefined };
    return this.#lastBlock.isIntact;
  }

  #journal(key: string, value: Buffer, sink: Sink): void {
    this.#expectTransition(decodeChunk(value.toString()).transitions[0]?.seq ?? 0);
    this.#lastSeq = numberIn(key);
    sink.put(key, [value]);
  }

  /** Only what a restore has left out may lie between the last transition and `seq`. */
  #expectTransition(seq: number): void {
    let next = this.#lastSeq + 1;
    for (const { from, to } of this.#restores) if (from === next) next = to + 1;
    if (seq > next) this.#report(`transitions ${next} to ${seq - 1} are missing`);
  }

  #report(problem: string): void {
    this.#scratch.problems.push(problem);
  }
}

function describeKey(key: string): string {
  if (key.startsWith(kinds.marks))
    return `the marks ${JSON.stringify(key)}, without which an older version could be sent,`;
  return `the entry ${JSON.stringify(key)}`;
}
