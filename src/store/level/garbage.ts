import { type MessageRecord, mayHaveFailed, type Restore } from '../records.js';
import type { Changes } from '../store.js';
import type { BodyPlace } from './codec.js';
import { idIndexKey } from './id-index.js';
import type { KeyValueStore, Range } from './key-value.js';
import { kinds, sortable, under } from './keys.js';
import { PAGE_SIZE, pageOf } from './record-page.js';

/** Roughly what a message takes on disk beside its body and its reply. */
const OVERHEAD_BYTES = 500;
const TRANSITION_BYTES = 100;
/** Beyond this many, the two nearest spans become one, so that the record stays small. */
const MAX_SPANS = 16;
/** About how much of the files one compaction rewrites. Closing has to wait for one. */
const SLICE_BYTES = 32 * 1024 * 1024;

/** Both ends are included. */
type Span = [first: number, last: number];

/**
 * Where erased messages and transitions may still be in the store's files. Nothing is written there again, so LevelDB
 * would never get round to removing them. This is the stored form. Spans are in order, and do not touch.
 */
export interface Garbage {
  /** Numbers of record pages, under the name that format 2 stored them by. */
  sheets: Span[];
  transitions: Span[];
  /** The first and the last key of the id index that was changed. */
  ids?: [first: string, last: string];
  /** The reason of an erased message's failure may be in old records of destinations and troubles. */
  failures?: true;
  /** Roughly what there is to give back. */
  bytes: number;
  /** The steady time by which it is to be reclaimed, however little it is. */
  dueAt?: number;
}

const AREAS = ['sheets', 'transitions'] as const;
type Area = (typeof AREAS)[number];

export const noGarbage = (): Garbage => ({ sheets: [], transitions: [], bytes: 0 });

/** What one commit leaves behind. */
export function garbageOf(
  { erased, counters, reclaimBy }: Changes,
  trimmedBefore: number,
  restores: Restore[],
): Garbage {
  const garbage = { ...noGarbage(), dueAt: reclaimBy };
  for (const record of erased) addMessage(garbage, record);
  if (counters.trimmed > trimmedBefore) {
    const skipped = restores
      .filter(({ from, to }) => from > trimmedBefore && to <= counters.trimmed)
      .reduce((sum, { from, to }) => sum + to - from + 1, 0);
    addTransitions(
      garbage,
      [trimmedBefore + 1, counters.trimmed],
      counters.trimmed - trimmedBefore - skipped,
    );
  }
  return garbage;
}

function addMessage(garbage: Garbage, record: MessageRecord): void {
  const [page, idKey] = [pageOf(record.arrival), idIndexKey(record)];
  addPages(garbage, [page, page]);
  if (idKey !== undefined) garbage.ids = covering(garbage.ids, [idKey, idKey]);
  if (mayHaveFailed(record)) garbage.failures = true;
  garbage.bytes += (record.sharedBody ? 0 : record.size) + (record.reply?.size ?? 0) + OVERHEAD_BYTES;
}

/** A shared body lies with the page of its first message, which may have been erased long before. */
export function addSharedBody(garbage: Garbage, { block, size }: BodyPlace): void {
  addPages(garbage, [pageOf(block), pageOf(block)]);
  garbage.bytes += size;
}

export function addPages(garbage: Garbage, span: Span): void {
  garbage.sheets = union([...garbage.sheets, span]);
}

/** `count` is how many of the span's numbers were used. */
export function addTransitions(garbage: Garbage, span: Span, count: number): void {
  garbage.transitions = union([...garbage.transitions, span]);
  garbage.bytes += count * TRANSITION_BYTES;
}

export const isEmpty = (record: Garbage): boolean =>
  !record.failures && !record.ids && AREAS.every((area) => record[area].length === 0);

function earlier(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);
}

function covering(a: Garbage['ids'], b: Garbage['ids']): Garbage['ids'] {
  if (!a || !b) return a ?? b;
  const sorted = [...a, ...b].sort();
  return [sorted[0] as string, sorted[3] as string];
}

export function merged(a: Garbage, b: Garbage): Garbage {
  return {
    sheets: union([...a.sheets, ...b.sheets]),
    transitions: union([...a.transitions, ...b.transitions]),
    ids: covering(a.ids, b.ids),
    failures: a.failures ?? b.failures,
    bytes: a.bytes + b.bytes,
    dueAt: earlier(a.dueAt, b.dueAt),
  };
}

/** At most `MAX_SPANS` that cover all of these. */
function union(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [first, last] of spans.toSorted((a, b) => a[0] - b[0])) {
    const previous = result.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else result.push([first, last]);
  }
  while (result.length > MAX_SPANS) {
    const gaps = result.slice(1).map(([first], index) => first - (result[index] as Span)[1]);
    const nearest = gaps.indexOf(Math.min(...gaps));
    const [[first], [, last]] = result.slice(nearest) as [Span, Span];
    result.splice(nearest, 2, [first, last]);
  }
  return result;
}

/** The ranges of the first spans, up to `SLICE_BYTES`, and what is then left. */
export async function nextSlice(
  store: KeyValueStore,
  record: Garbage,
): Promise<{ ranges: Range[]; rest: Garbage }> {
  const ranges: Range[] = [];
  const rest = { ...record, sheets: [...record.sheets], transitions: [...record.transitions] };
  let roomBytes = SLICE_BYTES;
  for (const area of AREAS) {
    while (rest[area].length > 0 && roomBytes > 0) {
      const [first, last] = rest[area].shift() as Span;
      let end = last;
      const size = () => sizeOf(store, rangesOf(area, [first, end]));
      while (end > first && (await size()) > roomBytes) end = Math.floor((first + end) / 2);
      ranges.push(...rangesOf(area, [first, end]));
      roomBytes = end < last ? 0 : roomBytes - (await size());
      if (end < last) rest[area].unshift([end + 1, last]);
    }
  }
  if (rest.ids && roomBytes > 0) {
    ranges.push({ gt: rest.ids[0].slice(0, -1), lt: `${rest.ids[1]}~` });
    rest.ids = undefined;
  }
  if (rest.failures && roomBytes > 0) {
    ranges.push(...[kinds.destination, kinds.member, kinds.trouble].map(under));
    rest.failures = undefined;
  }
  return { ranges, rest: isEmpty(rest) ? noGarbage() : rest };
}

async function sizeOf(store: KeyValueStore, ranges: Range[]): Promise<number> {
  const sizes = await Promise.all(ranges.map((range) => store.size?.(range) ?? 0));
  return sizes.reduce((sum, size) => sum + size);
}

function rangesOf(area: Area, [first, last]: Span): Range[] {
  if (area === 'transitions') return [numbered(kinds.journal, [first, last])];
  const arrivals: Span = [first * PAGE_SIZE, (last + 1) * PAGE_SIZE - 1];
  return [
    numbered(kinds.recordPage, [first, last]),
    ...[kinds.attempt, kinds.holders, kinds.reply, kinds.bodyBlock].map((kind) => numbered(kind, arrivals)),
  ];
}

/** The keys of a kind that go on with a number of the span, whatever follows that. */
function numbered(kind: string, [first, last]: Span): Range {
  return { gt: first > 0 ? `${kind}${sortable(first - 1)}~` : kind, lt: `${kind}${sortable(last)}~` };
}
