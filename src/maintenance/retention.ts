import { Budget } from '../engine/base/budget.js';
import type { Audience, Engine } from '../engine/engine.js';
import { erase, reclaim } from '../engine/inputs/erase.js';
import { findRecord } from '../engine/inputs/find.js';
import { arrivalOf } from '../model/id.js';
import { isFinal, type Transition } from '../model/message.js';
import type { DatedRun } from '../store/level/journal-chunks.js';
import { RunDates } from '../store/level/journal-dates.js';

/** How many transitions one commit removes at most. */
const STEP = 500;
/** A compaction has a fixed cost, so it waits until it has this much to give back, or has waited this long. */
const RECLAIM = { bytes: 64 * 1024 * 1024, afterMs: 7 * 24 * 3_600_000 };
/** Once the broker closes, a sweep starts no step after the first of these, and is not waited for after the second. */
const CLOSING_MS = { lastStep: 500, limit: 3000 };

/**
 * Removes the journal's oldest entries, and with each the messages that became final in it. Marks and
 * faulted messages are never removed. A process may live for a moment only, so the first sweep starts at once,
 * closing gives it a little time, and the next run goes on where it stopped.
 */
export class Retention implements Audience {
  readonly #engine: Engine;
  readonly #retentionMs: number;
  /** The sweep that is under way, or else the last. */
  #sweeping: Promise<void> | undefined;
  #deadline = Number.POSITIVE_INFINITY;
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
    let cancelLimit = (): void => {};
    // A reclaim waits for a backup, which only closing will end.
    const limit = new Promise<void>((resolve) => {
      cancelLimit = clock.setTimer(CLOSING_MS.limit, resolve);
    });
    await Promise.race([this.#sweeping ?? this.#start(), limit]);
    cancelLimit();
  }

  stopped(): void {
    this.#cancelTimer?.();
  }

  restarted(): void {
    this.#schedule();
  }

  #schedule(delayMs = Math.min(Math.max(this.#retentionMs / 4, 50), 60_000)): void {
    this.#cancelTimer?.();
    if (Number.isFinite(this.#deadline)) return;
    this.#cancelTimer = this.#engine.clock.setTimer(delayMs, () => this.#start(), true);
  }

  #start(): Promise<void> {
    // A sweep fails only when the engine has stopped, and the engine reports that itself.
    this.#sweeping = this.#sweep().then(
      () => this.#schedule(),
      () => {},
    );
    return this.#sweeping;
  }

  readonly #isTimeUp = (): boolean => this.#engine.clock.monotonic() > this.#deadline;

  async #sweep(): Promise<void> {
    const engine = this.#engine;
    const { archive, counters } = engine.ledger;
    const now = engine.steady.now();
    const dates = await engine.finishRead(() => new RunDates(archive));
    let runs: DatedRun[] = [];
    while (!this.#isTimeUp()) {
      await this.#reclaimIfDue();
      if (runs.length === 0) runs = await engine.finishRead(() => archive.datedJournal(counters.trimmed));
      const [oldest] = runs;
      if (!oldest) return;
      if (dates.dateOf(oldest, now) === undefined) {
        await engine.finishRead(() => dates.lookAhead(oldest, now));
        await this.#decide(() => engine.ledger.putRunDates(dates.record));
      }
      if (!this.#isExpired(dates.dateOf(oldest, now), now)) return;
      await this.#decide(() => this.#removeSome(runs, dates, now));
    }
  }

  async #reclaimIfDue(): Promise<void> {
    const { bytes, dueAt = Number.POSITIVE_INFINITY } = this.#engine.ledger.garbage;
    if (bytes >= RECLAIM.bytes || dueAt <= this.#engine.steady.now())
      await reclaim(this.#engine, this.#isTimeUp);
  }

  #decide(decide: () => void): Promise<void> {
    this.#engine.decideEvenIfClosing(decide);
    return this.#engine.committed();
  }

  #isExpired(at: number | undefined, now: number): at is number {
    return at !== undefined && at <= now - this.#retentionMs;
  }

  /** Takes from `runs` what it has dealt with. A run can take several commits, and leaves the journal with the last. */
  #removeSome(runs: DatedRun[], dates: RunDates, now: number): void {
    const { ledger, stepsPerRound } = this.#engine;
    const budget = new Budget(ledger, Math.min(STEP, stepsPerRound));
    for (let run = runs[0]; run && !budget.isSpent; run = runs[0]) {
      const at = dates.dateOf(run, now);
      if (!this.#isExpired(at, now)) break;
      const transition = run.transitions.shift() as Transition;
      budget.spend(() => this.#remove(transition));
      if (run.transitions.length > 0) continue;
      runs.shift();
      ledger.trim(run.firstSeq, transition.seq);
      if (run.steadyAt === undefined) ledger.putRunDates(dates.removed(at));
    }
    ledger.garbage.reclaimBy(now + RECLAIM.afterMs);
  }

  #remove({ id, destination, to }: Transition): void {
    if (!isFinal(to)) return;
    const { ledger } = this.#engine;
    const record = findRecord(ledger, id);
    const key = record ? record.idempotencyKey : ledger.takeOrphan(arrivalOf(id));
    if (key !== undefined) ledger.putIdempotency(destination, key, undefined);
    if (record) erase(this.#engine, record);
  }
}
