interface Waiter {
  bytes: number;
  admit(): void;
}

/** Lets so many bytes be held at a time, first come, first served. More than the whole capacity is let in alone. */
export class ByteSemaphore {
  readonly #capacity: number;
  readonly #waiting = new Set<Waiter>();
  #held = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get hasWaiters(): boolean {
    return this.#waiting.size > 0;
  }

  /** Returns a promise only if the caller has to wait. */
  acquire(bytes: number): Promise<void> | undefined {
    if (this.hasWaiters || !this.#fits(bytes))
      return new Promise((admit) => this.#waiting.add({ bytes, admit }));
    this.#held += bytes;
    return undefined;
  }

  release(bytes: number): void {
    this.#held -= bytes;
    for (const waiter of this.#waiting) {
      if (!this.#fits(waiter.bytes)) return;
      this.#waiting.delete(waiter);
      this.#held += waiter.bytes;
      waiter.admit();
    }
  }

  #fits(bytes: number): boolean {
    return this.#held === 0 || this.#held + bytes <= this.#capacity;
  }
}
