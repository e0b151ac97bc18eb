import { setImmediate } from 'node:timers/promises';
import { messageStates } from '../../../machines/message.js';
import { isFinal } from '../../model/message.js';
import { type Criteria, matches } from '../criteria.js';
import type { MessageRecord } from '../records.js';
import type { ListedMessage, ListQuery } from '../store.js';
import { arrivalsWithin, type Span } from './arrival-set.js';
import type { StoredCounters } from './counters.js';
import { type KeyValueStore, scan } from './key-value.js';
import {
  allMembersOf,
  entityIndexes,
  indexes,
  keys,
  numberIn,
  sortable,
  under,
  withoutNumber,
} from './keys.js';
import type { LiveIndex } from './live-index.js';
import { withAttempts } from './lookup.js';
import { pageOf, storedPages } from './record-page.js';

/** How many records are read in one turn of the event loop. */
const STRIDE = 256;

/** Gives the span's first `limit` arrival numbers that may match, in order. */
type Candidates = (span: Span) => Promise<number[]>;

/** `counters` are those of the last commit that has landed. */
export async function list(
  store: KeyValueStore,
  live: LiveIndex,
  counters: StoredCounters,
  query: ListQuery,
): Promise<{ items: ListedMessage[]; hasMore: boolean }> {
  const { since, until, limit } = query;
  const candidates = await candidatesFor(store, live, query);
  const span: Span = {
    after: query.after ?? 0,
    before: Math.min(query.before ?? Number.POSITIVE_INFINITY, counters.arrival + 1),
    newestFirst: query.order === 'newest',
    limit: Math.min(limit + 1, STRIDE),
  };
  const firstFrom = (time: number) => firstAcceptedFrom(store, candidates, span, time);
  if (since !== undefined) span.after = (await firstFrom(since - counters.setBackMs)) - 1;
  if (until !== undefined) span.before = await firstFrom(until + counters.setBackMs);

  const items: ListedMessage[] = [];
  while (span.after + 1 < span.before) {
    const arrivals = await candidates(span);
    items.push(...atOneMoment(store, () => readMatches(store, arrivals, query, limit + 1 - items.length)));
    if (items.length > limit) return { items: items.slice(0, limit), hasMore: true };
    if (arrivals.length < span.limit) break;
    span[span.newestFirst ? 'before' : 'after'] = arrivals.at(-1) as number;
    span.limit = STRIDE;
    await setImmediate();
  }
  return { items, hasMore: false };
}

function readMatches(
  store: KeyValueStore,
  arrivals: number[],
  criteria: Criteria,
  limit: number,
): ListedMessage[] {
  const pageWith = storedPages(store);
  const items: ListedMessage[] = [];
  for (const arrival of arrivals) {
    const record = pageWith(arrival).get(arrival);
    const item = record && matches(record, criteria) && withAttempts(store, record);
    if (item && items.push(item) === limit) break;
  }
  return items;
}

/** Reads again if the commit in flight lands meanwhile. The next one cannot start while this thread is busy. */
function atOneMoment<Result>(store: KeyValueStore, read: () => Result): Result {
  const counters = store.text(keys.counters);
  const result = read();
  return store.text(keys.counters) === counters ? result : read();
}

/** Uses the narrowest indexes that cover the criteria. */
async function candidatesFor(
  store: KeyValueStore,
  live: LiveIndex,
  { destination, group, entity, topic, state }: Criteria,
): Promise<Candidates> {
  // Most of a topic's messages are delivered, so the index of any other state is narrower than the topic's.
  if (topic !== undefined && entity === undefined && (state?.includes('delivered') ?? true))
    return async (span) => firstOf(span, await readIndex(store, indexes.byTopic(topic), span));
  const names =
    destination === undefined && group !== undefined ? [group, allMembersOf(group)] : [destination];
  const states = entity === undefined ? (state ?? messageStates) : [];
  const onDisk =
    entity === undefined
      ? states.filter(isFinal).flatMap((each) => names.map((name) => indexes.byFinalState(each, name)))
      : await indexesOfEntity(store, entity, destination);

  return async (span) => {
    // Memory is read first, so a message that becomes final meanwhile is found twice rather than never.
    const inMemory = states.flatMap((each) => names.map((name) => live.arrivals(each, name, span)));
    const stored = await Promise.all(onDisk.map((index) => readIndex(store, index, span)));
    return firstOf(span, [...new Set([...inMemory, ...stored].flat())]);
  };
}

const firstOf = ({ newestFirst, limit }: Span, arrivals: number[]): number[] =>
  arrivals.sort((a, b) => (newestFirst ? b - a : a - b)).slice(0, limit);

/** Without a destination, the indexes of those that have the entity. It steps from each one to the next. */
async function indexesOfEntity(
  store: KeyValueStore,
  entity: string,
  destination: string | undefined,
): Promise<string[]> {
  if (destination !== undefined) return [indexes.byEntity(entity, destination)];
  const found = new Set<string>();
  const range = { ...under(entityIndexes(entity)), limit: 64 };
  for (;;) {
    const entries = await store.page(range);
    const last = entries.at(-1);
    if (!last) return [...found];
    for (const [key] of entries) found.add(withoutNumber(key));
    range.gt = under(withoutNumber(last[0])).lt;
  }
}

/** The span's first `limit` arrival numbers of an index at least, in no particular order. */
async function readIndex(store: KeyValueStore, index: string, span: Span): Promise<number[]> {
  const [first, last] = [pageOf(span.after), pageOf(span.before)];
  const range = {
    gt: first > 0 ? index + sortable(first - 1) : index,
    lt: index + sortable(last + 1),
    reverse: span.newestFirst,
    limit: span.limit + 1,
  };
  const found: number[] = [];
  for await (const entries of scan(store, range)) {
    for (const [key, bits] of entries) {
      found.push(...arrivalsWithin(span, numberIn(key), Number(bits)));
      if (found.length >= span.limit) return found;
    }
  }
  return found;
}

/** Arrival numbers rise with time, give or take `setBackMs`, so a time is found among them by bisection. */
async function firstAcceptedFrom(
  store: KeyValueStore,
  candidates: Candidates,
  { after, before }: Span,
  time: number,
): Promise<number> {
  let [low, high] = [after + 1, before];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const record = await firstRecord(store, candidates, middle - 1, high);
    if (record && record.acceptedAt < time) low = record.arrival + 1;
    else high = middle;
  }
  return low;
}

/** The oldest candidate between two arrival numbers. It passes over those that have just been erased. */
async function firstRecord(
  store: KeyValueStore,
  candidates: Candidates,
  after: number,
  before: number,
): Promise<MessageRecord | undefined> {
  const [arrival] = await candidates({ after, before, newestFirst: false, limit: 1 });
  if (arrival === undefined) return undefined;
  return storedPages(store)(arrival).get(arrival) ?? firstRecord(store, candidates, arrival, before);
}
