import { FakeClock } from '../support/clock.js';

/** A wall clock that can be set, with timers that count elapsed time as Node's do. */
export class SimulatedClock extends FakeClock {
  /** All forward movement. A wait on the wall clock lasts at least as long on this one, whatever the jumps. */
  forwardMs = 0;
  /** The latest time that it has shown. */
  peak = this.time;
  #ticks = 0;

  constructor(random, loop) {
    super();
    this.random = random.next;
    this.nextTurn = () => loop.turn('engine');
  }

  /** Orders events, of which many happen at one time of the clock. */
  tick() {
    return ++this.#ticks;
  }

  advance(ms) {
    this.#noteMove(ms);
    super.advance(ms);
  }

  jump(ms) {
    this.#noteMove(ms);
    super.jump(ms);
  }

  #noteMove(ms) {
    this.forwardMs += Math.max(0, ms);
    this.peak = Math.max(this.peak, this.time + ms);
  }
}
