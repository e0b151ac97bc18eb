import type {
  SequencerAction,
  SequencerEvent,
  SequencerFact,
  SequencerState,
} from '../../../machines/sequencer.js';
import type { Facts } from '../../../machines/vocabulary.js';
import { isFinal } from '../../model/message.js';
import type { Wait } from '../../model/wait.js';
import { retryAfterUntil, settlingUntil, withoutSent, withSent, withSettling } from '../../store/marks.js';
import type { MarksRecord, MessageRecord } from '../../store/records.js';
import { sequencerChart } from '../base/chart.js';
import type { Needs } from '../base/needs.js';
import { MessageActor, type Owner } from '../message/message-actor.js';
import { type Ending, type RetryRules, retryFacts } from '../message/retry.js';
import { EntityOrder, type OrderRules } from './entity-order.js';
import { newestOf } from './rank.js';
import type { Supersessions } from './supersessions.js';

/** A message's actor, with its sequencer in full. */
export type Message = MessageActor<Sequencer>;

/** An attempt, as the entity that it holds sees it. */
export interface HoldingAttempt {
  readonly message: Message;
  readonly record: MessageRecord;
  readonly marksBefore: MarksRecord | undefined;
  cancel(): Ending;
}

/** A sequencer's destination, as the sequencer sees it. `DestinationActor` says what each member does. */
export interface SequencerHost extends OrderRules, RetryRules {
  readonly isConfigured: boolean;
  /** The sequencer whose own actions are running. It reviews its line when they are done, and not in their midst. */
  acting: Sequencer | undefined;
  readonly supersessions: Supersessions<Message>;
  readonly troubles: {
    has(sequencer: Sequencer): boolean;
    checkLoaded(sequencer: Sequencer, needs: Needs): boolean;
    noteFault(message: Message, record: MessageRecord): void;
    noteProgress(sequencer: Sequencer): void;
  };
  readonly watchdog: {
    track(sequencer: Sequencer): void;
    untrack(sequencer: Sequencer): void;
  };
  readonly dispatcher: {
    offer(sequencer: Sequencer, head: Message): void;
    withdraw(sequencer: Sequencer): void;
    forget(sequencer: Sequencer): void;
    startAttempt(message: Message, record: MessageRecord, marksBefore: MarksRecord): HoldingAttempt;
  };
  checkLoaded(needs: Needs): boolean;
  add(message: Message): void;
  remove(message: Message): void;
  count(message: Message, record: MessageRecord, change: 1 | -1): void;
  countSequencer(sequencer: Sequencer, to: SequencerState): void;
  missCallback(message: Message): void;
  retire(sequencer: Sequencer): void;
}

/** How a wait for a callback ends if none comes: the receiver may still be working. */
const NO_ANSWER: Ending = { kind: 'unknown', mayBeRunning: true };

/** Runs the sequencer machine for one entity: which of its messages may go next, and when. */
export class Sequencer extends EntityOrder<Message, SequencerHost> implements Owner {
  state: SequencerState = sequencerChart.initial;
  /** Its place in the ready queue. Only the queue sets these. */
  previous: Sequencer | undefined = undefined;
  next: Sequencer | undefined = undefined;
  sweepPosition: number | undefined = undefined;
  /** The message that stands for it in the watchdog's queues. Only the watchdog sets this. */
  tracked: Message | undefined = undefined;
  /** What holds the entity: an attempt, or a message that awaits its callback. That message is out of the line. */
  #holder: HoldingAttempt | Message | undefined = undefined;

  get attempt(): HoldingAttempt | undefined {
    return this.#holder instanceof MessageActor ? undefined : this.#holder;
  }

  /** The message that is `sending` or `awaiting`. */
  get active(): Message | undefined {
    if (this.#holder instanceof MessageActor) return this.#holder;
    return this.state === 'sending' ? this.#holder?.message : undefined;
  }

  /** The message that has waited longest. One that is superseding has the wait of those that it has replaced so far. */
  get oldest(): Message | undefined {
    const sending = this.state === 'sending' ? this.active : undefined;
    return longerWaiting(sending, longerWaiting(this.head, this.superseding));
  }

  /** The newest of its messages that are not final. */
  get newest(): Message | undefined {
    return newestOf([this.active, ...this.lastWaiting()]);
  }

  /** How many of the entity's messages are not final. */
  get backlog(): number {
    return this.waiting + (this.active ? 1 : 0);
  }

  get marksBefore(): MarksRecord | undefined {
    return this.attempt?.marksBefore ?? this.holderRecord()?.correlation?.marksBefore;
  }

  /** Whether the first in line would leave if it were granted a slot now. */
  get isClear(): boolean {
    const head = this.head as Message;
    return (
      !head.isExpired && !this.oldestBefore(head) && !this.isOvertaken(head) && this.heldUntil <= this.now
    );
  }

  protected get superseding(): Message | undefined {
    return this.destination.supersessions.successorIn(this);
  }

  /**
   * Asks for all that one event for the entity can touch, and returns whether that is loaded. An event takes at most
   * one message from the front of the line, so the first two are enough.
   */
  checkLoaded(needs: Needs): boolean {
    const { misses } = needs;
    const { destination, entity, attempt, active, head, follower, superseding } = this;
    destination.checkLoaded(needs);
    if (entity !== undefined) needs.marks(this, destination.name, entity);
    if (active && attempt) needs.keep(attempt.record);
    else if (active) needs.record(active.arrival);
    if (head) needs.record(head.arrival);
    if (follower) needs.record(follower.arrival);
    if (superseding) needs.record(superseding.arrival);
    destination.troubles.checkLoaded(this, needs);
    return needs.misses === misses;
  }

  /** The entity's messages that are not final. */
  messages(): Message[] {
    return [...(this.active ? [this.active] : []), ...this.waitingMessages()];
  }

  holderRecord(): MessageRecord | undefined {
    return this.#holder instanceof MessageActor ? this.#holder.record() : this.#holder?.record;
  }

  /** What its entity holds a waiting message for, in steady time. Some of the times may have passed. */
  holdsOn(message: Message): Wait[] {
    const { marks, destination, state } = this;
    if (message.isDelayed) return [{ reason: 'delayed', until: message.delayedUntil }];
    if (state === 'overrunning' || state === 'superseding') return [{ reason: state }];
    const first = this.holderRecord() ?? (this.head as Message).record();
    if (first.arrival !== message.arrival)
      return [{ reason: 'behind', behind: { id: first.id, version: first.version, state: first.state } }];
    return [
      { reason: 'retry_after', until: retryAfterUntil(marks, destination.record.lifts) },
      { reason: 'settling', until: settlingUntil(marks, message.arrival) },
      { reason: 'backoff', until: message.dueAt ?? 0 },
    ];
  }

  /** Applies the ordering rules to a message that is new, has fallen due, or is redriven. */
  arrive(message: Message): void {
    this.remove(message);
    const facts = {
      obsolete: this.isObsolete(message),
      delayed: message.isDelayed,
      overtaken: this.isOvertaken(message),
      complete: !message.partial,
    };
    this.send('arrive', facts, message);
    this.review();
  }

  /** Chooses the state that fits the line. It needs nothing loaded. */
  review(): void {
    this.choose('review');
  }

  /** The destination has a slot for the first in line. */
  grant(): void {
    const head = this.head as Message;
    // A salvaged store, or another `versionFormat`, can leave a message in line that is older than the marks.
    if (this.isOvertaken(head)) {
      this.arrive(head);
      return;
    }
    // A delayed message may be due already, and only waiting for the scheduler to reach it. It may go first, or replace this one.
    const mayBeDue = this.hasSetAside && this.destination.context.scheduler.isBehind;
    this.send('grant', { held: mayBeDue || this.heldUntil > this.now }, head);
    // The message may have faulted instead of leaving.
    if (this.state === 'sending' && !this.#holder) this.choose('finish');
  }

  /** The message has entered `sending`. The sent mark rises in the same commit. */
  hold(message: Message, record: MessageRecord): void {
    const before = this.marks;
    this.marks = withSent(before, record);
    this.remove(message);
    this.#holder = this.destination.dispatcher.startAttempt(message, record, before);
  }

  /** The message has become final. */
  leave(message: Message): void {
    this.remove(message);
    this.destination.remove(message);
    if (message.state !== 'superseded') this.destination.troubles.noteProgress(this);
  }

  /** The message has made a transition. If it held the entity, `ending` says how that has ended. */
  noteChange(message: Message, record: MessageRecord, ending = NO_ANSWER): void {
    if (message.state === 'faulted') this.destination.troubles.noteFault(message, record);
    if (message === this.active) this.finish(message, ending);
    else if (this.destination.acting !== this) this.review();
  }

  /** The message has been superseded. Returns the id of the one that replaces it, which takes over its wait. */
  handOver(message: Message, record: MessageRecord, successor = this.successor): string | undefined {
    if (this.isWatched(record)) successor?.takeOverWait(message);
    return (successor?.record() ?? this.marks.complete)?.id;
  }

  /** The wait of a dead letter that nobody was to be alerted of must not make the entity's next message overdue. */
  isWatched({ fault }: MessageRecord): boolean {
    return !fault || (fault.kind !== 'out_of_order' && this.destination.troubles.has(this));
  }

  /** To be called before the message's `since` changes, since the watchdog sorts by it. */
  stopTracking(message: Message): void {
    if (this.tracked === message) this.destination.watchdog.untrack(this);
  }

  abortAttempt(): Ending | undefined {
    return this.attempt?.cancel();
  }

  /** A delay, a backoff, a hold or the wait for a callback has ended, or the message has expired. */
  wake(message: Message): void {
    if (message.state === 'awaiting') {
      this.destination.missCallback(message);
      return;
    }
    if (message.isDelayed) {
      message.endDelay();
      this.arrive(message);
    }
    if (message.isExpired) message.send('expire');
    message.sleep();
    this.review();
  }

  /** Ends what the message itself waits for: its backoff, and the entity's `Retry-After`. */
  hurry(message: Message): void {
    message.endBackoff();
    if (this.marks.retryAfter !== undefined) this.marks = { ...this.marks, retryAfter: undefined };
    this.review();
  }

  /** A request of this message may still be running, so the entity's other messages wait for `settleMs`. */
  holdOthers({ arrival }: MessageRecord): void {
    this.marks = withSettling(this.marks, arrival, this.now + this.destination.settings.settleMs);
  }

  /** The handler that overran has ended, or its message was cancelled. */
  release(): void {
    this.#holder = undefined;
    this.choose('release');
  }

  /** Recovery puts back what held the entity: an attempt, a wait for a callback, or a handler that is still running. */
  restoreHold(state: 'sending' | 'awaiting' | 'overrunning', holder: HoldingAttempt | Message): void {
    if (state === 'overrunning' && this.#holder) return;
    this.destination.dispatcher.withdraw(this);
    this.enter(state);
    this.#holder = holder;
  }

  evict(): void {
    if (!this.attempt) this.dropMarks();
    this.retire();
  }

  /** Leaves memory, if it has no messages and the store has all of its changes. */
  retire(): void {
    if (this.state !== 'idle') return;
    this.destination.dispatcher.forget(this);
    if (this.waiting > 0) return;
    if (!this.destination.context.data.cache.entities.has(this)) this.destination.retire(this);
  }

  private finish(message: Message, { kind, mayBeRunning, retryAfter, overran }: Ending): void {
    const acknowledged = message.state === 'awaiting';
    if (message.state === 'retrying' || message.state === 'faulted') this.joinLine(message);
    if (retryAfter !== undefined)
      this.marks = { ...this.marks, retryAfter, lifts: this.destination.record.lifts };
    // The wait for a callback was asked for, so the next message's wait begins only now.
    if (this.state === 'awaiting' && isFinal(message.state) && message.state !== 'superseded')
      this.head?.waitSince(this.now);
    const unapplied = kind === 'rejected' || kind === 'transient';
    this.choose('finish', { acknowledged, overran, mayBeRunning, unapplied });
    if (!overran) this.#holder = acknowledged ? message : undefined;
  }

  private choose(event: SequencerEvent['type'], ending?: Facts<SequencerFact>): void {
    const { head } = this;
    const facts = {
      superseding: this.superseding !== undefined,
      empty: head === undefined,
      headFaulted: head?.state === 'faulted',
      headBackingOff: head?.dueAt !== undefined && head.dueAt > this.now,
      acknowledged: ending?.acknowledged,
      overran: ending?.overran,
      mayBeRunning: ending?.mayBeRunning,
      unapplied: ending?.unapplied,
    };
    this.send(event, facts, head as Message);
    this.destination.watchdog.track(this);
  }

  private send(event: SequencerEvent['type'], facts: Facts<SequencerFact>, message: Message): void {
    const step = sequencerChart.step(this.state, event, facts);
    if (!step) return;
    const { destination } = this;
    for (const observe of destination.context.environment.observers) observe(this, step);
    this.enter(step.to);
    const outer = destination.acting;
    destination.acting = this;
    for (const { type } of step.actions) actions[type](this, message);
    destination.acting = outer;
  }

  private enter(state: SequencerState): void {
    this.destination.countSequencer(this, state);
    this.state = state;
  }
}

/** What the sequencer machine's actions do. The message is the arrival, or else the first in line. */
const actions: Record<SequencerAction, (sequencer: Sequencer, message: Message) => void> = {
  supersedeArrival: (_sequencer, arrival) => arrival.send('supersede'),
  faultArrival: (_sequencer, arrival) => arrival.send('overtake'),
  setAside: (sequencer, arrival) => sequencer.setAside(arrival),
  supersedeEarlier: ({ destination }, arrival) => destination.supersessions.begin(arrival),
  offerHead: (sequencer, head) => sequencer.destination.dispatcher.offer(sequencer, head),
  withdrawHead: (sequencer) => sequencer.destination.dispatcher.withdraw(sequencer),
  wakeAfterBackoff: (_sequencer, head) => head.sleep(head.dueAt),
  holdNext: (sequencer) => sequencer.holdOthers(sequencer.holderRecord() as MessageRecord),
  retire: (sequencer) => sequencer.retire(),

  joinLine(sequencer, arrival) {
    const { head } = sequencer;
    sequencer.joinLine(arrival);
    if (head && sequencer.head === arrival) arrival.takeOverWait(head);
  },

  wakeAfterHold(sequencer, head) {
    const until = sequencer.heldUntil;
    if (until > sequencer.now) head.sleep(until);
    else head.context.scheduler.whenCaughtUp(() => sequencer.state === 'settling' && sequencer.review());
  },

  dispatchHead({ destination }, head) {
    const { unrepeatable, exhausted } = retryFacts(head.record(), destination);
    head.send('dispatch', { expired: head.isExpired, unrepeatable, exhausted });
  },

  restoreMarks(sequencer) {
    const before = sequencer.marksBefore;
    if (before) sequencer.marks = withoutSent(sequencer.marks, before);
  },
};

function longerWaiting(a: Message | undefined, b: Message | undefined): Message | undefined {
  return a && (!b || a.since <= b.since) ? a : b;
}
