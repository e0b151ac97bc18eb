import { withoutContext } from '../model/context.js';
import type { Clock } from '../time/clock.js';

/** With its renewals, an idle replica then stays under 20 queries a second. */
const IDLE_INTERVAL_MS = 70;
/** After mail, the pause between polls is this share of the time that has passed since. */
const BACKOFF = 0.25;

/**
 * Polls, one poll at a time: at once when it is asked to, often while mail is flowing, and seldom otherwise. It needs no
 * `LISTEN`, which a pooler would break.
 */
export class Poller {
  /** How many polls have begun. Each has its number by this count. */
  begun = 0;
  readonly #clock: Clock;
  readonly #poll: (number: number) => Promise<void>;
  readonly #onFailure: (error: unknown) => void;
  #waiting: { resolve(): void; reject(error: unknown): void }[] = [];
  #mailAt = Number.NEGATIVE_INFINITY;
  #isWanted = false;
  #isRunning = false;
  #failure: Error | undefined;
  #cancelTimer: (() => void) | undefined;

  constructor(clock: Clock, poll: (number: number) => Promise<void>, onFailure: (error: unknown) => void) {
    this.#clock = clock;
    this.#poll = poll;
    this.#onFailure = onFailure;
  }

  /** Brings on a poll that begins later than this call. */
  request(): void {
    this.#isWanted = true;
    if (!this.#isRunning && !this.#failure) void withoutContext(() => this.#run());
  }

  /** The same, and resolves once its news has been taken up. */
  polled(): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    this.request();
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  /** Mail has come or gone, so more is likely. */
  noteMail(): void {
    this.#mailAt = this.#clock.monotonic();
    if (!this.#isRunning) this.#schedule();
  }

  end(reason: Error): void {
    this.#failure = reason;
    this.#cancelTimer?.();
    for (const { reject } of this.#waiting.splice(0)) reject(reason);
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    this.#cancelTimer?.();
    while (this.#isWanted) {
      await this.#clock.nextTurn();
      if (this.#failure) return;
      this.#isWanted = false;
      const served = this.#waiting.length;
      await this.#poll(++this.begun).catch(this.#onFailure);
      for (const { resolve } of this.#waiting.splice(0, served)) resolve();
    }
    this.#isRunning = false;
    this.#schedule();
  }

  #schedule(): void {
    this.#cancelTimer?.();
    if (this.#failure) return;
    const pauseMs = Math.min(
      Math.max(1, BACKOFF * (this.#clock.monotonic() - this.#mailAt)),
      IDLE_INTERVAL_MS,
    );
    this.#cancelTimer = this.#clock.setTimer(Math.floor(pauseMs), () => this.request());
  }
}
