import type { Client, DestinationStats } from '../client/index.js';
import { conditionOf, isHeldByGroup } from '../model/notes.js';
import { number, plural, span } from '../model/words.js';

/** From the worst to the best. Each is also the name of a colour's class. */
const SEVERITIES = ['critical', 'warning', 'healthy'] as const;

export interface Condition {
  label: string;
  severity: (typeof SEVERITIES)[number];
}

const critical = (label: string): Condition => ({ label, severity: 'critical' });
const warning = (label: string): Condition => ({ label, severity: 'warning' });

/** The one thing to know of a destination. It is healthy only if nothing there needs an operator. */
export function assess(stats: DestinationStats): Condition {
  const { state, health, stuckSince, stuckEntities, blockedEntities, faulted, members } = stats;
  const obstacle = conditionOf(stats);
  if (obstacle !== state) return critical(obstacle);
  if (health === 'paused') return warning(isHeldByGroup(stats) ? 'group paused' : health);
  if (health === 'failing')
    return critical(members?.failing ? `${plural(members.failing, 'member')} failing` : health);
  // Without a `Retry-After`, nothing else is left that holds a destination.
  if (health === 'held' && stats.heldUntil === undefined) return critical('no replica delivers');
  if (stuckSince !== undefined)
    return critical(members?.stuck ? `${plural(members.stuck, 'member')} stuck` : 'stuck');
  if (stuckEntities > 0) return critical(`${number(stuckEntities)} stuck`);
  if (health === 'held') return warning(health);
  if (state !== 'healthy') return warning('breaker open');
  if (members?.failing) return warning(`${plural(members.failing, 'member')} failing`);
  if (members?.paused) return warning(`${plural(members.paused, 'member')} paused`);
  if (blockedEntities > 0) return warning(`${number(blockedEntities)} blocked`);
  if (faulted > 0) return warning(plural(faulted, 'dead letter'));
  return { label: 'healthy', severity: 'healthy' };
}

export const worstFirst = (a: Condition, b: Condition): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);

export const isBreakerOpen = (state: DestinationStats['state']): boolean =>
  state === 'open' || state === 'probing';

export const oldestWait = ({ oldestWaitingMs }: DestinationStats): string =>
  oldestWaitingMs > 0 ? span(oldestWaitingMs) : '–';

export const backlogOf = ({ pending, sending, retrying, awaiting }: DestinationStats): number =>
  pending + sending + retrying + awaiting;

/** Whether the stats tell nothing, neither good nor bad. */
export const isUnused = (stats: DestinationStats): boolean =>
  assess(stats).severity === 'healthy' &&
  backlogOf(stats) + stats.delivered + stats.superseded + stats.cancelled === 0;

/** Of a destination, a group or a member. `all` is the broker's `stats`, which has none for members. */
export async function loadStats(
  client: Client,
  name: string,
  all: Record<string, DestinationStats>,
): Promise<DestinationStats> {
  return Object.hasOwn(all, name) ? (all[name] as DestinationStats) : client.destination(name).stats();
}
