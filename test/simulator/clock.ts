import { FakeClock } from '../support/clock.js';

/** A wall clock that can be set, with timers that count elapsed time as Node's do. */
export class SimulatedClock extends FakeClock {
  /** The time that has passed, as far as any broker can tell. */
  elapsedMs = 0;
  /** The latest time that the wall clock has shown. */
  peak = this.time;
  /** How much of `elapsedMs` a broker may have missed, because the clock was set before it opened. */
  doubtMs = 0;
  /** Each time that it has shown, from the tick at which it began to. */
  readings = [];
  #ticks = 0;
  #jumps = [];

  constructor(random, loop) {
    super();
    this.random = random.next;
    this.nextTurn = () => loop.turn('engine');
    this.#note();
  }

  /** Orders events, of which many happen at one time of the clock. */
  tick() {
    return ++this.#ticks;
  }

  advance(ms) {
    this.elapsedMs += ms;
    this.#note(ms);
    super.advance(ms);
  }

  jump(ms) {
    this.#jumps.push(ms);
    this.#note(ms);
    super.jump(ms);
  }

  /** A new process has only the wall clock to go by, so it may take a jump for time that has passed, or has not. */
  restart() {
    for (const ms of this.#jumps.splice(0)) {
      this.elapsedMs += Math.max(0, ms);
      this.doubtMs += Math.abs(ms);
    }
    this.#note();
  }

  /** The least and the most that had elapsed when the wall clock showed `at`, between two ticks. */
  elapsedAt(at, from, to) {
    const fits = this.readings.filter(
      ({ tick, time }, index) => time === at && tick < to && (this.readings[index + 1]?.tick ?? to) > from,
    );
    if (fits.length === 0)
      throw new Error(`The clock did not show ${at} between the ticks ${from} and ${to}.`);
    const [first, last] = [fits[0], fits.at(-1)];
    return { earliest: first.elapsedMs, latest: last.elapsedMs, surely: first.elapsedMs - last.doubtMs };
  }

  #note(moveMs = 0) {
    const { elapsedMs, doubtMs } = this;
    const time = this.time + moveMs;
    this.peak = Math.max(this.peak, time);
    this.readings.push({ tick: this.tick(), time, elapsedMs, doubtMs });
  }
}
