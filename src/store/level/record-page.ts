import type { MessageState } from '../../../machines/message.js';
import type { MessageRecord } from '../records.js';
import {
  type BodyPlace,
  bodyPlaceIn,
  decodeRecord,
  encodeFixed,
  encodeProgress,
  hasId,
  stateIn,
} from './codec.js';
import { type TextSource, type Writes, writeText } from './key-value.js';
import { indexes, keys, sortable, stateIndexes } from './keys.js';

export const PAGE_SIZE = 16;

export const pageOf = (arrival: number): number => Math.floor(arrival / PAGE_SIZE);

/** The arrival's bit in an index entry. */
export const bitOf = (arrival: number): number => 1 << (arrival % PAGE_SIZE);

/** The arrival numbers that have a bit set. Without `bits`, all of the page's. */
export function arrivalsIn(page: number, bits = -1): number[] {
  const arrivals: number[] = [];
  for (let slot = 0; slot < PAGE_SIZE; slot++) if (bits & (1 << slot)) arrivals.push(page * PAGE_SIZE + slot);
  return arrivals;
}

/** Gives the page that holds an arrival number. */
export type PageFinder = (arrival: number) => RecordPage;

/** Reads pages as they are on disk. It keeps the last, so neighbours cost one read, and is for one synchronous job. */
export function storedPages(source: TextSource): PageFinder {
  let last: RecordPage | undefined;
  return (arrival) => {
    if (last?.number !== pageOf(arrival)) last = new RecordPage(pageOf(arrival), source);
    return last;
  };
}

interface IndexEntry {
  stored: number;
  bits: number;
}

/**
 * The records and index bits of sixteen messages that arrived in a row. Such messages mostly move together, and
 * LevelDB's cost lies more in the number of values than in their size. What was fixed on acceptance has a value
 * of its own, so that a transition rewrites little. Nothing is read or parsed until it is asked for.
 */
export class RecordPage {
  readonly number: number;
  readonly #source: TextSource | undefined;
  readonly #fixed: Column;
  readonly #progress: Column;
  readonly #indexes: Map<string, IndexEntry>;
  /** By slot, of the messages that were added to this page in memory. It spares parsing their rows. */
  readonly #bodyPlaces: BodyPlace[];

  /** Without a `source`, nothing of the page has been stored yet. */
  constructor(number: number, source?: TextSource, original?: RecordPage) {
    this.number = number;
    this.#source = source;
    this.#fixed = original ? original.#fixed.copy() : new Column(keys.fixed(number), source);
    this.#progress = original ? original.#progress.copy() : new Column(keys.progress(number), source);
    this.#indexes = original ? original.#indexes : new Map();
    this.#bodyPlaces = original ? original.#bodyPlaces : new Array(PAGE_SIZE);
  }

  /** A copy for a commit to change, while loads still read this one. The two share their index entries. */
  successor(): RecordPage {
    return new RecordPage(this.number, this.#source, this);
  }

  /** The length of the text that it holds in memory. */
  get length(): number {
    return this.#fixed.length + this.#progress.length;
  }

  /** A new object each time. */
  get(arrival: number): MessageRecord | undefined {
    // A commit can land between the two reads, and add or erase the message.
    const fixed = this.#fixed.get(arrival);
    const progress = fixed && this.#progress.get(arrival);
    return progress ? decodeRecord(arrival, fixed, progress) : undefined;
  }

  records(): MessageRecord[] {
    return arrivalsIn(this.number).flatMap((arrival) => this.get(arrival) ?? []);
  }

  /** The length of one record's text. */
  lengthOf(arrival: number): number {
    return this.#fixed.get(arrival).length + this.#progress.get(arrival).length;
  }

  hasId(arrival: number, id: string): boolean {
    return hasId(this.#fixed.get(arrival), id);
  }

  bodyPlace(arrival: number): BodyPlace | undefined {
    const fixed = this.#fixed.get(arrival);
    return fixed ? (this.#bodyPlaces[arrival % PAGE_SIZE] ?? bodyPlaceIn(fixed, arrival)) : undefined;
  }

  /** Stores what is fixed of a new message. `update` stores the rest. */
  add(record: MessageRecord, body: BodyPlace): void {
    this.#fixed.set(record.arrival, encodeFixed(record, body));
    this.#bodyPlaces[record.arrival % PAGE_SIZE] = body;
    this.#indexEntityAndTopic(record, true);
  }

  /** Returns the state that was stored before. */
  update(record: MessageRecord): MessageState | undefined {
    return this.#setProgress(record, encodeProgress(record), record.state);
  }

  /** Returns the state that was stored before. */
  erase(record: MessageRecord): MessageState | undefined {
    this.#fixed.set(record.arrival, '');
    this.#indexEntityAndTopic(record, false);
    return this.#setProgress(record, '', undefined);
  }

  isIn(index: string, arrival: number): boolean {
    return (this.#entryOf(index).bits & bitOf(arrival)) !== 0;
  }

  index(index: string, arrival: number, isMember: boolean): void {
    const entry = this.#entryOf(index);
    entry.bits = isMember ? entry.bits | bitOf(arrival) : entry.bits & ~bitOf(arrival);
  }

  /** Writes what has changed since the last time. */
  flush(writes: Writes): void {
    this.#fixed.flush(writes);
    this.#progress.flush(writes);
    const suffix = sortable(this.number);
    for (const [index, entry] of this.#indexes) {
      if (entry.bits !== entry.stored)
        writeText(writes, index + suffix, entry.bits ? String(entry.bits) : undefined);
      entry.stored = entry.bits;
    }
  }

  #setProgress(
    { arrival, destination }: MessageRecord,
    line: string,
    state: MessageState | undefined,
  ): MessageState | undefined {
    const before = stateIn(this.#progress.get(arrival));
    this.#progress.set(arrival, line);
    if (before === state) return before;
    if (before) for (const index of stateIndexes(before, destination)) this.index(index, arrival, false);
    if (state) for (const index of stateIndexes(state, destination)) this.index(index, arrival, true);
    return before;
  }

  #indexEntityAndTopic({ arrival, destination, entity, topic }: MessageRecord, isMember: boolean): void {
    if (entity !== undefined) this.index(indexes.byEntity(entity, destination), arrival, isMember);
    if (topic !== undefined) this.index(indexes.byTopic(topic), arrival, isMember);
  }

  #entryOf(index: string): IndexEntry {
    let entry = this.#indexes.get(index);
    if (!entry) {
      const stored = Number(this.#source?.text(index + sortable(this.number)) ?? 0);
      entry = { stored, bits: stored };
      this.#indexes.set(index, entry);
    }
    return entry;
  }
}

/** One stored value, with a line for each message of a page. The line of a message that is absent is empty. */
class Column {
  /** Of its text, as it was last read or written. */
  length = 0;
  readonly #key: string;
  readonly #source: TextSource | undefined;
  #lines: string[] | undefined;
  #hasChanged = false;

  constructor(key: string, source: TextSource | undefined) {
    this.#key = key;
    this.#source = source;
  }

  copy(): Column {
    const copy = new Column(this.#key, this.#source);
    copy.#lines = this.#lines?.slice();
    copy.length = this.length;
    return copy;
  }

  get(arrival: number): string {
    return this.#read()[arrival % PAGE_SIZE] ?? '';
  }

  set(arrival: number, line: string): void {
    this.#read()[arrival % PAGE_SIZE] = line;
    this.#hasChanged = true;
  }

  flush(writes: Writes): void {
    if (!this.#hasChanged) return;
    this.#hasChanged = false;
    const lines = this.#read();
    const text = lines.some(Boolean) ? lines.join('\n') : undefined;
    this.length = text?.length ?? 0;
    writeText(writes, this.#key, text);
  }

  #read(): string[] {
    if (!this.#lines) {
      const text = this.#source?.text(this.#key);
      this.length = text?.length ?? 0;
      this.#lines = text?.split('\n') ?? new Array<string>(PAGE_SIZE).fill('');
    }
    return this.#lines;
  }
}
