/** A `KeyValueStore` in memory. Closing it loses nothing, so it can be opened again. */
export class MemoryKeyValueStore {
  #entries = new Map();

  text(key) {
    return this.#entries.get(key)?.toString();
  }

  bytes(key) {
    const value = this.#entries.get(key);
    return value === undefined ? undefined : Buffer.from(value);
  }

  async largeBytes(key) {
    return this.bytes(key);
  }

  async page({ gt, lt, reverse, limit }) {
    const keys = [...this.#entries.keys()].filter((key) => key > gt && key < lt).sort();
    if (reverse) keys.reverse();
    return keys.slice(0, limit).map((key) => [key, this.text(key)]);
  }

  async *snapshot() {
    yield [...this.#entries.keys()].sort().map((key) => [key, this.bytes(key)]);
  }

  batch() {
    const writes = new Map();
    return {
      put: (key, value) => void writes.set(key, typeof value === 'string' ? value : Buffer.concat(value)),
      delete: (key) => void writes.set(key, undefined),
      commit: async () => {
        for (const [key, value] of writes) {
          if (value === undefined) this.#entries.delete(key);
          else this.#entries.set(key, value);
        }
      },
    };
  }

  async compact() {}

  async close() {}
}
