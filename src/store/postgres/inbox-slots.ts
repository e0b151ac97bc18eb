import { AsyncLocalStorage } from 'node:async_hooks';
import pLimit, { type LimitFunction } from 'p-limit';

interface Slot {
  depth: number;
  isTaken: boolean;
}

const current = new AsyncLocalStorage<Slot>();
const byPool = new WeakMap<object, Slots>();

/**
 * Limits how many effects have a connection. If they could have them all, effects that each wanted one more would wait
 * for each other. So they get half of the pool, the effects that they start get a quarter, and so on.
 */
export class Slots {
  readonly #poolSize: number;
  readonly #limits: LimitFunction[] = [];

  /** Inboxes that share a pool share its slots. */
  static of(pool: object, size: number): Slots {
    const slots = byPool.get(pool) ?? new Slots(size);
    byPool.set(pool, slots);
    return slots;
  }

  private constructor(poolSize: number) {
    this.#poolSize = poolSize;
  }

  run<Result>(task: () => Promise<Result>): Promise<Result> {
    const outer = current.getStore();
    const slot = { depth: outer?.isTaken ? outer.depth + 1 : 0, isTaken: true };
    const limit =
      this.#limits[slot.depth] ?? pLimit(Math.max(1, Math.floor(this.#poolSize / 2 ** (slot.depth + 1))));
    this.#limits[slot.depth] = limit;
    return limit(() => current.run(slot, task)).finally(() => {
      slot.isTaken = false;
    });
  }
}
