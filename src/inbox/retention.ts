import type { Clock } from '../time/clock.js';
import type { InboxStore } from './inbox-store.js';
import type { Runner } from './runner.js';

const SWEEP_MS = 60_000;

/** Removes expired records and gives their space back. It starts at once, since a process may live for seconds. */
export class Retention {
  readonly #store: InboxStore;
  readonly #runner: Runner;
  readonly #clock: Clock;
  readonly #retentionMs: number;
  #sweeping: Promise<void>;
  #cancelTimer: (() => void) | undefined;
  #isStopped = false;

  constructor(store: InboxStore, runner: Runner, clock: Clock, retentionMs: number) {
    this.#store = store;
    this.#runner = runner;
    this.#clock = clock;
    this.#retentionMs = retentionMs;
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
    // A failed sweep needs no report, because a failed store rejects every later call.
    this.#sweeping = this.#sweep().then(again, again);
    return this.#sweeping;
  }

  async #sweep(): Promise<void> {
    await this.#runner.removeExpired();
    // A compaction rewrites every record, so it waits until about a quarter of them have been replaced.
    if (this.#store.now() - this.#store.compactedAt() >= this.#retentionMs / 4) await this.#store.compact();
    await this.#store.saveTime();
  }
}
