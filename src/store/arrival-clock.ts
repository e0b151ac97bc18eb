import { MAX_OWNERS } from './shared.js';

/** The Lamport clock from which one replica gives out arrival numbers. */
export class ArrivalClock {
  /** The remainder by `MAX_OWNERS` of all its numbers. The store gives it one that no other replica has. */
  slot = 0;
  /** The highest number that the replica has given out or seen. */
  #highest = 0;

  see(arrival: number): void {
    this.#highest = Math.max(this.#highest, arrival);
  }

  /** Gives out the next number, which is above `last` too. */
  after(last: number): number {
    this.see(last);
    const inSameRound = this.#highest - (this.#highest % MAX_OWNERS) + this.slot;
    this.#highest = inSameRound > this.#highest ? inSameRound : inSameRound + MAX_OWNERS;
    return this.#highest;
  }
}
