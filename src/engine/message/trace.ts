import type { Failure } from '../../model/health.js';
import { limits } from '../../model/limits.js';
import type { Attempt, OutcomeKind } from '../../model/message.js';
import type { Reply } from '../../model/reply.js';
import { decodeText, excerpt } from '../../model/text.js';
import type { MessageRecord } from '../../store/records.js';
import type { Outcome } from '../../transports/transport.js';
import { openDoubt } from './retry.js';

/** Writes into a record how its latest attempt ended. `kind` is the retry policy's reading of the outcome. */
export function traceEnd(
  record: MessageRecord,
  { reply, code, subcodes, reason, detail }: Outcome,
  kind: OutcomeKind,
  { steadyAt, durationMs }: { steadyAt: number; durationMs: number },
): Attempt {
  const { number, startedAt, batch } = record.attempt as Attempt;
  const hasCrashed = code === 'crash';
  record.crashes = hasCrashed ? (record.crashes ?? 0) + 1 : undefined;
  if (kind === 'unknown' && !openDoubt(record)) record.doubt = { number, startedAt, steadyAt };
  if (kind === 'unknown' && record.correlation) record.correlation.open = true;
  record.attempt = {
    number,
    startedAt,
    durationMs: hasCrashed ? undefined : durationMs,
    outcome: kind,
    status: reply?.status,
    code: code && excerpt(code, limits.codeLength),
    subcodes: subcodes?.length ? boundedCodes(subcodes) : undefined,
    error: reason && excerpt(reason, limits.excerptLength),
    detail: detail === undefined ? undefined : excerpt(JSON.stringify(detail) ?? '', limits.excerptLength),
    excerpt: reply && kind !== 'success' ? excerptOf(reply) : undefined,
    nextAt: undefined,
    batch,
  };
  return record.attempt;
}

export const boundedCodes = (codes: string[]): string[] =>
  codes.slice(0, 10).map((each) => excerpt(each, limits.codeLength));

export function failureOf(
  { kind, code = kind, reason = '' }: Pick<Outcome, 'code' | 'reason'> & { kind: string },
  at: number,
): Failure {
  return { at, code: excerpt(code, limits.codeLength), reason: excerpt(reason, limits.excerptLength) };
}

/** Adds the start of the reply to a reason that only gives the HTTP status. */
export function withReplyText(outcome: Outcome): Outcome {
  const text =
    outcome.basis === 'status' && outcome.reply && excerptOf(outcome.reply)?.replace(/\s+/g, ' ').trim();
  return text ? { ...outcome, reason: `${outcome.reason?.replace(/\.$/, '')}: ${text}` } : outcome;
}

function excerptOf({ bytes, headers }: Reply): string | undefined {
  const start = bytes.subarray(0, 4 * limits.excerptLength + 4);
  return excerpt(decodeText(start, headers['content-type']), limits.excerptLength) || undefined;
}
