import type { EngineListener, Environment } from '../engine/engine.js';
import { ownName } from '../model/member.js';
import type { Transition } from '../model/message.js';
import type { Activity } from '../model/overview.js';

const STEP_MS = 5000;
const STEPS = 120;

/** The last ten minutes of attempts, so that a console that has just been opened has a past to show. */
export class RecentActivity implements EngineListener {
  readonly wantsTransitions = true;
  readonly #environment: Environment;
  /** By the number of the step, then by destination or group. */
  readonly #steps = new Map<number, Map<string, { succeeded: number; failed: number }>>();

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  committed(transitions: readonly Transition[]): void {
    if (transitions.length === 0) return;
    const now = this.#stepNow();
    let step = this.#steps.get(now);
    if (!step) {
      step = new Map();
      this.#steps.set(now, step);
      for (const old of this.#steps.keys()) if (now - old >= STEPS) this.#steps.delete(old);
    }
    for (const { destination, from, to } of transitions) {
      if (from !== 'sending') continue;
      const name = ownName(destination, this.#environment.directories);
      const counts = step.get(name) ?? { succeeded: 0, failed: 0 };
      counts[to === 'delivered' || to === 'awaiting' ? 'succeeded' : 'failed']++;
      step.set(name, counts);
    }
  }

  of(destinations: Iterable<string>): Activity {
    const first = this.#stepNow() - STEPS + 1;
    const series = (name: string, field: 'succeeded' | 'failed'): number[] =>
      Array.from({ length: STEPS }, (_, index) => this.#steps.get(first + index)?.get(name)?.[field] ?? 0);
    const entries = [...destinations].map((name) => [
      name,
      { succeeded: series(name, 'succeeded'), failed: series(name, 'failed') },
    ]);
    return { stepMs: STEP_MS, destinations: Object.fromEntries(entries) };
  }

  #stepNow(): number {
    return Math.floor(this.#environment.clock.monotonic() / STEP_MS);
  }
}
