import { randomInt } from 'node:crypto';
import { Archive } from './archive.js';
import type { KeyValueStore } from './key-value.js';
import { keys } from './keys.js';

/** A key has 14 digits for a `seq`. */
const SEQ_LIMIT = 1e14;

/**
 * A reader's position is a bare `seq`, and the store that was copied went on giving them out. So a copy that is opened
 * for the first time goes on far ahead, and a position from the lost time falls among the numbers left out. How far is
 * random, so that two restores of one backup do not share numbers either.
 */
export async function skipLostTransitions(store: KeyValueStore): Promise<void> {
  if (store.text(keys.restored) === undefined) return;
  const archive = new Archive(store);
  const [counters, restores] = [archive.counters(), archive.restores()];
  // A salvaged copy may have lost its counters.
  const last = Math.max(counters.seq, restores.at(-1)?.to ?? 0);
  // A share of what is left, so that restores of restores do not run out.
  const room = SEQ_LIMIT - last;
  const to = last + randomInt(Math.ceil(room / 1000), Math.ceil(room / 100));

  const batch = store.batch();
  batch.put(keys.restores, JSON.stringify([...restores, { from: last + 1, to }]));
  batch.put(keys.counters, JSON.stringify({ ...counters, seq: to }));
  await batch.commit();
}
