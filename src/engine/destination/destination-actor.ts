import type { DestinationState } from '../../../machines/destination.js';
import type { MessageState } from '../../../machines/message.js';
import type { SequencerState } from '../../../machines/sequencer.js';
import type { Submission } from '../../input/submission.js';
import { isFinal } from '../../model/message.js';
import type { Wait } from '../../model/wait.js';
import { causeOf } from '../../store/fault-counts.js';
import type { DestinationRecord, MessageRecord } from '../../store/records.js';
import type { DestinationStatus } from '../../store/store.js';
import type { Destination } from '../../transports/destination.js';
import type { Budget } from '../base/budget.js';
import type { Context } from '../base/context.js';
import type { Needs } from '../base/needs.js';
import { type Message, Sequencer, type SequencerHost } from '../entity/sequencer.js';
import type { Supersessions } from '../entity/supersessions.js';
import type { RunningAttempt } from './attempt.js';
import { Backlog } from './backlog.js';
import { Breaker } from './breaker.js';
import { missCallback } from './callbacks.js';
import type { Quota } from './capacity.js';
import { DestinationCore } from './destination-core.js';
import { Dispatcher, type Outbound } from './dispatcher.js';
import { Health } from './health.js';
import { Tallies } from './tallies.js';
import { Troubles } from './troubles.js';
import { Watchdog } from './watchdog.js';

/** The runtime, as a destination sees it. */
export interface DestinationContext extends Context, Outbound {
  readonly supersessions: Supersessions<Message>;
  /** The destinations that the next round visits, in the order of their turns. */
  readonly busy: Set<DestinationActor>;
}

/** One destination: its entities, and the parts that decide when their messages leave and whether they are stuck. */
export class DestinationActor extends DestinationCore implements SequencerHost {
  readonly backlog = new Backlog();
  readonly tallies = new Tallies();
  readonly breaker: Breaker = new Breaker(this);
  readonly troubles: Troubles = new Troubles(this);
  readonly health: Health = new Health(this, this.breaker, this.troubles);
  readonly watchdog: Watchdog = new Watchdog(this);
  readonly dispatcher: Dispatcher;
  readonly supersessions: Supersessions<Message>;
  /** Only a member has one. */
  readonly quota: Quota | undefined;
  /** Something has changed since a round last finished its visit. */
  needsVisit = false;
  acting: Sequencer | undefined;
  /** How often `pause` has been called in this runtime. */
  pauses = 0;
  readonly #runtime: DestinationContext;
  readonly #sequencers = new Map<string, Sequencer>();

  constructor(runtime: DestinationContext, name: string, definition: Destination<never> | undefined) {
    super(runtime, name, definition);
    this.#runtime = runtime;
    this.supersessions = runtime.supersessions;
    this.dispatcher = new Dispatcher(this, runtime);
  }

  get state(): DestinationState {
    return this.breaker.state;
  }

  get isDelivered(): boolean {
    return this.isConfigured;
  }

  get isGroup(): boolean {
    return false;
  }

  /** Whether it has no message that is not final, and no request or handler that still runs. */
  get isEmpty(): boolean {
    return (
      this.backlog.isEmpty &&
      this.dispatcher.capacity.requests.size === 0 &&
      !this.tallies.entities.get('overrunning')
    );
  }

  /** Whether messages come as fast as they leave. */
  get isFlooded(): boolean {
    return !this.dispatcher.notes.isEmpty;
  }

  /** How many messages stay as they are, because their destination is not configured. */
  get stranded(): number {
    return this.isConfigured ? 0 : this.backlog.size;
  }

  /** Itself, and if it is a group, the members that are in memory. */
  withMembers(): DestinationActor[] {
    return [this];
  }

  /** What holds all of its messages, in steady time. */
  holds(): Wait[] {
    return this.dispatcher.capacity.holds(this.context.steady.now());
  }

  /** Asks for its own record, which only a member can lack. */
  checkLoaded(_needs: Needs): boolean {
    return true;
  }

  /** Throws if it has limits of its own, and so many more messages like this one would break them. */
  checkAdmits(_submission: Pick<Submission, 'member' | 'version'>, _count: number): void {}

  markBusy(): void {
    if (this.needsVisit) return;
    this.needsVisit = true;
    this.#runtime.busy.add(this);
  }

  /** Starts what may leave, and raises the alerts that are due. It stays busy if it needs a load or more budget. */
  visit(budget: Budget, needs: Needs): void {
    const hasDispatched = !this.isConfigured || this.dispatcher.dispatch(budget, needs);
    const hasReviewed = !this.isConfigured || this.watchdog.review(budget, needs);
    this.needsVisit = !hasDispatched || !hasReviewed;
  }

  /** To be called as a commit is sealed. Returns how the destination stands in it. */
  seal(): DestinationStatus | undefined {
    const { needsVisit } = this;
    this.dispatcher.notes.seal(this.#runtime.roundMs);
    // To save the notes is no reason for another visit.
    this.needsVisit = needsVisit;
    return this.status();
  }

  status(): DestinationStatus {
    const { record, backlog, tallies, troubles, watchdog } = this;
    return {
      record: { ...record, counts: { ...record.counts }, mayLeave: undefined },
      state: this.state,
      counts: { ...backlog.counts, ...record.counts },
      entities: Object.fromEntries(tallies.entities),
      faults: tallies.faults.groups,
      blockedEntities: tallies.blocked.size,
      stuckEntities: troubles.alerted.size,
      waitingSince: watchdog.waitingSince,
      isIdle: tallies.isIdle,
    };
  }

  override restore(record: DestinationRecord): void {
    super.restore(record);
    this.breaker.restore(record);
    if (record.recentStarts) this.dispatcher.capacity.rate.restore(record.recentStarts);
  }

  /** The entity's sequencer. One with no messages stays in memory only while the cache has its marks. */
  sequencer(entity: string | undefined): Sequencer {
    if (entity === undefined) return new Sequencer(this, entity);
    let sequencer = this.#sequencers.get(entity);
    if (!sequencer) {
      sequencer = new Sequencer(this, entity);
      this.#sequencers.set(entity, sequencer);
      this.context.occupancy.countEntity(entity, 1);
    }
    return sequencer;
  }

  /** The entity's sequencer, if it is in memory. */
  findSequencer(entity: string | undefined): Sequencer | undefined {
    return entity === undefined ? undefined : this.#sequencers.get(entity);
  }

  retire(sequencer: Sequencer): void {
    const { entity } = sequencer;
    if (entity === undefined || this.#sequencers.get(entity) !== sequencer) return;
    this.#sequencers.delete(entity);
    this.context.occupancy.countEntity(entity, -1);
  }

  /** The message is new, or has been recovered. */
  add(message: Message): void {
    this.backlog.add(message);
    this.context.occupancy.countMessage(message.versionKey, message.sequencer.entity, 1);
  }

  /** The message has become final. */
  remove(message: Message): void {
    this.backlog.remove(message);
    this.context.occupancy.countMessage(message.versionKey, message.sequencer.entity, -1);
  }

  /** Takes a message out of all counts before it changes, and puts it back in afterwards. */
  count(message: Message, { fault, attempt, batch }: MessageRecord, change: 1 | -1): void {
    const { state, isDelayed } = message;
    this.markBusy();
    if (batch !== undefined) this.dispatcher.batcher.count(message, batch, change);
    if (isFinal(state)) this.countFinal(state, change);
    else this.backlog.counts[state] += change;
    if (isDelayed) this.tallies.delayed += change;
    const cause = state === 'faulted' && causeOf({ fault, attempt });
    if (cause) this.tallies.faults.add(cause, change);
  }

  countFinal(state: MessageState, change: 1 | -1): void {
    const { counts } = this.update();
    counts[state] = (counts[state] ?? 0) + change;
  }

  countSequencer(sequencer: Sequencer, to: SequencerState): void {
    this.tallies.moveSequencer(sequencer, to);
  }

  missCallback(message: Message): void {
    missCallback(message, this.troubles);
  }

  /** The attempts whose code may be running in this process, and that hold an entity. */
  runningHandlers(): RunningAttempt[] {
    if (!this.isLocal) return [];
    return [...this.#sequencers.values()].flatMap(({ attempt }) => (attempt as RunningAttempt) ?? []);
  }

  pause(): void {
    this.pauses++;
    this.breaker.send('pause');
  }

  resume(): void {
    this.breaker.send('resume');
  }

  /** Ends the waits that all of its messages share: a `Retry-After`, and the breaker's cool-down. */
  hurry(): void {
    if (this.record.retryAfter > 0) this.update().retryAfter = 0;
    this.breaker.hurry();
  }

  /** The same, and every entity's `Retry-After`. Those of idle entities are only on disk, and now count no more. */
  endSharedWaits(): void {
    this.hurry();
    this.update().lifts = (this.record.lifts ?? 0) + 1;
    for (const sequencer of this.#sequencers.values()) if (sequencer.state === 'settling') sequencer.review();
  }

  /** What a command has to wait for before it can use the definition. Only a member can lack that. It may refuse. */
  awaitedDefinition(): Promise<void> | undefined {
    return undefined;
  }

  /** Only a member has anything to load again. */
  reload(): void {}

  /** Takes up the settings that `configure` has changed. */
  retune(): void {
    this.settings = this.currentSettings();
    // The new settings may not allow notes.
    this.withdrawNotes();
    // With no breaker there is no failure on record, and so nothing to keep it open.
    if (!this.settings.breaker) this.breaker.reset();
  }

  withdrawNotes(): void {
    this.dispatcher.notes.clear();
    this.markBusy();
  }

  /** Takes its entities out of the cache. The store must have all of their changes. */
  protected dropEntities(): void {
    for (const sequencer of this.#sequencers.values()) {
      this.context.data.cache.entities.delete(sequencer);
      this.retire(sequencer);
    }
  }
}
