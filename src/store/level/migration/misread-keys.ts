import { RaisedMarks } from '../check/raise-marks.js';
import { type KeyValueStore, type Range, scan, type Writes, writeText } from '../key-value.js';
import { indexes, keys, kinds, numberIn, oldStateIndex, under } from '../keys.js';
import { RecordPage } from '../record-page.js';

// The release that wrote format 1 could find nothing under a long key that is not ASCII, and then wrote as if
// nothing were there. This puts right what the rest of the store still shows.

type Entries = [key: string, value: string][];
type Repair = (entries: Entries, writes: Writes, store: KeyValueStore) => void;

const isAscii = (text: string): boolean => Buffer.byteLength(text) === text.length;

export async function repairMisreadKeys(store: KeyValueStore): Promise<void> {
  await repairAll(store, under(kinds.recordPage), repairIndexesAndMarks);
  await repairAll(store, under(kinds.idempotency), dropKeysWithoutMessage);
}

async function repairAll(store: KeyValueStore, range: Range, repair: Repair): Promise<void> {
  for await (const entries of scan(store, range)) {
    const changes = new Map<string, string | undefined>();
    const writes: Writes = {
      put: (key, text: string) => changes.set(key, text),
      delete: (key) => changes.set(key, undefined),
    };
    repair(
      entries.filter((entry) => !entry.every(isAscii)),
      writes,
      store,
    );
    if (changes.size === 0) continue;
    const batch = store.batch();
    for (const [key, text] of changes) writeText(batch, key, text);
    await batch.commit();
  }
}

/**
 * An index entry that was written over has lost its earlier messages, which `list` and `purge` then missed. And an
 * older version that was let through lowered its entity's mark.
 */
const repairIndexesAndMarks: Repair = (entries, writes, store) => {
  const raised = new RaisedMarks(store);
  for (const [key] of entries) {
    if (key !== keys.fixed(numberIn(key))) continue;
    const page = new RecordPage(numberIn(key), store);
    for (const record of page.records()) {
      const { arrival, destination, entity, state } = record;
      page.index(oldStateIndex(state, destination), arrival, true);
      if (entity === undefined) continue;
      page.index(indexes.oldByEntity(entity, destination), arrival, true);
      // The count of `forget` calls could go back too, so a higher epoch need not be the later one.
      if (!isAscii(destination + entity)) raised.raise(record, ({ epoch }) => epoch === record.epoch);
    }
    page.flush(writes);
  }
  raised.flush(writes);
};

/** A purge wrote such an idempotency key back without its message's id and digest. */
const dropKeysWithoutMessage: Repair = (entries, writes) => {
  for (const [key, value] of entries) if (JSON.parse(value).id === undefined) writes.delete(key);
};
