import type { Transition } from '../../model/message.js';
import type { DestinationRecord, MessageRecord } from '../records.js';
import { blankBodies, bundleOf, NewBundles } from './body-blocks.js';
import { encodeRun } from './journal-chunks.js';
import type { Batch, KeyValueStore } from './key-value.js';
import { keys } from './keys.js';
import { arrivalsIn, SHEET_SIZE, type Sheet, sheetOf } from './record-page.js';

/** Bounds what a reader of the journal has to hold, however large the commit. */
const TRANSITIONS_PER_ENTRY = 500;

/** `undefined` deletes. */
export type Entry = string | Uint8Array | undefined;

/** All that has been decided since the last commit. */
export class Draft {
  /** Those that were read, as well as those that changed. */
  readonly sheets = new Map<number, Sheet>();
  readonly bundles = new NewBundles();
  readonly destinations = new Set<DestinationRecord>();
  readonly transitions: Transition[] = [];
  /** Everything else, by key. */
  readonly entries = new Map<string, Entry>();
  /** Roughly the memory that its new messages take. */
  bytes = 0;
  hasMessages = false;
  readonly #erasedByBundle = new Map<number, MessageRecord[]>();
  readonly #lastArrivalBefore: number;

  constructor(lastArrivalBefore: number) {
    this.#lastArrivalBefore = lastArrivalBefore;
  }

  get isEmpty(): boolean {
    return !this.hasMessages && this.entries.size === 0 && this.destinations.size === 0;
  }

  /** Whether the disk can hold nothing of this sheet yet, which spares reading it. */
  isNew(sheet: number): boolean {
    return sheet * SHEET_SIZE > this.#lastArrivalBefore;
  }

  eraseBody(record: MessageRecord): void {
    const bundle = bundleOf(record);
    this.#erasedByBundle.set(bundle, [...(this.#erasedByBundle.get(bundle) ?? []), record]);
  }

  write(store: KeyValueStore, batch: Batch, steadyAt: number): void {
    const write = (key: string, entry: Entry): void => {
      if (entry === undefined) batch.delete(key);
      else batch.put(key, typeof entry === 'string' ? entry : [entry]);
    };
    this.bundles.write(batch);
    for (const sheet of this.sheets.values()) sheet.flush(write);
    for (const [key, entry] of this.entries) write(key, entry);
    for (const record of this.destinations) write(keys.destination(record.name), JSON.stringify(record));
    for (let start = 0; start < this.transitions.length; start += TRANSITIONS_PER_ENTRY) {
      const run = this.transitions.slice(start, start + TRANSITIONS_PER_ENTRY);
      write(keys.journalEntry((run.at(-1) as Transition).seq), encodeRun(run, steadyAt));
    }
    this.#eraseBodies(store, batch);
  }

  #eraseBodies(store: KeyValueStore, batch: Batch): void {
    for (const [bundle, erased] of this.#erasedByBundle) {
      const sheet = this.sheets.get(sheetOf(bundle)) as Sheet;
      const neighbours = arrivalsIn(sheetOf(bundle)).map((arrival) => sheet.get(arrival));
      if (neighbours.some((record) => record && bundleOf(record) === bundle)) {
        blankBodies(store, batch, bundle, erased);
      } else {
        batch.delete(keys.bundle(bundle));
      }
    }
  }
}
