import type { Engine, EngineListener } from '../engine/engine.js';
import type { Transition } from '../model/message.js';
import { within } from '../time/clock.js';

/** How many transitions one commit removes at most. */
const STEP = 500;
/** To reclaim has a fixed cost, so the store waits until it has enough to give back, but no longer than this. */
const RECLAIM_WITHIN_MS = 7 * 24 * 3_600_000;
/** Once the broker closes, a sweep starts no step after `lastStep`, and closing stops waiting for it after `limit`. */
const CLOSING_MS = { lastStep: 500, limit: 3000 };

/**
 * Removes the journal's oldest entries, and with each the messages that became final in it. Marks and
 * faulted messages are never removed. A process may live for a moment only, so the first sweep starts at once,
 * closing gives it a little time, and the next run goes on where it stopped.
 */
export class Retention implements EngineListener {
  readonly #engine: Engine;
  readonly #retentionMs: number;
  /** The sweep that is under way, or else the last. */
  #sweeping: Promise<void> | undefined;
  #deadline = Number.POSITIVE_INFINITY;
  #isStopped = false;
  #cancelTimer: (() => void) | undefined;

  constructor(engine: Engine, retentionMs: number) {
    this.#engine = engine;
    this.#retentionMs = retentionMs;
    this.#schedule(0);
  }

  async closing(): Promise<void> {
    const { clock } = this.#engine;
    this.#deadline = clock.monotonic() + CLOSING_MS.lastStep;
    this.#cancelTimer?.();
    // A reclaim waits for a backup, which only closing will end.
    await within(clock, CLOSING_MS.limit, this.#sweeping ?? this.#start());
  }

  stopped(): void {
    this.#isStopped = true;
    this.#cancelTimer?.();
  }

  restarted(): void {
    this.#isStopped = false;
    this.#schedule();
  }

  #schedule(delayMs = Math.min(Math.max(this.#retentionMs / 4, 50), 60_000)): void {
    this.#cancelTimer?.();
    if (this.#isStopped || Number.isFinite(this.#deadline)) return;
    this.#cancelTimer = this.#engine.clock.setTimer(delayMs, () => this.#start(), true);
  }

  #start(): Promise<void> {
    // A failure is the store's, and the engine reports that itself.
    this.#sweeping = this.#sweep()
      .catch(() => {})
      .then(() => this.#schedule());
    return this.#sweeping;
  }

  readonly #isTimeUp = (): boolean => this.#engine.clock.monotonic() > this.#deadline;

  async #sweep(): Promise<void> {
    const engine = this.#engine;
    const now = engine.steady.now();
    let left: Transition[] = [];
    let chunkEnds = new Set<number>();
    while (!this.#isTimeUp()) {
      await engine.readEvenIfClosing(async (store) => {
        if (store.isReclaimDue(engine.steady.now())) await store.reclaim(this.#isTimeUp);
      });
      if (left.length === 0) {
        const chunks = await engine.readEvenIfClosing((store) =>
          store.expiredChunks(now - this.#retentionMs, now),
        );
        if (chunks.length === 0) return;
        left = chunks.flatMap(({ transitions }) => transitions);
        chunkEnds = new Set(chunks.map(({ transitions }) => (transitions.at(-1) as Transition).seq));
      }
      const transitions = left.slice(0, Math.min(STEP, engine.environment.stepsPerRound));
      left.splice(0, await engine.expire({ transitions, chunkEnds, reclaimBy: now + RECLAIM_WITHIN_MS }));
    }
  }
}
