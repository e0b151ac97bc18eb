import type { Budget } from './budget.js';
import type { Clock } from './clock.js';
import { sortedSet } from './sorted.js';
import type { SteadyClock } from './steady-clock.js';

export interface Sleeper {
  /** When it is due. Only its timeline sets this. */
  wakeAt: number | undefined;
  /** Unique among the sleepers of a timeline. It orders those that wake together. */
  readonly arrival: number;
  wake(): void;
}

/** The timer counts elapsed time, so this bounds how late a jump of the wall clock is noticed. */
const MAX_SLEEP_MS = 60_000;

/** Sleepers in the order of their due times on one clock. */
export class Timeline {
  readonly #sleepers = sortedSet<Sleeper>(
    (a, b) => (a.wakeAt as number) - (b.wakeAt as number) || a.arrival - b.arrival,
  );
  readonly #clock: Pick<Clock, 'now'>;
  #alarms = 0;

  constructor(clock: Pick<Clock, 'now'>) {
    this.#clock = clock;
  }

  /** A timer for something other than a message, such as the breaker's cool-down. */
  alarm(wake: () => void): Sleeper {
    return { wakeAt: undefined, arrival: --this.#alarms, wake };
  }

  /** Replaces the sleeper's due time. `undefined` removes it. */
  set(sleeper: Sleeper, at: number | undefined): void {
    if (sleeper.wakeAt === at) return;
    if (sleeper.wakeAt !== undefined) this.#sleepers.delete(sleeper);
    sleeper.wakeAt = at;
    if (at !== undefined) this.#sleepers.set(sleeper, undefined);
  }

  /** How long it is until the first sleeper is due. Infinity if there is none. */
  get dueInMs(): number {
    const at = this.#sleepers.minKey()?.wakeAt;
    return at === undefined ? Number.POSITIVE_INFINITY : at - this.#clock.now();
  }

  clear(): void {
    for (const sleeper of this.#sleepers.keysArray()) this.set(sleeper, undefined);
  }

  wakeFirst(): void {
    const sleeper = this.#sleepers.minKey() as Sleeper;
    this.set(sleeper, undefined);
    sleeper.wake();
  }
}

/** Every due time in the broker, on one timer. */
export class Scheduler {
  /** Timeouts, backoffs, holds and delays, in steady time. */
  readonly waits: Timeline;
  /** What a user has tied to the wall clock: `at`, `expiresAt` and schedules. */
  readonly dates: Timeline;
  /** When to look whether something is stuck, in steady time. These alone do not keep the process alive. */
  readonly checks: Timeline;
  readonly #clock: Clock;
  readonly #steady: SteadyClock;
  readonly #onDue: () => void;
  readonly #afterwards: (() => void)[] = [];
  #timer: { at: number; isBackground: boolean; cancel: () => void } | undefined;

  constructor(clock: Clock, steady: SteadyClock, onDue: () => void) {
    this.waits = new Timeline(steady);
    this.checks = new Timeline(steady);
    this.dates = new Timeline(clock);
    this.#clock = clock;
    this.#steady = steady;
    this.#onDue = onDue;
  }

  /** Whether a sleeper is due that has not been woken yet. */
  get isBehind(): boolean {
    return this.#earliest().dueInMs <= 0;
  }

  /** Runs `step` in a later round, once no sleeper is due. */
  whenCaughtUp(step: () => void): void {
    this.#afterwards.push(step);
  }

  /** Wakes the sleepers that are due, starting with the one that has been due the longest. */
  wakeDue(budget: Budget): void {
    while (!budget.isSpent) {
      const timeline = this.#earliest();
      const step = timeline.dueInMs <= 0 ? () => timeline.wakeFirst() : this.#afterwards.pop();
      if (!step) return;
      budget.spend(step);
    }
  }

  /** Sees to it that `onDue` is called by the earliest due time. With none, no timer keeps the process alive. */
  arm(): void {
    const workInMs = this.#afterwards.length > 0 ? 0 : this.#earliest().dueInMs;
    const dueInMs = Math.min(workInMs, this.checks.dueInMs);
    const isBackground = !Number.isFinite(workInMs);
    const delayMs = Math.min(dueInMs, MAX_SLEEP_MS);
    const at = this.#steady.now() + delayMs;
    if (Number.isFinite(dueInMs) && this.#timer?.isBackground === isBackground && this.#timer.at <= at)
      return;
    this.disarm();
    if (!Number.isFinite(dueInMs)) return;
    if (delayMs <= 0) {
      this.#onDue();
      return;
    }
    const fire = (): void => {
      this.#timer = undefined;
      this.#onDue();
    };
    this.#timer = { at, isBackground, cancel: this.#clock.setTimer(delayMs, fire, isBackground) };
  }

  disarm(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  #earliest(): Timeline {
    return this.dates.dueInMs < this.waits.dueInMs ? this.dates : this.waits;
  }
}
