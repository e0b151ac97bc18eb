import { messageStates } from '../../machines/message.js';
import type { Command } from '../engine/inputs/find.js';
import { type BulkCriteria, Selection } from '../engine/inputs/selection.js';
import type { PartitionEngine } from '../engine/partition-engine.js';
import type { Tally } from '../model/api.js';
import { isFinal, isSettled } from '../model/message.js';

/** How many messages one commit of a bulk command takes. */
const BULK_STEP = 64;

interface BulkOptions {
  order?: 'oldest' | 'newest';
  /** None of the messages may leave meanwhile, so one that is about to gets the command at once. */
  intercepts?: boolean;
  /** Awaited once the messages have been selected, before the first gets the command. */
  prepare?: () => Promise<void>;
}

/** Runs a command on each message that matches at the moment of the call, a commit at a time. */
export async function runInBulk(
  engine: PartitionEngine,
  given: BulkCriteria,
  command: Command,
  { order = 'oldest', intercepts = false, prepare }: BulkOptions = {},
): Promise<Tally> {
  const criteria = engine.withGroup(given);
  const selection = await engine.submit(Selection.of(criteria, command, intercepts));
  try {
    await prepare?.();
    for await (let arrivals of candidates(engine, selection, criteria, order)) {
      while (arrivals.length > 0) {
        // A message that is not ready for the command gives what to wait for, and is tried again.
        const postponed = await Promise.all(
          arrivals.map((arrival) => engine.submit(selection.applyTo(arrival))),
        );
        arrivals = arrivals.filter((_, index) => postponed[index]);
        if (postponed.some((later) => later?.after))
          await Promise.all(postponed.map((later) => later?.after));
      }
    }
    return selection.tally;
  } finally {
    selection.end();
  }
}

/** How many unsettled messages match at the moment of the call. Their records are read only to compare times. */
export async function countUnsettled(
  engine: PartitionEngine,
  filter: Pick<BulkCriteria, 'destination' | 'entity' | 'since' | 'until'>,
): Promise<number> {
  const criteria = { ...filter, state: messageStates.filter((state) => !isSettled(state)) };
  const nothing: Command = { decide() {} };
  if ((filter.since ?? filter.until) !== undefined) return (await runInBulk(engine, criteria, nothing)).count;
  return (await engine.submit(Selection.of(criteria, nothing, false))).live.length;
}

/** Pages of the arrival numbers that may be in the selection: first those that were not final, and then the store's. */
async function* candidates(
  engine: PartitionEngine,
  selection: Selection,
  criteria: BulkCriteria,
  order: 'oldest' | 'newest',
): AsyncGenerator<number[]> {
  const limit = Math.min(BULK_STEP, engine.environment.stepsPerRound);
  const live = order === 'newest' ? selection.live.toReversed() : selection.live;
  for (let start = 0; start < live.length; start += limit) yield [...live.subarray(start, start + limit)];

  const state = criteria.state.filter(isFinal);
  const query = { ...criteria, state, order, limit, after: 0, before: selection.lastArrival + 1 };
  for (let isMoreLeft = state.length > 0; isMoreLeft; ) {
    const { items, hasMore } = await engine.read((store) => store.list(query));
    const records = items.map(({ record }) => record);
    yield records.filter((record) => selection.wasFinal(record)).map(({ arrival }) => arrival);
    query[order === 'newest' ? 'before' : 'after'] = records.at(-1)?.arrival ?? 0;
    isMoreLeft = hasMore;
  }
}
