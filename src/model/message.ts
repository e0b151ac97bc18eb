import type { DestinationState } from '../../machines/destination.js';
import type { FaultKind, MessageEvent, MessageFact, MessageState } from '../../machines/message.js';
import type { SequencerState } from '../../machines/sequencer.js';
import type { Facts } from '../../machines/vocabulary.js';
import type { Failure, Health } from './health.js';
import type { Reply } from './reply.js';

// What users see of the broker. Times are milliseconds since the epoch.

/**
 * How an attempt ended. `rejected` is a definite no, `transient` was certainly not applied, and `unknown` may have
 * been. Under the default policy an HTTP status is read like this:
 *
 * - `success`: 2xx.
 * - `transient`: 401, 407, 408, 425, 429, 503, 521, 523, 525, 526, 529 and 530.
 * - `unknown`: 500.
 * - `unknown`, and perhaps still running: 303, and a gateway's 499, 502, 504, 520, 522, 524, 527, 598 and 599. So are
 *   Envoy's 503 for a reset connection, and a 408, 500 or 503 that took a second or more. A slow 503 with `Retry-After`
 *   stays `transient`, unless it came through Varnish, which adds that header to its timeouts.
 * - `rejected`: any other.
 */
export type OutcomeKind = 'success' | 'rejected' | 'transient' | 'unknown';

export interface Attempt {
  /** Counts from 1, and carries on across redrives. */
  number: number;
  startedAt: number;
  durationMs?: number;
  /** Absent while the attempt is under way. */
  outcome?: OutcomeKind;
  status?: number;
  /** The cause in short: `ECONNREFUSED`, `timeout`, `crash`, `HTTP 503`. */
  code?: string;
  /** Of a SOAP 1.2 fault, outermost first. */
  subcodes?: string[];
  error?: string;
  /** The start of a fault's detail, as JSON text. */
  detail?: string;
  /** The start of a failed attempt's reply. */
  excerpt?: string;
  /** When the attempt after it was due. */
  nextAt?: number;
  /** The batch that it left in, and how many messages that had. */
  batch?: { id: string; size: number };
}

/** A callback that came for a message. */
export interface Callback {
  at: number;
  outcome: 'success' | 'rejected';
  /** False if the callback was a repeat, or came too late to change anything. */
  applied: boolean;
  code?: string;
}

/** Replaces a fault's detail that is over the limit. */
export const DETAIL_TOO_LONG = '(too long to keep)';

export interface Fault {
  kind: FaultKind;
  code?: string;
  /** Of a SOAP 1.2 fault, outermost first. */
  subcodes?: string[];
  reason: string;
  detail?: unknown;
  /** It was rejected before its request left, as for `invalid_url`, so the receiver had no say. */
  unsent?: true;
}

/** A message without its body and reply, which can be large. */
export interface MessageSummary {
  id: string;
  destination: string;
  /** The topic that it was published to. */
  topic?: string;
  entity?: string;
  /** As it was given, in text. */
  version?: string;
  partial: boolean;
  state: MessageState;
  /** The states that it has been in, up to the latest 200. */
  path: MessageState[];
  /** The wire key: the same on every attempt, until a redrive renews it. */
  key: string;
  idempotencyKey?: string;
  headers: Readonly<Record<string, string>>;
  /** The body's length in bytes. */
  size: number;
  acceptedAt: number;
  /** When it entered its present state. */
  updatedAt: number;
  /** When a delayed message or a retry may go, or the wait for a callback ends. */
  dueAt?: number;
  expiresAt?: number;
  /** Oldest first. A crash can leave one request out. */
  attempts: Attempt[];
  /** The latest ten. */
  callbacks?: Callback[];
  /** The wire key or URI of the message that this one follows on from. */
  relatesTo?: string;
  /** The id of the message that `replay` made it from. */
  replayOf?: string;
  /** The OpenTelemetry trace that its attempts are in. */
  traceId?: string;
  /**
   * Why it faulted. It stays if the message is then superseded or cancelled. The receiver may have a faulted message if
   * an attempt ended `unknown` or `success`, or if the fault's code is `crash`.
   */
  fault?: Fault;
  supersededBy?: string;
}

export interface Message<Body = unknown> extends MessageSummary {
  /** As it was sent: a string, bytes or a JSON value. */
  body: Body;
  /**
   * The reply or callback that delivered or rejected it, or the last reply when attempts ran out. While it is awaiting,
   * the acknowledgement.
   */
  reply?: Reply;
}

export interface Receipt {
  id: string;
  /**
   * The state in which the message reached the disk: `sending` if it could leave at once, or else `pending`,
   * `superseded` or `faulted`.
   */
  state: MessageState;
  /**
   * Whether an earlier message had the same `idempotencyKey`. If so, the receipt is that message's. A send that goes
   * through PostgreSQL's intake, as one in a transaction does, cannot tell.
   */
  duplicate: boolean;
}

export interface Transition {
  /** Starts at 1 and has no gaps, across restarts too. */
  readonly seq: number;
  readonly at: number;
  readonly id: string;
  readonly destination: string;
  readonly entity?: string;
  readonly version?: string;
  /** `null` on acceptance. */
  readonly from: MessageState | null;
  readonly to: MessageState;
  readonly event: MessageEvent['type'] | 'accept';
  /** What the machine's guards were told. `{ type: event, ...facts }` replays the transition. */
  readonly facts?: Facts<MessageFact>;
  /** How many attempts have been started. */
  readonly attempt: number;
  /** The cause in short. Never any part of a body or a reply. */
  readonly reason?: string;
}

/** Transitions that are gone from the store before a reader could have them, both ends included. */
export interface Gap {
  from: number;
  to: number;
  /** Set if the cause was not retention, but a restore from a copy that ends before `from`. */
  restored?: true;
}

export interface Page<Item> {
  items: Item[];
  /** Pass it back for the next page. Absent on the last. */
  cursor?: string;
}

/** A message's place in its entity's order. */
export interface Mark {
  id: string;
  version?: string;
}

export interface Entity {
  destination: string;
  key: string;
  state: SequencerState;
  /**
   * Its newest message by version, whatever has become of that. A cancelled one counts while it is among the last 50 to
   * arrive. Only `entity()` gives it.
   */
  newest?: Mark;
  /** The newest complete message accepted. Anything older is superseded. */
  complete?: Mark;
  /**
   * The newest message that the receiver has, or may have: one that is in flight, delivered, of unknown outcome, or was
   * allowed to leave before a crash. It falls back when an attempt proves not to have been applied.
   */
  sent?: Mark;
  /** The id of the message that is in flight, or first in line. */
  head?: string;
  /** How many messages are in flight, in line, delayed or faulted. */
  backlog: number;
  /** Until when `settleMs` or a `Retry-After` holds the next message. */
  heldUntil?: number;
}

/** Settled messages are counted for as long as they are retained. */
export interface DestinationStats extends Record<MessageState, number> {
  /** Like `lastFailure` and `lastSuccessAt`, it survives a restart. */
  health: Health;
  lastFailure?: Failure;
  lastSuccessAt?: number;
  /**
   * The age of the oldest change that has not arrived, or 0. Newer versions and retries do not reset it. It leaves out
   * delays, and dead letters that nothing waits behind.
   */
  oldestWaitingMs: number;
  /** While the whole destination is alerted as stuck, the `since` of that alert. */
  stuckSince?: number;
  /** How many entities, and messages without one, are alerted as stuck by themselves. */
  stuckEntities: number;
  state: DestinationState;
  /** Entities whose first message in line is faulted. */
  blockedEntities: number;
  /** False for a destination that has stored messages but is missing from the options, or that `resolve` no longer gives. */
  configured: boolean;
  /** Its messages wait because the callback endpoint is neither served nor mounted. */
  needsEndpoint?: boolean;
  /** Until when a `Retry-After` holds the whole destination. */
  heldUntil?: number;
  /** Only a group has these. */
  members?: MemberCounts;
}

/** How many of a group's members have a change that has not arrived, and how many of those fail, are paused, or are alerted as stuck. */
export type MemberCounts = Record<'waiting' | 'failing' | 'paused' | 'stuck', number>;

export interface MemberStats<Name extends string = string> extends DestinationStats {
  name: Name;
}

/**
 * What a `deadLetter` destination receives. The body stays behind: `get(id)` has it. Reports are unordered, and bypass
 * selectors and `maxBacklog`. A report that faults is not reported.
 */
export interface FaultReport {
  id: string;
  destination: string;
  entity?: string;
  version?: string;
  fault: Fault;
  attempts: number;
  acceptedAt: number;
  faultedAt: number;
}

/** Ticks of a schedule that sent nothing. */
export interface Skip {
  schedule: string;
  /** The time of the tick, or of the last of them. */
  at: number;
  /** The broker was not running, the last run was unsettled, or the message could not be made or accepted. */
  reason: 'missed' | 'overlap' | 'failed';
  /** Missed ticks are counted up to 1,000 at a time. */
  count: number;
}

export interface ScheduleStatus {
  name: string;
  /** The name of the destination, or of the topic. */
  destination: string;
  cron: string;
  timeZone: string;
  /** `state` is absent once the message is past retention. Of a topic's messages it is the first subscriber's. */
  lastRun?: { at: number; id: string; state?: MessageState };
  nextAt?: number;
  /** All the ticks that were ever skipped. */
  skipped: number;
  /** The latest ten. */
  skips: Skip[];
}

const settledStates: readonly MessageState[] = ['delivered', 'faulted', 'superseded', 'cancelled'];

/** Settled: nothing more happens to it by itself. */
export function isSettled(state: MessageState): boolean {
  return settledStates.includes(state);
}

/** Final: settled for good. A faulted message is not, since it can be redriven. */
export function isFinal(state: MessageState): boolean {
  return state !== 'faulted' && isSettled(state);
}
