import type { Batch, KeyValueStore } from './key-value.js';

/** Makes the engine's commits and the store's own take turns. After one has failed, all do. */
export class Writer {
  readonly #store: KeyValueStore;
  #lastTurn: Promise<void> = Promise.resolve();

  constructor(store: KeyValueStore) {
    this.#store = store;
  }

  /** Runs `turn` once all earlier turns have ended. */
  inTurn(turn: () => void | Promise<void>): Promise<void> {
    this.#lastTurn = this.#lastTurn.then(turn);
    return this.#lastTurn;
  }

  /** One of the store's own commits. `fill` runs in its turn, so it sees what every earlier commit has left. */
  commit(fill: (batch: Batch) => void): Promise<void> {
    return this.inTurn(() => {
      const batch = this.#store.batch();
      fill(batch);
      return batch.commit();
    });
  }
}
