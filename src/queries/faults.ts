import type { Router } from '../engine/operation.js';
import { limits } from '../model/limits.js';
import type { FaultGroup } from '../model/overview.js';
import type { DestinationStatus } from '../store/store.js';
import { memberStatus } from './members.js';
import { statuses } from './stats.js';

/** The largest groups first. */
export async function faultGroups(router: Router, destination: string | undefined): Promise<FaultGroup[]> {
  const chosen = await (destination === undefined ? statuses(router) : statusOf(router, destination));
  const groups = chosen.flatMap(({ record, faults }) =>
    faults.map((group) => ({ destination: record.name, ...group })),
  );
  return groups.sort((a, b) => b.count - a.count).slice(0, limits.pageSize);
}

/** The store has only a group's sum, so a member's owner is asked. */
async function statusOf(router: Router, name: string): Promise<DestinationStatus[]> {
  const own = router.destination(name).name;
  if (own === name) return (await statuses(router)).filter(({ record }) => record.name === name);
  return [await memberStatus(router, own, name)];
}
