import { readCounters } from '../counters.js';
import { addPages, addTransitions, isEmpty, noGarbage } from '../garbage.js';
import { type KeyValueStore, scan, writeJson } from '../key-value.js';
import { keys, kinds, numberIn, under } from '../keys.js';
import { arrivalsIn, pageOf } from '../record-page.js';

/** Format 1 kept no note of what it had erased. Any message that is gone may still be in the files. */
export async function noteOldGarbage(store: KeyValueStore): Promise<void> {
  const { arrival, trimmed } = readCounters(store);
  const garbage = noGarbage();
  let next = 0;
  for await (const entries of scan(store, under(kinds.recordPage))) {
    for (const [key, value] of entries) {
      const page = numberIn(key);
      if (key !== keys.fixed(page)) continue;
      const lines = value.split('\n');
      const isWhole = arrivalsIn(page).every((each, slot) => lines[slot] || each === 0 || each > arrival);
      if (!isWhole) continue;
      if (next < page) addPages(garbage, [next, page - 1]);
      next = page + 1;
    }
  }
  if (arrival > 0 && next <= pageOf(arrival)) addPages(garbage, [next, pageOf(arrival)]);
  if (trimmed > 0) addTransitions(garbage, [1, trimmed], trimmed);
  if (isEmpty(garbage)) return;

  const batch = store.batch();
  writeJson(batch, keys.garbage, { ...garbage, dueAt: 0 });
  await batch.commit();
}
