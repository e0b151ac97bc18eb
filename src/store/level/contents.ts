import type { ReplyRecord } from '../records.js';
import type { BodyPlace } from './codec.js';
import type { KeyValueStore } from './key-value.js';
import { keys } from './keys.js';

// Reads bodies and replies. What it returns is a copy, which its reader may change.

/** Up to this size a value is read on the main thread. */
const SMALL_BYTES = 24 * 1024;

type Bytes = Uint8Array | undefined;

/** Reads each block once. */
export async function readBodies(store: KeyValueStore, places: (BodyPlace | undefined)[]): Promise<Bytes[]> {
  const blocks = new Map<number, Bytes>();
  const large: [index: number, key: string][] = [];
  const bodies = places.map((place, index): Bytes => {
    if (!place) return undefined;
    const { block, offset, size } = place;
    if (size > SMALL_BYTES) return void large.push([index, keys.bodyBlock(block)]);
    if (!blocks.has(block)) blocks.set(block, store.bytes(keys.bodyBlock(block)));
    const bytes = blocks.get(block);
    return bytes && Buffer.from(bytes.subarray(offset, offset + size));
  });
  await Promise.all(
    large.map(async ([index, key]) => {
      bodies[index] = await store.largeBytes(key);
    }),
  );
  return bodies;
}

/** The bytes of a reply that is not inline. */
export async function readReply(
  store: KeyValueStore,
  arrival: number,
  reply: ReplyRecord | undefined,
): Promise<Bytes> {
  const isLarge = reply && (reply.size > SMALL_BYTES || reply.attachments);
  return isLarge ? store.largeBytes(keys.reply(arrival)) : store.bytes(keys.reply(arrival));
}
