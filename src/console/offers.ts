import type { Client, DestinationStats, MessageSummary } from '../client/index.js';
import { groupPart } from '../model/member.js';
import { isFinal } from '../model/message.js';
import { isWaiting, type Wait, type WaitReason } from '../model/wait.js';
import { isBreakerOpen } from './condition.js';
import type { Verb } from './verbs.js';

// Which commands the console offers. It offers none that the broker is sure to refuse.

/** Why a fault of this kind cannot be redriven, and what to do instead. */
export const NO_REDRIVE: Record<string, string | undefined> = {
  out_of_order: 'A newer version has been sent, so these cannot be redriven. Send the whole state instead.',
  refused: 'These were never accepted, so they cannot be redriven. Send them anew.',
};

/** A group's stats stand for its members'. */
export function statsFor(all: Record<string, DestinationStats>, name: string): DestinationStats | undefined {
  return all[Object.hasOwn(all, name) ? name : (groupPart(name) ?? name)];
}

export const mayRedrive = (kind: string | undefined, stats: DestinationStats | undefined): boolean =>
  NO_REDRIVE[kind ?? ''] === undefined && stats?.configured !== false;

/** Whether a `Retry-After` or the breaker holds all of a destination's messages. */
export const isHeldBack = ({ heldUntil, state }: DestinationStats): boolean =>
  heldUntil !== undefined || isBreakerOpen(state);

export const maySend = (stats: DestinationStats | undefined): boolean =>
  stats?.configured !== false && stats?.health !== 'paused';

/** What `retryNow` ends. */
const RETRY_WAITS: WaitReason[] = ['backoff', 'retry_after', 'throttled', 'breaker'];

/** Whether a replay of the message depends on its entity. */
export const mayBeOutdated = ({ state, entity }: MessageSummary): boolean =>
  state === 'delivered' && entity !== undefined;

/** Whether a replay would overwrite or replace a later message. */
export async function isOutdated(client: Client, message: MessageSummary): Promise<boolean> {
  if (!mayBeOutdated(message)) return false;
  const entity = await client.entity(message.destination, message.entity as string);
  return entity?.sent?.id !== message.id || entity.backlog > 0;
}

/** A list does not know a message's `waits`, and goes by its state and its destination. */
export function offersFor(
  message: MessageSummary,
  stats: DestinationStats | undefined,
  { outdated, waits }: { outdated?: boolean; waits?: Wait[] } = {},
): Verb[] {
  const { state, fault, dueAt } = message;
  const isHeld =
    waits?.some(({ reason }) => RETRY_WAITS.includes(reason)) ??
    (state === 'retrying' || (dueAt === undefined && stats !== undefined && isHeldBack(stats)));
  const offered: Record<Verb, boolean> = {
    redrive: state === 'faulted' && mayRedrive(fault?.kind, stats),
    retryNow: isWaiting(state) && isHeld && maySend(stats),
    replay: state === 'delivered' && stats?.configured !== false && !outdated,
    cancel: !isFinal(state),
  };
  return (Object.keys(offered) as Verb[]).filter((verb) => offered[verb]);
}
