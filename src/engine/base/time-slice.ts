import type { Clock } from '../../time/clock.js';

const SLICE_MS = 10;

/** Bounds work that goes on from one promise to the next, and so would keep the event loop to itself. */
export class TimeSlice {
  readonly #clock: Clock;
  readonly #resume: () => void;
  /** A monotonic time, once the work has begun in this turn of the event loop. */
  #endsAt: number | undefined;
  #wasCutShort = false;

  /** `resume` is called in the next turn, if the work had to stop. */
  constructor(clock: Clock, resume: () => void) {
    this.#clock = clock;
    this.#resume = resume;
  }

  /** Whether the work may take another step in this turn. */
  allowsStep(): boolean {
    const now = this.#clock.monotonic();
    if (this.#endsAt === undefined) void this.#begin(now);
    else if (now > this.#endsAt) this.#wasCutShort = true;
    return !this.#wasCutShort;
  }

  async #begin(now: number): Promise<void> {
    this.#endsAt = now + SLICE_MS;
    await this.#clock.nextTurn();
    const wasCutShort = this.#wasCutShort;
    this.#endsAt = undefined;
    this.#wasCutShort = false;
    if (wasCutShort) this.#resume();
  }
}
