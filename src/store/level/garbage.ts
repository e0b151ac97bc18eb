import { arrivalOf } from '../../model/id.js';
import type { MessageRecord } from '../records.js';
import type { KeyValueStore, Range } from './key-value.js';
import { kinds, sortable, under } from './keys.js';
import { SHEET_SIZE, sheetOf } from './record-page.js';

/** Roughly what a message takes on disk beside its body and its reply. */
const OVERHEAD_BYTES = 500;
const TRANSITION_BYTES = 100;
/** Beyond this many, the two nearest spans become one, so that the record stays small. */
const MAX_SPANS = 16;
/** About how much of the files one compaction rewrites. Closing has to wait for one. */
const SLICE_BYTES = 32 * 1024 * 1024;

/** Both ends are included. */
type Span = [first: number, last: number];

/** As it is stored. Spans are in order, and apart. */
export interface GarbageRecord {
  sheets: Span[];
  transitions: Span[];
  /** The reason of an erased message's failure may be in old records of destinations and troubles. */
  failures?: true;
  /** Roughly what there is to give back. */
  bytes: number;
  /** The steady time by which it is to be reclaimed, however little it is. */
  dueAt?: number;
}

const AREAS = ['sheets', 'transitions'] as const;
type Area = (typeof AREAS)[number];

const none = (): GarbageRecord => ({ sheets: [], transitions: [], bytes: 0 });

/**
 * Where erased messages and transitions may still be in the store's files. Nothing is written there again, so LevelDB
 * would never get round to removing them. It is stored by the commit that erases, so no crash can lose track of it.
 */
export class Garbage {
  /** What a reclaim is working through. It is kept apart, since more may be erased in the same places meanwhile. */
  #claimed = none();
  #fresh: GarbageRecord;
  #hasChanged = false;
  #lastReclaim: Promise<unknown> = Promise.resolve();

  constructor(stored = none()) {
    this.#fresh = stored;
  }

  get bytes(): number {
    return this.#claimed.bytes + this.#fresh.bytes;
  }

  get dueAt(): number | undefined {
    return earlier(this.#claimed.dueAt, this.#fresh.dueAt);
  }

  addMessage({ id, size, reply }: MessageRecord): void {
    const sheet = sheetOf(arrivalOf(id));
    this.addSheets(sheet, sheet, size + (reply?.size ?? 0) + OVERHEAD_BYTES);
  }

  addSheets(first: number, last: number, bytes: number): void {
    this.#add('sheets', [first, last], bytes);
  }

  addFailures(): void {
    this.#fresh.failures = true;
    this.#hasChanged = true;
  }

  addTransitions(first: number, last: number): void {
    this.#add('transitions', [first, last], (last - first + 1) * TRANSITION_BYTES);
  }

  /** For what has just been added. */
  reclaimBy(dueAt: number): void {
    if (!isEmpty(this.#fresh)) this.#fresh.dueAt = earlier(this.#fresh.dueAt, dueAt);
  }

  /** What the next commit has to store, if anything has changed. */
  takeChange(): GarbageRecord | undefined {
    if (!this.#hasChanged) return undefined;
    this.#hasChanged = false;
    return merged(this.#claimed, this.#fresh);
  }

  /**
   * Removes from the files all that has been erased so far, a slice at a time, or stops early if `isTimeUp`. Calls
   * take turns. `commit` resolves once all that has been decided is on disk.
   */
  reclaim(store: KeyValueStore, commit: () => Promise<void>, isTimeUp = () => false): Promise<void> {
    const reclaim = this.#lastReclaim.then(async () => {
      const claimed = merged(this.#claimed, this.#fresh);
      [this.#claimed, this.#fresh] = [claimed, none()];
      await commit();
      while (!isEmpty(claimed) && !isTimeUp()) {
        const { ranges, rest } = await nextSlice(store, claimed);
        await store.compact(...ranges);
        Object.assign(claimed, rest);
        if (isEmpty(claimed)) this.#claimed = none();
        this.#hasChanged = true;
        await commit();
      }
    });
    this.#lastReclaim = reclaim.catch(() => {});
    return reclaim;
  }

  #add(area: Area, span: Span, bytes: number): void {
    this.#fresh[area] = union([...this.#fresh[area], span]);
    this.#fresh.bytes += bytes;
    this.#hasChanged = true;
  }
}

const isEmpty = (record: GarbageRecord): boolean =>
  !record.failures && AREAS.every((area) => record[area].length === 0);

function earlier(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);
}

function merged(a: GarbageRecord, b: GarbageRecord): GarbageRecord {
  return {
    sheets: union([...a.sheets, ...b.sheets]),
    transitions: union([...a.transitions, ...b.transitions]),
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
async function nextSlice(
  store: KeyValueStore,
  record: GarbageRecord,
): Promise<{ ranges: Range[]; rest: Pick<GarbageRecord, Area | 'failures'> }> {
  const ranges: Range[] = [];
  const rest = {
    sheets: [...record.sheets],
    transitions: [...record.transitions],
    failures: record.failures,
  };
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
  if (rest.failures && roomBytes > 0) {
    ranges.push(under(kinds.destination), under(kinds.trouble));
    rest.failures = undefined;
  }
  return { ranges, rest };
}

async function sizeOf(store: KeyValueStore, ranges: Range[]): Promise<number> {
  const sizes = await Promise.all(ranges.map((range) => store.size?.(range) ?? 0));
  return sizes.reduce((sum, size) => sum + size);
}

function rangesOf(area: Area, [first, last]: Span): Range[] {
  if (area === 'transitions') return [numbered(kinds.journal, [first, last])];
  const arrivals: Span = [first * SHEET_SIZE, (last + 1) * SHEET_SIZE - 1];
  return [
    numbered(kinds.sheet, [first, last]),
    ...[kinds.attempt, kinds.reply, kinds.bundle].map((kind) => numbered(kind, arrivals)),
  ];
}

/** The keys of a kind that go on with a number of the span, whatever follows that. */
function numbered(kind: string, [first, last]: Span): Range {
  return { gt: first > 0 ? `${kind}${sortable(first - 1)}~` : kind, lt: `${kind}${sortable(last)}~` };
}
