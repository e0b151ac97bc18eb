import type { OutcomeKind } from '../../model/message.js';
import type { RetryPolicy, Settings } from '../../model/settings.js';
import type { ClockReading, Doubt, MessageRecord } from '../../store/records.js';
import type { Outcome, Transport } from '../../transports/transport.js';
import { localOf } from '../../xml/namespaces.js';
import type { Context } from '../base/context.js';
import { refusesCredentials } from './diagnosis.js';
import { retryAfterMs } from './retry-after.js';

/** More than one, since a receiver that is coming back takes some messages and fails others. */
const STRIKES = 3;

/** How an attempt, or the wait for its callback, has ended, as far as that matters to the entity's next message. */
export interface Ending {
  kind: OutcomeKind;
  mayBeRunning: boolean;
  /** The steady time until which the receiver asked not to be sent this entity again. */
  retryAfter?: number;
  /** Its request goes on: a handler that has timed out, or a batch in which the message was cancelled. */
  overran?: boolean;
}

/** An outcome as the retry policy sees it. */
export interface Verdict extends Ending {
  retry: boolean;
  /** The `retryAfter` is for the whole destination. */
  throttled?: boolean;
}

/** A `suspect` was in flight when the process died, and may be the cause. Suspects go one at a time. */
export type Standing = 'untried' | 'tried' | 'suspect';

export function judge(
  outcome: Outcome,
  record: MessageRecord,
  policy: RetryPolicy,
  now: ClockReading,
): Verdict {
  const { kind, basis, reply, code = '', mayBeRunning = false } = outcome;
  if (kind === 'success') return { kind, retry: false, mayBeRunning };

  let verdict: Verdict = { kind, retry: kind !== 'rejected', mayBeRunning };
  if (basis === 'error') verdict.retry = policy.errors?.includes(code) ?? true;
  if (basis === 'fault' && isRetriedFault(outcome, policy)) {
    verdict = { kind: 'transient', retry: true, mayBeRunning };
  }
  if (basis === 'status') verdict = judgeStatus(outcome, record, policy);
  // A fault that came with a 429 or a 503 may be listed, although that status is not.
  if (basis === 'status' && !verdict.retry && isListed([code, ...(outcome.subcodes ?? [])], policy.faults))
    verdict = { kind, retry: true, mayBeRunning };

  const asker = outcome.sideReply ?? reply;
  const waitMs = verdict.retry ? retryAfterMs(asker?.headers['retry-after'], now.wall) : undefined;
  if (waitMs === undefined) return verdict;
  return {
    ...verdict,
    retryAfter: now.steady + waitMs,
    throttled: asker?.status === 429 || asker?.status === 503,
  };
}

function isRetriedFault(outcome: Outcome, { faults, statuses }: RetryPolicy): boolean {
  const { code = '', subcodes = [] } = outcome;
  return isListed([code, ...subcodes], faults) || (refusesCredentials(outcome) && statuses.includes(401));
}

function isListed(codes: string[], list: readonly string[] = []): boolean {
  return codes.some((code) => list.includes(code) || list.includes(localOf(code)));
}

function judgeStatus(
  { kind, reply, mayBeRunning = false }: Outcome,
  { doubt, correlation }: MessageRecord,
  policy: RetryPolicy,
): Verdict {
  const status = reply?.status ?? 0;
  const isRepeat = doubt !== undefined || correlation?.open === true;
  // A receiver that honours the key answers 409 while the first request is still running.
  if (status === 409 && (isRepeat || reply?.headers['retry-after'] !== undefined)) {
    return { kind: 'transient', retry: true, mayBeRunning: isRepeat };
  }
  if (!policy.statuses.includes(status))
    return { kind: mayBeRunning ? kind : 'rejected', retry: false, mayBeRunning };
  if (kind !== 'rejected') return { kind, retry: true, mayBeRunning };
  // A status that the user added. Nothing is known of a 5xx, so assume the worst.
  return { kind: status >= 500 ? 'unknown' : 'transient', retry: true, mayBeRunning: status >= 500 };
}

/** The wait after `failures` failures. Jitter only shortens it, so `maxDelayMs` holds. */
export function backoffMs(
  { delayMs, factor, maxDelayMs, jitter }: RetryPolicy,
  failures: number,
  random: number,
): number {
  // The power overflows to Infinity in the end, and 0 × Infinity is NaN.
  const fullMs = delayMs === 0 ? 0 : Math.min(delayMs * factor ** (failures - 1), maxDelayMs);
  return Math.ceil(fullMs * (1 - jitter * random));
}

/** The attempts that count against the limit: those since the last redrive, but for a handler's `retryAfter()`. */
export function attemptsSpent({ attempt, forgiven = 0, deferrals = 0 }: MessageRecord): number {
  return (attempt?.number ?? 0) - forgiven - deferrals;
}

/**
 * One crash is most likely a deploy. After two, or before its last attempt, a message is tried apart from
 * the others that were in flight, so that one that kills the process costs no other message an attempt.
 */
export function standingOf(record: MessageRecord, { retry, fixedAttempts }: Settings): Standing {
  const { crashes = 0 } = record;
  const spent = attemptsSpent(record);
  if (crashes >= 2 || (crashes === 1 && fixedAttempts && spent + 1 >= retry.attempts)) return 'suspect';
  return spent > 0 ? 'tried' : 'untried';
}

/** A failure is a strike against the message if the receiver has taken another since the one before. */
export function noteStrike(record: MessageRecord, destination: RetryRules): void {
  const { strikes } = record;
  const { seq } = destination.context.data.counters;
  record.strikes =
    strikes && destination.hasTakenSince(strikes.seq)
      ? { seq, count: strikes.count + 1, attempt: record.attempt?.number }
      : { seq, count: strikes?.count ?? 0 };
}

/** Under the default policy an outage exhausts nothing: the message itself has to be to blame. */
function isExhausted(record: MessageRecord, { retry, fixedAttempts }: Settings): boolean {
  if (attemptsSpent(record) < retry.attempts) return false;
  const { strikes, attempt, crashes = 0 } = record;
  const hasStruckOut =
    strikes !== undefined && strikes.count >= STRIKES && strikes.attempt === attempt?.number;
  return fixedAttempts || hasStruckOut || crashes >= retry.attempts;
}

/** The unknown outcome that a repeat has to allow for. A redrive dismisses those that came before it. */
export function openDoubt({ doubt, forgiven = 0 }: MessageRecord): Doubt | undefined {
  return doubt && doubt.number > forgiven ? doubt : undefined;
}

/** The reasons why another attempt may not be made `inMs` from now. */
export function retryFacts(
  record: MessageRecord,
  destination: RetryRules,
  inMs = 0,
): { unrepeatable: boolean; exhausted: boolean } {
  const doubt = openDoubt(record);
  return {
    unrepeatable:
      doubt !== undefined &&
      ageMs(doubt, destination.context.steady.read()) + inMs >= repeatWindowMs(record, destination),
    exhausted: isExhausted(record, destination.settings),
  };
}

/** What the retry policy has to know of a destination. */
export interface RetryRules {
  readonly context: Context;
  hasTakenSince(seq: number): boolean;
  readonly settings: Settings;
  readonly transport: Transport | undefined;
}

/** The longer of two readings: the wall clock can be set back, and steady time misses a machine's sleep. */
function ageMs({ startedAt, steadyAt = startedAt }: Doubt, now: ClockReading): number {
  return Math.max(0, now.wall - startedAt, now.steady - steadyAt);
}

/** For how long an attempt that may have been applied can be repeated. */
export function repeatWindowMs(
  { entity, partial }: MessageRecord,
  { settings, transport }: RetryRules,
): number {
  const { idempotent, dedupeWindowMs } = settings;
  if (idempotent === false) return 0;
  const windowMs =
    idempotent === 'auto' ? transport?.repeatWindowMs?.({ entity, partial: partial === true }) : undefined;
  return windowMs === 0 ? 0 : (dedupeWindowMs ?? windowMs ?? Number.POSITIVE_INFINITY);
}
