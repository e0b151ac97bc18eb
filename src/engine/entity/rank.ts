import {
  areComparable,
  compareVersions,
  mismatch,
  storedVersionKey,
  type VersionFormat,
  type VersionKey,
} from '../../model/version.js';
import type { MarkRecord } from '../../store/records.js';

/** A place in an entity's order. */
export interface Rank {
  /** Whatever arrives after a `forget` is newer than all that came before it. */
  readonly epoch: number;
  readonly versionKey: VersionKey;
  readonly arrival: number;
}

export function compareRanks(a: Rank, b: Rank): number {
  if (a.epoch !== b.epoch) return a.epoch - b.epoch;
  return compareVersions(a.versionKey, b.versionKey) || a.arrival - b.arrival;
}

export function newestOf<Item extends Rank>(items: (Item | undefined)[]): Item | undefined {
  return items
    .filter((item) => item !== undefined)
    .sort(compareRanks)
    .at(-1);
}

/** Whether it is certainly older, so that it can be dropped. */
export function isOlder(rank: Rank, than: Rank | undefined): boolean {
  return than !== undefined && compareRanks(rank, than) < 0 && isOrderKnown(rank, than);
}

/** Whether it is older, or the order cannot be told, so that it must not be sent afterwards. */
export function mayBeOlder(rank: Rank, than: Rank | undefined): boolean {
  return than !== undefined && (compareRanks(rank, than) < 0 || !isOrderKnown(rank, than));
}

function isOrderKnown(a: Rank, b: Rank): boolean {
  return a.epoch !== b.epoch || a.arrival === b.arrival || areComparable(a.versionKey, b.versionKey);
}

/** Why a newcomer cannot be ordered against one of these, if it cannot. What came before a `forget` is no obstacle. */
export function mismatchAmong(
  newcomer: Rank,
  others: (Rank | undefined)[],
  format: VersionFormat | undefined,
): string | undefined {
  for (const other of others) {
    const problem =
      other?.epoch === newcomer.epoch && mismatch(newcomer.versionKey, other.versionKey, format);
    if (problem) return problem;
  }
  return undefined;
}

export function rankOf(mark: MarkRecord | undefined, format: VersionFormat | undefined): Rank | undefined {
  return (
    mark && {
      epoch: mark.epoch ?? 0,
      versionKey: storedVersionKey(mark.version, format),
      arrival: mark.arrival,
    }
  );
}
