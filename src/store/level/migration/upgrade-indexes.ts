import type { MessageState } from '../../../../machines/message.js';
import { INDEX_FORMAT, readCounters } from '../counters.js';
import { type Batch, type KeyValueStore, scan, writeJson } from '../key-value.js';
import { indexes, keys, kinds, numberIn, sortable, splitName, stateIndexes, under } from '../keys.js';

/**
 * Gives a store of format 1 or 2 the indexes of format 3. Every step can be repeated, and the last commit records
 * that all are done, so after a crash the next open carries on.
 */
export async function upgradeIndexes(store: KeyValueStore): Promise<void> {
  const counters = readCounters(store);
  if (counters.indexFormat === INDEX_FORMAT) return;
  // A damaged table could hide an entry, which the new indexes would then lack without a trace.
  while (await store.verifyMore?.());

  await rewrite(store, kinds.byDestinationAndFinalState, indexByFinalState);
  await rewrite(store, kinds.oldByEntity, putEntityFirst);
  const batch = store.batch();
  writeJson(batch, keys.counters, { ...counters, indexFormat: INDEX_FORMAT });
  await batch.commit();
}

type Step = (entries: [key: string, bits: string][], batch: Batch, store: KeyValueStore) => void;

async function rewrite(store: KeyValueStore, kind: string, step: Step): Promise<void> {
  for await (const entries of scan(store, under(kind))) {
    const batch = store.batch();
    step(entries, batch, store);
    await batch.commit();
  }
}

const indexByFinalState: Step = (entries, batch, store) => {
  const united = new Map<string, number>();
  for (const [oldKey, bits] of entries) {
    const [destination, stateAndPage] = splitName(oldKey.slice(1));
    const state = stateAndPage.slice(0, stateAndPage.indexOf(':')) as MessageState;
    for (const index of stateIndexes(state, destination)) {
      const key = index + sortable(numberIn(oldKey));
      if (key !== oldKey) united.set(key, (united.get(key) ?? Number(store.text(key) ?? 0)) | Number(bits));
    }
  }
  for (const [key, bits] of united) batch.put(key, String(bits));
};

const putEntityFirst: Step = (entries, batch) => {
  for (const [oldKey, bits] of entries) {
    const [destination, rest] = splitName(oldKey.slice(1));
    const [entity] = splitName(rest);
    batch.put(indexes.byEntity(entity, destination) + sortable(numberIn(oldKey)), bits);
    batch.delete(oldKey);
  }
};
