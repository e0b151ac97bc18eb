import { ManualClock } from '../../src/testing/manual-clock.js';

/** The clock of `lastword/testing`, from a fixed date, and with a jump that waits for nothing. */
export class FakeClock extends ManualClock {
  constructor() {
    super(Date.UTC(2027, 0, 1));
  }

  /** Jumps ahead, and fires the timers that are then due. */
  advance(ms: number) {
    this.jumpTo(this.time + ms);
  }

  /** Sets the wall clock. No time passes, and timers count elapsed time as Node's do. */
  jump(ms: number) {
    this.time += ms;
    this.setByMs += ms;
    for (const timer of this.timers) timer.at += ms;
  }
}
