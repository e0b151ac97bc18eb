import type { FaultKind } from '../../machines/message.js';
import { explanationOf, patternOf } from '../model/fault-reason.js';
import type { FaultGroup } from '../model/overview.js';
import { PatternMap } from './pattern-map.js';
import type { MessageRecord } from './records.js';

export type Cause = Pick<FaultGroup, 'kind' | 'code' | 'reason'>;
export type CauseCount = Cause & { count: number };

type Reasons = PatternMap<number>;

// A status is written with every commit, and receivers choose the codes and reasons, so each kind has these limits.
const MAX_CODES = 100;
const MAX_REASONS_PER_CODE = 50;
const MAX_GROUPS = 300;

export function causeOf({ fault, attempt }: Pick<MessageRecord, 'fault' | 'attempt'>): Cause | undefined {
  return (
    fault && { kind: fault.kind, code: fault.code ?? '', reason: patternOf(explanationOf(fault, attempt)) }
  );
}

/**
 * Counts dead letters by cause. Where there are too many codes or reasons, those that begin alike are merged into one
 * group, which lasts until it is empty. Groups never overlap, so each count is exactly what its filter matches.
 */
export class FaultCounts {
  readonly #byKind = new Map<FaultKind, PatternMap<Reasons>>();
  #groups: CauseCount[] | undefined;

  static sum(groups: readonly CauseCount[]): CauseCount[] {
    const counts = new FaultCounts();
    for (const group of groups) counts.add(group, group.count);
    return counts.groups;
  }

  /** Neither the list nor its items change afterwards. */
  get groups(): CauseCount[] {
    this.#groups ??= [...this.#byKind].flatMap(([kind, codes]) =>
      [...codes].flatMap(([code, reasons]) =>
        [...reasons].map(([reason, count]) => ({ kind, code, reason, count })),
      ),
    );
    return this.#groups;
  }

  /** A negative `count` takes away what was added before. */
  add({ kind, code, reason }: Cause, count: number): void {
    const codes = this.#byKind.get(kind) ?? new PatternMap(MAX_CODES, mergeReasons);
    this.#byKind.set(kind, codes);
    codes.update(code, (reasons) => {
      addTo(reasons, reason, count);
      return reasons.size > 0 ? reasons : undefined;
    });
    const all = [...codes.values()];
    if (sum(all.map(({ size }) => size)) > MAX_GROUPS) all.sort((a, b) => b.size - a.size)[0]?.shrink();
    this.#groups = undefined;
  }
}

const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);

function addTo(reasons: Reasons, reason: string, count: number): void {
  reasons.update(reason, (before) => before + count || undefined);
}

function mergeReasons(all: Reasons[]): Reasons {
  const merged = new PatternMap(MAX_REASONS_PER_CODE, sum);
  for (const [reason, count] of all.flatMap((reasons) => [...reasons])) addTo(merged, reason, count);
  return merged;
}
