/** A value that is costly to get. Those who ask at the same time share one fetch, and a failure is not kept. */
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

  /** The test keeps many requests that were refused together from each dropping the value's successor. */
  dropIf(isStale: (value: Value) => boolean): void {
    if (this.#known !== undefined && isStale(this.#known)) this.#value = this.#known = undefined;
  }
}
