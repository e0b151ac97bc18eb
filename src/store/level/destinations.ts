import type { DestinationRecord } from '../records.js';
import type { MemberQuery } from '../store.js';
import { type KeyValueStore, type Range, scan } from './key-value.js';
import { keys, kinds, memberPrefix, under } from './keys.js';

/** It sorts after any text that a member's key goes on with. */
const LAST = '\u{10ffff}'.repeat(2);

/** Without the members of groups. */
export const readDestinations = (store: KeyValueStore): Promise<DestinationRecord[]> =>
  readRecords(store, under(kinds.destination));

export function readMembers(
  store: KeyValueStore,
  { group, prefix, after, limit }: MemberQuery,
): Promise<DestinationRecord[]> {
  const start = memberPrefix(group, prefix);
  const gt = after === undefined ? start : keys.member(`${group}/${after}`);
  return readRecords(store, { gt, lt: start + LAST, limit });
}

async function readRecords(store: KeyValueStore, range: Range): Promise<DestinationRecord[]> {
  const { limit = Number.POSITIVE_INFINITY } = range;
  const records: DestinationRecord[] = [];
  for await (const entries of scan(store, range)) {
    for (const [, text] of entries) if (records.push(JSON.parse(text)) === limit) return records;
  }
  return records;
}
