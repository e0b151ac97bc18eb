import type { RateLimit } from '../../model/settings.js';

/** Remembers when recent attempts started, so that the limit holds in every window and not just on average. */
export class RateLimiter {
  #starts: number[] = [];

  /** When the next attempt may start. */
  opensAt({ max, perMs }: RateLimit, now: number): number {
    const start = this.#starts.at(-max);
    return start === undefined ? now : start + perMs;
  }

  note({ max }: RateLimit, now: number): void {
    if (this.#starts.push(now) >= 2 * max) this.#starts = this.#starts.slice(-max);
  }
}
