import type { MessageState } from '../../machines/message.js';
import type { Failure } from '../model/health.js';
import type { MemberSettings } from '../model/member-settings.js';
import type { Attempt, Callback, Fault, Mark, Skip } from '../model/message.js';
import type { BodyFormat } from '../model/payload.js';
import type { ReplyHeaders } from '../model/reply.js';
import type { TraceContext } from '../model/trace-context.js';

// The stored values, as they are in memory. A change here needs a migration.
// What has happened is stamped by the wall clock. The end of a wait is in steady time: see `SteadyClock`.

export interface MessageRecord {
  id: string;
  /** Its place in the order in which the partition's owner accepted messages, from 1. */
  arrival: number;
  destination: string;
  entity: string | undefined;
  version: string | undefined;
  /** How often the entity had been forgotten when the message arrived. Absent for never. */
  epoch: number | undefined;
  partial: true | undefined;
  /** The message is itself a fault report, and so never produces one. */
  report: true | undefined;
  /** Of a follow-on operation: a wire key or a URI. */
  relatesTo: string | undefined;
  /** It was sent with `at`, so the `dueAt` of its delay is a time of the wall clock. */
  dated: true | undefined;
  /** The topic that it was published to. Its `idempotencyKey` then ends with `@` and this. */
  topic: string | undefined;
  /** Messages that have the same id here have the same bytes. The store keeps them once, until the last is erased. */
  sharedBody: string | undefined;
  /** The id of the message that `replay` made it from. For a replay of a replay, that of the first. */
  replayOf: string | undefined;
  /** The span that sent it. Its attempts are in that trace. */
  trace: TraceContext | undefined;
  format: BodyFormat;
  contentType: string;
  size: number;
  headers: Record<string, string> | undefined;
  idempotencyKey: string | undefined;
  acceptedAt: number;
  /** The first wire key. */
  firstKey: string;

  state: MessageState;
  /** Its latest states, as `state-history.ts` spells them. */
  stateHistory: string;
  updatedAt: number;
  /** The end of its delay, its backoff or its wait for a callback. */
  dueAt: number | undefined;
  expiresAt: number | undefined;
  /** The wire key: `firstKey`, until a redrive renews it. */
  key: string;
  /** The latest attempt. Earlier ones have keys of their own, so a record does not grow. */
  attempt: Attempt | undefined;
  /** The attempts that came before the last redrive, which no longer count against the limit. */
  forgiven: number | undefined;
  doubt: Doubt | undefined;
  /** How many attempts in a row the process did not survive. */
  crashes: number | undefined;
  reply: ReplyRecord | undefined;
  fault: Fault | undefined;
  supersededBy: string | undefined;
  /** From the first attempt to a destination that calls back, until a redrive. */
  correlation: Correlation | undefined;
  /** The latest ten. */
  callbacks: Callback[] | undefined;
  /** The steady time since which its change has waited: its acceptance, its due time, or that of one it replaced. */
  since: number;
  /** The attempts since the last redrive that do not count: a handler's `retryAfter()`, or a batch that was split. */
  deferrals: number | undefined;
  strikes: Strikes | undefined;
  /** The id of the batch that it is in, or has to be repeated in. */
  batch: string | undefined;
}

/** A strike is a failure of a message when the receiver has taken others since its last one. */
interface Strikes {
  count: number;
  /** The number of the latest attempt that failed, if that was a strike. */
  attempt?: number;
  /** The last transition before that failure. */
  seq: number;
}

export interface EntityKey {
  destination: string;
  entity: string;
}

export interface IdempotencyKey {
  destination: string;
  key: string;
}

/** What a purged message leaves under its id, so that retention can remove its idempotency key in time. */
export interface PurgedKey {
  purgedKey: string;
}

/** The numbers that a restore left out, both ends included. The store that was copied may have given out any of them. */
export interface Restore {
  from: number;
  to: number;
}

/** An entity, or a message that has none. */
export interface Subject {
  destination: string;
  entity?: string;
  id?: string;
}

/** A subject that has failed, and has got nothing through since. */
export interface TroubleRecord extends Subject {
  /** The message's arrival number, if the subject is a message without an entity. */
  arrival?: number;
  /** The last transition before its first failure. */
  failedSeq: number;
  /** The steady time of that failure. */
  failedAt: number;
  /** It has failed again after the receiver took others, or is held in a way that others are not. */
  isOwn?: true;
  /** Its last attempt ended with `retryAfter()`, before it was overdue. */
  isDeferred?: true;
  lastFailure?: Failure;
  /** The message of `lastFailure`. Erasing that message erases the reason. */
  failedId?: string;
  /** The `since` of its alert, while that stands. */
  stuckSince?: number;
}

/** The first attempt under the present key that ended unknown, or was applied in part. */
export interface Doubt {
  number: number;
  startedAt: number;
  /** Its start in steady time. */
  steadyAt?: number;
}

export interface Correlation {
  /** The end of the callback's address. */
  secret: string;
  /** The receiver may be working on it, and has not reported. */
  open?: true;
  /** What the entity's marks return to if the callback is a rejection. */
  marksBefore?: MarksRecord;
}

export interface ScheduleRecord {
  /** The expression and the time zone. When they change, the schedule starts afresh. */
  timetable: string;
  /** Every tick up to here has been sent or skipped. */
  through: number;
  /** What `through` was, each time that the clock was set far back. */
  rewoundFrom?: number[];
  lastRun?: { at: number; id: string };
  skipped: number;
  /** The latest ten. */
  skips: Skip[];
}

export interface ReplyRecord {
  status: number;
  headers: ReplyHeaders;
  size: number;
  /** A short body, in base64. A longer one has a key of its own. */
  inline: string | undefined;
  truncated: true | undefined;
  /** Their bytes follow the body's, in this order. */
  attachments: { id: string; contentType: string; size: number }[] | undefined;
}

/** What outlives an entity's messages. */
export interface MarksRecord {
  /** The newest message in flight, succeeded, or of unknown outcome. */
  readonly sent?: MarkRecord;
  /**
   * The newest of those that is complete. A newer complete message that is still waiting has a live
   * record, and counts as the mark until it is sent or cancelled.
   */
  readonly complete?: MarkRecord;
  /** A request of this message may be running at the receiver until then. */
  readonly settling?: {
    readonly arrival: number;
    readonly until: number;
    /** The request goes on for the rest of its batch. If a process ends meanwhile, the wait starts anew with the next. */
    readonly isOpen?: true;
  };
  /** The receiver asked to be left alone about this entity until then. */
  readonly retryAfter?: number;
  /** The last `Lastword-Sequence` issued. */
  readonly fence?: number;
  readonly epoch?: number;
  /** The destination's `lifts` when `retryAfter` was set. It counts only while that is unchanged. */
  readonly lifts?: number;
}

export interface MarkRecord extends Readonly<Mark> {
  readonly arrival: number;
  readonly epoch?: number;
}

export interface IdempotencyRecord {
  id: string;
  arrival: number;
  /**
   * The SHA-256, in base64url, of the entity as JSON (or `null`) and then the body. For a message from a SOAP sender, a
   * digest of the envelope's Body stands for the body.
   */
  digest: string;
  /** The state of its message, once that has been purged. */
  purgedAs?: MessageState;
}

export interface DestinationRecord {
  name: string;
  paused: boolean;
  /** The steady time until which the receiver has asked for no requests. */
  retryAfter: number;
  /** Retained messages in each final state. Live ones are counted on opening. */
  counts: Partial<Record<MessageState, number>>;
  /** The steady time at which its last pause ended. */
  resumedAt?: number;
  /** The breaker has opened since the last success. */
  tripped?: boolean;
  /** How often `retryNow` has ended all of its entities' holds. */
  lifts?: number;
  /** The `seq` at which the latest successful attempt started. */
  takenSeq?: number;
  lastSuccessAt?: number;
  lastFailure?: Failure;
  /** The message of `lastFailure`. Erasing that message erases the reason. */
  failedId?: string;
  /** No attempt has succeeded since the last failure, and whether the receiver answered that one. */
  failing?: 'answering' | 'down';
  /** The `since` of the alert for the whole destination, while that stands. */
  stuckSince?: number;
  /** The arrival numbers of pending messages that may leave before their `sending` is on disk. */
  mayLeave?: number[];
  /** What a shared store's partition has used of its rate limit, for its next owner. */
  recentStarts?: RecentStarts;
  /** The name is a group's, or has been. Its counts then include those of its members. */
  isGroup?: true;
  /** When `retryNow` was last called on the group, for the members that were not in memory. */
  hurriedAt?: number;
  /** A member's, from when it was last resolved. */
  settings?: MemberSettings;
  /** Its group's `resolve` last gave nothing for the member. */
  isUnknown?: true;
  /** A 410 has paused the member. */
  isGone?: true;
}

export const newDestinationRecord = (name: string): DestinationRecord => ({
  name,
  paused: false,
  retryAfter: 0,
  counts: {},
});

/** So many attempts had started within the rate limit's window, and the last at this steady time. */
export interface RecentStarts {
  count: number;
  lastAt: number;
}

/** Whether the message's failure may have been copied into the `lastFailure` of its destination or entity. */
export function mayHaveFailed({ attempt, callbacks }: MessageRecord): boolean {
  return (
    callbacks !== undefined ||
    (attempt !== undefined && (attempt.number > 1 || attempt.outcome !== 'success'))
  );
}

/** One moment on both clocks. */
export interface ClockReading {
  wall: number;
  steady: number;
}

export interface ClockRecord {
  /** The time of the last commit. */
  last: ClockReading;
  /** The time of the commit with the latest wall time. It is kept while the wall clock is behind that. */
  peak?: ClockReading;
}

export interface Counters {
  /** The last arrival number given out. */
  arrival: number;
  /** The last transition recorded. */
  seq: number;
  /** The last transition that retention has removed. */
  trimmed: number;
  clock?: ClockRecord;
}

export const newCounters = (): Counters => ({ arrival: 0, seq: 0, trimmed: 0 });
