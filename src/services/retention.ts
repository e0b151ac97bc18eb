import type { Audience, Engine } from '../engine/engine.js';
import { arrivalOf } from '../model/id.js';
import { isFinal, type Transition } from '../model/message.js';
import { Vacancy } from '../store/vacancy.js';
import { findRecord } from './find.js';

/** About how many transitions one commit removes. */
const STEP = 500;
/** A compaction has a fixed cost, so it waits until it has this much to give back. */
const RECLAIM_BYTES = 64 * 1024 * 1024;

/**
 * Removes the journal's oldest entries, and with each the messages that became final in it. Marks and
 * faulted messages are never removed.
 */
export class Retention implements Audience {
  readonly #engine: Engine;
  readonly #retentionMs: number;
  #vacancy = new Vacancy();
  #cancelTimer: (() => void) | undefined;

  constructor(engine: Engine, retentionMs: number) {
    this.#engine = engine;
    this.#retentionMs = retentionMs;
    this.#schedule();
  }

  stopped(): void {
    this.#cancelTimer?.();
  }

  restarted(): void {
    this.#schedule();
  }

  #schedule(): void {
    this.#cancelTimer?.();
    const intervalMs = Math.min(Math.max(this.#retentionMs / 4, 50), 60_000);
    // A sweep fails only when the engine has stopped, and the engine reports that itself.
    const sweep = () =>
      this.#sweep().then(
        () => this.#schedule(),
        () => {},
      );
    this.#cancelTimer = this.#engine.clock.setTimer(intervalMs, sweep, true);
  }

  async #sweep(): Promise<void> {
    const engine = this.#engine;
    const cutoff = engine.steady.now() - this.#retentionMs;
    for (;;) {
      const entries = await engine.read(() =>
        engine.ledger.archive.datedJournal(engine.ledger.counters.trimmed),
      );
      const firstKept = entries.findIndex(({ steadyAt }) => steadyAt > cutoff);
      const expired = (firstKept < 0 ? entries : entries.slice(0, firstKept)).map(
        ({ transitions }) => transitions,
      );
      if (expired.length === 0) break;
      while (expired.length > 0) await engine.decide(() => this.#removeSome(expired));
    }
    const vacancy = this.#vacancy;
    if (vacancy.bytes < RECLAIM_BYTES) return;
    this.#vacancy = new Vacancy();
    await engine.read(() => vacancy.reclaim(engine.ledger.store, engine.ledger.counters.trimmed));
  }

  #removeSome(entries: Transition[][]): void {
    for (let removed = 0; removed < STEP && entries.length > 0; ) {
      const entry = entries.shift() as Transition[];
      for (const transition of entry) if (isFinal(transition.to)) this.#remove(transition);
      this.#engine.ledger.trim((entry.at(-1) as Transition).seq);
      this.#vacancy.addTransitions(entry.length);
      removed += entry.length;
    }
  }

  #remove({ id, destination }: Transition): void {
    const { ledger } = this.#engine;
    const record = findRecord(ledger, id);
    const key = record ? record.idempotencyKey : ledger.takeOrphan(arrivalOf(id));
    if (key !== undefined) ledger.putIdempotency(destination, key, undefined);
    if (!record) return;
    this.#vacancy.add(record);
    ledger.erase(record);
    this.#engine.destination(destination).countFinal(record.state, -1);
  }
}
