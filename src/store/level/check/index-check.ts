import type { MessageRecord } from '../../records.js';
import { IdIndexChanges, idIndexKey, indexedArrivals } from '../id-index.js';
import type { Writes } from '../key-value.js';
import { indexes, numberIn, oldStateIndex, stateIndexes } from '../keys.js';
import { arrivalsIn, type RecordPage, storedPages } from '../record-page.js';
import type { ScratchCopy } from './scratch-copy.js';

/** Compares a store's indexes with its records, and mends the index of ids for a salvage. */
export class IndexCheck {
  readonly #scratch: ScratchCopy;
  /** False for a store of format 1 or 2, and for one whose upgrade was cut off. */
  readonly #isUpgraded: boolean;
  readonly #idChanges: IdIndexChanges;
  /** The messages that are indexed and have no record, by arrival number. */
  readonly #lost = new Map<number, { kind: string; idStart: string | undefined }>();

  constructor(scratch: ScratchCopy, isUpgraded: boolean) {
    this.#scratch = scratch;
    this.#isUpgraded = isUpgraded;
    this.#idChanges = new IdIndexChanges(scratch);
  }

  /** For the records of a page that are kept. */
  checkRecords(page: RecordPage, records: MessageRecord[]): void {
    let isWhole = records.every((record) => this.#isIndexed(page, record));
    for (const record of records) {
      const key = idIndexKey(record);
      if (key === undefined || indexedArrivals(this.#scratch, key).includes(record.arrival)) continue;
      this.#idChanges.set(key, record.arrival, true);
      isWhole = false;
    }
    if (!isWhole) this.#scratch.problems.push(`an index lacks messages of record page ${page.number}`);
  }

  /** An entry of an index by state is what shows that a record is gone. */
  checkStateEntry(key: string, bits: number): void {
    const pageWith = storedPages(this.#scratch);
    const kind = key.startsWith(indexes.live) ? 'unsettled' : 'settled';
    for (const arrival of arrivalsIn(numberIn(key), bits)) {
      if (pageWith(arrival).get(arrival)) continue;
      this.#lost.set(arrival, { kind, idStart: this.#isUpgraded ? undefined : `${arrival.toString(36)}-` });
    }
  }

  /** Takes the messages that are not kept out of an entry of the index of ids. */
  checkIdEntry(key: string, isKept: (arrival: number) => boolean): void {
    for (const arrival of indexedArrivals(this.#scratch, key)) {
      if (!isKept(arrival)) this.#idChanges.set(key, arrival, false);
      const lost = this.#lost.get(arrival);
      if (lost) lost.idStart = key.slice(1, -1);
    }
  }

  finish(writes: Writes): void {
    this.#idChanges.flush(writes);
    for (const [arrival, { kind, idStart }] of this.#lost) {
      const which = idStart ? `whose id starts with ${idStart}` : `number ${arrival}`;
      this.#scratch.problems.push(`the ${kind} message ${which} has lost its record`);
    }
  }

  #isIndexed(page: RecordPage, { arrival, destination, entity, topic, state }: MessageRecord): boolean {
    const isIn = (index: string): boolean => page.isIn(index, arrival);
    const byState = this.#isUpgraded ? stateIndexes(state, destination) : [oldStateIndex(state, destination)];
    return (
      byState.every(isIn) &&
      (topic === undefined || isIn(indexes.byTopic(topic))) &&
      (entity === undefined ||
        isIn(indexes.byEntity(entity, destination)) ||
        (!this.#isUpgraded && isIn(indexes.oldByEntity(entity, destination))))
    );
  }
}
