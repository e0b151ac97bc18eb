import { setImmediate } from 'node:timers/promises';

/** Time and chance: all that the engine takes from the world besides the store and the transports. */
export interface Clock {
  /** The wall clock, in milliseconds since the epoch. It can jump either way. */
  now(): number;
  /** Milliseconds since some fixed moment of this process. It never jumps. */
  monotonic(): number;
  /** Returns a function that cancels the timer. A background timer lets the process exit. */
  setTimer(delayMs: number, fire: () => void, background?: boolean): () => void;
  /** Resolves after the input that is ready now has been handled, so that one commit can carry it all. */
  nextTurn(): Promise<void>;
  /** From 0 to below 1. */
  random(): number;
}

/** Waits for the promise, but no longer than `limitMs`. */
export async function within(clock: Clock, limitMs: number, promise: Promise<unknown>): Promise<void> {
  let cancelTimer = (): void => {};
  const limit = new Promise<void>((resolve) => {
    cancelTimer = clock.setTimer(limitMs, resolve);
  });
  await Promise.race([promise, limit]).finally(cancelTimer);
}

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  setTimer(delayMs, fire, background) {
    const timer = setTimeout(fire, Math.min(delayMs, MAX_TIMER_MS));
    if (background) timer.unref();
    return () => clearTimeout(timer);
  },
  nextTurn: () => setImmediate(),
  random: Math.random,
};
