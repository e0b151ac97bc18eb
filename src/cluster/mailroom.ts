import { findConfigured, type Placement } from '../engine/engine.js';
import { type Arrival, acceptArrivals, acceptEach } from '../engine/inputs/intake.js';
import { accept, isAnId, rehearse } from '../engine/inputs/send.js';
import type { Operation } from '../engine/operation.js';
import type { Input, PartitionEngine } from '../engine/partition-engine.js';
import type { Submission } from '../input/submission.js';
import { codeOf, isRefusal, LastwordError, mapBatch, quote } from '../model/errors.js';
import type { Receipt } from '../model/message.js';
import type { IntakeEntry, Partition, ReceivedRequest, SharedQueries } from '../store/shared.js';
import { applyOrdering, toArrival } from './arrivals.js';
import type { Call } from './call.js';
import { operations } from './operations.js';
import type { OutgoingMail } from './outgoing-mail.js';
import { decodeRequest, type PackedCall, pendingReceipts } from './wire.js';

/** Something for a partition's engine to do, in its turn. */
export interface Task {
  /** These two are as on an `Operation`. */
  readonly isUrgent?: boolean;
  readonly isBarrier?: boolean;
  /** Their `relatesTo` is looked up first. */
  readonly submissions?: Submission[];
  /** Submits it at once, and resolves when it is done. */
  start(): Promise<unknown>;
  /** Called in place of `start` if the partition is given up first. Another replica's request just stays in the store. */
  bounce?(): void;
}

/** Turns calls, requests and the intake's entries into inputs of one partition's engine. */
export class Mailroom {
  /** The backlog has no room for what waits in the intake. No later message may then get in ahead of that. */
  isFull = false;
  /** Without its settings, a destination's messages cannot be put in order. They wait for a replica that has them. */
  readonly takesIntake: boolean;
  readonly #isConfigured: boolean;
  readonly #engine: PartitionEngine;
  /** The backlog has become full in the middle of the page that is being taken. */
  #isPageCut = false;
  readonly #mail: OutgoingMail;
  readonly #queries: SharedQueries;

  constructor(engine: PartitionEngine, mail: OutgoingMail, queries: SharedQueries, partition: Partition) {
    this.#isConfigured = findConfigured(engine.environment, partition.destination) !== undefined;
    this.takesIntake = !partition.wasConfigured || this.#isConfigured;
    this.#engine = engine;
    this.#mail = mail;
    this.#queries = queries;
  }

  /** For a call that is made in this process. */
  start(call: Call): Promise<unknown> {
    if ('args' in call) return call.operation.run(this.#engine, call.args);
    return this.#engine.submit(this.#sendingInput(call.operation, call.submissions));
  }

  /** For calls that another replica has made. */
  taskOfRequest({ position, payload, isBegun }: ReceivedRequest): Task {
    const answer = (results: unknown[]): Promise<void> => {
      this.#mail.answer(position, results);
      return this.#engine.flushEvenIfClosing();
    };
    // Its last owner was lost in the middle of it, and it must not be done twice.
    if (isBegun) return { isUrgent: true, start: () => answer([]) };
    const { operation: name, calls } = decodeRequest(payload);
    if (name === 'send' || name === 'rehearse') return this.#sendingTask(position, name, calls);
    const operation = operations.get(name);
    return {
      isUrgent: operation?.isUrgent,
      isBarrier: operation?.isBarrier,
      start: async () => {
        if (!operation) return answer([unknownOperation(name)]);
        if (!operation.isRepeatable) this.#mail.begun.push(position);
        return answer([await this.#run(operation, calls[0]?.args)]);
      },
    };
  }

  /** For some entries of a page of the intake. `isLast` says that the page ends with them. */
  async taskOfEntries(entries: IntakeEntry[], isLast: boolean): Promise<Task> {
    const { environment, placement } = this.#engine;
    const own: Arrival[] = [];
    const positions: number[] = [];
    const others: [Submission, number][] = [];
    // Side by side, since each may wait for its member to be resolved.
    const arrivals = await Promise.all(entries.map((entry) => toArrival(entry, environment)));
    for (const [index, entry] of entries.entries()) {
      const arrival = arrivals[index] as Arrival;
      // Only its destination's selectors could tell the entity of a message from SQL.
      if (entry.isRaw && !arrival.refusal && !(placement as Placement).owns(arrival.submission)) {
        others.push([arrival.submission, entry.position]);
      } else {
        own.push(arrival);
        positions.push(entry.position);
      }
    }
    /** `count` is how many of `own` the backlog had room for. */
    const done = (count: number): void => {
      this.#isPageCut ||= count < own.length;
      this.isFull = this.#isPageCut;
      if (isLast) this.#isPageCut = false;
      for (const position of positions.slice(0, count)) this.#mail.taken.push(position);
      for (const [submission, position] of others) this.#mail.forward(submission, position);
    };
    const start = (): Promise<void> => {
      const { declare, decide } = acceptArrivals(own, done);
      return this.#engine.submit({
        declare,
        decide: (runtime) => (this.#isPageCut ? done(0) : decide(runtime)),
      });
    };
    return { submissions: own.map(({ submission }) => submission), start };
  }

  /** A follow-on operation may be about another partition's message. Returns nothing if there is none to look up. */
  findRelated(submissions: Submission[] = []): Promise<unknown> | undefined {
    const followOns = submissions.filter(({ relatesTo, relatedKey }) => isAnId(relatesTo) && !relatedKey);
    if (followOns.length === 0) return undefined;
    const lookUp = async (submission: Submission): Promise<void> => {
      submission.relatedKey = (await this.#queries.record(submission.relatesTo as string))?.key;
    };
    return Promise.all(followOns.map(lookUp));
  }

  #sendingTask(position: number, kind: 'send' | 'rehearse', calls: PackedCall[]): Task {
    const batches = calls.map(({ submissions = [] }) => submissions);
    const inputs = () => batches.map((submissions) => this.#sendingInput(kind, submissions));
    return {
      submissions: batches.flat(),
      start: () => this.#engine.submit(acceptEach(inputs(), (all) => this.#mail.answer(position, all))),
    };
  }

  #sendingInput(kind: 'send' | 'rehearse', submissions: Submission[]): Input<unknown> {
    // The last replica that delivered has gone, and this stand-in lacks the settings by which messages are put in order.
    if (!this.#isConfigured)
      return { decide: () => (kind === 'send' ? this.#leaveInIntake(submissions) : []) };
    const { declare, decide } = kind === 'send' ? accept(submissions) : rehearse(submissions);
    return {
      declare,
      decide: (runtime) => {
        if (this.isFull) throw runtime.admission.backlogFull;
        mapBatch(submissions, (submission) => applyOrdering(submission, runtime.environment));
        return decide(runtime);
      },
    };
  }

  #leaveInIntake(submissions: Submission[]): Receipt[] {
    for (const submission of submissions) this.#mail.forward(submission);
    return pendingReceipts(submissions);
  }

  /** A refusal is a result. Any other error means that the engine has stopped, and the next owner answers. */
  async #run(operation: Operation, packed: unknown): Promise<unknown> {
    try {
      return await operation.run(this.#engine, operation.unpack?.(packed as never) ?? packed);
    } catch (error) {
      if (isRefusal(error) && codeOf(error) !== 'broker_closed') return error;
      throw error;
    }
  }
}

function unknownOperation(name: string): LastwordError {
  return new LastwordError(
    'invalid_state',
    `The replica that owns the destination runs an older release, which has no ${quote(name)}. Try again after the deploy.`,
  );
}
