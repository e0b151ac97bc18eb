import type { KeyValueStore } from '../store/level/key-value.js';

/** Collects writes of JSON values for one commit. A read sees every earlier write, committed or not. */
export class WriteBuffer {
  readonly #store: KeyValueStore;
  /** The writes for the next commit. `undefined` stands for a deletion. */
  #pending = new Map<string, unknown>();
  /** The writes of the commit that is under way, which the store may not show yet. */
  #committing = new Map<string, unknown>();

  constructor(store: KeyValueStore) {
    this.#store = store;
  }

  get isEmpty(): boolean {
    return this.#pending.size === 0;
  }

  get(key: string): unknown {
    if (this.#pending.has(key)) return this.#pending.get(key);
    if (this.#committing.has(key)) return this.#committing.get(key);
    const text = this.#store.text(key);
    return text === undefined ? undefined : JSON.parse(text);
  }

  /** Setting `undefined` deletes the key. */
  set(key: string, value: unknown): void {
    this.#pending.set(key, value);
  }

  /** Must not be called again until it has resolved. */
  async commit(): Promise<void> {
    [this.#committing, this.#pending] = [this.#pending, new Map()];
    const batch = this.#store.batch();
    for (const [key, value] of this.#committing) {
      if (value === undefined) batch.delete(key);
      else batch.put(key, JSON.stringify(value));
    }
    await batch.commit();
    this.#committing = new Map();
  }
}
