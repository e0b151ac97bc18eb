// The machine's own time and timers, since what is rationed is its CPU. A fake clock must not hold the stream up.
import { performance } from 'node:perf_hooks';
import { clearTimeout, setTimeout } from 'node:timers';

/** A write to a socket takes about a twentieth of this, so the writes' fixed cost stays that share of the time. */
const PAUSE_PER_READER_MS = 0.25;
const LONGEST_PAUSE_MS = 50;
/** After a quiet spell, this many wake-ups in a row need no pause. A message takes two or three. */
const BURST = 4;

/** The readers that wait for the next commit. */
export class Waiters {
  readonly #waiting = new Set<() => void>();

  get size(): number {
    return this.#waiting.size;
  }

  /** Resolves on the next `wake`, or when `signal` aborts. */
  wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#waiting.delete(wake);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      this.#waiting.add(wake);
      signal.addEventListener('abort', wake);
      if (signal.aborted) wake();
    });
  }

  wake(): void {
    for (const wake of this.#waiting) wake();
  }
}

/** Readers that each write to a socket when they wake. While commits come fast, they wake once for several. */
export class PacedWaiters extends Waiters {
  readonly #maxHeld: number;
  #held = 0;
  /** When the pauses that the wake-ups so far have earned would end, had they all been taken. */
  #busyUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  /** A pause ends early once it holds back `maxHeld` transitions, so that the readers still find them in memory. */
  constructor(maxHeld: number) {
    super();
    this.#maxHeld = maxHeld;
  }

  /** To be told of each commit, and of how many transitions it has. */
  wakeSoon(count: number): void {
    if (this.size === 0) return;
    this.#held += count;
    if (this.#held >= this.#maxHeld) this.wake();
    else if (!this.#timer) this.#wakeAfterPause();
  }

  override wake(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#held = 0;
    super.wake();
  }

  #wakeAfterPause(): void {
    const now = performance.now();
    const pauseMs = Math.min(this.size * PAUSE_PER_READER_MS, LONGEST_PAUSE_MS);
    const owedMs = Math.min(Math.max(this.#busyUntil - now, 0), BURST * pauseMs) + pauseMs;
    this.#busyUntil = now + owedMs;
    const waitMs = owedMs - BURST * pauseMs;
    if (waitMs < 1) this.wake();
    else this.#timer = setTimeout(() => this.wake(), waitMs);
  }
}
