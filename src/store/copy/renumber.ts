import type { MarkRecord, MarksRecord } from '../records.js';
import type { Page, Snapshot } from './snapshot.js';

type Renumber = (arrival: number) => number;

/**
 * Gives a snapshot's messages the arrival numbers from 1, in the order that they have. A message that has been erased
 * keeps a number as long as anything names it, since its marks are ordered by it. This holds 8 bytes for each mention.
 */
export async function denseNumbers(
  snapshot: Snapshot,
): Promise<{ last: number; renumber(page: Page): void }> {
  const parts: Float64Array[] = [];
  for await (const page of snapshot.pages('outline')) parts.push(arrivalsNamedIn(page));
  const arrivals = sortedUnion(parts);
  return {
    last: arrivals.length,
    renumber: (page) => mapArrivals(page, (arrival) => indexOf(arrivals, arrival) + 1),
  };
}

/** Each once, those of erased messages included. */
export function arrivalsNamedIn(page: Page): Float64Array {
  const found = new Set<number>();
  mapArrivals(page, (arrival) => {
    found.add(arrival);
    return arrival;
  });
  return Float64Array.from(found);
}

/** Replaces every arrival number in the page. */
function mapArrivals(page: Page, renumber: Renumber): void {
  for (const { record } of page.messages ?? []) {
    const { arrival, correlation } = record;
    record.arrival = renumber(arrival);
    if (correlation?.marksBefore) correlation.marksBefore = inMarks(correlation.marksBefore, renumber);
  }
  for (const entry of page.marks ?? []) entry[1] = inMarks(entry[1], renumber);
  for (const [, key] of page.keys ?? []) key.arrival = renumber(key.arrival);
  for (const trouble of page.troubles ?? []) trouble.arrival &&= renumber(trouble.arrival);
  for (const record of page.destinations ?? []) record.mayLeave &&= record.mayLeave.map(renumber);
}

function inMarks(marks: MarksRecord, renumber: Renumber): MarksRecord {
  const moved = <Mark extends Pick<MarkRecord, 'arrival'>>(mark: Mark | undefined): Mark | undefined =>
    mark && { ...mark, arrival: renumber(mark.arrival) };
  return {
    ...marks,
    sent: moved(marks.sent),
    complete: moved(marks.complete),
    settling: moved(marks.settling),
  };
}

function sortedUnion(parts: Float64Array[]): Float64Array {
  const all = new Float64Array(parts.reduce((sum, { length }) => sum + length, 0));
  let end = 0;
  for (const part of parts) {
    all.set(part, end);
    end += part.length;
  }
  end = 0;
  for (const number of all.sort()) if (number !== all[end - 1]) all[end++] = number;
  return all.subarray(0, end);
}

function indexOf(sorted: Float64Array, number: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) < number) low = middle + 1;
    else high = middle;
  }
  return low;
}
