import { z } from 'zod';
import { reasonOf } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { count, duration, parseOptions } from '../model/options.js';
import { Reply } from '../model/reply.js';
import { Refusal, success } from './handler.js';
import { type Classification, classificationWith } from './http/classify.js';
import { type Delivery, type Outcome, type OutgoingMessage, outgoing } from './transport.js';

// What `http({ batch })` and `batchHandler()` share.

export interface BatchSize {
  /** The most messages in one batch, up to 1,000. Default 100. */
  max?: number;
  /** The most bytes of bodies in one batch. A larger body goes alone. Default 1 MiB. */
  maxBytes?: number;
  /** How long a message may wait for its batch to fill. Until then a newer version can replace it. Default 0. */
  waitMs?: number;
}

export const batchSizeShape = {
  max: count.max(limits.batchMessages).default(100),
  maxBytes: count.max(limits.batchBytes).default(1024 * 1024),
  waitMs: duration.default(0),
};

export interface BatchedMessage<Body = unknown> extends OutgoingMessage<Body> {
  /** The body as it is stored. Its numbers have all their digits, which `body` may have rounded. */
  readonly bytes: Uint8Array;
}

/** What became of one message of a batch. `undefined` is a success, and `reply` is stored as the message's own. */
export type BatchResult =
  Classification | (Exclude<Classification, string> & { reply?: unknown }) | Refusal | undefined;

export const batched = <Body>(delivery: Delivery): BatchedMessage<Body> =>
  Object.assign(outgoing<Body>(delivery), { bytes: delivery.payload.bytes });

const batchResult = classificationWith({ reply: z.unknown().optional() });

/**
 * Turns what `read` returns into an outcome for each of `length` messages. If it throws or returns anything else,
 * nothing is known of any of them. `reply` is the whole batch's.
 */
export function outcomesOf(
  read: () => unknown,
  length: number,
  reply: Reply,
  maxReplyBytes?: number,
): Outcome | Outcome[] {
  try {
    const results = read();
    if (!Array.isArray(results)) throw new Error('expected an array, with one result for each message');
    if (results.length !== length) throw new Error(`there are ${results.length} for ${length} messages`);
    const bare = new Reply(reply.status, {}, new Uint8Array());
    return Array.from(results, (each, index) => outcomeOf(each, index, bare, maxReplyBytes));
  } catch (error) {
    const reason = `The batch's results cannot be read${reply.truncated ? ' from a reply that was cut short' : ''}: ${reasonOf(error)}`;
    return { kind: 'unknown', reply, code: 'results_failed', reason, mayBeRunning: reply.truncated };
  }
}

function outcomeOf(given: unknown, index: number, bare: Reply, maxReplyBytes?: number): Outcome {
  if (given === undefined || given === 'success')
    return { kind: 'success', reply: bare, provisional: !given };
  if (given instanceof Refusal) return given.outcome;
  const { outcome: kind, code, reason, reply: value } = parseOptions(batchResult, given, `result ${index}`);
  const own = value === undefined ? { reply: bare } : success(value, maxReplyBytes);
  if (kind === 'success' || kind === 'accepted')
    return { ...own, kind: 'success', provisional: kind === 'accepted' };
  return {
    kind,
    reply: own.reply,
    code: code ?? 'classified',
    reason: reason ?? `Its result in the batch was ${kind}.`,
  };
}
