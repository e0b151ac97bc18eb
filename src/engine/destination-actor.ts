import type {
  DestinationAction,
  DestinationEvent,
  DestinationFact,
  DestinationState,
} from '../../machines/destination.js';
import type { MessageState } from '../../machines/message.js';
import type { Facts } from '../../machines/vocabulary.js';
import { limits } from '../model/limits.js';
import { defaultSettings, type Settings, type Tuning, tune } from '../model/settings.js';
import type { DestinationRecord } from '../store/records.js';
import type { Destination } from '../transports/destination.js';
import type { Transport } from '../transports/transport.js';
import { Backlog } from './backlog.js';
import type { Budget } from './budget.js';
import { destinationChart } from './chart.js';
import type { Flight } from './flight.js';
import { RateLimiter } from './rate-limiter.js';
import { ReadyQueue } from './ready-queue.js';
import { backoffMs, type Verdict } from './retry.js';
import type { Runtime } from './runtime.js';
import type { Sleeper } from './scheduler.js';
import { Sequencer } from './sequencer.js';
import { Tallies } from './tallies.js';

/** The bodies of one destination's attempts, together. Only a raised `concurrency` can reach it. */
const SENDING_BYTES = defaultSettings.concurrency * limits.bodyBytes;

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
  settings: Settings;
  state: DestinationState = destinationChart.initial;
  /** The size of the bodies of the messages that are `sending`. */
  sendingBytes = 0;
  #record: DestinationRecord;
  #admits: 'all' | 'probe' | 'none' = 'all';
  #probe: Flight | undefined;
  #suspect: Flight | undefined;
  #probes = 0;
  readonly #failing = new Set<number>();
  readonly #sequencers = new Map<string, Sequencer>();
  readonly #rate = new RateLimiter();
  readonly #coolDown: Sleeper;
  /** Only brings on the next round of dispatching. */
  readonly #reopening: Sleeper;

  constructor(runtime: Runtime, name: string, definition: Destination<never> | undefined) {
    this.name = name;
    this.runtime = runtime;
    this.definition = definition;
    this.transport = definition?.connect();
    this.settings = definition?.settings ?? defaultSettings;
    this.#record = { name, paused: false, retryAfter: 0, counts: {} };
    this.#coolDown = runtime.scheduler.waits.alarm(() => this.send('cool'));
    this.#reopening = runtime.scheduler.waits.alarm(() => {});
  }

  get record(): Readonly<DestinationRecord> {
    return this.#record;
  }

  /** Some services call back only once, so nothing is sent while nobody would hear it. */
  get needsEndpoint(): boolean {
    const { baseUrl, servers } = this.runtime.host.callbacks;
    return this.settings.callback !== undefined && baseUrl !== undefined && servers.size === 0;
  }

  restore(record: DestinationRecord): void {
    this.#record = record;
    if (record.paused) this.send('pause');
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
      const probing = this.#admits === 'probe';
      const sequencer = this.ready.take({
        untriedFirst: probing,
        suspects: this.#suspect?.hasEnded !== false,
      });
      if (!sequencer) return false;
      budget.spend(() => sequencer.grant());
      if (sequencer.flight) this.#occupy(sequencer.flight, probing, now);
    }
    return true;
  }

  /** Learns what an attempt has shown of the receiver's health. */
  observe(flight: Flight, { kind, throttled, retryAfter = 0 }: Verdict): void {
    if (throttled && retryAfter > this.#record.retryAfter) this.#save().retryAfter = retryAfter;
    const { breaker } = this.settings;
    if (kind === 'success' || kind === 'rejected') {
      this.send('answer');
    } else if (breaker) {
      if (this.#failing.size < breaker.failures) this.#failing.add(flight.message.arrival);
      this.send('fail', { tripped: this.#failing.size >= breaker.failures, probe: flight === this.#probe });
    }
  }

  configure(tuning: Tuning): void {
    this.settings = tune(this.settings, tuning);
    // With no breaker there is no failure on record, and so nothing to keep it open.
    if (!this.settings.breaker) this.send('answer');
  }

  countFinal(state: MessageState, change: number): void {
    const { counts } = this.#save();
    counts[state] = (counts[state] ?? 0) + change;
  }

  send(event: DestinationEvent['type'], facts?: Facts<DestinationFact>): void {
    const step = destinationChart.step(this.state, event, facts);
    if (!step) return;
    for (const observe of this.runtime.host.observers) observe(this, step);
    this.state = step.to;
    this.runtime.scheduler.waits.set(this.#coolDown, undefined);
    for (const { type } of step.actions) this.#actions[type]();
  }

  readonly #actions: Record<DestinationAction, () => void> = {
    admitAll: () => {
      this.#admits = 'all';
    },
    admitProbe: () => {
      this.#admits = 'probe';
    },
    admitNone: () => {
      this.#admits = 'none';
    },
    forgetFailures: () => {
      if (this.#failing.size > 0) this.#failing.clear();
      this.#probes = 0;
      this.#probe = undefined;
    },
    scheduleProbe: () => {
      const { clock, steady, scheduler } = this.runtime;
      const { retry, breaker } = this.settings;
      const waitMs = Math.min(
        backoffMs(retry, ++this.#probes, clock.random()),
        breaker ? breaker.maxDelayMs : 0,
      );
      scheduler.waits.set(this.#coolDown, steady.now() + waitMs);
    },
    savePaused: () => {
      this.#save().paused = true;
    },
    saveResumed: () => {
      this.#save().paused = false;
    },
  };

  #hasSlot(): boolean {
    if (!this.transport || this.needsEndpoint) return false;
    if (this.backlog.sending.size >= this.settings.concurrency || this.sendingBytes >= SENDING_BYTES)
      return false;
    if (this.#admits === 'probe') return this.#probe?.hasEnded !== false;
    return this.#admits === 'all';
  }

  #mayStart(now: number): boolean {
    const { rateLimit } = this.settings;
    const opensAt = Math.max(this.#record.retryAfter, rateLimit ? this.#rate.opensAt(rateLimit, now) : 0);
    this.runtime.scheduler.waits.set(
      this.#reopening,
      opensAt > now && !this.ready.isEmpty ? opensAt : undefined,
    );
    return opensAt <= now;
  }

  #occupy(flight: Flight, probing: boolean, now: number): void {
    if (probing) this.#probe = flight;
    if (flight.message.standing === 'suspect') this.#suspect = flight;
    if (this.settings.rateLimit) this.#rate.note(this.settings.rateLimit, now);
  }

  /** The record, for a change that goes into the next commit. */
  #save(): DestinationRecord {
    this.runtime.ledger.putDestination(this.#record);
    return this.#record;
  }
}
