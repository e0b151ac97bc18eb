import type { Operation } from '../engine/operation.js';
import { footprintOf, type Submission } from '../input/submission.js';
import { codeOf, LastwordError, overloaded, unknownMessage } from '../model/errors.js';
import { limits } from '../model/limits.js';
import type { Receipt } from '../model/message.js';
import { bucketOfText } from '../store/bucket.js';
import type { SharedQueries } from '../store/shared.js';
import type { Lanes } from './lanes.js';
import { send } from './sends.js';
import { Turns } from './turns.js';

/**
 * Earlier calls may be waiting for a takeover, so a query waits for them this long at most. So does `close`, unless its
 * grace period is longer.
 */
export const PATIENCE_MS = 1000;

/** The calls that a replica's user makes, in their order, and with a bound on the memory that they hold. */
export class Calls {
  readonly #lanes: Lanes;
  readonly #locate: SharedQueries['locate'];
  readonly #turns = new Turns();
  // Made once: an error's stack would keep each refused body alive for as long as its producer does not yield.
  readonly #overloaded = overloaded();
  #sendingBytes = 0;

  constructor(lanes: Lanes, locate: SharedQueries['locate']) {
    this.#lanes = lanes;
    this.#locate = locate;
  }

  get areOver(): boolean {
    return this.#turns.isFree && this.#lanes.all.every(({ isQuiet }) => isQuiet);
  }

  /** Resolves once the calls that have been made so far have ended. */
  ended(): Promise<unknown> {
    return this.#turns.take(() => Promise.all(this.#lanes.all.map((lane) => lane.ended())));
  }

  checkLoad(bytes: number): void {
    if (this.#sendingBytes + bytes > limits.uncommittedBytes) throw this.#overloaded;
  }

  async send(submissions: Submission[]): Promise<Receipt[]> {
    const bytes = submissions.reduce((sum, each) => sum + footprintOf(each), 0);
    this.checkLoad(bytes);
    this.#sendingBytes += bytes;
    try {
      return await this.#turns.take(() => send(this.#lanes, submissions));
    } finally {
      this.#sendingBytes -= bytes;
    }
  }

  /** Runs an operation in each partition of these destinations, or in the one that has the entity or member. */
  async ask<Args, Result>(
    names: string[],
    subject: string | undefined,
    operation: Operation<Args, Result>,
    args: Args,
  ): Promise<Result[]> {
    const askAll = (name: string): Promise<Result[]> =>
      subject === undefined
        ? this.#lanes.askEach(name, operation, () => args)
        : Promise.all([this.#lanes.askOne(name, bucketOfText(subject), operation, args)]);
    return (await this.#turns.take(() => Promise.all(names.map(askAll)))).flat() as Result[];
  }

  /** Runs an operation in the partition that has the message. */
  async askAbout<Args, Result>(id: string, operation: Operation<Args, Result>, args: Args): Promise<Result> {
    const locating = this.#locate(id).then((found) => found ?? Promise.reject(unknownMessage(id)));
    try {
      return await this.#turns.after(locating, (found) =>
        this.#lanes.askOne(found.destination, found.bucket, operation, args),
      );
    } catch (error) {
      const place = await locating;
      if (!place.isInIntake || codeOf(error) !== 'unknown_message') throw error;
      const now = await this.#locate(id);
      // A message from SQL moves to another bucket once its entity is known.
      if (now?.bucket !== place.bucket) return this.askAbout(id, operation, args);
      throw new LastwordError(
        'invalid_state',
        `Message ${id} is still in the intake: the backlog is full, or its destination is not configured here. Make room, or call this at a replica that has it, which need not deliver.`,
      );
    }
  }
}
