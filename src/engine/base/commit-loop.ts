import { withoutContext } from '../../model/context.js';
import type { Clock } from '../../time/clock.js';
import { type Deferred, deferred } from './deferred.js';

/** Runs one round at a time, for as long as anyone asks for another. A round that fails is the last. */
export class CommitLoop {
  readonly #clock: Clock;
  readonly #round: (startedAt: number) => Promise<void>;
  readonly #onFailure: (error: unknown) => Error;
  /** What is decided until this resolves belongs to the round that follows. */
  readonly #wait: (() => Promise<void>) | undefined;
  #wanted = false;
  #running = false;
  #next: Deferred | undefined;
  #failure: Error | undefined;

  /** `round` is given the monotonic time at which its wait began. `onFailure` returns the error that those who wait are given. */
  constructor(
    clock: Clock,
    round: (startedAt: number) => Promise<void>,
    onFailure: (error: unknown) => Error,
    wait?: () => Promise<void>,
  ) {
    this.#wait = wait;
    this.#clock = clock;
    this.#round = round;
    this.#onFailure = onFailure;
  }

  /** Whether a round has been asked for, or is under way. */
  get isRunning(): boolean {
    return this.#running;
  }

  request(): void {
    this.#wanted = true;
    if (!this.#running) void withoutContext(() => this.#run());
  }

  /** Resolves after a round that starts later than this call. All who wait for one round share one promise. */
  committed(): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    this.#next ??= deferred();
    this.request();
    return this.#next.promise;
  }

  async #run(): Promise<void> {
    this.#running = true;
    while (this.#wanted) {
      const startedAt = this.#clock.monotonic();
      await this.#clock.nextTurn();
      if (this.#wait) await this.#wait();
      const waiting = this.#next;
      this.#next = undefined;
      this.#wanted = false;
      try {
        await this.#round(startedAt);
        waiting?.resolve();
      } catch (error) {
        this.#fail(error, waiting);
        return;
      }
    }
    this.#running = false;
  }

  #fail(error: unknown, waiting: Deferred | undefined): void {
    this.#failure = this.#onFailure(error);
    waiting?.reject(this.#failure);
    this.#next?.reject(this.#failure);
  }
}
