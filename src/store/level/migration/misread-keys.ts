import type { MessageRecord } from '../../records.js';
import { raisedBy } from '../check/raise-marks.js';
import { decodeMarks, encodeMarks } from '../codec.js';
import { type KeyValueStore, type Range, scan } from '../key-value.js';
import { indexesOf, keys, kinds, numberIn, sortable, under } from '../keys.js';
import { arrivalsIn, Sheet } from '../record-page.js';

// The release that wrote format 1 could find nothing under a long key that is not ASCII, and then wrote as if
// nothing were there. This puts right what the rest of the store still shows.

/** `undefined` deletes. */
type Changes = Map<string, string | undefined>;
type Repair = (key: string, value: string, changes: Changes, store: KeyValueStore) => void;

const isAscii = (text: string): boolean => Buffer.byteLength(text) === text.length;

export async function repairMisreadKeys(store: KeyValueStore): Promise<void> {
  await repairAll(store, under(kinds.sheet), repairSheet);
  await repairAll(store, under(kinds.idempotency), dropKeyWithoutMessage);
  await repairAll(store, under('X'), dropStaleExpiry);
}

async function repairAll(store: KeyValueStore, range: Range, repair: Repair): Promise<void> {
  for await (const page of scan(store, range)) {
    const changes: Changes = new Map();
    for (const [key, value] of page) if (!isAscii(key) || !isAscii(value)) repair(key, value, changes, store);
    if (changes.size === 0) continue;
    const batch = store.batch();
    for (const [key, value] of changes) {
      if (value === undefined) batch.delete(key);
      else batch.put(key, value);
    }
    await batch.commit();
  }
}

/** An index entry that was written over has lost its earlier messages, which `list` and `purge` then missed. */
const repairSheet: Repair = (key, _, changes, store) => {
  const number = numberIn(key);
  if (key !== keys.fixed(number)) return;
  const sheet = new Sheet(number, store);
  for (const arrival of arrivalsIn(number)) {
    const record = sheet.get(arrival);
    if (!record) continue;
    for (const index of indexesOf(record)) sheet.index(index, arrival, true);
    raiseMarks(record, changes, store);
  }
  sheet.flush((index, bits) => changes.set(index, bits));
};

/** An older version that was let through took the mark back with it. */
function raiseMarks(record: MessageRecord, changes: Changes, store: KeyValueStore): void {
  if (record.entity === undefined) return;
  const key = keys.marks(record.destination, record.entity);
  if (isAscii(key)) return;
  const marks = decodeMarks(changes.get(key) ?? store.text(key) ?? '[]');
  // The count of `forget` calls could go back too, so a higher epoch need not be the later one.
  const raised = record.epoch === marks.epoch && raisedBy(record, marks);
  if (raised) changes.set(key, encodeMarks(raised));
}

/** A purge wrote such an idempotency key back without its message's id and digest. */
const dropKeyWithoutMessage: Repair = (key, value, changes) => {
  if (JSON.parse(value).id === undefined) changes.set(key, undefined);
};

/** An inbox left the note of an earlier expiry behind. Its sweep would find that again and again, and never end. */
const dropStaleExpiry: Repair = (key, value, changes, store) => {
  const name: string = JSON.parse(value);
  const { expiresAt } = JSON.parse(store.text(`K${name}`) ?? '{}');
  if (!key.startsWith(`X${sortable(expiresAt)}`)) changes.set(key, undefined);
};
