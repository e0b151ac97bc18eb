import type { MessageState } from '../../machines/message.js';
import type { Engine } from '../engine/engine.js';
import type { Command } from '../engine/inputs/find.js';
import { Selection } from '../engine/inputs/selection.js';
import type { Tally } from '../model/api.js';
import { isFinal } from '../model/message.js';
import type { Criteria } from '../store/criteria.js';

/** How many messages one commit of a bulk command takes. */
const BULK_STEP = 64;

type BulkCriteria = Criteria & { state: readonly MessageState[] };

interface BulkOptions {
  order?: 'oldest' | 'newest';
  /** None of the messages may leave meanwhile, so one that is about to gets the command at once. */
  intercepts?: boolean;
  /** Awaited once the messages have been selected, before the first gets the command. */
  prepare?: () => Promise<void>;
}

/** Runs a command on each message that matches at the moment of the call, a commit at a time. */
export async function runInBulk(
  engine: Engine,
  criteria: BulkCriteria,
  command: Command,
  { order = 'oldest', intercepts = false, prepare }: BulkOptions = {},
): Promise<Tally> {
  const selection = await engine.submit(Selection.of(criteria, command, intercepts));
  try {
    await prepare?.();
    for await (let arrivals of candidates(engine, selection, criteria, order)) {
      while (arrivals.length > 0) {
        const done = await Promise.all(arrivals.map((arrival) => engine.submit(selection.applyTo(arrival))));
        arrivals = arrivals.filter((_, index) => !done[index]);
      }
    }
    return selection.tally;
  } finally {
    selection.end();
  }
}

/** Pages of the arrival numbers that may be in the selection. */
async function* candidates(
  engine: Engine,
  selection: Selection,
  criteria: BulkCriteria,
  order: 'oldest' | 'newest',
): AsyncGenerator<number[]> {
  const limit = Math.min(BULK_STEP, engine.stepsPerRound);
  const byEntity = criteria.entity !== undefined;
  if (!byEntity) {
    const arrivals = selection.arrivalsIn(criteria.state);
    if (order === 'newest') arrivals.reverse();
    for (let start = 0; start < arrivals.length; start += limit)
      yield [...arrivals.subarray(start, start + limit)];
  }

  // The store knows only the present states. So it is asked for all of an entity's messages, or else for final ones.
  const state = byEntity ? undefined : criteria.state.filter(isFinal);
  const query = { ...criteria, state, order, limit, after: 0, before: selection.lastArrival + 1 };
  for (let isMoreLeft = state?.length !== 0; isMoreLeft; ) {
    const { items, hasMore } = await engine.read((store) => store.list(query));
    const records = items.map(({ record }) => record);
    const chosen = records.filter(
      (record) => selection.includes(record) && (byEntity || selection.wasFinal(record)),
    );
    // Even a page with nothing to do takes a round, which lets the event loop run.
    if (chosen.length === 0 && hasMore) await engine.flush();
    yield chosen.map(({ arrival }) => arrival);
    query[order === 'newest' ? 'before' : 'after'] = records.at(-1)?.arrival ?? 0;
    isMoreLeft = hasMore;
  }
}
