import { z } from 'zod';
import { reasonOf } from '../../model/errors.js';
import type { OutcomeKind } from '../../model/message.js';
import { options, parseOptions } from '../../model/options.js';
import type { Reply } from '../../model/reply.js';
import type { Stored } from '../../model/stored.js';
import type { Outcome, OutgoingMessage } from '../transport.js';

/** `accepted` is a success that a callback is to follow. */
type Kind = OutcomeKind | 'accepted';

export type Classification = Kind | { outcome: Kind; code?: string; reason?: string };

/** Overrides the outcome of a reply, or returns nothing to keep the default. */
export type Classify = (reply: Reply) => Classification | undefined;

/** The same for `http()`, which also gives the message that the reply answers. */
export type ClassifyWithMessage<Body> = (
  reply: Reply,
  message: OutgoingMessage<Stored<Body>>,
) => Classification | undefined;

/** The schema of a `Classification` that may have these further fields. */
export const classificationWith = <Shape extends z.ZodRawShape>(further: Shape) =>
  z.preprocess(
    (value) => (typeof value === 'object' ? value : { outcome: value }),
    options({
      outcome: z.enum(['success', 'accepted', 'rejected', 'transient', 'unknown']),
      code: z.string().optional(),
      reason: z.string().optional(),
      ...further,
    }),
  );

const classification = classificationWith({});

export function applyClassify(outcome: Outcome, reply: Reply, classify: Classify | undefined): Outcome {
  try {
    const verdict = classify?.(reply);
    if (verdict === undefined || verdict === null) return outcome;
    const { outcome: kind, code, reason } = parseOptions(classification, verdict, 'its result');
    if (kind === 'success' || kind === 'accepted')
      return { kind: 'success', reply, provisional: kind === 'accepted' };
    return {
      kind,
      reply,
      code: code ?? outcome.code ?? 'classified',
      reason: reason ?? `The HTTP ${reply.status} reply was classified as ${kind}.`,
      mayBeRunning: kind === 'unknown' && outcome.mayBeRunning,
      partlyApplied: outcome.partlyApplied,
    };
  } catch (error) {
    // A function written for the service's own replies may well throw on a gateway's error page.
    if (outcome.kind !== 'success') return outcome;
    return {
      kind: 'unknown',
      reply,
      code: 'classify_failed',
      reason: `classify failed: ${reasonOf(error)}`,
      mayBeRunning: reply.truncated,
    };
  }
}
