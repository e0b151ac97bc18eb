import { setImmediate } from 'node:timers/promises';

const MOST_STEPS = 10_000;

/** The broker's event loop. All that it awaits is a turn here, and the seed decides which comes next. */
export class Loop {
  /** The process has died, and takes no more turns. */
  isHalted = false;
  /** While it is set, the disk gets no turn. */
  isStalled = false;
  #random;
  #turns = [];
  #real = new Set();

  constructor(random) {
    this.#random = random;
  }

  /** An owner that `isSuspended` has to wait. */
  turn(owner) {
    return new Promise((resolve) => this.#turns.push({ owner, resolve }));
  }

  /** Real I/O. No step is taken until it ends, so how long it takes changes nothing. */
  real(promise) {
    const ended = promise.catch(() => {}).then(() => this.#real.delete(ended));
    this.#real.add(ended);
    return promise;
  }

  /** Takes this many steps, or as many as there are. */
  async run(steps = Number.POSITIVE_INFINITY) {
    await this.#flush();
    for (let taken = 0; taken < steps && !this.isHalted; taken++) {
      if (taken > MOST_STEPS) throw new Error('The broker spins without any input.');
      const ready = this.#turns.filter(
        ({ owner }) => !(this.isStalled && owner === 'disk') && !owner.isSuspended,
      );
      if (ready.length === 0) return;
      const turn = this.#random.of(...ready);
      this.#turns.splice(this.#turns.indexOf(turn), 1);
      turn.resolve();
      await this.#flush();
    }
  }

  /** Takes steps until the promise settles, and no more. */
  async finish(promise) {
    let isSettled = false;
    promise.catch(() => {}).then(() => (isSettled = true));
    await this.#flush();
    while (!isSettled) {
      if (this.#turns.length === 0) throw new Error('A call hangs, though the broker has nothing to do.');
      await this.run(1);
    }
    return promise;
  }

  /** Makes way for a new process. What the old one awaits never comes. */
  reset() {
    this.#turns = [];
    this.isHalted = this.isStalled = false;
  }

  /** Waits for all promises that can settle now. A tick comes after those, and much sooner than an immediate. */
  async #flush() {
    await new Promise(process.nextTick);
    while (this.#real.size > 0) {
      await Promise.all(this.#real);
      await setImmediate();
    }
  }
}
