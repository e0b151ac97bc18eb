import { type MessageState, messageStates } from '../../machines/message.js';
import type { DestinationActor } from '../engine/destination/destination-actor.js';
import type { Engine } from '../engine/engine.js';
import type { Snapshot } from '../engine/inputs/selection.js';
import type { Criteria, Listing } from '../input/filters.js';
import { isFinal, type Page } from '../model/message.js';
import { matches as fits } from '../store/criteria.js';
import type { Span } from '../store/level/archive.js';
import { indexes } from '../store/level/keys.js';
import type { MessageRecord } from '../store/records.js';

/** Few enough that reading their records does not hold up the host. */
const STRIDE = 256;

/** One page of the messages that match, as they are on disk. With `asOf`, of those that matched then. */
export async function search(
  engine: Engine,
  listing: Listing,
  asOf?: Snapshot,
): Promise<Page<MessageRecord>> {
  const { since, until, limit, cursor } = listing;
  const newestFirst = listing.order === 'newest';
  const { setBackMs } = engine.ledger.counters;
  const end = (asOf?.lastArrival ?? engine.ledger.counters.arrival) + 1;
  const candidatesIn = (span: Span): Promise<number[]> => candidates(engine, listing, span, asOf);
  const span: Span = {
    after:
      since === undefined ? 0 : (await firstAcceptedFrom(engine, candidatesIn, since - setBackMs, end)) - 1,
    before: until === undefined ? end : await firstAcceptedFrom(engine, candidatesIn, until + setBackMs, end),
    newestFirst,
    limit: Math.min(limit + 1, STRIDE),
  };
  const pass = (arrival: number): void => {
    if (newestFirst) span.before = Math.min(span.before, arrival);
    else span.after = Math.max(span.after, arrival);
  };
  if (cursor !== undefined) pass(Number.parseInt(cursor, 36));

  const items: MessageRecord[] = [];
  let last = 0;
  for (;;) {
    const arrivals = await candidatesIn(span);
    const records = engine.ledger.archive.messages(arrivals);
    for (const [index, arrival] of arrivals.entries()) {
      const record = records[index];
      pass(arrival);
      if (!record || !matches(record, listing, asOf)) continue;
      if (items.length === limit) return { items, cursor: last.toString(36) };
      items.push(record);
      last = arrival;
    }
    if (arrivals.length < span.limit) return { items };
    span.limit = STRIDE;
  }
}

/** The next arrival numbers of the span, from the narrowest indexes that cover the criteria. */
async function candidates(
  engine: Engine,
  { destination, entity, state }: Criteria,
  span: Span,
  asOf: Snapshot | undefined,
): Promise<number[]> {
  const { archive } = engine.ledger;
  const destinations = destination === undefined ? engine.destinations : [engine.destination(destination)];
  const states = entity === undefined ? (state ?? messageStates) : [];

  // Memory first: a message that becomes final meanwhile is then found twice, rather than never.
  const live = destinations.flatMap(({ name, backlog }) =>
    states.flatMap((each) => (isFinal(each) ? [] : (asOf?.backlogOf(name) ?? backlog).arrivals(each, span))),
  );
  await engine.committed();
  const prefixes = destinations.flatMap((each) =>
    entity === undefined ? stateIndexes(each, states) : indexes.byEntity(each.name, entity),
  );
  const stored = await Promise.all(prefixes.map((index) => archive.arrivals(index, span)));

  const arrivals = [...new Set([live, ...stored].flat())];
  return arrivals.sort((a, b) => (span.newestFirst ? b - a : a - b)).slice(0, span.limit);
}

function stateIndexes({ name, record }: DestinationActor, states: readonly MessageState[]): string[] {
  return states.filter((state) => record.counts[state]).map((state) => indexes.byFinalState(name, state));
}

/** Arrival numbers rise with time, give or take `setBackMs`, so a time is found among them by bisection. */
async function firstAcceptedFrom(
  engine: Engine,
  candidatesIn: (span: Span) => Promise<number[]>,
  time: number,
  end: number,
): Promise<number> {
  let [low, high] = [1, end];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const [arrival] = await candidatesIn({
      after: middle - 1,
      before: high,
      newestFirst: false,
      limit: 1,
    });
    // A record that retention has just taken was old.
    if (arrival !== undefined && (engine.ledger.archive.message(arrival)?.acceptedAt ?? 0) < time)
      low = arrival + 1;
    else high = middle;
  }
  return low;
}

export function matches(record: MessageRecord, criteria: Criteria, asOf?: Snapshot): boolean {
  const state = asOf ? asOf.stateOf(record) : record.state;
  return state !== undefined && fits(record, criteria, state);
}
