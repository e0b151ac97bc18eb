import type { MessageRecord } from '../records.js';
import { decodeRecord, encodeFixed, encodeProgress } from './codec.js';
import type { KeyValueStore } from './key-value.js';
import { keys, sortable } from './keys.js';

export const SHEET_SIZE = 16;

export const sheetOf = (arrival: number): number => Math.floor(arrival / SHEET_SIZE);

/** The arrival's bit in an index entry. */
const bitOf = (arrival: number): number => 1 << (arrival % SHEET_SIZE);

/** The arrival numbers that have a bit set. Without `bits`, all of the sheet's. */
export function arrivalsIn(sheet: number, bits = -1): number[] {
  const arrivals: number[] = [];
  for (let slot = 0; slot < SHEET_SIZE; slot++)
    if (bits & (1 << slot)) arrivals.push(sheet * SHEET_SIZE + slot);
  return arrivals;
}

type Source = Pick<KeyValueStore, 'text'>;

/** Takes a changed value, or `undefined` for one that is gone. */
type Write = (key: string, text: string | undefined) => void;

interface IndexEntry {
  stored: number;
  bits: number;
}

/**
 * The records and index bits of messages that arrived in a row. Such messages mostly move together, and
 * LevelDB's cost lies more in the number of values than in their size. What was fixed on acceptance has a value
 * of its own, so that a transition rewrites little. Nothing is read or parsed until it is asked for.
 */
export class Sheet {
  readonly #source: Source | undefined;
  readonly #suffix: string;
  readonly #fixed: Column;
  readonly #progress: Column;
  readonly #records: (MessageRecord | undefined)[] = new Array(SHEET_SIZE);
  readonly #indexes = new Map<string, IndexEntry>();
  #changed = 0;

  /** Without a `source`, nothing of the sheet has been stored yet. */
  constructor(number: number, source?: Source) {
    this.#source = source;
    this.#suffix = sortable(number);
    this.#fixed = new Column(keys.fixed(number), source);
    this.#progress = new Column(keys.progress(number), source);
  }

  get(arrival: number): MessageRecord | undefined {
    const slot = arrival % SHEET_SIZE;
    if (this.#records[slot]) return this.#records[slot];
    // A commit can land between the two reads, and add or erase the message.
    const [fixed, progress] = [this.#fixed.get(slot), this.#progress.get(slot)];
    if (fixed && progress) this.#records[slot] = decodeRecord(fixed, progress);
    return this.#records[slot];
  }

  add(arrival: number, record: MessageRecord): void {
    this.#fixed.set(arrival % SHEET_SIZE, encodeFixed(record));
    this.update(arrival, record);
  }

  /** The record is encoded when the sheet is written, so once however often it changes. */
  update(arrival: number, record: MessageRecord): void {
    this.#records[arrival % SHEET_SIZE] = record;
    this.#changed |= bitOf(arrival);
  }

  erase(arrival: number): void {
    const slot = arrival % SHEET_SIZE;
    this.#records[slot] = undefined;
    this.#fixed.set(slot, '');
    this.#progress.set(slot, '');
  }

  isIn(index: string, arrival: number): boolean {
    return (this.#entryOf(index).bits & bitOf(arrival)) !== 0;
  }

  index(index: string, arrival: number, isMember: boolean): void {
    const entry = this.#entryOf(index);
    entry.bits = isMember ? entry.bits | bitOf(arrival) : entry.bits & ~bitOf(arrival);
  }

  /** Hands over what has changed since the last time. */
  flush(write: Write): void {
    for (let slot = 0; slot < SHEET_SIZE; slot++) {
      const record = this.#records[slot];
      if (record && this.#changed & bitOf(slot)) this.#progress.set(slot, encodeProgress(record));
    }
    this.#changed = 0;
    this.#fixed.flush(write);
    this.#progress.flush(write);
    for (const [index, entry] of this.#indexes) {
      if (entry.bits !== entry.stored)
        write(index + this.#suffix, entry.bits ? String(entry.bits) : undefined);
      entry.stored = entry.bits;
    }
  }

  #entryOf(index: string): IndexEntry {
    let entry = this.#indexes.get(index);
    if (!entry) {
      const stored = Number(this.#source?.text(index + this.#suffix) ?? 0);
      entry = { stored, bits: stored };
      this.#indexes.set(index, entry);
    }
    return entry;
  }
}

/** One value, with a line for each slot. */
class Column {
  readonly #key: string;
  readonly #source: Source | undefined;
  #lines: string[] | undefined;
  #hasChanged = false;

  constructor(key: string, source: Source | undefined) {
    this.#key = key;
    this.#source = source;
  }

  get(slot: number): string | undefined {
    return this.#read()[slot];
  }

  set(slot: number, line: string): void {
    this.#read()[slot] = line;
    this.#hasChanged = true;
  }

  flush(write: Write): void {
    if (!this.#hasChanged) return;
    this.#hasChanged = false;
    const lines = this.#read();
    write(this.#key, lines.some(Boolean) ? lines.join('\n') : undefined);
  }

  #read(): string[] {
    this.#lines ??= this.#source?.text(this.#key)?.split('\n') ?? new Array(SHEET_SIZE).fill('');
    return this.#lines;
  }
}
