import type { Engine } from '../engine/engine.js';
import type { Draft, Submission } from '../input/submission.js';
import { inBatch } from '../model/errors.js';
import { finishInSlices, type Work } from '../model/work.js';

/** How many of a batch's small messages are read between yields. */
const BATCH_STEP = 16;

/** The lane of the commands that change something. Every later call waits for it. */
const COMMANDS = Symbol('commands');

type Lane = string | typeof COMMANDS;

/**
 * Keeps the callers' order while a large body is read in slices, or waits for its WSDL. Later sends to its destination
 * wait behind it, and so do commands. Other destinations are not held up.
 */
export class SendQueue {
  readonly #engine: Engine;
  /** For each lane that has calls waiting, a promise that resolves when the last of them has started. */
  readonly #last = new Map<Lane, Promise<void>>();
  #waitingBytes = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Reads the drafts, and gives them to `accept` in their turn. That is at once, if they are small and nobody waits. */
  send<Result>(drafts: Draft[], accept: (submissions: Submission[]) => Promise<Result>): Promise<Result> {
    const bytes = drafts.reduce((sum, { footprint }) => sum + footprint, 0);
    const lanes = (): Lane[] => [...new Set(drafts.map(({ destination }) => destination))];
    const read = () => finishInSlices(readAll(drafts));
    let ahead: Promise<unknown> | undefined;
    if (this.#last.size > 0) {
      this.#engine.checkLoad(this.#waitingBytes + bytes);
      ahead = this.#endOf([COMMANDS, ...lanes()]);
    }
    const submissions = ahead ? ahead.then(read) : read();
    return Array.isArray(submissions) ? accept(submissions) : this.#join(lanes(), submissions, accept, bytes);
  }

  /** Starts a command once the calls before it have had their turn. Later calls wait for it. */
  command<Result>(command: () => Promise<Result>): Promise<Result> {
    const ahead = this.#endOf([...this.#last.keys()]);
    return ahead ? this.#join([COMMANDS], ahead, command, 0) : command();
  }

  /** The same for a query, which nobody has to wait for. */
  query<Result>(query: () => Promise<Result>): Promise<Result> {
    return this.#endOf([...this.#last.keys()])?.then(query) ?? query();
  }

  #endOf(lanes: Lane[]): Promise<unknown> | undefined {
    const lasts = lanes.flatMap((lane) => this.#last.get(lane) ?? []);
    return lasts.length > 0 ? Promise.all(lasts) : undefined;
  }

  #join<Input, Result>(
    lanes: Lane[],
    turn: Promise<Input>,
    start: (input: Input) => Promise<Result>,
    bytes: number,
  ): Promise<Result> {
    const leave = (): void => {
      this.#waitingBytes -= bytes;
      for (const lane of lanes) if (this.#last.get(lane) === last) this.#last.delete(lane);
    };
    // `then` callbacks run in the order they were added, so the next call goes on once this one has started, not ended.
    const result = turn.then(start);
    const last = turn.then(leave, leave);
    for (const lane of lanes) this.#last.set(lane, last);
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
