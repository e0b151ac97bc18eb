import type { Engine } from '../engine/engine.js';
import type { Draft, Submission } from '../input/submission.js';
import { inBatch } from '../model/errors.js';
import { finishInSlices, type Work } from '../model/work.js';

/** How many of a batch's small messages are read between yields. */
const BATCH_STEP = 16;

/** Keeps the callers' order while a large body is read in slices: later sends and commands wait behind it. */
export class SendQueue {
  readonly #engine: Engine;
  /** Resolves when the last in line has had its turn. Absent while nobody waits. */
  #last: Promise<void> | undefined;
  #waitingBytes = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Reads the drafts, and gives them to `accept` in their turn. That is at once, if they are small and nobody waits. */
  send<Result>(drafts: Draft[], accept: (submissions: Submission[]) => Promise<Result>): Promise<Result> {
    const bytes = drafts.reduce((sum, { footprint }) => sum + footprint, 0);
    const read = () => finishInSlices(readAll(drafts));
    if (this.#last) this.#engine.runtime.intake.checkLoad(this.#waitingBytes + bytes);
    const submissions = this.#last ? this.#last.then(read) : read();
    return Array.isArray(submissions) ? accept(submissions) : this.#join(submissions, accept, bytes);
  }

  /** Starts a command once the sends before it have been accepted or refused. */
  after<Result>(command: () => Promise<Result>): Promise<Result> {
    return this.#last ? this.#join(this.#last, command, 0) : command();
  }

  #join<Input, Result>(
    turn: Promise<Input>,
    start: (input: Input) => Promise<Result>,
    bytes: number,
  ): Promise<Result> {
    const leave = (): void => {
      this.#waitingBytes -= bytes;
      if (this.#last === last) this.#last = undefined;
    };
    // Handlers run in the order of their adding, so the next in line follows the start, and not the end.
    const result = turn.then(start);
    const last = turn.then(leave, leave);
    this.#last = last;
    this.#waitingBytes += bytes;
    return result;
  }
}

function* readAll(drafts: Draft[]): Work<Submission[]> {
  const submissions: Submission[] = [];
  try {
    for (const { reading } of drafts) {
      if (submissions.length % BATCH_STEP === BATCH_STEP - 1) yield;
      submissions.push(yield* reading);
    }
  } catch (error) {
    throw drafts.length === 1 ? error : inBatch(submissions.length, error);
  }
  return submissions;
}
