import type { FaultKind } from '../../machines/message.js';
import { repeatsStatus } from './fault-reason.js';
import type { Attempt, Fault, Mark, MessageSummary } from './message.js';
import { isExpiredAt, type Wait, type WaitReason } from './wait.js';
import { countdown, plural, timeAgo } from './words.js';

// The answer to "why has it not arrived?", as the command and the console word it. It holds users' text, unescaped.

const FAULTS: Record<FaultKind, string> = {
  rejected: 'It was rejected',
  exhausted: 'It ran out of attempts',
  outcome_unknown: 'Its outcome is unknown',
  expired: 'It expired',
  out_of_order: 'It came out of order',
  callback_timeout: 'Its callback did not come',
  refused: 'It was refused on arriving',
};

/** For several dead letters together. Only each one's fault tells whether the receiver had a say. */
export const kindTitle = (kind: FaultKind): string => FAULTS[kind] ?? kind;

export function faultTitle({ kind, unsent }: Fault): string {
  if (kind !== 'rejected') return kindTitle(kind);
  return unsent ? 'It could not be sent' : 'The receiver rejected it';
}

export const nameOf = ({ id, version }: Mark): string =>
  version === undefined ? `Message ${id}` : `Version ${version}`;

/** `waits` is what the broker's `whyWaiting` has answered. */
export function explain(message: MessageSummary, waits: Wait[], now: number): string {
  const { state, attempts, fault, dueAt = now, updatedAt } = message;
  const ago = timeAgo(now - updatedAt);
  const last = attempts.at(-1);
  switch (state) {
    case 'delivered':
      return `Delivered ${ago}${attempts.length > 1 ? `, on attempt ${attempts.length}` : ''}.`;
    case 'superseded':
      return `Replaced by a newer message ${ago}.`;
    case 'cancelled':
      return `Cancelled ${ago}.`;
    case 'faulted': {
      const remedy =
        fault?.kind === 'out_of_order' || fault?.kind === 'refused' ? 'cancel' : 'redrive or cancel';
      return `${faultTitle(fault as Fault)} ${ago}${fault?.code ? ` (${fault.code})` : ''}. It waits for someone to ${remedy} it.`;
    }
    case 'sending':
      return `Attempt ${attempts.length} is under way.`;
    case 'awaiting':
      return `The receiver accepted it ${ago}, and has ${countdown(dueAt - now)} left to call back.`;
    case 'retrying':
      return [`Attempt ${attempts.length} ${endOf(last)}.`, ...sentencesOn(message, waits, now)].join(' ');
    case 'pending':
      return [last ? `Redriven ${ago}.` : 'Not sent yet.', ...sentencesOn(message, waits, now)].join(' ');
  }
}

function endOf(attempt: Attempt | undefined): string {
  if (attempt?.outcome === 'success') return 'got no callback';
  if (attempt?.code === 'retry_after') return 'was put off by the handler';
  return attempt?.code ? `failed (${attempt.code})` : 'failed';
}

function sentencesOn({ expiresAt }: MessageSummary, waits: Wait[], now: number): string[] {
  const isExpiringFirst = waits.some(({ expiresFirst }) => expiresFirst);
  const isNext = waits.length === 1 && !isExpiringFirst;
  const sentences = waits.map((wait) =>
    SENTENCES[wait.reason]({ ...wait, left: countdown((wait.until ?? now) - now), isNext }),
  );
  if (expiresAt === undefined || isExpiredAt(expiresAt, now)) return sentences;
  const expiry = `It expires in ${countdown(expiresAt - now)}`;
  return [...sentences, isExpiringFirst ? `${expiry}, before it can be sent.` : `${expiry}.`];
}

/** `isNext` says that the message leaves when this wait ends, as far as can be told now. */
const SENTENCES: Record<WaitReason, (wait: Wait & { left: string; isNext: boolean }) => string> = {
  not_configured: () => 'Its destination is no longer configured.',
  no_owner: () => 'No broker is delivering to its destination now.',
  intake: () => 'It is in the intake, from which its owner takes it once the backlog has room.',
  paused: () => 'Its destination is paused.',
  group_paused: () => 'Its group is paused.',
  gone: () => 'Its destination answered 410 Gone, and is paused until someone resumes it.',
  no_endpoint: () => 'Its destination waits for the callback endpoint to be served.',
  resolving: () => "It waits for its group's resolve to answer.",
  resolve_failed: ({ failure }) =>
    `Its group's resolve failed, and will be asked again${failure ? ` (${failure.reason.replace(/\.$/, '')})` : ''}.`,
  unknown_member: () => "Its group's resolve does not know this member.",
  delayed: ({ left }) => `It is delayed for another ${left}.`,
  behind: ({ behind }) => {
    const { state, ...mark } = behind as Required<Wait>['behind'];
    return `${nameOf(mark)} is ${state}, and holds the entity.`;
  },
  overrunning: () =>
    'A handler that outlived its timeout, or a batch with a cancelled message, holds the entity.',
  superseding: () => "Its entity's older messages are being superseded.",
  throttled: ({ left }) => `A Retry-After holds the whole destination for another ${left}.`,
  retry_after: ({ left }) => `A Retry-After holds it for another ${left}.`,
  settling: ({ left }) => `An earlier request may still be running, so it waits another ${left}.`,
  backoff: ({ left, isNext }) =>
    isNext ? `The next attempt is in ${left}.` : `Its backoff ends in ${left}.`,
  breaker: ({ until, left }) =>
    `The breaker is open after many failures, and ${until === undefined ? 'waits for the outcome of its probe' : `lets one message try in ${left}`}.`,
  rate_limit: ({ left }) => `The rate limit is used up, and allows another request in ${left}.`,
  slots: ({ limit = 0 }) => `It waits for a free slot: its destination has ${limit} in use.`,
  bytes: () => 'It waits for memory, which large requests are using.',
  member_slots: ({ limit = 0 }) =>
    `It waits for a free slot: its member has earned ${plural(limit, 'slot')} so far.`,
  group_slots: () => "It waits for one of its group's slots, which other members are using.",
  batch: ({ left }) => `It waits up to ${left} for a batch to fill.`,
  suspect: () => 'It was in flight at a crash, and such messages are tried one at a time.',
  turn: () => 'Nothing holds it, and it is about to leave.',
};

/** Why an attempt failed: its codes other than the HTTP status, and the words for it. */
export function readFailure({ status, code, subcodes = [], error, excerpt }: Attempt): {
  codes: string[];
  text: string | undefined;
} {
  const isBareStatus = code === `HTTP ${status}`;
  return {
    codes: [...(code && !isBareStatus ? [code] : []), ...subcodes],
    text: repeatsStatus(code, error ?? '') ? excerpt : (error ?? excerpt),
  };
}
