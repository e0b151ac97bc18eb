/** Keeps calls in order while one of them has to look something up before it can start. */
export class Turns {
  /** Resolves once the last call that had to wait has started. */
  #last: Promise<void> | undefined;

  get isFree(): boolean {
    return this.#last === undefined;
  }

  /** Starts a call once all earlier ones have started, which is usually at once. */
  take<Result>(start: () => Promise<Result>): Promise<Result> {
    return this.#last ? this.after(this.#last, start) : start();
  }

  /** The same for a call that needs the result of a look-up. */
  after<Found, Result>(lookUp: Promise<Found>, start: (found: Found) => Promise<Result>): Promise<Result> {
    const turn = Promise.allSettled([lookUp, this.#last]).then(() => lookUp);
    const leave = (): void => {
      if (this.#last === last) this.#last = undefined;
    };
    // `then` callbacks run in the order they were added, so the next call goes on once this one has started, not ended.
    const result = turn.then(start);
    const last = turn.then(leave, leave);
    this.#last = last;
    return result;
  }
}
