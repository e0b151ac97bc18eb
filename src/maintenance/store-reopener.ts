import type { EngineListener } from '../engine/engine.js';
import type { PartitionEngine } from '../engine/partition-engine.js';
import { isRecoverable, type LastwordError } from '../model/errors.js';
import type { Store } from '../store/store.js';

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 30_000;

/** Reopens the store after a failed write, until that works. A full disk then needs only room, not a restart. */
export class StoreReopener implements EngineListener {
  readonly #engine: PartitionEngine;
  readonly #openStore: () => Promise<Store>;
  #waitMs = FIRST_WAIT_MS;
  #failedAt = Number.NEGATIVE_INFINITY;
  #cancelTimer: (() => void) | undefined;

  constructor(engine: PartitionEngine, openStore: () => Promise<Store>) {
    this.#engine = engine;
    this.#openStore = openStore;
  }

  stopped(reason: LastwordError): void {
    this.#cancelTimer?.();
    // Damage does not heal, and must be looked at before anything else is written.
    if (isRecoverable(reason)) this.#tryLater();
  }

  #tryLater(): void {
    const { clock } = this.#engine;
    // Each reopening may cost the messages in flight an attempt, so a disk that keeps filling is tried less often.
    const isRepeat = clock.monotonic() - this.#failedAt <= 2 * LONGEST_WAIT_MS;
    this.#waitMs = isRepeat ? Math.min(2 * this.#waitMs, LONGEST_WAIT_MS) : FIRST_WAIT_MS;
    this.#failedAt = clock.monotonic();
    const reopen = () =>
      this.#engine.restart(this.#openStore).catch((error) => isRecoverable(error) && this.#tryLater());
    // The timer is not a background one, since it may be all that keeps a process with a backlog alive.
    this.#cancelTimer = clock.setTimer(this.#waitMs, reopen);
  }
}
