import type { MessageEvent, MessageFact, MessageState } from '../../../machines/message.js';
import type { Facts } from '../../../machines/vocabulary.js';
import type { Submission } from '../../input/submission.js';
import { arrivalOf } from '../../model/id.js';
import { isFinal } from '../../model/message.js';
import type { VersionKey } from '../../model/version.js';
import { missing } from '../../store/failures.js';
import type { MessageRecord } from '../../store/records.js';
import { extendHistory } from '../../store/state-history.js';
import type { Outcome } from '../../transports/transport.js';
import { messageChart } from '../base/chart.js';
import type { Sleeper } from '../base/scheduler.js';
import type { Standing } from '../destination/ready-queue.js';
import type { Rank } from '../entity/rank.js';
import type { Sequencer } from '../entity/sequencer.js';
import { missDeadline } from '../inputs/callback.js';
import type { Runtime } from '../loop/runtime.js';
import { DateAlarm } from './date-alarm.js';
import { journal, reasonFor } from './journal.js';
import { actions, standingOf } from './message-actions.js';

/** What an event brings for the actions, beside the facts that it brings for the guards. */
export interface Cause {
  /** The message's record, if the sender has it at hand. */
  record?: MessageRecord;
  /** The message that supersedes it, if that is not first in line yet. */
  successor?: MessageActor;
  /** In steady time. */
  retryAt?: number;
  /** The outcome that may fault it. */
  outcome?: Outcome;
  newKey?: boolean;
  /** What tells the receiver of a cancel. */
  followOn?: Submission;
}

/**
 * A message that is not final. There can be millions, so it holds only what ordering and scheduling need,
 * and fetches its record for each event. Its methods are `private`, since `#` ones cost each instance a word.
 */
export class MessageActor implements Rank, Sleeper {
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
  /** The steady time since which its change has waited. */
  since: number;
  wakeAt: number | undefined = undefined;

  constructor(sequencer: Sequencer, record: MessageRecord, versionKey: VersionKey) {
    this.sequencer = sequencer;
    this.arrival = arrivalOf(record.id);
    this.epoch = record.epoch ?? 0;
    this.versionKey = versionKey;
    this.partial = record.partial === true;
    this.state = record.state;
    this.standing = standingOf(record, sequencer);
    this.dueAt = record.state === 'awaiting' ? undefined : record.dueAt;
    this.since = this.isDelayed ? Number.POSITIVE_INFINITY : record.since;
    const waitsForDate = this.isDelayed && record.dated;
    this.dates =
      waitsForDate || record.expiresAt !== undefined ? new DateAlarm(this, record.expiresAt) : undefined;
    sequencer.destination.backlog.add(this);
    this.runtime.occupancy.countMessage(versionKey, sequencer.entity, 1);
    this.count(record, 1);
    if (waitsForDate) this.sleep(undefined, record.dueAt);
    else this.sleep(this.isDelayed || this.state === 'awaiting' ? record.dueAt : undefined);
  }

  get runtime(): Runtime {
    return this.sequencer.destination.runtime;
  }

  get isDelayed(): boolean {
    return this.state === 'pending' && this.dueAt !== undefined;
  }

  get isExpired(): boolean {
    const expiresAt = this.dates?.expiresAt;
    return expiresAt !== undefined && expiresAt <= this.runtime.clock.now();
  }

  record(): MessageRecord {
    const { flight } = this.sequencer;
    if (flight?.message === this && this.state === 'sending') return flight.record;
    return this.runtime.ledger.message(this.arrival) ?? missing('the record', `number ${this.arrival}`);
  }

  /** Returns false, and does nothing, if the machine does not take the event in the present state. */
  send(event: MessageEvent['type'], facts?: Facts<MessageFact>, cause: Cause = {}): boolean {
    const step = messageChart.step(this.state, event, facts);
    if (!step) return false;
    const { runtime } = this;
    const { backlog } = this.sequencer.destination;
    const record = cause.record ?? this.record();
    for (const observe of runtime.host.observers) observe(this, step);

    backlog.remove(this);
    this.count(record, -1);
    record.state = this.state = step.to;
    record.stateHistory = extendHistory(record.stateHistory, step.to);
    record.dueAt = this.dueAt = undefined;
    record.updatedAt = runtime.clock.now();
    if (!isFinal(step.to)) backlog.add(this);
    this.sleep();

    // The transition takes its number before any that its actions cause.
    const transition = journal(runtime, record, step.from, event, step.facts);
    for (const { type, params } of step.actions) actions[type](this, record, cause, params);
    if (this.state === step.to) this.count(record, 1);
    transition.attempt = record.attempt?.number ?? 0;
    transition.reason = reasonFor(record);
    runtime.ledger.putMessage(this.arrival, record);
    return true;
  }

  /** Sleeps until the steady time `at` or the wall time `date`, or until it expires if that comes sooner. */
  sleep(at?: number, date?: number): void {
    if (!this.sequencer.destination.definition) return;
    this.runtime.scheduler.waits.set(this, at);
    this.dates?.set(date);
  }

  waitSince(since: number): void {
    const { sequencer } = this;
    const record = this.record();
    if (sequencer.tracked === this) sequencer.destination.watchdog.untrack(sequencer);
    record.since = this.since = since;
    this.runtime.ledger.putMessage(this.arrival, record);
  }

  /** It takes the place of `other`, so the entity has waited since the earlier of the two. */
  takeOverWait(other: MessageActor): void {
    if (other.since < this.since) this.waitSince(other.since);
  }

  /** Ends its backoff. */
  hurry(): void {
    if (this.state !== 'retrying') return;
    const record = this.record();
    record.dueAt = this.dueAt = Math.min(this.dueAt as number, this.runtime.steady.now());
    this.runtime.ledger.putMessage(this.arrival, record);
    this.sleep();
  }

  wake(): void {
    if (this.state === 'sending') {
      this.sequencer.flight?.timeOut();
      return;
    }
    if (this.state === 'awaiting') {
      missDeadline(this);
      return;
    }
    if (this.isDelayed) this.fallDue();
    if (this.isExpired) this.send('expire');
    this.sleep();
    this.sequencer.review();
  }

  private count({ state, fault, size }: MessageRecord, change: 1 | -1): void {
    const { destination } = this.sequencer;
    if (state === 'faulted' && fault) destination.tallies.countFault(fault, change);
    if (state === 'sending') destination.sendingBytes += change * size;
  }

  private fallDue(): void {
    const { backlog } = this.sequencer.destination;
    const record = this.record();
    backlog.remove(this);
    record.dueAt = this.dueAt = undefined;
    backlog.add(this);
    this.waitSince(this.runtime.steady.now());
    this.sequencer.arrive(this);
  }
}
