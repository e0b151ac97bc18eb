import type { Clock } from '../time/clock.js';

const SWEEP_MS = 60_000;

/** Removes expired records and gives their space back. It starts at once, since a process may live for seconds. */
export class Retention {
  readonly #sweep: () => Promise<void>;
  readonly #clock: Clock;
  #sweeping: Promise<void>;
  #cancelTimer: (() => void) | undefined;
  #isStopped = false;

  constructor(sweep: () => Promise<void>, clock: Clock) {
    this.#sweep = sweep;
    this.#clock = clock;
    this.#sweeping = this.#start();
  }

  /** Resolves once the sweep that is under way has finished. */
  stop(): Promise<void> {
    this.#isStopped = true;
    this.#cancelTimer?.();
    return this.#sweeping;
  }

  #start(): Promise<void> {
    const again = (): void => {
      if (!this.#isStopped) this.#cancelTimer = this.#clock.setTimer(SWEEP_MS, () => this.#start(), true);
    };
    // A failed sweep needs no report, because the calls report a failing store, and the next sweep catches up.
    this.#sweeping = this.#sweep().then(again, again);
    return this.#sweeping;
  }
}
