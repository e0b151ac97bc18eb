import type { FaultGroup } from '../client/index.js';
import { covers, prefixOf } from '../model/fault-reason.js';
import { limits } from '../model/limits.js';

// A filter of dead letters by cause: which groups it takes, and how to say what it matches.

export type Cause = Partial<Omit<FaultGroup, 'count'>>;

/** The groups that lie wholly within the filter, and how many dead letters it matches if the groups tell that. */
export function groupsWithin(all: FaultGroup[], cause: Cause): { groups: FaultGroup[]; count?: number } {
  const where = (relation: (wanted: string, pattern: string) => boolean): FaultGroup[] =>
    all.filter(
      ({ kind, code, reason }) =>
        (cause.kind ?? kind) === kind &&
        relation(cause.code ?? code, code) &&
        relation(cause.reason ?? reason, reason),
    );
  const groups = where(covers);
  // A merged group can be wider than the filter, and nobody has counted the part of it that matches.
  const touched = where((wanted, pattern) => covers(wanted, pattern) || covers(pattern, wanted));
  const isExact = touched.length === groups.length && all.length < limits.pageSize;
  return { groups, count: isExact ? groups.reduce((sum, group) => sum + group.count, 0) : undefined };
}

export const describeCode = (code: string): string => describePattern(code, 'code');

export function describeReason(reason: string): string {
  const note = reason.includes('#') ? ' (# stands for any word with a digit)' : '';
  return describePattern(reason, 'reason') + note;
}

function describePattern(pattern: string, noun: string): string {
  const prefix = prefixOf(pattern);
  if (prefix === undefined) return pattern || `no ${noun}`;
  return prefix === '' ? `any ${noun}` : `begins with “${prefix}”`;
}
