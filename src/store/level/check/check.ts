import { arrivalOf } from '../../../model/id.js';
import { isFinal } from '../../../model/message.js';
import {
  type Counters,
  type DestinationRecord,
  type IdempotencyRecord,
  type MarksRecord,
  type MessageRecord,
  newCounters,
  type Restore,
} from '../../records.js';
import { bundleOf } from '../body-blocks.js';
import { decodeMarks, encodeMarks } from '../codec.js';
import { type Sink, writeCopy } from '../copy.js';
import { decodeRun } from '../journal-chunks.js';
import { indexes, indexesOf, keys, kinds, numberIn } from '../keys.js';
import { arrivalsIn, Sheet, sheetOf } from '../record-page.js';
import { raisedBy } from './raise-marks.js';
import { ScratchCopy } from './scratch-copy.js';

export interface CheckReport {
  /** The messages that are whole. */
  messages: number;
  /** What is damaged or missing, a line each. With none, the store is sound. */
  problems: string[];
}

/** Reads all of a store that no broker has open. With `salvageTo`, also copies what is intact into a new store. */
export async function checkStore(path: string, salvageTo?: string): Promise<CheckReport> {
  const specimen = await ScratchCopy.take(path);
  try {
    const inspection = new Inspection(specimen);
    if (salvageTo === undefined) await inspection.run({ put() {}, async drain() {} });
    else await writeCopy(salvageTo, (sink) => inspection.run(sink));
    return { messages: inspection.messages, problems: specimen.problems };
  } finally {
    await specimen.discard();
  }
}

/** One pass that checks a store and hands on what is intact. Indexes and counts are made anew from the records. */
class Inspection {
  messages = 0;
  readonly #specimen: ScratchCopy;
  readonly #counters: Counters = newCounters();
  readonly #counts = new Map<string, DestinationRecord['counts']>();
  /** The entities that have a message in flight or awaiting. */
  readonly #held = new Set<string>();
  /** The marks that had fallen behind their messages, as they should be. */
  readonly #raised = new Map<string, MarksRecord>();
  readonly #restores: Restore[];
  #lastSeq: number;

  constructor(specimen: ScratchCopy) {
    this.#specimen = specimen;
    Object.assign(this.#counters, JSON.parse(specimen.text(keys.counters) ?? '{}'));
    this.#restores = JSON.parse(specimen.text(keys.restores) ?? '[]');
    this.#lastSeq = this.#counters.trimmed;
  }

  async run(sink: Sink): Promise<void> {
    // The store's own keys come before this, and the copy writes its own.
    for await (const [key, value] of this.#specimen.entries({ gt: '!~' })) {
      if (value) this.#entry(key, value, sink);
      else this.#report(`${describeKey(key)} fails its checksum`);
      await sink.drain();
    }
    this.#expectTransition(this.#counters.seq + 1);
    sink.put(
      keys.counters,
      JSON.stringify({ ...this.#counters, seq: Math.max(this.#counters.seq, this.#lastSeq) }),
    );
    for (const [name, counts] of this.#counts) {
      sink.put(
        keys.destination(name),
        JSON.stringify({ name, paused: true, retryAfter: 0, counts } satisfies DestinationRecord),
      );
    }
  }

  #entry(key: string, value: Buffer, sink: Sink): void {
    switch (key[0]) {
      case kinds.sheet:
        if (key === keys.fixed(numberIn(key))) this.#sheet(numberIn(key), sink);
        break;
      case kinds.marks:
        this.#marks(key, value, sink);
        break;
      case kinds.idempotency:
        this.#idempotency(key, value, sink);
        break;
      case kinds.live:
      case kinds.byFinalState:
        this.#index(key, Number(value));
        break;
      case kinds.journal:
        this.#journal(key, value, sink);
        break;
      case kinds.attempt:
      case kinds.reply:
      case kinds.bundle:
        // Without its record, nothing would ever remove it.
        if (this.#hasOwner(key)) sink.put(key, value);
        break;
      case kinds.byEntity:
      case kinds.destination:
        break;
      default:
        if (key !== keys.counters) sink.put(key, value);
    }
  }

  #sheet(number: number, sink: Sink): void {
    const [found, intact] = [new Sheet(number, this.#specimen), new Sheet(number)];
    let isIndexed = true;
    for (const arrival of arrivalsIn(number)) {
      const record = found.get(arrival);
      if (!record) continue;
      this.#reserve(record.id);
      this.#raiseMarks(record, sink);
      if (!this.#message(record, sink)) continue;
      intact.add(arrival, record);
      for (const index of indexesOf(record)) {
        intact.index(index, arrival, true);
        isIndexed &&= found.isIn(index, arrival);
      }
    }
    if (!isIndexed) this.#report(`an index lacks messages of sheet ${number}`);
    intact.flush((key, text) => text && sink.put(key, text));
  }

  /** If the counters are lost, new messages must still arrive after every one that is remembered. */
  #reserve(id: string): void {
    this.#counters.arrival = Math.max(this.#counters.arrival, arrivalOf(id));
  }

  #marks(key: string, value: Buffer, sink: Sink): void {
    const { sent } = decodeMarks(value.toString());
    if (sent) this.#reserve(sent.id);
    sink.put(key, value);
  }

  #raiseMarks(record: MessageRecord, sink: Sink): void {
    const { destination, entity } = record;
    if (entity === undefined) return;
    const key = keys.marks(destination, entity);
    const raised = raisedBy(record, this.#raised.get(key) ?? decodeMarks(this.#specimen.text(key) ?? '[]'));
    if (!raised) return;
    if (!this.#raised.has(key))
      this.#report(`the marks of entity ${entity} (to ${destination}) are behind its messages`);
    this.#raised.set(key, raised);
    sink.put(key, encodeMarks(raised));
  }

  /** A lost message gives up its key, so that it can be sent again, unless it is known to be over. */
  #idempotency(key: string, value: Buffer, sink: Sink): void {
    const entry: IdempotencyRecord = JSON.parse(value.toString());
    // A format 1 store can hold such an entry, which its migration drops.
    if (entry.id === undefined) return;
    const arrival = arrivalOf(entry.id);
    const record = new Sheet(sheetOf(arrival), this.#specimen).get(arrival);
    this.#reserve(entry.id);
    if (entry.purgedAs || (record && this.#hasBundle(bundleOf(record)))) {
      sink.put(key, value);
    } else if (record && isFinal(record.state)) {
      sink.put(key, JSON.stringify({ ...entry, purgedAs: record.state }));
      sink.put(keys.orphan(arrival), JSON.stringify(record.idempotencyKey));
    }
  }

  /** Mends what a message can do without. Returns false if it cannot be kept. */
  #message(record: MessageRecord, sink: Sink): boolean {
    const { id, destination, entity, state, attempt, reply } = record;
    const arrival = arrivalOf(id);
    const about = `message ${id} (${state}, to ${destination}${entity === undefined ? '' : `, entity ${entity}`})`;
    if (!this.#hasBundle(bundleOf(record))) {
      this.#report(`${about} has lost its body`);
      return false;
    }
    if (reply && reply.inline === undefined && !this.#specimen.bytes(keys.reply(arrival))) {
      this.#report(`${about} has lost its reply's body`);
      record.reply = { ...reply, size: 0, inline: '', truncated: true, attachments: undefined };
    }
    const { idempotencyKey } = record;
    if (idempotencyKey !== undefined && !this.#specimen.bytes(keys.idempotency(destination, idempotencyKey)))
      this.#report(`${about} has lost its idempotency key`);
    for (let number = 1; number < (attempt?.number ?? 0); number++) {
      if (this.#specimen.bytes(keys.attempt(arrival, number))) continue;
      this.#report(`${about} has lost the trace of attempt ${number}`);
      sink.put(
        keys.attempt(arrival, number),
        JSON.stringify({ number, startedAt: record.acceptedAt, outcome: 'unknown', code: 'lost' }),
      );
    }
    if (entity !== undefined && attempt && (state === 'sending' || state === 'awaiting'))
      this.#hold(record, about);

    const counts = this.#counts.get(destination) ?? {};
    this.#counts.set(destination, counts);
    if (isFinal(state)) counts[state] = (counts[state] ?? 0) + 1;
    this.messages++;
    return true;
  }

  /** Two holders mean that the commit which ended one of them is lost. */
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

  #hasOwner(key: string): boolean {
    const arrival = numberIn(key.slice(0, keys.bundle(0).length));
    const sheet = new Sheet(sheetOf(arrival), this.#specimen);
    if (key.startsWith(kinds.bundle))
      return arrivalsIn(sheetOf(arrival)).some((each) => {
        const record = each >= arrival && sheet.get(each);
        return record && bundleOf(record) === arrival;
      });
    const record = sheet.get(arrival);
    return record !== undefined && this.#hasBundle(bundleOf(record));
  }

  #lastBundle = { first: 0, isIntact: false };

  #hasBundle(first: number): boolean {
    if (this.#lastBundle.first !== first)
      this.#lastBundle = { first, isIntact: this.#specimen.bytes(keys.bundle(first)) !== undefined };
    return this.#lastBundle.isIntact;
  }

  /** The index of live messages is what names those whose records are gone. */
  #index(key: string, bits: number): void {
    const sheet = new Sheet(numberIn(key), this.#specimen);
    for (const arrival of arrivalsIn(numberIn(key), bits)) {
      const kind = key.startsWith(indexes.live) ? 'unsettled' : 'settled';
      if (!sheet.get(arrival))
        this.#report(`the ${kind} message whose id starts with ${arrival.toString(36)}- has lost its record`);
    }
  }

  #journal(key: string, value: Buffer, sink: Sink): void {
    this.#expectTransition(decodeRun(value.toString())[0]?.seq ?? 0);
    this.#lastSeq = numberIn(key);
    sink.put(key, value);
  }

  /** Only what a restore has left out may lie between the last transition and `seq`. */
  #expectTransition(seq: number): void {
    let next = this.#lastSeq + 1;
    for (const { from, to } of this.#restores) if (from === next) next = to + 1;
    if (seq > next) this.#report(`transitions ${next} to ${seq - 1} are missing`);
  }

  #report(problem: string): void {
    this.#specimen.problems.push(problem);
  }
}

function describeKey(key: string): string {
  if (key.startsWith(kinds.marks))
    return `the marks ${JSON.stringify(key)}, without which an older version could be sent,`;
  return `the entry ${JSON.stringify(key)}`;
}
