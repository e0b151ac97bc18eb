import type { DestinationState } from '../../machines/destination.js';
import { type MessageState, messageStates } from '../../machines/message.js';
import type { MemberCounts } from '../model/message.js';
import { FaultCounts } from './fault-counts.js';
import type { DestinationRecord } from './records.js';
import type { BacklogGroup, PartitionState } from './shared.js';
import type { DestinationStatus } from './store.js';

// A destination as a whole, from its partitions, and back.

/** That of a partition in trouble, if there is one. It is paused only if all are. */
export function mergeStates(states: DestinationState[]): DestinationState {
  const running = states.filter((state) => state !== 'paused');
  return running.find((state) => state !== 'healthy') ?? running[0] ?? states[0] ?? 'healthy';
}

/** A group's status is merged at each commit, mostly from one list alone. */
function mergeFaults(lists: DestinationStatus['faults'][]): DestinationStatus['faults'] {
  return lists.length > 1 ? FaultCounts.sum(lists.flat()) : (lists[0] ?? []);
}

export function mergeStatuses(name: string, statuses: DestinationStatus[]): DestinationStatus {
  const members = pluck(statuses, 'members');
  const none = Object.fromEntries(messageStates.map((state) => [state, 0]));
  return {
    record: mergeRecords(name, pluck(statuses, 'record')),
    state: mergeStates(pluck(statuses, 'state')),
    counts: addUp([none, ...pluck(statuses, 'counts')]) as Record<MessageState, number>,
    entities: addUp(pluck(statuses, 'entities')),
    faults: mergeFaults(pluck(statuses, 'faults').filter((groups) => groups.length > 0)),
    blockedEntities: sum(pluck(statuses, 'blockedEntities')),
    stuckEntities: sum(pluck(statuses, 'stuckEntities')),
    waitingSince: least(pluck(statuses, 'waitingSince')),
    isIdle: statuses.every(({ isIdle }) => isIdle),
    ...(members.length > 0 && { members: addUp(members) as MemberCounts }),
  };
}

/**
 * The states of a destination's new partitions. Each counts its own backlog, so the sum is right whichever owner is the
 * first to publish. The first gets the counts of final messages, of which only the sum matters, and the alert for the
 * whole destination.
 */
export function divide(
  name: string,
  count: number,
  states: PartitionState[],
  backlog: BacklogGroup[],
): PartitionState[] {
  const merged = mergeRecords(name, pluck(states, 'record'));
  // A reason can quote a message. Every new partition would have a copy, and erasing the message would reach only one.
  const lastFailure = merged.lastFailure && { ...merged.lastFailure, reason: '' };
  const whole = { ...merged, lastFailure, failedId: undefined };
  const before = mergeStatuses(name, pluck(states, 'status'));
  return Array.from({ length: count }, (_, index) => {
    const record = index === 0 ? whole : { ...whole, counts: {}, stuckSince: undefined };
    const none = mergeStatuses(name, []);
    const own = backlog.filter((group) => group.index === index);
    const status = {
      ...(index === 0 ? before : { ...none, state: before.state, isIdle: before.isIdle }),
      record: { ...record, mayLeave: undefined },
      counts: addUp([none.counts, record.counts, ...own.map(({ state, count }) => ({ [state]: count }))]),
      faults: FaultCounts.sum(
        own.flatMap(({ state, fault, count }) => (state === 'faulted' && fault ? { ...fault, count } : [])),
      ),
    };
    return { record, status } as PartitionState;
  });
}

export function mergeRecords(name: string, records: DestinationRecord[]): DestinationRecord {
  const mayLeave = pluck(records, 'mayLeave').flat();
  const starts = pluck(records, 'recentStarts');
  const lastAt = most(pluck(starts, 'lastAt'));
  const [lastFailure] = pluck(records, 'lastFailure').sort((a, b) => b.at - a.at);
  return {
    name,
    paused: records.length > 0 && records.every(({ paused }) => paused),
    retryAfter: most(pluck(records, 'retryAfter')) ?? 0,
    counts: addUp(pluck(records, 'counts')),
    isGroup: pluck(records, 'isGroup')[0],
    hurriedAt: most(pluck(records, 'hurriedAt')),
    resumedAt: most(pluck(records, 'resumedAt')),
    tripped: records.some(({ tripped }) => tripped) || undefined,
    lifts: most(pluck(records, 'lifts')),
    takenSeq: least(records.map(({ takenSeq }) => takenSeq ?? 0)),
    lastSuccessAt: most(pluck(records, 'lastSuccessAt')),
    lastFailure,
    failedId: records.find((record) => record.lastFailure === lastFailure)?.failedId,
    failing: pluck(records, 'failing')[0],
    stuckSince: least(pluck(records, 'stuckSince')),
    mayLeave: mayLeave.length > 0 ? mayLeave : undefined,
    recentStarts: lastAt === undefined ? undefined : { count: sum(pluck(starts, 'count')), lastAt },
  };
}

/** The field's values, where it has one. */
function pluck<Item, Field extends keyof Item>(items: Item[], field: Field): NonNullable<Item[Field]>[] {
  return items.map((item) => item[field]).filter((value) => value !== undefined && value !== null);
}

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
const least = (numbers: number[]): number | undefined =>
  numbers.length > 0 ? Math.min(...numbers) : undefined;
const most = (numbers: number[]): number | undefined =>
  numbers.length > 0 ? Math.max(...numbers) : undefined;

export function addUp(tallies: Partial<Record<string, number>>[]): Record<string, number> {
  const sums: Record<string, number> = {};
  for (const [key, count = 0] of tallies.flatMap((each) => Object.entries(each)))
    sums[key] = (sums[key] ?? 0) + count;
  return sums;
}
