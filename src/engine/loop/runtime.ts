import { LastwordError, quote } from '../../model/errors.js';
import type { Alert } from '../../model/health.js';
import type { OutcomeKind, Transition } from '../../model/message.js';
import { missing } from '../../store/failures.js';
import type { KeyValueStore } from '../../store/level/key-value.js';
import { Ledger } from '../../store/level/ledger.js';
import type { Destination } from '../../transports/destination.js';
import { Budget } from '../base/budget.js';
import type { Step } from '../base/chart.js';
import type { Clock } from '../base/clock.js';
import { Occupancy } from '../base/occupancy.js';
import { Scheduler } from '../base/scheduler.js';
import type { SteadyClock } from '../base/steady-clock.js';
import type { Flight } from '../destination/attempt.js';
import { DestinationActor } from '../destination/destination-actor.js';
import { Supersessions } from '../entity/supersessions.js';
import type { MessageActor } from '../message/message-actor.js';
import { Alerts } from './alerts.js';
import { CommitLoop } from './commit-loop.js';
import { Intake } from './intake.js';
import { recover } from './recovery.js';

/** Told of every step of every machine, as it is decided. */
export type Observer = (actor: object, step: Step) => void;

/** Told how long things take. */
export interface Meter {
  attempt(destination: string, outcome: OutcomeKind, durationMs: number): void;
  commit(durationMs: number): void;
}

/** Where receivers call back. */
export interface CallbackEndpoint {
  /** The public address of the server, if one was given. */
  readonly baseUrl: (() => string) | undefined;
  /** The servers and mounts that answer there now. */
  readonly servers: Set<Served>;
}

/** A mount does not know its port. */
export interface Served {
  readonly port?: number;
  readonly prefix: string;
}

/** What outlasts a runtime. */
export interface Host {
  readonly clock: Clock;
  readonly steady: SteadyClock;
  readonly definitions: Readonly<Record<string, Destination<never>>>;
  readonly maxBacklog: number;
  readonly stepsPerRound: number;
  readonly observers: readonly Observer[];
  readonly meter: Meter | undefined;
  readonly callbacks: CallbackEndpoint;
  /** Called after each round, with what it put on disk. */
  announce(transitions: Transition[], alerts: Alert[]): void;
  /** Halts the runtime, and returns the error that those who wait are given. */
  fail(error: unknown): LastwordError;
}

/** Is shown each message that is about to leave, and returns true if it has cancelled it instead. */
export type Interceptor = (message: MessageActor) => boolean;

/**
 * Decide, commit, act, on one open store. Actors decide synchronously, and all that they have decided goes to disk
 * as one batch. Only then do acknowledgements, requests and transitions leave.
 */
export class Runtime {
  readonly host: Host;
  readonly clock: Clock;
  readonly steady: SteadyClock;
  readonly ledger: Ledger;
  readonly scheduler: Scheduler;
  readonly intake: Intake;
  readonly alerts = new Alerts(this);
  readonly supersessions: Supersessions;
  /** One for each bulk cancel that is under way. */
  readonly interceptors = new Set<Interceptor>();
  /** Those that are configured, or have messages in the store. */
  readonly destinations = new Map<string, DestinationActor>();
  readonly occupancy = new Occupancy();
  readonly #loop: CommitLoop;
  #departures: Flight[] = [];
  #isWindingDown = false;
  #onGrounded: (() => void) | undefined;
  #halted: LastwordError | undefined;

  constructor(host: Host, store: KeyValueStore) {
    this.host = host;
    this.clock = host.clock;
    this.steady = host.steady;
    this.ledger = new Ledger(store);
    this.#loop = new CommitLoop(
      host.clock,
      () => this.#round(),
      (error) => host.fail(error),
    );
    this.scheduler = new Scheduler(host.clock, host.steady, () => this.requestRound());
    this.intake = new Intake(this);
    this.supersessions = new Supersessions(() => this.#budget());
    for (const [name, definition] of Object.entries(host.definitions)) {
      this.destinations.set(name, new DestinationActor(this, name, definition));
    }
  }

  /** Opens the transports, and rebuilds the actors from the store. Nothing leaves until a round is requested. */
  async recover(): Promise<void> {
    await Promise.all([...this.destinations.values()].map(({ transport }) => transport?.open?.()));
    await recover(this);
  }

  destination(name: string): DestinationActor {
    return this.destinations.get(name) ?? this.#unknown(name);
  }

  definition(name: string): Destination<never> {
    return this.destination(name).definition ?? this.#unknown(name);
  }

  /** Handles an event that no caller waits on, such as the end of an attempt. */
  input(decide: () => void): void {
    if (this.#halted) return;
    try {
      decide();
      this.requestRound();
    } catch (error) {
      this.host.fail(error);
    }
  }

  /** Launches the flight once the commit that is being decided is on disk. */
  depart(flight: Flight): void {
    this.#departures.push(flight);
  }

  requestRound(): void {
    this.#loop.request();
  }

  /** Resolves once all that has been decided so far is on disk. */
  committed(): Promise<void> {
    return this.#loop.committed();
  }

  /** Starts no more attempts, gives those under way `graceMs` to end, and cuts off the rest. */
  async windDown(graceMs: number): Promise<void> {
    this.#isWindingDown = true;
    this.scheduler.checks.clear();
    if (graceMs > 0) await this.#grounded(graceMs);
    this.input(() => {
      for (const flight of this.#flights()) flight.interrupt();
    });
    await this.#grounded();
    await this.committed();
  }

  /** From now on nothing is decided, written or sent. */
  halt(reason: LastwordError): void {
    this.#halted = reason;
    this.scheduler.disarm();
    for (const flight of this.#flights()) flight.abort(reason);
    this.#onGrounded?.();
  }

  /** To be called after `halt`. It lets the round that is under way end first. */
  async release(): Promise<void> {
    await this.committed().catch(() => {});
    await Promise.all([...this.destinations.values()].map(({ transport }) => transport?.close?.()));
    await this.ledger.store.close();
  }

  /** Resolves once no attempt is under way, or after `limitMs`. */
  async #grounded(limitMs?: number): Promise<void> {
    if (this.#halted || this.#flights().length === 0) return;
    let cancelTimer: (() => void) | undefined;
    await new Promise<void>((resolve) => {
      this.#onGrounded = resolve;
      if (limitMs !== undefined) cancelTimer = this.clock.setTimer(limitMs, resolve);
    });
    cancelTimer?.();
  }

  async #round(): Promise<void> {
    if (this.#halted) throw this.#halted;
    this.supersessions.nextRound();
    this.scheduler.wakeDue(this.#budget());
    const { arrival } = this.ledger.counters;
    if (!this.#isWindingDown) this.#dispatch();
    const alerts = this.alerts.flush();
    // A fault's report or an alert may be for a destination that has had its turn.
    if (this.supersessions.isBehind || this.ledger.counters.arrival !== arrival) this.requestRound();
    this.intake.stampReceipts();

    const departures = this.#departures;
    this.#departures = [];
    const startedAt = performance.now();
    const [bodies, transitions] = await Promise.all([
      this.ledger.bodies(departures.map(({ record }) => record)),
      this.ledger.commit(this.steady.record()),
    ]);

    if (this.#halted) return;
    if (transitions.length > 0) this.host.meter?.commit(performance.now() - startedAt);
    this.host.announce(transitions, alerts);
    for (const [index, flight] of departures.entries()) {
      flight.launch(bodies[index] ?? missing('the body', flight.record.id));
    }
    this.scheduler.arm();
    if (this.#onGrounded && this.#flights().length === 0) this.#onGrounded();
  }

  #dispatch(): void {
    for (const destination of this.destinations.values()) {
      if (!destination.definition) continue;
      if (destination.dispatch(this.#budget())) this.requestRound();
      if (destination.watchdog.review(this.#budget())) this.requestRound();
    }
  }

  #budget(): Budget {
    return new Budget(this.ledger, this.host.stepsPerRound);
  }

  #flights(): Flight[] {
    return [...this.destinations.values()].flatMap((destination) => destination.flights());
  }

  #unknown(name: string): never {
    const names = Object.keys(this.host.definitions).map((each) => quote(each));
    throw new LastwordError(
      'unknown_destination',
      `No destination ${quote(name)} is configured. There are: ${names.join(', ') || 'none'}.`,
    );
  }
}
