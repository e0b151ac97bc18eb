import { z } from 'zod';
import { limits } from '../model/limits.js';
import { Reply } from '../model/reply.js';
import type { GroupLimits, Outcome } from './transport.js';

export const replyLimitOption = z.int().min(0).max(limits.replyBytes);

/** The stricter of a destination's `maxReplyBytes` and its group's. */
export function replyLimitOf(own: { maxReplyBytes?: number }, group: GroupLimits | undefined): number {
  return Math.min(own.maxReplyBytes ?? limits.replyBytes, group?.maxReplyBytes ?? limits.replyBytes);
}

/** Keeps the first `maxBytes` of the body. Attachments count too, and are dropped unless all of them fit. */
export function cutReply(reply: Reply, maxBytes: number): Reply {
  const { status, headers, bytes, attachments } = reply;
  const size = attachments.reduce((sum, each) => sum + each.bytes.length, bytes.length);
  // The bytes are copied, since a view would keep the whole body in memory.
  return size <= maxBytes
    ? reply
    : new Reply(status, headers, Buffer.from(bytes.subarray(0, maxBytes)), true);
}

/**
 * Stops the retry of a reply that is unreadable because it was cut at the limit, since a retry would do the work again
 * and be cut again. With the basis `status`, the retry policy goes by the reply's status, and a 2xx is not retried.
 */
export function afterCut(outcome: Outcome, cutAt: number | undefined): Outcome {
  if (cutAt === undefined) return outcome;
  if (outcome.code !== 'unreadable_reply' && outcome.code !== 'classify_failed') return outcome;
  return {
    ...outcome,
    basis: 'status',
    reason: `The reply is over maxReplyBytes (${cutAt}), and its start does not tell the outcome. ${outcome.reason}`,
  };
}
