import type { DestinationState } from '../../../machines/destination.js';
import type { MessageState } from '../../../machines/message.js';
import { limits } from '../../model/limits.js';
import { defaultSettings, type Settings, type Tuning, tune } from '../../model/settings.js';
import type { DestinationRecord } from '../../store/records.js';
import type { Destination } from '../../transports/destination.js';
import type { Transport } from '../../transports/transport.js';
import type { Budget } from '../base/budget.js';
import type { Sleeper } from '../base/scheduler.js';
import { Sequencer } from '../entity/sequencer.js';
import type { Runtime } from '../loop/runtime.js';
import type { Setback } from '../message/diagnosis.js';
import type { Flight } from './attempt.js';
import { Backlog } from './backlog.js';
import { Breaker, type Pass } from './breaker.js';
import { RateLimiter } from './rate-limiter.js';
import { ReadyQueue } from './ready-queue.js';
import { Tallies } from './tallies.js';
import { Watchdog } from './watchdog.js';

/** The bodies of one destination's attempts, together. Only a raised `concurrency` can reach it. */
const SENDING_BYTES = defaultSettings.concurrency * limits.bodyBytes;
/** What waited while no broker ran gets this long to go, before it counts as stuck. */
const START_UP_MS = 60_000;

/** Decides when one destination's messages may leave: concurrency, rate limit, breaker and pause. */
export class DestinationActor {
  readonly name: string;
  readonly runtime: Runtime;
  /**
   * Absent for a destination that is in the store but not in the options. Its messages then stay as they are, since
   * their order, their timers and their attempts all depend on its settings.
   */
  readonly definition: Destination<never> | undefined;
  readonly transport: Transport | undefined;
  readonly backlog = new Backlog();
  readonly tallies = new Tallies();
  readonly ready = new ReadyQueue<Sequencer>();
  readonly breaker: Breaker;
  readonly watchdog: Watchdog;
  settings: Settings;
  /** The size of the bodies of the messages that are `sending`. */
  sendingBytes = 0;
  /** No alert is raised before this steady time. The first failure ends the wait. */
  quietUntil: number;
  #record: DestinationRecord;
  #suspect: Flight | undefined;
  readonly #sequencers = new Map<string, Sequencer>();
  readonly #rate = new RateLimiter();
  /** Only brings on the next round of dispatching. */
  readonly #reopening: Sleeper;

  constructor(runtime: Runtime, name: string, definition: Destination<never> | undefined) {
    this.name = name;
    this.runtime = runtime;
    this.definition = definition;
    this.transport = definition?.connect();
    this.settings = definition?.settings ?? defaultSettings;
    this.breaker = new Breaker(this);
    this.watchdog = new Watchdog(this);
    this.quietUntil = runtime.steady.now() + Math.min(START_UP_MS, this.settings.stuckAfterMs);
    this.#record = { name, paused: false, retryAfter: 0, counts: {} };
    this.#reopening = runtime.scheduler.waits.alarm(() => {});
  }

  get state(): DestinationState {
    return this.breaker.state;
  }

  get record(): Readonly<DestinationRecord> {
    return this.#record;
  }

  /** Some services call back only once, so nothing is sent while nobody would hear it. */
  get needsEndpoint(): boolean {
    const { baseUrl, servers } = this.runtime.host.callbacks;
    return this.settings.callback !== undefined && baseUrl !== undefined && servers.size === 0;
  }

  /** The record, for a change that goes into the next commit. */
  update(): DestinationRecord {
    this.runtime.ledger.putDestination(this.#record);
    return this.#record;
  }

  restore(record: DestinationRecord): void {
    this.#record = record;
    this.breaker.restore(record);
  }

  /** The entity's sequencer, which stays in memory until it retires. */
  sequencer(entity: string | undefined): Sequencer {
    if (entity === undefined) return new Sequencer(this, entity);
    let sequencer = this.#sequencers.get(entity);
    if (!sequencer) {
      sequencer = new Sequencer(this, entity);
      this.#sequencers.set(entity, sequencer);
      this.runtime.occupancy.countEntity(entity, 1);
    }
    return sequencer;
  }

  /** The same for a look only: an idle entity's sequencer is not kept. */
  peek(entity: string | undefined): Sequencer {
    return (entity === undefined ? undefined : this.#sequencers.get(entity)) ?? new Sequencer(this, entity);
  }

  retire({ entity }: Sequencer): void {
    if (entity !== undefined && this.#sequencers.delete(entity))
      this.runtime.occupancy.countEntity(entity, -1);
  }

  /** The attempts that take up a slot. */
  flights(): Flight[] {
    if (!this.definition) return [];
    return this.backlog.sending.valuesArray().flatMap(({ sequencer }) => sequencer.flight ?? []);
  }

  /** The attempts whose code may be running in this process, and that hold an entity. */
  runningHandlers(): Flight[] {
    return this.definition?.isLocal
      ? [...this.#sequencers.values()].flatMap(({ flight }) => flight ?? [])
      : [];
  }

  /** Grants free slots to waiting entities. Returns true if it stopped only because it had used up `budget`. */
  dispatch(budget: Budget): boolean {
    const now = this.runtime.steady.now();
    while (!budget.isSpent) {
      if (!this.#hasSlot() || !this.#mayStart(now)) return false;
      const { pass } = this.breaker;
      const sequencer = this.ready.take({
        untried: this.#claimOfUntried(pass),
        suspects: this.#suspect?.hasEnded !== false,
      });
      if (!sequencer) return false;
      budget.spend(() => sequencer.grant());
      if (sequencer.flight) this.#occupy(sequencer.flight, pass, now);
    }
    return true;
  }

  /** Whether the receiver has taken a message that left after the transition `seq`. */
  hasTakenSince(seq: number): boolean {
    return (this.#record.takenSeq ?? 0) > seq;
  }

  noteSuccess(flight: Flight, at: number): void {
    const record = this.update();
    record.takenSeq = Math.max(record.takenSeq ?? 0, flight.seq);
    record.lastSuccessAt = at;
    record.failing = undefined;
    this.breaker.reset();
  }

  noteFailure(flight: Flight, { diagnosis, failure, holdsEntity, isUnrepeatable }: Setback): void {
    const isAnswering = diagnosis !== 'unreachable' && diagnosis !== 'unwilling';
    Object.assign(this.update(), {
      lastFailure: failure,
      failedId: flight.record.id,
      failing: isAnswering ? 'answering' : 'down',
    });
    this.quietUntil = 0;
    this.watchdog.troubles.noteFailure(flight.message, failure, holdsEntity);
    if (diagnosis === 'declined') this.breaker.send('answer');
    // Where an error makes a dead letter of its message, trials would make dead letters of the backlog.
    else if (diagnosis) this.breaker.countFailure(isAnswering && !isUnrepeatable ? 'err' : 'fail', flight);
  }

  /** The receiver has asked to be sent nothing until this steady time. */
  hold(until: number): void {
    if (until > this.#record.retryAfter) this.update().retryAfter = until;
  }

  /** Ends the waits that all of its messages share: a `Retry-After`, and the breaker's cool-down. */
  hurry(): void {
    if (this.#record.retryAfter > 0) this.update().retryAfter = 0;
    this.breaker.hurry();
  }

  /** Ends every entity's `Retry-After`. Those of idle entities are only on disk, and now count no more. */
  liftEntityHolds(): void {
    this.update().lifts = (this.#record.lifts ?? 0) + 1;
    for (const sequencer of this.#sequencers.values()) if (sequencer.state === 'settling') sequencer.review();
  }

  configure(tuning: Tuning): void {
    this.settings = tune(this.settings, tuning);
    // With no breaker there is no failure on record, and so nothing to keep it open.
    if (!this.settings.breaker) this.breaker.reset();
  }

  countFinal(state: MessageState, change: number): void {
    const { counts } = this.update();
    counts[state] = (counts[state] ?? 0) + change;
  }

  /** Probes take turns, or one bad entity that is updated often would get them all. */
  #claimOfUntried(pass: Pass): 'equal' | 'first' | 'only' {
    if (pass !== 'trial') return 'equal';
    // Trials would use up a number of attempts that the user has fixed, which is what the breaker is there to prevent.
    return this.settings.fixedAttempts ? 'only' : 'first';
  }

  #hasSlot(): boolean {
    if (!this.transport || this.needsEndpoint) return false;
    return this.backlog.sending.size < this.settings.concurrency && this.sendingBytes < SENDING_BYTES;
  }

  #mayStart(now: number): boolean {
    const { rateLimit } = this.settings;
    const rateAt = rateLimit ? this.#rate.opensAt(rateLimit, now) : 0;
    const opensAt = Math.max(this.#record.retryAfter, rateAt, this.breaker.opensAt);
    const needsTimer = opensAt > now && Number.isFinite(opensAt) && !this.ready.isEmpty;
    this.runtime.scheduler.waits.set(this.#reopening, needsTimer ? opensAt : undefined);
    return opensAt <= now;
  }

  #occupy(flight: Flight, pass: Pass, now: number): void {
    this.breaker.use(pass, flight, now);
    if (flight.message.standing === 'suspect') this.#suspect = flight;
    if (this.settings.rateLimit) this.#rate.note(this.settings.rateLimit, now);
  }
}
