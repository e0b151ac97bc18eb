import { arrivalOf } from '../../model/id.js';
import type { Attempt, Transition } from '../../model/message.js';
import { missing, shrunk } from '../failures.js';
import {
  type Counters,
  type DestinationRecord,
  type MessageRecord,
  newCounters,
  type Restore,
  type TroubleRecord,
} from '../records.js';
import { inlineBytes } from '../replies.js';
import { BodyReader, SMALL_BYTES } from './body-blocks.js';
import type { GarbageRecord } from './garbage.js';
import { type DatedRun, decodeDatedRun } from './journal-chunks.js';
import type { RunDatesRecord } from './journal-dates.js';
import { type KeyValueStore, scan } from './key-value.js';
import { indexes, keys, kinds, numberIn, sortable, under } from './keys.js';
import { arrivalsIn, Sheet, sheetOf } from './record-page.js';

/** A stretch of arrival numbers. Bounds are exclusive. */
export interface Span {
  after: number;
  before: number;
  newestFirst: boolean;
  limit: number;
}

/** Reads the broker's records as they are on disk. What users are shown comes from here. */
export class Archive {
  readonly bodies: BodyReader;
  readonly #store: KeyValueStore;

  constructor(store: KeyValueStore) {
    this.#store = store;
    this.bodies = new BodyReader(store);
  }

  counters(): Counters {
    return this.#read(keys.counters) ?? newCounters();
  }

  garbage(): GarbageRecord | undefined {
    return this.#read(keys.garbage);
  }

  /** The earliest is first. */
  restores(): Restore[] {
    return this.#read(keys.restores) ?? [];
  }

  runDates(): RunDatesRecord {
    return this.#read(keys.runDates) ?? {};
  }

  message(arrival: number): MessageRecord | undefined {
    return new Sheet(sheetOf(arrival), this.#store).get(arrival);
  }

  /** `arrivals` should be in order, so that each sheet is read once. */
  messages(arrivals: number[]): (MessageRecord | undefined)[] {
    let last: { number: number; sheet: Sheet } | undefined;
    return arrivals.map((arrival) => {
      const number = sheetOf(arrival);
      if (last?.number !== number) last = { number, sheet: new Sheet(number, this.#store) };
      return last.sheet.get(arrival);
    });
  }

  attempts({ id, attempt: latest }: MessageRecord): Attempt[] {
    if (!latest) return [];
    const earlier = Array.from(
      { length: latest.number - 1 },
      (_, index) => this.#read<Attempt>(keys.attempt(arrivalOf(id), index + 1)) ?? missing('an attempt', id),
    );
    return [...earlier, latest];
  }

  async replyBody({ id, reply }: MessageRecord): Promise<Uint8Array | undefined> {
    if (!reply) return undefined;
    const key = keys.reply(arrivalOf(id));
    const isLarge = reply.size > SMALL_BYTES || reply.attachments;
    return inlineBytes(reply) ?? (isLarge ? this.#store.largeBytes(key) : this.#store.bytes(key));
  }

  async *destinations(): AsyncGenerator<DestinationRecord[]> {
    for await (const page of scan(this.#store, under(kinds.destination))) {
      yield page.map(([, text]) => JSON.parse(text));
    }
  }

  async *troubles(): AsyncGenerator<TroubleRecord[]> {
    for await (const page of scan(this.#store, under(kinds.trouble))) {
      yield page.map(([, text]) => JSON.parse(text));
    }
  }

  async *liveMessages(): AsyncGenerator<MessageRecord[]> {
    for await (const page of scan(this.#store, { ...under(indexes.live), limit: 16 })) {
      const arrivals = page.flatMap(arrivalsOfEntry);
      yield this.messages(arrivals).map(
        (record, index) => record ?? missing('the record', `number ${arrivals[index]}`),
      );
    }
  }

  /** The first `span.limit` arrival numbers of an index at least, in no particular order. */
  async arrivals(index: string, { after, before, newestFirst, limit }: Span): Promise<number[]> {
    const gt = after > 0 && sheetOf(after) > 0 ? index + sortable(sheetOf(after) - 1) : index;
    const range = { gt, lt: index + sortable(sheetOf(before) + 1), reverse: newestFirst, limit: limit + 1 };
    const found: number[] = [];
    for await (const page of scan(this.#store, range)) {
      for (const entry of page) {
        found.push(...arrivalsOfEntry(entry).filter((arrival) => arrival > after && arrival < before));
        if (found.length >= limit) return found;
      }
    }
    return found;
  }

  /** A bounded page of journal entries, from the one that holds the transition after `seq`. */
  async journal(seq: number): Promise<Transition[][]> {
    return (await this.datedJournal(seq)).map(({ transitions }) => transitions);
  }

  async datedJournal(seq: number): Promise<DatedRun[]> {
    const page = await this.#store.page({ ...under(kinds.journal), gt: keys.journalEntry(seq) });
    return page.map(([, entry]) => decodeDatedRun(entry));
  }

  /** What a commit that failed has put on the disk all the same, for a reader that had got to `seq`. */
  async transitionsAfter(seq: number): Promise<Transition[]> {
    const last = this.counters().seq;
    if (last < seq) throw shrunk(seq, last);
    const found: Transition[] = [];
    for (;;) {
      const entries = await this.journal(found.at(-1)?.seq ?? seq);
      if (entries.length === 0) return found;
      for (const entry of entries) found.push(...entry);
    }
  }

  #read<Value>(key: string): Value | undefined {
    const text = this.#store.text(key);
    return text === undefined ? undefined : JSON.parse(text);
  }
}

function arrivalsOfEntry([key, bits]: [string, string]): number[] {
  return arrivalsIn(numberIn(key), Number(bits));
}
