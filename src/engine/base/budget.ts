import type { Ledger } from '../../store/level/ledger.js';

export const STEPS_PER_ROUND = 1024;
/** Records are held until their commit, and one can be as large as its headers and its fault. */
const READ_BYTES = 8 * 1024 * 1024;

/** How much of one kind of work a round takes on. That bounds its memory, and lets the host's event loop run. */
export class Budget {
  readonly #ledger: Ledger;
  #steps: number;
  #readBytes = READ_BYTES;

  constructor(ledger: Ledger, steps: number) {
    this.#steps = steps;
    this.#ledger = ledger;
  }

  get isSpent(): boolean {
    return this.#steps <= 0 || this.#readBytes <= 0;
  }

  /** Takes one step of the work, and counts it. */
  spend<Result>(step: () => Result): Result {
    const { readBytes } = this.#ledger;
    const result = step();
    this.#steps--;
    this.#readBytes -= this.#ledger.readBytes - readBytes;
    return result;
  }
}
