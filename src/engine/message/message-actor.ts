import type {
  FaultKind,
  MessageAction,
  MessageEvent,
  MessageFact,
  MessageState,
} from '../../../machines/message.js';
import type { Facts } from '../../../machines/vocabulary.js';
import type { Submission } from '../../input/submission.js';
import type { Attempt } from '../../model/message.js';
import type { Settings } from '../../model/settings.js';
import type { VersionKey } from '../../model/version.js';
import { isExpiredAt } from '../../model/wait.js';
import { missing } from '../../store/failures.js';
import type { Correlation, MarksRecord, MessageRecord } from '../../store/records.js';
import { extendHistory } from '../../store/state-history.js';
import type { Outcome } from '../../transports/transport.js';
import { messageChart } from '../base/chart.js';
import type { Context } from '../base/context.js';
import type { Needs } from '../base/needs.js';
import type { Sleeper } from '../base/scheduler.js';
import { DateAlarm } from './date-alarm.js';
import { describeFault, faultReport } from './faults.js';
import { journal } from './journal.js';
import { newSecret, resetForRedrive } from './redrive.js';
import { type Ending, type Standing, standingOf } from './retry.js';

/** What an event brings for the actions, beside the facts that it brings for the guards. */
export interface Cause {
  /** How the attempt, or the wait for a callback, has ended. */
  ending?: Ending;
  /** The outcome that may fault the message. */
  outcome?: Outcome;
  /** In steady time. */
  retryAt?: number;
  /** The message that supersedes it, if that is not first in line yet. */
  successor?: MessageActor;
  /** The id of the message that supersedes it by having had its idempotency key first. */
  repeats?: string;
  newKey?: boolean;
  /** The message that tells the receiver of a cancel. */
  followOn?: Submission;
}

/** A message's sequencer, as the message sees it. `Sequencer` says what each member does. */
export interface Owner {
  readonly destination: {
    readonly context: Context;
    readonly settings: Settings;
    readonly isConfigured: boolean;
    add(message: MessageActor): void;
    count(message: MessageActor, record: MessageRecord, change: 1 | -1): void;
  };
  readonly marksBefore: MarksRecord | undefined;
  checkLoaded(needs: Needs): boolean;
  isWatched(record: MessageRecord): boolean;
  stopTracking(message: MessageActor): void;
  handOver(
    message: MessageActor,
    record: MessageRecord,
    successor: MessageActor | undefined,
  ): string | undefined;
  abortAttempt(): Ending | undefined;
  hold(message: MessageActor, record: MessageRecord): void;
  arrive(message: MessageActor): void;
  leave(message: MessageActor): void;
  noteChange(message: MessageActor, record: MessageRecord, ending: Ending | undefined): void;
  wake(message: MessageActor): void;
}

/** `since` is kept as an offset from this. A small integer takes no memory of its own, and a date takes 16 bytes. */
const ORIGIN = Date.now();

/**
 * A message that is not final. There can be millions, so it holds only what ordering and scheduling need, and its
 * record is loaded for each event. It has no `#` methods, since they would cost each instance a word.
 */
export class MessageActor<Sequencer extends Owner = Owner> implements Sleeper {
  readonly sequencer: Sequencer;
  readonly arrival: number;
  readonly epoch: number;
  readonly versionKey: VersionKey;
  readonly partial: boolean;
  state: MessageState;
  standing: Standing;
  /** The end of its delay or its backoff, as in its record. */
  dueAt: number | undefined;
  readonly dates: DateAlarm | undefined;
  wakeAt: number | undefined = undefined;
  #since: number;

  constructor(sequencer: Sequencer, record: MessageRecord, versionKey: VersionKey) {
    const { destination } = sequencer;
    this.sequencer = sequencer;
    this.arrival = record.arrival;
    this.epoch = record.epoch ?? 0;
    this.versionKey = versionKey;
    this.partial = record.partial === true;
    this.state = record.state;
    this.standing = standingOf(record, destination.settings);
    this.dueAt = record.state === 'awaiting' ? undefined : record.dueAt;
    this.#since = this.isDelayed ? Number.POSITIVE_INFINITY : record.since - ORIGIN;
    const waitsForDate = this.isDelayed && record.dated;
    this.dates =
      waitsForDate || record.expiresAt !== undefined ? new DateAlarm(this, record.expiresAt) : undefined;
    destination.add(this);
    destination.count(this, record, 1);
    if (waitsForDate) this.sleep(undefined, record.dueAt);
    else this.sleep(this.isDelayed || this.state === 'awaiting' ? record.dueAt : undefined);
  }

  get context(): Context {
    return this.sequencer.destination.context;
  }

  get order(): number {
    return this.arrival;
  }

  /** The steady time since which its change has waited. */
  get since(): number {
    return ORIGIN + this.#since;
  }

  get isDelayed(): boolean {
    return this.state === 'pending' && this.dueAt !== undefined;
  }

  /** The steady time at which its delay ends. Its record has to be loaded. */
  get delayedUntil(): number {
    const dueAt = this.dueAt as number;
    return this.record().dated ? this.context.steady.fromWall(dueAt) : dueAt;
  }

  get isExpired(): boolean {
    const expiresAt = this.dates?.expiresAt;
    return expiresAt !== undefined && isExpiredAt(expiresAt, this.context.clock.now());
  }

  /** Asks for all that an event for this message can touch, and returns whether that is loaded. */
  checkLoaded(needs: Needs): boolean {
    const isEntityLoaded = this.sequencer.checkLoaded(needs);
    return needs.record(this.arrival) && isEntityLoaded;
  }

  record(): MessageRecord {
    return this.context.data.record(this.arrival) ?? missing('the record', `number ${this.arrival}`);
  }

  /** Returns false, and does nothing, if the machine does not take the event in the present state. */
  send(event: MessageEvent['type'], facts?: Facts<MessageFact>, cause: Cause = {}): boolean {
    const step = messageChart.step(this.state, event, facts);
    if (!step) return false;
    const { destination } = this.sequencer;
    const { clock, data, environment } = destination.context;
    const record = this.record();
    for (const observe of environment.observers) observe(this, step);

    destination.count(this, record, -1);
    record.state = this.state = step.to;
    record.stateHistory = extendHistory(record.stateHistory, step.to);
    record.dueAt = this.dueAt = undefined;
    record.updatedAt = clock.now();
    this.sleep();
    for (const { type, params } of step.actions) actions[type].update?.(this, record, cause, params);
    destination.count(this, record, 1);
    data.putRecord(record);
    journal(data, record, step.from, event, step.facts);

    for (const { type } of step.actions) actions[type].tell?.(this, record, cause);
    return true;
  }

  /** Sleeps until the steady time `at` or the wall time `date`, or until it expires if that comes sooner. */
  sleep(at?: number, date?: number): void {
    if (!this.sequencer.destination.isConfigured) return;
    const { waits, dates } = this.context.scheduler;
    waits.set(this, at);
    const canExpire = this.state === 'pending' || this.state === 'retrying';
    if (this.dates) dates.set(this.dates, date ?? (canExpire ? this.dates.expiresAt : undefined));
  }

  /** The end of a backoff or a hold changes no record, and so needs none. */
  canWake(needs: Needs): boolean {
    return (this.state !== 'awaiting' && !this.isDelayed && !this.dates) || this.checkLoaded(needs);
  }

  wake(): void {
    this.sequencer.wake(this);
  }

  waitSince(since: number): void {
    const record = this.record();
    this.sequencer.stopTracking(this);
    record.since = since;
    this.#since = since - ORIGIN;
    this.context.data.putRecord(record);
  }

  /** It takes the place of `other`, so the entity has waited since the earlier of the two. */
  takeOverWait(other: MessageActor): void {
    if (other.since < this.since) this.waitSince(other.since);
  }

  endDelay(): void {
    const { destination } = this.sequencer;
    const record = this.record();
    destination.count(this, record, -1);
    record.dueAt = this.dueAt = undefined;
    destination.count(this, record, 1);
    this.waitSince(this.context.steady.now());
  }

  endBackoff(): void {
    if (this.state !== 'retrying') return;
    const record = this.record();
    record.dueAt = this.dueAt = Math.min(this.dueAt as number, this.context.steady.now());
    this.context.data.putRecord(record);
    this.sleep();
  }
}

interface Action {
  /** Changes the message itself. */
  update?(message: MessageActor, record: MessageRecord, cause: Cause, params: unknown): void;
  /** Sends an event to another actor. As in XState, that happens once the message has completed its own step. */
  tell?(message: MessageActor, record: MessageRecord, cause: Cause): void;
}

/** What the message machine's actions do. */
const actions: Record<MessageAction, Action> = {
  startAttempt: {
    update({ context, sequencer }, record) {
      if (record.attempt) context.data.putAttempt(record.arrival, record.attempt);
      record.attempt = { number: (record.attempt?.number ?? 0) + 1, startedAt: record.updatedAt };
      if (sequencer.destination.settings.callback) record.correlation ??= { secret: newSecret() };
    },
  },

  scheduleRetry: {
    update(message, record, { retryAt }) {
      record.dueAt = message.dueAt = retryAt;
      (record.attempt as Attempt).nextAt = message.context.steady.toWall(retryAt as number);
      message.standing = standingOf(record, message.sequencer.destination.settings);
    },
  },

  abortAttempt: {
    update({ sequencer }, _record, cause) {
      cause.ending = sequencer.abortAttempt();
    },
  },

  setDeadline: {
    update(message, record) {
      const { marksBefore, destination } = message.sequencer;
      record.dueAt = message.context.steady.now() + (destination.settings.callback?.timeoutMs ?? 0);
      record.correlation = { ...(record.correlation as Correlation), open: true, marksBefore };
      message.sleep(record.dueAt);
    },
  },

  recordFault: {
    update(_message, record, { outcome }, params) {
      record.fault = describeFault((params as { kind: FaultKind }).kind, record, outcome);
      // A redrive then keeps the key, or the items that were applied would be applied again.
      if (outcome?.partlyApplied && record.attempt)
        record.doubt ??= { number: record.attempt.number, startedAt: record.attempt.startedAt };
    },
  },

  clearFault: {
    update(_message, record) {
      record.fault = undefined;
    },
  },

  startOver: {
    update(message, record, { newKey }) {
      const { context, sequencer, dates } = message;
      if (dates && message.isExpired) record.expiresAt = dates.expiresAt = undefined;
      if (!sequencer.isWatched(record)) message.waitSince(context.steady.now());
      context.data.setReply(record, undefined);
      resetForRedrive(record, newKey);
      message.standing = standingOf(record, sequencer.destination.settings);
      message.sleep();
    },
  },

  noteSuccessor: {
    update(message, record, { successor, repeats }) {
      record.supersededBy = repeats ?? message.sequencer.handOver(message, record, successor);
    },
  },

  holdEntity: { tell: (message, record) => message.sequencer.hold(message, record) },
  rejoinLine: { tell: (message) => message.sequencer.arrive(message) },
  leaveLine: { tell: (message) => message.sequencer.leave(message) },
  notifySequencer: {
    tell: (message, record, { ending }) => message.sequencer.noteChange(message, record, ending),
  },
  sendFollowOn: { tell: ({ context }, _record, { followOn }) => followOn && context.admit(followOn) },

  reportFault: {
    tell({ context, sequencer }, record) {
      const { deadLetter } = sequencer.destination.settings;
      if (deadLetter !== undefined && !record.report) context.admit(faultReport(record, deadLetter));
    },
  },
};
