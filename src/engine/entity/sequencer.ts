import type { SequencerEvent, SequencerFact, SequencerState } from '../../../machines/sequencer.js';
import type { Facts } from '../../../machines/vocabulary.js';
import { isFinal, type Mark } from '../../model/message.js';
import type { VersionKey } from '../../model/version.js';
import { forgotten, heldUntil, NO_MARKS, withNextFence, withSent } from '../../store/marks.js';
import type { MarkRecord, MarksRecord, MessageRecord } from '../../store/records.js';
import { sequencerChart } from '../base/chart.js';
import { Flight } from '../destination/attempt.js';
import type { DestinationActor } from '../destination/destination-actor.js';
import type { Candidate } from '../destination/ready-queue.js';
import type { MessageActor } from '../message/message-actor.js';
import type { Verdict } from '../message/retry.js';
import { excluding, first, has, including, type Line, neighbours, sizeOf } from './line.js';
import { isOlder, mayBeOlder, mismatchAmong, type Rank, rankOf } from './rank.js';
import { actions } from './sequencer-actions.js';

/**
 * Keeps one entity's messages in order. A message without an entity has a sequencer to itself, with no marks.
 *
 * A complete message supersedes all before it, and whatever older arrives after it. So if one is waiting,
 * it is the first in line, or will be once the sequencer has finished `superseding`.
 *
 * Its methods are `private`, since `#` ones cost each instance a word.
 */
export class Sequencer implements Candidate {
  readonly destination: DestinationActor;
  readonly entity: string | undefined;
  state: SequencerState = sequencerChart.initial;
  turn: number | undefined = undefined;
  /** What stands for it in the watchdog's queues. Only the watchdog sets this. */
  tracked: MessageActor | undefined = undefined;
  /** What holds the entity: an attempt, or a message that awaits its callback. That message is out of the line. */
  #holder: Flight | MessageActor | undefined = undefined;
  #line: Line<MessageActor> = undefined;
  /** Messages that hold nothing: those not due yet, and those that came out of order. */
  #aside: Line<MessageActor> = undefined;
  /** Kept only while it is in use or costs nothing. */
  #marks: MarksRecord | undefined = undefined;

  constructor(destination: DestinationActor, entity: string | undefined) {
    this.destination = destination;
    this.entity = entity;
  }

  get flight(): Flight | undefined {
    return this.#holder instanceof Flight ? this.#holder : undefined;
  }

  get head(): MessageActor | undefined {
    return first(this.#line);
  }

  /** The newest complete message that is in line. */
  get successor(): MessageActor | undefined {
    const newest = this.destination.runtime.supersessions.successorIn(this) ?? this.head;
    return newest?.partial === false ? newest : undefined;
  }

  /** The message that has waited longest. One that is superseding has the wait of those that it has replaced so far. */
  get oldest(): MessageActor | undefined {
    const sending = this.state === 'sending' ? this.flight?.message : undefined;
    const superseding = this.destination.runtime.supersessions.successorIn(this);
    return longerWaiting(sending, longerWaiting(this.head, superseding));
  }

  /** Whether any message waits behind the first in line. */
  get hasFollowers(): boolean {
    return sizeOf(this.#line) > 1;
  }

  /** The steady time until which `settleMs` or a `Retry-After` holds the first in line. */
  get heldUntil(): number {
    return heldUntil(this.marks, this.head?.arrival, this.destination.record.lifts);
  }

  /** How many of the entity's messages are not final. */
  get backlog(): number {
    const holding = this.state === 'sending' || this.state === 'awaiting' ? 1 : 0;
    return holding + sizeOf(this.#line) + sizeOf(this.#aside);
  }

  /** In steady time. */
  get now(): number {
    return this.destination.runtime.steady.now();
  }

  get marks(): MarksRecord {
    const { name, runtime } = this.destination;
    this.#marks ??=
      (this.entity === undefined ? undefined : runtime.ledger.marks(name, this.entity)) ?? NO_MARKS;
    return this.#marks;
  }

  set marks(marks: MarksRecord) {
    if (this.entity === undefined) return;
    this.#marks = marks;
    this.destination.runtime.ledger.putMarks(this.destination.name, this.entity, marks);
  }

  /** What the marks fall back to if the attempt under way proves not to have been applied. */
  get marksBefore(): MarksRecord | undefined {
    return this.flight?.marksBefore ?? this.holderRecord()?.correlation?.marksBefore;
  }

  /** Why a new message with this version could not be ordered against the entity's others, if it could not. */
  mismatch(versionKey: VersionKey): string | undefined {
    const { sent, complete, epoch = 0 } = this.marks;
    const before = this.marksBefore;
    const newcomer = { epoch, versionKey, arrival: Number.POSITIVE_INFINITY };
    const known = [...neighbours(this.#line, newcomer), ...neighbours(this.#aside, newcomer)];
    if (sent) known.push(this.rank(sent));
    for (const mark of [complete, before?.sent, before?.complete]) {
      if (mark && mark.id !== sent?.id) known.push(this.rank(mark));
    }
    return mismatchAmong(newcomer, known, this.destination.settings.versionFormat);
  }

  /** Applies the ordering rules to a message that is new, has fallen due, or is redriven. `review` must follow. */
  arrive(message: MessageActor): void {
    this.remove(message);
    const facts = {
      obsolete: this.isObsolete(message),
      delayed: message.isDelayed,
      overtaken: this.isOvertaken(message),
      complete: !message.partial,
    };
    this.send('arrive', facts, message);
  }

  /** Puts a stored message back where it stood. `review` must follow. */
  restore(message: MessageActor, record: MessageRecord): void {
    if (message.state === 'sending') {
      this.enter('sending');
      this.#holder = new Flight(message, record, this.marks);
      this.#holder.leaving();
    } else if (message.state === 'awaiting') {
      this.enter('awaiting');
      this.#holder = message;
    } else if (message.isDelayed || record.fault?.kind === 'out_of_order') {
      this.setAside(message);
    } else {
      this.joinLine(message);
    }
  }

  /** Carries on with what a stored message had not finished superseding when the last process ended. */
  resumeSuperseding(message: MessageActor): void {
    if (message.partial || !has(this.#line, message) || !this.oldestBefore(message)) return;
    if (!isOlder(message, this.successor)) message.runtime.supersessions.postpone(message);
  }

  /** Puts back the hold of a handler that has been running since before the engine restarted. */
  adopt(flight: Flight): void {
    if (this.#holder) return;
    this.destination.ready.withdraw(this);
    this.enter('overrunning');
    this.#holder = flight;
  }

  joinLine(message: MessageActor): void {
    this.#line = including(this.#line, message);
  }

  setAside(message: MessageActor): void {
    this.#aside = including(this.#aside, message);
  }

  remove(message: MessageActor): void {
    this.#line = excluding(this.#line, message);
    this.#aside = excluding(this.#aside, message);
  }

  /** Brings the state in line with the messages, after any of them has changed. */
  review(): void {
    this.choose('review');
  }

  /** The destination has a slot for the first in line. */
  grant(): void {
    const head = this.head as MessageActor;
    if (this.divert(head)) return;
    // An older message that is delayed may be due already, and only waiting for the scheduler to reach it.
    const mayOvertake = this.oldestBefore(head) !== undefined && this.destination.runtime.scheduler.isBehind;
    this.send('grant', { held: mayOvertake || this.heldUntil > this.now }, head);
    // The message may have faulted instead of leaving.
    if (this.state === 'sending' && !this.flight) this.choose('finish');
    this.dropMarks();
  }

  /** The message has entered `sending`. The sent mark rises in the same commit. */
  depart(message: MessageActor, record: MessageRecord): void {
    const before = this.marks;
    const marks = withSent(before, record);
    this.marks = this.destination.settings.fence ? withNextFence(marks, record.updatedAt) : marks;
    this.remove(message);
    this.#holder = new Flight(message, record, before);
    this.destination.runtime.depart(this.#holder);
  }

  /** The attempt, or the wait for its callback, has ended, and the message has moved on. */
  finish(
    message: MessageActor,
    { kind, mayBeRunning, retryAfter }: Omit<Verdict, 'retry'>,
    overran = false,
  ): void {
    const acknowledged = message.state === 'awaiting';
    if (message.state === 'retrying' || message.state === 'faulted') this.joinLine(message);
    if (retryAfter !== undefined)
      this.marks = { ...this.marks, retryAfter, lifts: this.destination.record.lifts };
    // To wait for a callback was asked for, so the next message's wait begins now.
    if (this.state === 'awaiting' && isFinal(message.state) && message.state !== 'superseded')
      this.head?.waitSince(this.now);
    this.choose('finish', {
      acknowledged,
      overran,
      mayBeRunning,
      unapplied: kind === 'rejected' || kind === 'transient',
    });
    if (!overran) this.#holder = acknowledged ? message : undefined;
    this.dropMarks();
  }

  /** A callback has shown that a message was applied, which its attempts had left in doubt or denied. */
  confirm(message: MessageActor, record: MessageRecord): void {
    if (!this.isOvertaken(message)) this.marks = withSent(this.marks, record);
  }

  /** The handler that overran has ended, or its message was cancelled. */
  release(): void {
    this.#holder = undefined;
    this.choose('release');
  }

  /** Leaves memory, if it has nothing to look after. */
  retire(): void {
    if (this.state === 'idle' && this.#aside === undefined) this.destination.retire(this);
  }

  liftRetryAfter(): void {
    if (this.marks.retryAfter !== undefined) this.marks = { ...this.marks, retryAfter: undefined };
  }

  forget(): void {
    this.marks = forgotten(this.marks);
  }

  isObsolete(message: Rank): boolean {
    return isOlder(message, this.successor) || isOlder(message, this.rank(this.marks.complete));
  }

  isOvertaken(message: Rank): boolean {
    return mayBeOlder(message, this.rank(this.marks.sent));
  }

  /** The newest complete message accepted. */
  completeMark(): Mark | undefined {
    const mark = this.successor?.record() ?? this.marks.complete;
    return mark && { id: mark.id, version: mark.version };
  }

  /** The oldest message that waits, if it is older than `rank`. */
  oldestBefore(rank: Rank): MessageActor | undefined {
    const [inLine, aside] = [first(this.#line), first(this.#aside)];
    if (inLine && isOlder(inLine, rank)) return inLine;
    return aside && isOlder(aside, rank) ? aside : undefined;
  }

  holderRecord(): MessageRecord | undefined {
    return this.#holder instanceof Flight ? this.#holder.record : this.#holder?.record();
  }

  /** The last look at a message before it leaves. Returns true if it is not to leave after all. */
  private divert(head: MessageActor): boolean {
    for (const intercept of this.destination.runtime.interceptors) if (intercept(head)) return true;
    // A salvaged store, or another `versionFormat`, can leave a message in line that is older than the marks.
    if (!this.isOvertaken(head)) return false;
    this.arrive(head);
    this.review();
    return true;
  }

  private choose(event: SequencerEvent['type'], ending?: Facts<SequencerFact>): void {
    const { head } = this;
    const facts = {
      superseding: this.destination.runtime.supersessions.successorIn(this) !== undefined,
      empty: head === undefined,
      headFaulted: head?.state === 'faulted',
      headBackingOff: head?.dueAt !== undefined && head.dueAt > this.now,
      acknowledged: ending?.acknowledged,
      overran: ending?.overran,
      mayBeRunning: ending?.mayBeRunning,
      unapplied: ending?.unapplied,
    };
    this.send(event, facts, head as MessageActor);
    this.destination.watchdog.track(this);
    this.dropMarks();
  }

  private send(event: SequencerEvent['type'], facts: Facts<SequencerFact>, message: MessageActor): void {
    const step = sequencerChart.step(this.state, event, facts);
    if (!step) return;
    for (const observe of this.destination.runtime.host.observers) observe(this, step);
    this.enter(step.to);
    for (const { type } of step.actions) actions[type](this, message);
  }

  private enter(state: SequencerState): void {
    this.destination.tallies.moveSequencer(this, this.state, state);
    this.state = state;
  }

  private dropMarks(): void {
    if (!this.flight && this.#marks !== NO_MARKS) this.#marks = undefined;
  }

  private rank(mark: MarkRecord | undefined): Rank | undefined {
    return rankOf(mark, this.destination.settings.versionFormat);
  }
}

function longerWaiting(a: MessageActor | undefined, b: MessageActor | undefined): MessageActor | undefined {
  return a && (!b || a.since <= b.since) ? a : b;
}
