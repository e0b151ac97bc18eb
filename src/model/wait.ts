import type { MessageState } from '../../machines/message.js';
import type { Failure } from './health.js';
import type { Mark } from './message.js';

export const waitReasons = [
  /** Its destination is missing from the options. */
  'not_configured',
  /** No broker is delivering its partition: none is running, or the owner is closing or handing over. */
  'no_owner',
  /** It is in a shared store's intake, and its owner has not taken it yet. */
  'intake',
  /** Its destination is paused. */
  'paused',
  /** Its group is paused. */
  'group_paused',
  /** A 410 has paused its member. */
  'gone',
  /** The callback endpoint is neither served nor mounted. */
  'no_endpoint',
  /** Its group's `resolve` is running, has thrown, or has given nothing. */
  'resolving',
  'resolve_failed',
  'unknown_member',
  /** It was sent with `at` or `delayMs`. */
  'delayed',
  /** Another message of its entity is in flight, or is before it in line. */
  'behind',
  /** A handler that timed out, or a batch with a cancelled message, still holds its entity. */
  'overrunning',
  /** Its entity's older messages are being superseded. */
  'superseding',
  /** A `Retry-After` holds the whole destination. */
  'throttled',
  /** A `Retry-After` holds its entity. */
  'retry_after',
  /** An earlier request of its entity may still be running, so `settleMs` applies. */
  'settling',
  /** Its last attempt failed, or its handler asked for time. */
  'backoff',
  /** The circuit breaker is open. */
  'breaker',
  /** The rate limit is used up. */
  'rate_limit',
  /** All of the destination's `concurrency` is in use, or with `partitions` all of its partition's share. */
  'slots',
  /** The bodies that are in flight take all the memory that is allowed for them. */
  'bytes',
  /** Its member uses all the slots that it has earned. */
  'member_slots',
  /** Its group has no slot for its member. */
  'group_slots',
  /** A batch is being given `waitMs` to fill. */
  'batch',
  /** It was in flight at a crash, and another such message is being tried. */
  'suspect',
  /** Nothing holds it, and it is about to leave. */
  'turn',
] as const;

/**
 * `waitReasons` describes each. Those from `slots` on are given only if nothing else holds the message, and then
 * exactly one of them is.
 */
export type WaitReason = (typeof waitReasons)[number];

/** One thing that keeps a pending or retrying message from leaving. */
export interface Wait {
  reason: WaitReason;
  /**
   * When it ends by itself. With `breaker` and `rate_limit`, when the next request may leave, which may be another
   * message's. Only a `batch` can end sooner, by filling, so that never has `expiresFirst`.
   */
  until?: number;
  /** The message expires by `until`, so it faults without another attempt. */
  expiresFirst?: true;
  /** With `behind`, the message that holds the entity. */
  behind?: Mark & { state: MessageState };
  /** With `slots` and `member_slots`, how many there are. */
  limit?: number;
  /** With `resolve_failed`, what was thrown. */
  failure?: Failure;
}

export const isWaiting = (state: MessageState): boolean => state === 'pending' || state === 'retrying';

/** Whether no attempt can start at the time `at`. */
export const isExpiredAt = (expiresAt: number | undefined, at: number): boolean =>
  expiresAt !== undefined && expiresAt <= at;
