import type { MessageState } from '../../machines/message.js';
import type { Operation } from '../engine/operation.js';
import type { Submission } from '../input/submission.js';
import { inBatch, isRefusal, LastwordError } from '../model/errors.js';
import type { Receipt } from '../model/message.js';
import { bucketOf } from '../store/bucket.js';
import { BOUNCED, type Call } from './call.js';
import { Lane, type Route } from './lane.js';
import { expelled } from './lease.js';
import { arrive } from './operations.js';
import { pendingReceipts, toEntry } from './wire.js';

/** The result of a call that was addressed by another number of partitions than the destination now has. */
const MISADDRESSED = Symbol('misaddressed');

export interface Routes {
  /** Absent while the store cannot be reached. */
  route(destination: string): Route | undefined;
  /** Why calls are refused, if they are. */
  refusal(): Error | undefined;
  /** How many partitions it had when last seen. */
  count(destination: string): number;
}

/** Some of a batch's messages, all for one partition. */
interface Part {
  destination: string;
  index: number;
  count: number;
  /** Their places in the batch. */
  places: number[];
}

/** Brings each call of one replica to the owners of its partitions. */
export class Lanes {
  readonly #routes: Routes;
  readonly #lanes = new Map<string, Lane>();

  constructor(routes: Routes) {
    this.#routes = routes;
  }

  get all(): Lane[] {
    return [...this.#lanes.values()];
  }

  async send(submissions: Submission[]): Promise<Receipt[]> {
    const [first] = submissions;
    if (!first) return [];
    const { destination } = first;
    const isTogether = (count: number): boolean =>
      submissions.length === 1 ||
      submissions.every(
        (each) => each.destination === destination && indexOf(each, count) === indexOf(first, count),
      );
    if (!isTogether(this.#routes.count(destination))) return this.#sendAcross(submissions);

    // New partitions can split a batch while it waits. It then goes through the intake, and keeps its turn.
    const isSplit = ({ partitions }: Route): boolean => !isTogether(partitions.length);
    return (await this.#lane(destination).run({
      isSending: true,
      goesAlone: isSplit,
      async dispatch(route) {
        const { partitions, hasTakers, courier } = route;
        if (hasTakers && !isSplit(route))
          return dispatch(route, indexOf(first, partitions.length), { operation: 'send', submissions });
        const receipts = pendingReceipts(submissions);
        if (hasTakers && (await rehearse(route, destination, submissions, receipts)) === BOUNCED)
          return BOUNCED;
        return (await courier.enqueue(withoutRepeats(submissions, receipts).map(toEntry))) ?? receipts;
      },
    })) as Receipt[];
  }

  /** Runs an operation in the partition that has this bucket. */
  askOne<Args, Result>(
    destination: string,
    bucket: number,
    operation: Operation<Args, Result>,
    args: Args,
  ): Promise<Result> {
    return this.#lane(destination).run({
      dispatch: (route) => dispatch(route, bucket % route.partitions.length, { operation, args }),
    }) as Promise<Result>;
  }

  /** Runs an operation in each of a destination's partitions. `argsFor` can leave one out by returning nothing. */
  async askEach<Args, Result>(
    destination: string,
    operation: Operation<Args, Result>,
    argsFor: (index: number, count: number) => Args | undefined,
  ): Promise<Result[]> {
    const ofReplaced: Result[] = [];
    let count = 0;
    /** By the partitions' index. */
    let results: Result[] = [];
    // It is one call, so that it keeps its turn when the partitions are replaced and it has to start again.
    await this.#lane(destination).run({
      async dispatch(route) {
        if (route.partitions.length !== count) {
          if (!operation.isRepeatable) ofReplaced.push(...Object.values(results));
          [count, results] = [route.partitions.length, []];
        }
        const asks = route.partitions.map(async (_partition, index) => {
          const args = index in results ? undefined : argsFor(index, count);
          if (args === undefined) return undefined;
          const result = await dispatch(route, index, { operation, args });
          if (result !== BOUNCED) results[index] = result as Result;
          return result;
        });
        await Promise.allSettled(asks);
        return (await Promise.all(asks)).find((result) => result === BOUNCED);
      },
    });
    return [...ofReplaced, ...Object.values(results)];
  }

  /**
   * No one owner can accept a batch that spans partitions. So each rehearses its part, and if none refuses, the whole
   * batch goes into the intake in one statement.
   */
  async #sendAcross(submissions: Submission[]): Promise<Receipt[]> {
    const names = [...new Set(submissions.map(({ destination }) => destination))];
    const receipts = pendingReceipts(submissions);
    const lanes = names.map((name) => this.#lane(name));
    const rehearsals = Promise.allSettled(
      names.map((name) =>
        this.#lane(name).run({
          isSending: true,
          passesGates: true,
          dispatch: (route) => rehearse(route, name, submissions, receipts),
        }),
      ),
    );
    const handedOver = Promise.all([rehearsals, ...lanes.map((lane) => lane.lastBatch)]).then(
      ([outcomes]) => {
        throwFirstRefusal(outcomes);
        const entries = withoutRepeats(submissions, receipts).map(toEntry);
        return { stored: this.#routes.route(names[0] as string)?.courier.enqueue(entries) ?? BOUNCED };
      },
    );
    const stored = handedOver.then(({ stored }) => stored);
    for (const lane of lanes) {
      lane.lastBatch = handedOver.catch(() => {});
      lane.holdFor(stored);
    }
    if ((await stored) === BOUNCED) throw this.#routes.refusal() ?? expelled();
    // They are stored, so a failure now only leaves their receipts as `pending`.
    const parts = names.flatMap((name) => partsOf(submissions, name, this.#routes.count(name)));
    await Promise.allSettled(parts.map((part) => this.#stamp(part, receipts)));
    return receipts;
  }

  /** Waits until the part has arrived, and gives its receipts their states. */
  async #stamp(part: Part, all: Receipt[]): Promise<void> {
    if (!this.#routes.route(part.destination)?.hasTakers) return;
    const receipts = part.places
      .map((place) => all[place] as Receipt)
      .filter(({ state }) => state === 'pending');
    const states = await this.#askAt(part, { operation: arrive, args: receipts.map(({ id }) => id) });
    if (states === MISADDRESSED) return;
    for (const [at, receipt] of receipts.entries())
      receipt.state = (states as MessageState[])[at] as MessageState;
  }

  #askAt({ destination, index, count }: Omit<Part, 'places'>, call: Call): Promise<unknown> {
    return this.#lane(destination).run({
      dispatch: async (route) =>
        route.partitions.length === count ? dispatch(route, index, call) : MISADDRESSED,
    });
  }

  #lane(destination: string): Lane {
    const lane =
      this.#lanes.get(destination) ??
      new Lane(() => this.#routes.refusal() ?? this.#routes.route(destination));
    this.#lanes.set(destination, lane);
    return lane;
  }
}

function dispatch({ partitions, courier }: Route, index: number, call: Call): Promise<unknown> {
  const { id, owner } = partitions[index] as Route['partitions'][number];
  return owner ? owner.call(call) : courier.call(id, call);
}

const indexOf = (submission: Submission, count: number): number =>
  count === 1 ? 0 : bucketOf(submission) % count;

function partsOf(submissions: Submission[], destination: string, count: number): Part[] {
  const parts = new Map<number, Part>();
  for (const [place, submission] of submissions.entries()) {
    if (submission.destination !== destination) continue;
    const index = indexOf(submission, count);
    const part = parts.get(index) ?? { destination, index, count, places: [] };
    parts.set(index, part);
    part.places.push(place);
  }
  return [...parts.values()];
}

/**
 * Has a destination's owners check their parts of a batch, behind the caller's earlier sends, and puts the receipts of
 * repeats in their places. While nobody delivers, nothing can be checked.
 */
async function rehearse(
  route: Route,
  destination: string,
  all: Submission[],
  receipts: Receipt[],
): Promise<unknown> {
  const rehearsePart = async ({ index, places }: Part): Promise<unknown> => {
    const submissions = places.map((place) => all[place] as Submission);
    const repeats = await dispatch(route, index, { operation: 'rehearse', submissions }).catch((error) => {
      if (!isRefusal(error) || ['backlog_full', 'overloaded', 'broker_closed'].includes(error.code))
        throw error;
      const alone = new LastwordError(error.code, error.message.replace(/^Message \d+ of the batch: /, ''));
      throw inBatch(places[error.index ?? 0] as number, alone);
    });
    if (repeats === BOUNCED) return BOUNCED;
    for (const [at, repeat] of (repeats as (Receipt | null)[]).entries())
      if (repeat) receipts[places[at] as number] = repeat;
    return undefined;
  };
  const parts = route.hasTakers ? partsOf(all, destination, route.partitions.length) : [];
  const rehearsals = parts.map(rehearsePart);
  throwFirstRefusal(await Promise.allSettled(rehearsals));
  return (await Promise.all(rehearsals)).find((outcome) => outcome === BOUNCED);
}

function throwFirstRefusal(outcomes: PromiseSettledResult<unknown>[]): void {
  const refusals = outcomes.flatMap((each) => (each.status === 'rejected' ? [each.reason] : []));
  if (refusals.length > 0) throw refusals.sort((a, b) => (a.index ?? 0) - (b.index ?? 0))[0];
}

/** Leaves out those whose receipt is a repeat's, and gives such a receipt to those that repeat one in the batch. */
function withoutRepeats(submissions: Submission[], receipts: Receipt[]): Submission[] {
  const firstIds = new Map<string, string>();
  return submissions.filter(({ id, destination, idempotencyKey }, place) => {
    if (idempotencyKey === undefined) return true;
    if (receipts[place]?.duplicate) return false;
    const key = JSON.stringify([destination, idempotencyKey]);
    const firstId = firstIds.get(key);
    if (firstId === undefined) firstIds.set(key, id);
    else receipts[place] = { id: firstId, state: 'pending', duplicate: true };
    return firstId === undefined;
  });
}
