import { ANY_REST, covers, explanationOf, patternOf } from '../model/fault-reason.js';
import type { FaultGroup } from '../model/overview.js';
import type { MessageRecord } from './records.js';

export type Cause = Pick<FaultGroup, 'kind' | 'code' | 'reason'>;
export type CauseCount = Cause & { count: number };

/** Of one kind and code. A status is written with every commit, so it has to stay small. */
const MAX_REASONS = 50;
/** A word, or one character of a script that has no spaces. */
const STEP = /\p{LC}+|./gsu;

export function causeOf({ fault, attempt }: Pick<MessageRecord, 'fault' | 'attempt'>): Cause | undefined {
  return (
    fault && { kind: fault.kind, code: fault.code ?? '', reason: patternOf(explanationOf(fault, attempt)) }
  );
}

/**
 * Counts dead letters by cause. Where a code has too many reasons, those that begin alike are merged into one group,
 * which lasts until it is empty. Groups never overlap, so each count is exactly what its filter matches.
 */
export class FaultCounts {
  readonly #byCode = new Map<string, Map<string, CauseCount>>();
  #groups: CauseCount[] | undefined;

  static sum(groups: readonly CauseCount[]): CauseCount[] {
    const counts = new FaultCounts();
    for (const group of groups) counts.add(group, group.count);
    return counts.groups;
  }

  /** Neither the list nor its items change afterwards. */
  get groups(): CauseCount[] {
    this.#groups ??= [...this.#byCode.values()].flatMap((reasons) => [...reasons.values()]);
    return this.#groups;
  }

  /** A negative `count` takes away what was added before. */
  add({ kind, code, reason }: Cause, count: number): void {
    const key = `${kind} ${code}`;
    const reasons = this.#byCode.get(key) ?? new Map<string, CauseCount>();
    const known = reasons.get(reason) ?? [...reasons.values()].find((group) => covers(group.reason, reason));
    if (!known) absorb(reasons, { kind, code, reason, count });
    else if (known.count + count === 0) reasons.delete(known.reason);
    else reasons.set(known.reason, { ...known, count: known.count + count });

    if (reasons.size > MAX_REASONS)
      absorb(reasons, { kind, code, reason: widestFork([...reasons.keys()]) + ANY_REST, count: 0 });
    if (reasons.size > 0) this.#byCode.set(key, reasons);
    else this.#byCode.delete(key);
    this.#groups = undefined;
  }
}

/** Adds a group in place of those that it covers. */
function absorb(reasons: Map<string, CauseCount>, group: CauseCount): void {
  for (const { reason, count } of reasons.values()) {
    if (!covers(group.reason, reason)) continue;
    group.count += count;
    reasons.delete(reason);
  }
  reasons.set(group.reason, group);
}

/** The beginning that the most different words follow, which is most likely where a name is filled in. */
function widestFork(patterns: string[]): string {
  const sequels = new Map<string, Set<string>>();
  for (const pattern of patterns) {
    let start = '';
    // The empty step stands for the end, which sets a pattern apart from the longer ones that begin with it.
    for (const step of [...(pattern.match(STEP) ?? []), '']) {
      sequels.set(start, (sequels.get(start) ?? new Set<string>()).add(step));
      start += step;
    }
  }
  const forks = [...sequels].sort(([a, ofA], [b, ofB]) => ofB.size - ofA.size || b.length - a.length);
  return forks[0]?.[0] ?? '';
}
