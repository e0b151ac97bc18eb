import type { Clock } from '../../time/clock.js';
import type { SteadyClock } from '../../time/steady-clock.js';
import type { Budget } from './budget.js';
import type { Needs } from './needs.js';
import { sortedSet } from './sorted.js';

/** Something that is woken at a due time. */
export interface Sleeper {
  /** When it is due. Only its timeline sets this. */
  wakeAt: number | undefined;
  /** Orders the sleepers that are due together. A message has its arrival number, and others take `nextOrder()`. */
  readonly order: number;
  /** Asks for all that `wake` will touch, and returns whether that is loaded. */
  canWake?(needs: Needs): boolean;
  wake(): void;
}

/** The timer counts elapsed time, so this bounds how late a jump of the wall clock is noticed. */
const MAX_SLEEP_MS = 60_000;

/** Sleepers in the order of their due times on one clock. */
export class Timeline {
  readonly #sleepers = sortedSet<Sleeper>(
    (a, b) => (a.wakeAt as number) - (b.wakeAt as number) || a.order - b.order,
  );
  readonly #clock: Pick<Clock, 'now'>;
  #lastOrder = Number.MIN_SAFE_INTEGER;

  constructor(clock: Pick<Clock, 'now'>) {
    this.#clock = clock;
  }

  /** A timer for something other than a message, such as the breaker's cool-down. */
  alarm(wake: () => void): Sleeper {
    return { wakeAt: undefined, order: this.nextOrder(), wake };
  }

  /** It is below every arrival number. */
  nextOrder(): number {
    return ++this.#lastOrder;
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

  /** Returns false, and does nothing, if the first sleeper needs something that is not loaded. */
  wakeFirst(needs: Needs): boolean {
    const sleeper = this.#sleepers.minKey() as Sleeper;
    if (sleeper.canWake?.(needs) === false) return false;
    this.set(sleeper, undefined);
    sleeper.wake();
    return true;
  }

  /** Asks for what the first `count` of the sleepers that are due will touch, so that one load fetches it all. */
  lookAhead(needs: Needs, count: number): void {
    const now = this.#clock.now();
    let left = count;
    for (const sleeper of this.#sleepers.keys()) {
      if (left-- === 0 || needs.isFull || (sleeper.wakeAt as number) > now) return;
      sleeper.canWake?.(needs);
    }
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
    return this.#mostOverdue() !== undefined;
  }

  /** Runs `step` in a later round, once no sleeper is due. */
  whenCaughtUp(step: () => void): void {
    this.#afterwards.push(step);
  }

  /** Wakes the sleepers that are due, starting with the one that has been due the longest, as far as they are loaded. */
  wakeDue(budget: Budget, needs: Needs): void {
    while (this.checks.dueInMs <= 0) this.checks.wakeFirst(needs);
    for (; !budget.isSpent; budget.spend()) {
      const timeline = this.#mostOverdue();
      if (!timeline) {
        const step = this.#afterwards.pop();
        if (!step) return;
        step();
      } else if (!timeline.wakeFirst(needs)) {
        for (const each of [this.waits, this.dates]) each.lookAhead(needs, budget.left);
        return;
      }
    }
  }

  /** Sets the timer that calls `onDue` by the earliest due time. With none, no timer keeps the process alive. */
  arm(): void {
    const workInMs = this.#afterwards.length > 0 ? 0 : Math.min(this.waits.dueInMs, this.dates.dueInMs);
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

  /** For a wait that begins between rounds, when no call of `arm` follows. */
  setDeadline(sleeper: Sleeper, at: number): void {
    this.waits.set(sleeper, at);
    if (!this.#timer || this.#timer.isBackground || this.#timer.at > at) this.arm();
  }

  disarm(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  /** `undefined` if no sleeper is due. */
  #mostOverdue(): Timeline | undefined {
    const [waitMs, dateMs] = [this.waits.dueInMs, this.dates.dueInMs];
    if (waitMs > 0 && dateMs > 0) return undefined;
    return dateMs < waitMs ? this.dates : this.waits;
  }
}
