/** Runs the tasks of each key one at a time, in the order in which they came. */
export class KeyedMutex {
  /** For each locked key, a promise that resolves when its last queued task has ended. */
  readonly #tails = new Map<string, Promise<unknown>>();

  runExclusive<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const result = this.#tails.get(key)?.then(task) ?? task();
    const tail: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#tails.get(key) === tail && this.#tails.delete(key));
    this.#tails.set(key, tail);
    return result;
  }

  isLocked(key: string): boolean {
    return this.#tails.has(key);
  }

  /** Resolves when all the tasks that are queued now have ended. */
  async drained(): Promise<void> {
    await Promise.all(this.#tails.values());
  }
}
