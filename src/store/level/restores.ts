import { randomInt } from 'node:crypto';
import type { Restore } from '../records.js';
import { readCounters } from './counters.js';
import { type KeyValueStore, readJson, type TextSource, type Writes, writeJson } from './key-value.js';
import { keys } from './keys.js';

/** A key has 14 digits for a `seq`. */
const SEQ_LIMIT = 1e14;

/** The values of `keys.restored`, before and after the copy's `seq` has jumped. */
const UNOPENED = 'true';
const OPENED = '"opened"';

export const markAsCopy = (writes: Writes): void => writes.put(keys.restored, UNOPENED);

/** The earliest is first. */
export const readRestores = (source: TextSource): Restore[] => readJson(source, keys.restores) ?? [];

/**
 * A reader's position is a bare `seq`, and the store that was copied went on giving them out. So a copy that is opened
 * for the first time goes on far ahead, and a position from the lost time falls among the numbers left out. How far is
 * random, so that two restores of one backup do not share numbers either.
 */
export async function skipLostTransitions(store: KeyValueStore): Promise<void> {
  if (store.text(keys.restored) !== UNOPENED) return;
  const [counters, restores] = [readCounters(store), readRestores(store)];
  // A salvaged copy may have lost its counters.
  const last = Math.max(counters.seq, restores.at(-1)?.to ?? 0);
  // A share of what is left, so that restores of restores do not run out.
  const room = SEQ_LIMIT - last;
  const to = last + randomInt(Math.ceil(room / 1000), Math.ceil(room / 100));

  const batch = store.batch();
  writeJson(batch, keys.restores, [...restores, { from: last + 1, to }]);
  writeJson(batch, keys.counters, { ...counters, seq: to });
  batch.put(keys.restored, OPENED);
  await batch.commit();
}
