import type { DestinationStats, Entity, MessageSummary } from '../client/index.js';
import { countdown, timeAgo } from '../model/words.js';

// The answer to "why has it not arrived?", in a sentence.

export interface Circumstances {
  destination: DestinationStats | undefined;
  entity: Entity | undefined;
  now: number;
}

const FAULTS: Record<string, string> = {
  rejected: 'The receiver rejected it',
  exhausted: 'It ran out of attempts',
  outcome_unknown: 'Its outcome is unknown',
  expired: 'It expired',
  out_of_order: 'It came out of order',
  callback_timeout: 'Its callback did not come',
  refused: 'It was refused on arriving',
};

export const faultTitle = (kind: string): string => FAULTS[kind] ?? kind;

export function explain(message: MessageSummary, circumstances: Circumstances): string {
  const { state, attempts, fault, dueAt, updatedAt } = message;
  const { now } = circumstances;
  const ago = timeAgo(now - updatedAt);
  switch (state) {
    case 'delivered':
      return `Delivered ${ago}${attempts.length > 1 ? `, on attempt ${attempts.length}` : ''}.`;
    case 'superseded':
      return `Replaced by a newer message ${ago}.`;
    case 'cancelled':
      return `Cancelled ${ago}.`;
    case 'faulted':
      return `${faultTitle(fault?.kind ?? '')} ${ago}${fault?.code ? ` (${fault.code})` : ''}. It waits for someone to redrive or cancel it.`;
    case 'sending':
      return `Attempt ${attempts.length} is under way.`;
    case 'awaiting':
      return `The receiver accepted it ${ago}, and has ${countdown((dueAt ?? now) - now)} left to call back.`;
    case 'retrying':
      return `Attempt ${attempts.length} failed (${attempts.at(-1)?.code ?? 'no callback'}). ${whatHolds(message, circumstances)}`;
    case 'pending':
      return `Not sent yet. ${whatHolds(message, circumstances)}`;
  }
}

function whatHolds(
  { id, state, dueAt }: MessageSummary,
  { destination, entity, now }: Circumstances,
): string {
  const left = (until: number): string => countdown(until - now);
  if (destination?.configured === false) return 'Its destination is no longer configured.';
  if (destination?.state === 'paused') return 'Its destination is paused.';
  if (destination?.needsEndpoint) return 'Its destination waits for the callback endpoint to be served.';
  if (state === 'pending' && dueAt !== undefined) return `It is delayed for another ${left(dueAt)}.`;
  if (entity?.state === 'blocked') return 'A faulted message before it holds the entity.';
  if (entity?.state === 'overrunning')
    return 'A handler that outlived its timeout, or a batch with a cancelled message, holds the entity.';
  if (entity?.head !== undefined && entity.head !== id)
    return 'It is in line behind an earlier message of its entity.';
  if (destination?.heldUntil)
    return `The receiver asked for a pause, which ends in ${left(destination.heldUntil)}.`;
  if (destination && destination.state !== 'healthy')
    return 'Many entities have failed in a row, so the breaker lets only a few messages out until one gets through.';
  if (dueAt !== undefined && dueAt > now) return `The next attempt is in ${left(dueAt)}.`;
  if (entity?.heldUntil)
    return `An earlier request may still be running, or the receiver asked for a pause, so it waits another ${left(entity.heldUntil)}.`;
  return 'It waits for a free slot.';
}
