import type { BodyPlace } from './codec.js';
import type { KeyValueStore, Writes } from './key-value.js';
import { keys } from './keys.js';
import { arrivalsIn, pageOf, type RecordPage } from './record-page.js';

/** Sharing a block saves writes, but one body is read with all its neighbours. A larger body has a block to itself. */
const BLOCK_BYTES = 8 * 1024;

interface BodyBlock {
  first: number;
  bodies: Uint8Array[];
  size: number;
}

/** The bodies that one commit adds. Those of one record page share a value, which is written once. */
export class NewBodyBlocks {
  readonly #blocks: BodyBlock[] = [];

  add(arrival: number, body: Uint8Array): BodyPlace {
    let block = this.#blocks.at(-1);
    if (!block || pageOf(block.first) !== pageOf(arrival) || block.size + body.length > BLOCK_BYTES) {
      block = { first: arrival, bodies: [], size: 0 };
      this.#blocks.push(block);
    }
    const place = { block: block.first, offset: block.size, size: body.length };
    block.bodies.push(body);
    block.size += body.length;
    return place;
  }

  flush(writes: Writes): void {
    for (const { first, bodies } of this.#blocks) writes.put(keys.bodyBlock(first), bodies);
  }
}

/** Removes the bodies of messages that `page` no longer has. In a block that others still need, they are zeroed. */
export function eraseBodies(
  store: KeyValueStore,
  writes: Writes,
  page: RecordPage,
  erased: BodyPlace[],
): void {
  const needed = new Set(arrivalsIn(page.number).map((arrival) => page.bodyPlace(arrival)?.block));
  for (const block of new Set(erased.map((place) => place.block))) {
    const key = keys.bodyBlock(block);
    const bytes = needed.has(block) ? store.bytes(key) : undefined;
    for (const place of erased)
      if (place.block === block) bytes?.fill(0, place.offset, place.offset + place.size);
    if (bytes) writes.put(key, [bytes]);
    else writes.delete(key);
  }
}
