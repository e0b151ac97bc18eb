import { explanationOf } from './fault-reason.js';
import type { DestinationStats, MessageSummary } from './message.js';
import type { ReplicaInfo } from './topology.js';
import { isExpiredAt, isWaiting } from './wait.js';
import { fromNow } from './words.js';

// The short notes that the command and the console show. They hold users' text, unescaped.

/** Why a message is not delivered, in a line. Empty if its state says it all. */
export function noteOn(message: MessageSummary, now: number): string {
  const { state, fault, supersededBy, attempts } = message;
  const last = attempts.at(-1);
  if (state === 'faulted' && fault) {
    const why = explanationOf(fault, last);
    return `${fault.kind}${fault.code ? ` (${fault.code})` : ''}: ${why.replace(/\s+/g, ' ').trim()}`;
  }
  if (supersededBy) return `by ${supersededBy}`;
  const next = nextDate(message, now);
  if (!next) return '';
  const due = `${next.event} ${fromNow(next.at - now)}`;
  return state === 'retrying' ? `${last?.code ?? 'no callback'}, ${due}` : due;
}

/**
 * The end of a message's own delay, backoff or wait for a callback, or its expiry if that comes first. It promises no
 * attempt, since a pause or anything else may hold the message for longer.
 */
export function nextDate(
  { state, dueAt, expiresAt }: MessageSummary,
  now: number,
): { event: string; at: number } | undefined {
  if (dueAt === undefined) return undefined;
  if (!isWaiting(state)) return { event: 'deadline', at: dueAt };
  if (isExpiredAt(expiresAt, dueAt)) return { event: 'expires', at: expiresAt as number };
  return {
    event: `${state === 'retrying' ? 'backoff' : 'delay'} ${dueAt > now ? 'ends' : 'ended'}`,
    at: dueAt,
  };
}

/** A destination's state, unless something else keeps it from sending. */
export function conditionOf({ configured, needsEndpoint, state }: DestinationStats): string {
  if (!configured) return 'not configured';
  return needsEndpoint ? 'no callback endpoint' : state;
}

/** Whether a member is paused only because its group is. */
export const isHeldByGroup = ({ health, state }: DestinationStats): boolean =>
  health === 'paused' && state !== 'paused';

/** How many alerts stand for a destination, or for all of a group's members. */
export const countAlerts = ({ stuckSince, stuckEntities, members }: DestinationStats): number =>
  stuckEntities + (members?.stuck ?? Number(stuckSince !== undefined));

export const replicaName = ({ host, pid }: ReplicaInfo): string => `${host}, pid ${pid}`;
