import type { ClockReading, ClockRecord } from '../store/records.js';
import type { Clock } from './clock.js';

/** The two clocks cannot be read at one instant, so a smaller difference is not taken for a jump. */
const JITTER_MS = 50;

export const beyondJitter = (differenceMs: number): number =>
  Math.abs(differenceMs) > JITTER_MS ? differenceMs : 0;

/**
 * The time in which the broker measures every wait. While the broker runs, it follows the monotonic clock. Between
 * two runs it advances as the wall clock did, but never goes back. Deadlines in it can therefore be stored, and
 * setting the wall clock moves none of them. It equals the wall clock until that first jumps.
 */
export class SteadyClock {
  readonly #clock: Clock;
  #origin: number;
  /** How far the wall clock is ahead. */
  #skewMs: number;
  #peak: ClockReading | undefined;

  /** `stored` is what the store's last commit holds. */
  constructor(clock: Clock, stored: ClockRecord | undefined) {
    const wall = clock.now();
    const start = stored ? resume(stored, wall) : wall;
    this.#clock = clock;
    this.#origin = start - clock.monotonic();
    this.#skewMs = wall - start;
    this.#peak = stored?.peak ?? stored?.last;
  }

  now(): number {
    return Math.round(this.#origin + this.#clock.monotonic());
  }

  /** Goes forward to this time, if it is behind. That is how replicas keep to one time. */
  catchUp(steady: number): void {
    this.#origin += Math.max(0, steady - this.now());
  }

  read(): ClockReading {
    return { wall: this.#clock.now(), steady: this.now() };
  }

  /** What a commit stores, for the next run to go on from. */
  record(): ClockRecord {
    const steady = this.now();
    const last = { wall: this.toWall(steady), steady };
    if (this.#peak && this.#peak.wall > last.wall) return { last, peak: this.#peak };
    this.#peak = last;
    return { last };
  }

  /** What the wall clock will show at a steady time, unless it is set before then. */
  toWall(steady: number): number {
    return steady + this.#skew();
  }

  fromWall(wall: number): number {
    return wall - this.#skew();
  }

  #skew(): number {
    const skewMs = this.#clock.now() - this.now();
    if (beyondJitter(skewMs - this.#skewMs) !== 0) this.#skewMs = skewMs;
    return this.#skewMs;
  }
}

/** A clock that was behind, as on a machine that boots in 1970, and is right again has not seen decades pass. */
function resume({ last, peak }: ClockRecord, wall: number): number {
  const from = peak && wall >= peak.wall ? peak : last;
  return Math.max(last.steady, from.steady + wall - from.wall);
}
