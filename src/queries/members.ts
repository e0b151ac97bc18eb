import type { DestinationView } from '../engine/engine.js';
import * as inputs from '../engine/inputs/destination.js';
import type { Operation, Router } from '../engine/operation.js';
import type { MemberListing } from '../input/filters.js';
import { invalidOption, quote } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { keyPart } from '../model/member.js';
import type { DestinationStats, MemberStats, Page } from '../model/message.js';
import { type DestinationRecord, newDestinationRecord } from '../store/records.js';
import { mergeStatuses } from '../store/statuses.js';
import type { DestinationStatus, MemberQuery } from '../store/store.js';
import { stats, statsOf, statuses } from './stats.js';

// A member's record is in the store, and what waits for it is known only to its owner.

const NO_STATUS = mergeStatuses('', []);

export const memberStatuses: Operation<string[], DestinationStatus[]> = {
  name: 'memberStatuses',
  isRepeatable: true,
  run: (engine, names) => engine.submit(inputs.memberStatuses(names)),
};

/** One page of the members that the store knows of, in the order of their keys. A cursor is the last key of a page. */
export async function listMembers<Group extends string>(
  router: Router,
  group: Group,
  { prefix, health, stuck, limit, cursor }: MemberListing,
): Promise<Page<MemberStats<`${Group}/${string}`>>> {
  const view = router.destination(group);
  if (!view.isGroup || view.name !== group)
    throw invalidOption('members()', `${quote(group)} is not a group`);
  const isGroupPaused = await isPaused(router, group);
  const pageSize = health || stuck !== undefined ? limits.pageSize : limit + 1;
  const query: MemberQuery = {
    group,
    prefix,
    after: cursor?.startsWith(prefix) ? cursor : undefined,
    limit: pageSize,
  };
  const mayMatch = (record: DestinationRecord): boolean =>
    (stuck === undefined || stuck === (record.stuckSince !== undefined)) &&
    (!health ||
      (isGroupPaused ? health === 'paused' : mayHaveHealth(health, record, view, router.steady.now())));
  const items: MemberStats[] = [];
  for (let isMoreLeft = true; isMoreLeft && items.length <= limit; ) {
    const records = await router.read((store) => store.members(query));
    const current = await currentStatuses(router, group, records.filter(mayMatch));
    const found = current.map((status) => ({
      name: status.record.name,
      ...memberStats(router, status, isGroupPaused),
    }));
    items.push(...found.filter((each) => !health || each.health === health));
    query.after = keyPart(records.at(-1)?.name ?? '');
    isMoreLeft = records.length === pageSize;
  }
  const page = items.slice(0, limit);
  return {
    items: page as MemberStats<`${Group}/${string}`>[],
    cursor: items.length > limit ? keyPart((page.at(-1) as MemberStats).name) : undefined,
  };
}

/** Of a destination, a group or a member. A member that the store knows nothing of has those of a new one. */
export async function statsOfOne(router: Router, name: string): Promise<DestinationStats> {
  const group = router.destination(name).name;
  if (group === name) return (await stats(router))[name] as DestinationStats;
  const isGroupPaused = await isPaused(router, group);
  return memberStats(router, await memberStatus(router, group, name), isGroupPaused);
}

export async function memberStatus(router: Router, group: string, name: string): Promise<DestinationStatus> {
  await router.flush();
  const [first] = await router.read((store) => store.members({ group, prefix: keyPart(name), limit: 1 }));
  const [status] = await currentStatuses(router, name, [
    first?.name === name ? first : newDestinationRecord(name),
  ]);
  return status as DestinationStatus;
}

async function isPaused(router: Router, group: string): Promise<boolean> {
  return (await statuses(router)).some(({ record }) => record.name === group && record.paused);
}

/** Its group's pause holds a member as its own does. Its `state` tells the two apart. */
function memberStats(router: Router, status: DestinationStatus, isGroupPaused: boolean): DestinationStats {
  return { ...statsOf(router, status), ...(isGroupPaused && { health: 'paused' }) };
}

/** Whether a member's record allows for this health. Its owner is asked only if it does. */
function mayHaveHealth(
  health: MemberStats['health'],
  record: DestinationRecord,
  group: DestinationView,
  now: number,
): boolean {
  if (health === 'paused') return record.paused;
  if (health === 'failing') return record.failing !== undefined;
  return (
    health === 'ok' ||
    record.retryAfter > now ||
    record.isUnknown === true ||
    group.needsEndpoint ||
    !group.isDelivered
  );
}

async function currentStatuses(
  router: Router,
  destination: string,
  records: DestinationRecord[],
): Promise<DestinationStatus[]> {
  if (records.length === 0) return [];
  const names = records.map(({ name }) => name);
  const live = (await router.ask({ destination }, memberStatuses, names)).flat();
  const byName = new Map(live.map((status) => [status.record.name, status]));
  return records.map((record) => byName.get(record.name) ?? idleStatus(record));
}

function idleStatus(record: DestinationRecord): DestinationStatus {
  const state = record.paused ? 'paused' : record.tripped ? 'probing' : 'healthy';
  return { ...NO_STATUS, record, state, counts: { ...NO_STATUS.counts, ...record.counts } };
}
