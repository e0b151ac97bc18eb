import { Archive } from '../archive.js';
import { Garbage } from '../garbage.js';
import { type KeyValueStore, scan } from '../key-value.js';
import { keys, kinds, numberIn, under } from '../keys.js';
import { arrivalsIn, sheetOf } from '../record-page.js';

/** Format 1 kept no note of what it had erased. Any message that is gone may still be in the files. */
export async function noteOldGarbage(store: KeyValueStore): Promise<void> {
  const { arrival, trimmed } = new Archive(store).counters();
  const garbage = new Garbage();
  let next = 0;
  for await (const page of scan(store, under(kinds.sheet))) {
    for (const [key, value] of page) {
      const sheet = numberIn(key);
      if (key !== keys.fixed(sheet)) continue;
      const lines = value.split('\n');
      const isWhole = arrivalsIn(sheet).every((each, slot) => lines[slot] || each === 0 || each > arrival);
      if (!isWhole) continue;
      if (next < sheet) garbage.addSheets(next, sheet - 1, 0);
      next = sheet + 1;
    }
  }
  if (arrival > 0 && next <= sheetOf(arrival)) garbage.addSheets(next, sheetOf(arrival), 0);
  if (trimmed > 0) garbage.addTransitions(1, trimmed);
  garbage.reclaimBy(0);

  const record = garbage.takeChange();
  if (!record) return;
  const batch = store.batch();
  batch.put(keys.garbage, JSON.stringify(record));
  await batch.commit();
}
