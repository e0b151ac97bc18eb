import { type Counters, newCounters } from '../records.js';
import type { Changes } from '../store.js';
import { readJson, type TextSource } from './key-value.js';
import { keys } from './keys.js';

/** The store format that last changed the indexes. */
export const INDEX_FORMAT = 3;

export interface StoredCounters extends Counters {
  /** The latest time at which a message was accepted. */
  latestAt: number;
  /** The furthest that a later message's time of acceptance has been behind that. */
  setBackMs: number;
  /** Absent until the indexes of format 1 or 2 have been upgraded. */
  indexFormat?: number;
}

export function readCounters(source: TextSource): StoredCounters {
  return (
    readJson(source, keys.counters) ?? {
      ...newCounters(),
      latestAt: 0,
      setBackMs: 0,
      indexFormat: INDEX_FORMAT,
    }
  );
}

export function countersAfter(before: StoredCounters, { counters, added }: Changes): StoredCounters {
  let { latestAt, setBackMs } = before;
  for (const { record } of added) {
    latestAt = Math.max(latestAt, record.acceptedAt);
    setBackMs = Math.max(setBackMs, latestAt - record.acceptedAt);
  }
  return { ...counters, latestAt, setBackMs, indexFormat: INDEX_FORMAT };
}
