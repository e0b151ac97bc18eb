import type { DestinationStats, Entity, MessageSummary } from '../client/index.js';
import { isFinal } from '../model/message.js';
import { isWaiting, type Wait, type WaitReason } from '../model/wait.js';
import type { Verb } from './verbs.js';

// Which commands the console offers. It offers none that the broker is sure to refuse.

/** Why a fault of this kind cannot be redriven, and what to do instead. */
export const NO_REDRIVE: Record<string, string | undefined> = {
  out_of_order: 'A newer version has been sent, so these cannot be redriven. Send the whole state instead.',
  refused: 'These were never accepted, so they cannot be redriven. Send them anew.',
};

/** A group's stats stand for its members'. */
export function statsFor(all: Record<string, DestinationStats>, name: string): DestinationStats | undefined {
  return all[Object.hasOwn(all, name) ? name : (name.split('/')[0] as string)];
}

export const mayRedrive = (kind: string | undefined, stats: DestinationStats | undefined): boolean =>
  NO_REDRIVE[kind ?? ''] === undefined && stats?.configured !== false;

/** Whether a `Retry-After` or the breaker holds all of a destination's messages. */
export const isHeldBack = ({ heldUntil, state }: DestinationStats): boolean =>
  heldUntil !== undefined || state === 'open' || state === 'probing';

export const maySend = (stats: DestinationStats | undefined): boolean =>
  stats?.configured !== false && stats?.state !== 'paused';

/** What `retryNow` ends. */
const RETRY_WAITS: WaitReason[] = ['backoff', 'retry_after', 'throttled', 'breaker'];

/** A list knows neither a message's `entity` nor its `waits`, and goes by its state and its destination. */
export function offersFor(
  message: MessageSummary,
  stats: DestinationStats | undefined,
  { entity, waits }: { entity?: Entity; waits?: Wait[] } = {},
): Verb[] {
  const { id, state, fault, dueAt } = message;
  const isHeld =
    waits?.some(({ reason }) => RETRY_WAITS.includes(reason)) ??
    (state === 'retrying' || (dueAt === undefined && stats !== undefined && isHeldBack(stats)));
  const isCurrent = !entity || (entity.backlog === 0 && entity.sent?.id === id);
  const offered: Record<Verb, boolean> = {
    redrive: state === 'faulted' && mayRedrive(fault?.kind, stats),
    retryNow: isWaiting(state) && isHeld && maySend(stats),
    replay: state === 'delivered' && stats?.configured !== false && isCurrent,
    cancel: !isFinal(state),
  };
  return (Object.keys(offered) as Verb[]).filter((verb) => offered[verb]);
}
