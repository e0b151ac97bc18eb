import type { Draft, Submission } from '../input/submission.js';
import type { ByteSemaphore } from '../model/byte-semaphore.js';
import { inBatch } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { Finished, finishInSlices, type Work } from '../model/work.js';

/** How many of a batch's small messages are read between yields. */
const BATCH_STEP = 16;

type Accept<Result> = (submissions: Submission[]) => Promise<Result>;

/** Takes one call's drafts to the store. Large ones hold some of `room` meanwhile, so that no commit has too much to copy. */
export class Submitter<Result> {
  readonly #accept: Accept<Result>;
  readonly #room: ByteSemaphore | undefined;
  #bytes = 0;

  constructor(accept: Accept<Result>, room: ByteSemaphore | undefined) {
    this.#accept = accept;
    this.#room = room;
  }

  /** Ends once there is room. Unless it fails, `submit` has to follow. */
  read(drafts: Draft[]): Submission[] | Promise<Submission[]> {
    const bytes = footprintOf(drafts);
    return finishInSlices(bytes > limits.smallBytes ? this.#readAndWait(drafts, bytes) : readAll(drafts));
  }

  readonly submit: Accept<Result> = (submissions) =>
    this.#bytes > 0 ? this.#submitAndRelease(submissions) : this.#accept(submissions);

  *#readAndWait(drafts: Draft[], bytes: number): Work<Submission[]> {
    const submissions = yield* readAll(drafts);
    this.#bytes = bytes;
    const wait = this.#room?.acquire(bytes);
    if (wait) yield wait;
    return submissions;
  }

  async #submitAndRelease(submissions: Submission[]): Promise<Result> {
    try {
      return await this.#accept(submissions);
    } finally {
      this.#room?.release(this.#bytes);
    }
  }
}

export const footprintOf = (drafts: Draft[]): number =>
  drafts.reduce((sum, { footprint }) => sum + footprint, 0);

export function readAll(drafts: Draft[]): Work<Submission[]> {
  const reading = drafts.length === 1 ? drafts[0]?.reading : undefined;
  return reading instanceof Finished ? new Finished([reading.value]) : readInSteps(drafts);
}

function* readInSteps(drafts: Draft[]): Work<Submission[]> {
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
