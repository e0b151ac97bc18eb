export const STEPS_PER_ROUND = 1024;

/** How many steps of one kind of work a round may still take. That bounds its memory, and lets the event loop run. */
export class Budget {
  #steps: number;

  constructor(steps: number) {
    this.#steps = steps;
  }

  get left(): number {
    return this.#steps;
  }

  get isSpent(): boolean {
    return this.#steps <= 0;
  }

  spend(steps = 1): void {
    this.#steps -= steps;
  }
}
