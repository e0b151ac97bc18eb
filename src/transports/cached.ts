/** Caches a value that is costly to fetch. Concurrent callers share one fetch, and a failure is not cached. */
export class Cached<Value> {
  #value: Promise<Value> | undefined;
  #known: Value | undefined;

  /** The value, once a fetch has succeeded. */
  get known(): Value | undefined {
    return this.#known;
  }

  get(fetch: () => Promise<Value>): Promise<Value> {
    this.#value ??= fetch().then(
      (value) => {
        this.#known = value;
        return value;
      },
      (error) => {
        this.#value = undefined;
        throw error;
      },
    );
    return this.#value;
  }

  /**
   * Drops the value if it is stale. The check stops requests that failed together from also dropping the
   * replacement.
   */
  dropIf(isStale: (value: Value) => boolean): void {
    if (this.#known !== undefined && isStale(this.#known)) this.#value = this.#known = undefined;
  }
}
