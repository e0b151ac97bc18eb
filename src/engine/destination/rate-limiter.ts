import type { RateLimit } from '../../model/settings.js';
import type { RecentStarts } from '../../store/records.js';

/** Remembers when recent attempts started, so that the limit holds in every window and not just on average. */
export class RateLimiter {
  #starts: number[] = [];
  /** How many of the last starts were within the window at the latest one. */
  #inWindow = 0;

  get recent(): RecentStarts {
    return { count: this.#inWindow, lastAt: this.#starts.at(-1) ?? 0 };
  }

  /** Goes on from another owner's starts. They all count as late as the last, which errs on the safe side. */
  restore({ count, lastAt }: RecentStarts): void {
    this.#starts = Array(count).fill(lastAt);
    this.#inWindow = count;
  }

  /** When the next attempt may start. */
  opensAt({ max, perMs }: RateLimit, now: number): number {
    const start = this.#starts.at(-max);
    return start === undefined ? now : start + perMs;
  }

  /** The request that was noted as starting `at` has left only `now`. */
  postpone(at: number, now: number): void {
    const index = this.#starts.lastIndexOf(at);
    if (index < 0) return;
    this.#starts.splice(index, 1);
    this.#starts.push(now);
  }

  note({ max, perMs }: RateLimit, now: number): void {
    if (this.#starts.push(now) >= 2 * max) this.#starts = this.#starts.slice(-max);
    this.#inWindow = Math.min(this.#inWindow + 1, max);
    while ((this.#starts.at(-this.#inWindow) as number) <= now - perMs) this.#inWindow--;
  }
}
