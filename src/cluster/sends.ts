import type { Submission } from '../input/submission.js';
import { inBatch, isRefusal, LastwordError, problemOf } from '../model/errors.js';
import type { Receipt } from '../model/message.js';
import { bucketIn } from '../store/bucket.js';
import { BOUNCED } from './call.js';
import type { Route } from './lane.js';
import { dispatch, type Lanes } from './lanes.js';
import { expelled } from './lease.js';
import { arrive } from './operations.js';
import { homeOf, pendingReceipts, toEntry } from './wire.js';

/** For each partition's index, the places in a batch of the messages that are for it. */
type Parts = Map<number, number[]>;

/** Accepts all of the messages or none, wherever their partitions are. */
export async function send(lanes: Lanes, submissions: Submission[]): Promise<Receipt[]> {
  const [first] = submissions;
  if (!first) return [];
  const destination = homeOf(first);
  const isTogether = (count: number): boolean =>
    submissions.length === 1 ||
    submissions.every(
      (each) => homeOf(each) === destination && indexOf(each, count) === indexOf(first, count),
    );
  if (!isTogether(lanes.routes.count(destination))) return sendAcross(lanes, submissions);

  // New partitions can split a batch while it waits. It then goes through the intake, and keeps its turn.
  const isSplit = ({ partitions }: Route): boolean => !isTogether(partitions.length);
  return (await lanes.of(destination).run({
    isSending: true,
    goesAlone: isSplit,
    async dispatch(route) {
      const { partitions, isDelivered, courier } = route;
      if (isDelivered && !isSplit(route))
        return dispatch(route, indexOf(first, partitions.length), { operation: 'send', submissions });
      const receipts = pendingReceipts(submissions);
      if (isDelivered && (await rehearse(route, destination, submissions, receipts)) === BOUNCED)
        return BOUNCED;
      return (await courier.enqueue(withoutRepeats(submissions, receipts).map(toEntry))) ?? receipts;
    },
  })) as Receipt[];
}

/**
 * No one owner can accept a batch that spans partitions. So each rehearses its part, and if none refuses, the whole
 * batch goes into the intake in one statement.
 */
async function sendAcross(lanes: Lanes, submissions: Submission[]): Promise<Receipt[]> {
  const names = [...new Set(submissions.map(homeOf))];
  const receipts = pendingReceipts(submissions);
  const held = names.map((name) => lanes.of(name));
  const rehearsals = Promise.allSettled(
    names.map((name) =>
      lanes.of(name).run({
        isSending: true,
        passesGates: true,
        dispatch: (route) => rehearse(route, name, submissions, receipts),
      }),
    ),
  );
  const handedOver = Promise.all([rehearsals, ...held.map((lane) => lane.lastBatch)]).then(([outcomes]) => {
    throwFirstRefusal(outcomes);
    const entries = withoutRepeats(submissions, receipts).map(toEntry);
    // The promise is wrapped, so that the next batch waits only until this one is with the courier.
    return { stored: lanes.routes.route(names[0] as string)?.courier.enqueue(entries) ?? BOUNCED };
  });
  const stored = handedOver.then(({ stored }) => stored);
  for (const lane of held) {
    lane.lastBatch = handedOver.catch(() => {});
    lane.holdFor(stored);
  }
  if ((await stored) === BOUNCED) throw lanes.routes.refusal() ?? expelled();
  // They are stored, so a failure now only leaves their receipts as `pending`.
  await Promise.allSettled(names.map((name) => fillInStates(lanes, name, submissions, receipts)));
  return receipts;
}

/** Waits until a destination's messages have arrived, and gives their receipts their states. */
async function fillInStates(
  lanes: Lanes,
  destination: string,
  all: Submission[],
  receipts: Receipt[],
): Promise<void> {
  if (!lanes.routes.route(destination)?.isDelivered) return;
  let divided: { count: number; parts: Parts } | undefined;
  const idsFor = (index: number, count: number): string[] | undefined => {
    if (divided?.count !== count) divided = { count, parts: partsOf(all, destination, count) };
    return divided.parts.get(index)?.map((place) => (receipts[place] as Receipt).id);
  };
  const states = new Map((await lanes.askEach(destination, arrive, idsFor)).flat());
  for (const receipt of receipts) receipt.state = states.get(receipt.id) ?? receipt.state;
}

const indexOf = (submission: Submission, count: number): number =>
  count === 1 ? 0 : bucketIn(homeOf(submission), submission) % count;

function partsOf(submissions: Submission[], destination: string, count: number): Parts {
  const parts: Parts = new Map();
  for (const [place, submission] of submissions.entries()) {
    if (homeOf(submission) !== destination) continue;
    const index = indexOf(submission, count);
    const places = parts.get(index) ?? [];
    parts.set(index, places);
    places.push(place);
  }
  return parts;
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
  const rehearsePart = async ([index, places]: [number, number[]]): Promise<unknown> => {
    const submissions = places.map((place) => all[place] as Submission);
    const repeats = await dispatch(route, index, { operation: 'rehearse', submissions }).catch((error) => {
      if (!isRefusal(error) || ['backlog_full', 'overloaded', 'broker_closed'].includes(error.code))
        throw error;
      const alone = new LastwordError(error.code, problemOf(error));
      throw inBatch(places[error.index ?? 0] as number, alone);
    });
    if (repeats === BOUNCED) return BOUNCED;
    for (const [at, repeat] of (repeats as (Receipt | null)[]).entries())
      if (repeat) receipts[places[at] as number] = repeat;
    return undefined;
  };
  const parts = route.isDelivered ? partsOf(all, destination, route.partitions.length) : [];
  const rehearsals = [...parts].map(rehearsePart);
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
