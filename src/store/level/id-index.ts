import type { MessageRecord } from '../records.js';
import { readJson, type TextSource, type Writes, writeJson } from './key-value.js';
import { keys } from './keys.js';
import { arrivalInOldId } from './old-ids.js';
import { arrivalsIn, bitOf, type PageFinder, pageOf } from './record-page.js';

// Finds a message by its id. Ids that were made in a row share a prefix, and so share one entry of this index.

/** The record pages that have messages with one prefix, each with a bit for every such message. */
type Entry = [page: number, bits: number][];

const arrivalsOf = (entry: Entry = []): number[] => entry.flatMap(([page, bits]) => arrivalsIn(page, bits));

/** The arrival numbers under one key of the index. */
export const indexedArrivals = (source: TextSource, key: string): number[] =>
  arrivalsOf(readJson(source, key));

/** `undefined` for a message whose id gives its arrival number, which is not indexed. */
export function idIndexKey({ id, arrival }: MessageRecord): string | undefined {
  return arrivalInOldId(id) === arrival ? undefined : keys.idPrefix(id);
}

/** Returns a function that gives an id's arrival number. It keeps the last entry, and is for one synchronous job. */
export function idFinder(source: TextSource, pageWith: PageFinder): (id: string) => number | undefined {
  let last: { key: string; arrivals: number[] } | undefined;
  return (id) => {
    const isAt = (arrival: number): boolean => pageWith(arrival).hasId(arrival, id);
    const told = arrivalInOldId(id);
    if (told !== undefined && isAt(told)) return told;
    const key = keys.idPrefix(id);
    if (last?.key !== key) last = { key, arrivals: indexedArrivals(source, key) };
    return last.arrivals.find(isAt);
  };
}

/** Changes to the index that are to be written together. */
export class IdIndexChanges {
  readonly #source: TextSource;
  readonly #entries = new Map<string, Map<number, number>>();

  constructor(source: TextSource) {
    this.#source = source;
  }

  set(key: string, arrival: number, isMember: boolean): void {
    let entry = this.#entries.get(key);
    if (!entry) {
      entry = new Map(readJson<Entry>(this.#source, key));
      this.#entries.set(key, entry);
    }
    const page = pageOf(arrival);
    const before = entry.get(page) ?? 0;
    const bits = isMember ? before | bitOf(arrival) : before & ~bitOf(arrival);
    if (bits === 0) entry.delete(page);
    else entry.set(page, bits);
  }

  flush(writes: Writes): void {
    for (const [key, entry] of this.#entries) writeJson(writes, key, entry.size > 0 ? [...entry] : undefined);
  }
}
