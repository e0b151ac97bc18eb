/** Runs the tasks of each key one at a time, in the order in which they came. */
export class KeyedMutex {
  /** For each locked key, a promise that resolves when its last queued task has ended. */
  readonly #tails = new Map<string, Promise<unknown>>();

  runExclusive<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const result = this.#tails.get(key)?.then(task) ?? task();
    const unlock = (): boolean => this.#tails.get(key) === tail && this.#tails.delete(key);
    const tail: Promise<unknown> = result.then(unlock, unlock);
    this.#tails.set(key, tail);
    return result;
  }

  /** Resolves when all the tasks that are queued now have ended. */
  async drained(): Promise<void> {
    await Promise.all(this.#tails.values());
  }
}
