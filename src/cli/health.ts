import { messageStates } from '../../machines/message.js';
import type { MemberFilter } from '../model/filters.js';
import type { Alert, Failure } from '../model/health.js';
import { limits } from '../model/limits.js';
import type { DestinationStats, MemberCounts, MemberStats } from '../model/message.js';
import { countAlerts, isHeldByGroup } from '../model/notes.js';
import { excerpt } from '../model/text.js';
import { fromNow, number, plural, printable, span } from '../model/words.js';
import { clientOf, type RemoteFlags } from './remote.js';
import { type Cell, KEY_WIDTH, NOTE_WIDTH, table } from './table.js';
import { age, dim, jsonLine, print, printList } from './terminal.js';

// The commands that say how the destinations are doing.

export async function stats(flags: RemoteFlags): Promise<void> {
  const all = await clientOf(flags).stats();
  await print(flags.json ? jsonLine(all) : describeStats(Object.entries(all)));
}

export async function members(
  group: string,
  { url, token, json, limit, ...filter }: RemoteFlags & MemberFilter & { limit: number },
): Promise<void> {
  const client = clientOf({ url, token });
  const all: MemberStats[] = [];
  const wanted = limit || Number.POSITIVE_INFINITY;
  let cursor: string | undefined;
  do {
    const page = await client.members(group, {
      ...filter,
      limit: Math.min(wanted - all.length, limits.pageSize),
      cursor,
    });
    all.push(...page.items);
    cursor = page.cursor;
  } while (cursor !== undefined && all.length < wanted);

  await printList(all, json, () => describeStats(all.map((each) => [each.name, each])), 'No members match.');
  if (!json && all.some(isHeldByGroup))
    console.error(`${printable(group)} is paused, and so are all its members.`);
  if (cursor !== undefined) console.error('There are more: raise --limit.');
}

export async function stuck({ limit, ...flags }: RemoteFlags & { limit: number }): Promise<void> {
  const client = clientOf(flags);
  const [alerts, all] = await Promise.all([client.stuck({ limit }), client.stats()]);
  await printList(alerts, flags.json, describeAlerts, 'Nothing is stuck.');
  if (Object.values(all).some((each) => countAlerts(each) > limit))
    console.error('There are more: raise --limit.');
}

function describeStats(all: [string, DestinationStats][]): string {
  const counts = messageStates.map((state) => state.toUpperCase());
  const rows = all.map(([name, each]) => [
    name,
    each.health,
    ...messageStates.map((state) => each[state]),
    each.oldestWaitingMs > 0 ? span(each.oldestWaitingMs) : '',
    stuckCell(each),
  ]);
  return [
    table(['DESTINATION', 'HEALTH', ...counts, 'OLDEST', 'STUCK'], rows),
    ...all.flatMap(([name, each]) => describeTrouble(name, each) ?? []),
  ].join('\n\n');
}

function stuckCell(stats: DestinationStats): string {
  if (stats.stuckSince !== undefined && !stats.members) return 'all';
  return countAlerts(stats) > 0 ? number(countAlerts(stats)) : '';
}

/** Returns `undefined` for a destination that has no trouble to report. */
function describeTrouble(name: string, stats: DestinationStats): string | undefined {
  const { state, lastFailure, lastSuccessAt } = stats;
  const facts = Object.entries({
    Stuck: whatIsStuck(stats),
    Members: stats.members && state !== 'paused' && membersInTrouble(stats.members),
    Held: whyHeld(stats),
    Breaker: state !== 'healthy' && state !== 'paused' && 'open',
    'Last failure': lastFailure && describeFailure(lastFailure),
    'Last success': lastFailure && (lastSuccessAt === undefined ? 'never' : when(lastSuccessAt)),
  });
  const lines = facts.flatMap(([label, text]) =>
    text ? `  ${dim(label.padEnd(14))}${printable(text)}` : [],
  );
  return lines.length > 0 ? [printable(name), ...lines].join('\n') : undefined;
}

function membersInTrouble({ failing, paused }: MemberCounts): string | undefined {
  if (failing + paused === 0) return undefined;
  return `${number(failing)} failing and ${number(paused)} paused with messages waiting, which "lastword members" names`;
}

function whatIsStuck({ stuckSince, stuckEntities, members }: DestinationStats): string {
  const whole =
    stuckSince !== undefined &&
    (members?.stuck
      ? `${plural(members.stuck, 'member')}, for ${age(stuckSince)}, which "lastword members --stuck" names`
      : `the whole destination, for ${age(stuckSince)}`);
  const entities =
    stuckEntities > 0 &&
    `${number(stuckEntities)} ${stuckEntities === 1 ? 'entity' : 'entities'}, which "lastword stuck" names`;
  return [whole, entities].filter(Boolean).join('; ');
}

function whyHeld({ configured, needsEndpoint, heldUntil }: DestinationStats): string | undefined {
  if (!configured) return 'it is not configured';
  if (needsEndpoint) return 'the callback endpoint is not served';
  if (heldUntil === undefined) return undefined;
  return `by a Retry-After that ends ${when(heldUntil)}, or on "lastword retry-now"`;
}

function describeAlerts(alerts: Alert[]): string {
  const rows = alerts.map(({ destination, entity, id, since, lastFailure }): Cell[] => [
    destination,
    entity === undefined ? (id ? `message ${id}` : 'all') : `entity ${excerpt(entity, KEY_WIDTH)}`,
    age(since),
    lastFailure && describeFailure(lastFailure),
  ]);
  return table(['DESTINATION', 'STUCK', 'FOR', 'LAST FAILURE'], rows);
}

function describeFailure({ at, code, reason }: Failure): string {
  const cause = [code, reason.replace(/\s+/g, ' ').trim()].filter(Boolean).join(': ');
  return `${when(at)}, ${excerpt(cause, NOTE_WIDTH)}`;
}

const when = (time: number): string => fromNow(time - Date.now());
