import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../time/clock.js';

interface Timer {
  at: number;
  fire: () => unknown;
}

/** A clock that moves only when a test moves it. `random` gives 0 unless it is set, so backoffs have no jitter. */
export class ManualClock implements Clock {
  time: number;
  chance = 0;
  /** How far the wall clock has been set, in all, without time passing. */
  protected setByMs = 0;
  readonly timers = new Set<Timer>();

  constructor(time: number) {
    this.time = time;
  }

  now = (): number => this.time;
  monotonic = (): number => this.time - this.setByMs;
  random = (): number => this.chance;
  nextTurn = (): Promise<void> => setImmediate();

  setTimer = (delayMs: number, fire: () => void): (() => void) => {
    const timer = { at: this.time + delayMs, fire };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  };

  /** When the earliest timer is due. Infinity if there is none. */
  get nextAt(): number {
    return Math.min(...[...this.timers].map(({ at }) => at));
  }

  /** Jumps, and fires the timers that are then due. Returns what they return, which for a sweep is its promise. */
  jumpTo(time: number): unknown[] {
    this.time = time;
    const due = [...this.timers].filter(({ at }) => at <= time);
    // One timer may cancel another.
    return due.map((timer) => this.timers.delete(timer) && timer.fire());
  }
}
