import { type Garbage, isEmpty, merged, nextSlice, noGarbage } from './garbage.js';
import { type KeyValueStore, readJson, type Writes, writeJson } from './key-value.js';
import { keys } from './keys.js';
import type { Writer } from './writer.js';

/** A compaction has a fixed cost, so it waits until it has this much to give back. */
const WORTHWHILE_BYTES = 64 * 1024 * 1024;

/**
 * Keeps the record of the garbage, and removes the garbage from the files. The record changes only in a turn of the
 * writer, and is stored by the commit that erases, so neither a crash nor a race can lose track of anything.
 */
export class Reclaimer {
  readonly #store: KeyValueStore;
  readonly #writer: Writer;
  /** What a reclaim is working through. It is kept apart, since more may be erased in the same places meanwhile. */
  #claimed = noGarbage();
  #fresh: Garbage;
  #lastReclaim: Promise<unknown> = Promise.resolve();

  constructor(store: KeyValueStore, writer: Writer) {
    this.#store = store;
    this.#writer = writer;
    this.#fresh = readJson(store, keys.garbage) ?? noGarbage();
  }

  isDue(now: number): boolean {
    const { bytes, dueAt } = merged(this.#claimed, this.#fresh);
    return bytes >= WORTHWHILE_BYTES || (dueAt !== undefined && dueAt <= now);
  }

  /** To be called in the turn of the commit that leaves the garbage. */
  add(writes: Writes, garbage: Garbage): void {
    if (isEmpty(garbage)) return;
    this.#fresh = merged(this.#fresh, garbage);
    this.#write(writes);
  }

  /** Works a slice at a time, and stops early if `isTimeUp`. Calls take turns. */
  reclaim(isTimeUp = () => false): Promise<void> {
    const reclaim = this.#lastReclaim.then(async () => {
      await this.#writer.inTurn(() => {
        [this.#claimed, this.#fresh] = [merged(this.#claimed, this.#fresh), noGarbage()];
      });
      while (!isEmpty(this.#claimed) && !isTimeUp()) {
        const { ranges, rest } = await nextSlice(this.#store, this.#claimed);
        await this.#store.compact(...ranges);
        await this.#writer.commit((batch) => {
          this.#claimed = rest;
          this.#write(batch);
        });
      }
    });
    this.#lastReclaim = reclaim.catch(() => {});
    return reclaim;
  }

  #write(writes: Writes): void {
    writeJson(writes, keys.garbage, merged(this.#claimed, this.#fresh));
  }
}
