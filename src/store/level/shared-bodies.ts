import type { BodyPlace } from './codec.js';
import { type KeyValueStore, readJson, type Writes, writeJson } from './key-value.js';
import { keys } from './keys.js';

/** The block of each shared body that further messages may come for, by its id. */
export type SharedBlocks = Map<string, number>;

/**
 * What one commit does to the bodies that several messages have. Each is a block by itself, under the arrival number of
 * its first message, with a count of the messages that hold it.
 */
export class SharedBodyWrites {
  /** The bodies that have lost their last message. It is complete after `flush`. */
  readonly released: BodyPlace[] = [];
  readonly #store: KeyValueStore;
  readonly #blocks: SharedBlocks;
  readonly #changes = new Map<number, { place: BodyPlace; holders: number }>();

  constructor(store: KeyValueStore, blocks: SharedBlocks) {
    this.#store = store;
    this.#blocks = blocks;
  }

  add(writes: Writes, id: string, arrival: number, body: Uint8Array): BodyPlace {
    const block = this.#blocks.get(id) ?? arrival;
    if (block === arrival) {
      this.#blocks.set(id, block);
      writes.put(keys.bodyBlock(block), [body]);
    }
    const place = { block, offset: 0, size: body.length };
    this.#count(place, 1);
    return place;
  }

  erase(place: BodyPlace): void {
    this.#count(place, -1);
  }

  flush(writes: Writes): void {
    for (const [block, { place, holders }] of this.#changes) {
      writeJson(writes, keys.holders(block), holders === 0 ? undefined : holders);
      if (holders !== 0) continue;
      writes.delete(keys.bodyBlock(block));
      this.released.push(place);
    }
  }

  #count(place: BodyPlace, change: 1 | -1): void {
    const { block } = place;
    const before = this.#changes.get(block)?.holders ?? readJson<number>(this.#store, keys.holders(block));
    this.#changes.set(block, { place, holders: (before ?? 0) + change });
  }
}
