import type { Submission } from '../input/submission.js';
import { codeOf, isRefusal, LastwordError, quote, reasonOf } from '../model/errors.js';
import type { Transition } from '../model/message.js';
import { missing } from '../store/failures.js';
import { Ledger } from '../store/ledger.js';
import type { Store } from '../store/store.js';
import type { Destination } from '../transports/destination.js';
import type { Clock } from './clock.js';
import { CommitLoop } from './commit-loop.js';
import { DestinationActor } from './destination-actor.js';
import type { Flight } from './flight.js';
import { Intake } from './intake.js';
import { recover } from './recovery.js';
import type { CallbackEndpoint, Meter, Observer, Runtime } from './runtime.js';
import { Scheduler } from './scheduler.js';

export interface EngineOptions {
  store: Store;
  clock: Clock;
  destinations: Readonly<Record<string, Destination<never>>>;
  maxBacklog: number;
  callbackUrl?: () => string;
  observer?: Observer;
}

/** Hears what the engine has done, once it is on disk. */
export interface Audience {
  committed?(transitions: readonly Transition[]): void;
  /** The engine has closed or failed, and `reason` is what it now answers. */
  stopped?(reason: LastwordError): void;
  /** After a failure, the engine has started afresh from what is on disk. */
  restarted?(): void;
}

/** How many timers, or grants of one destination, a round handles. The host's event loop runs in between. */
const ROUND_BUDGET = 1024;

/**
 * Decide, commit, act. Actors decide synchronously, and all that they have decided goes to disk as one batch.
 * Only then do acknowledgements, requests and transitions leave.
 */
export class Engine implements Runtime {
  readonly clock: Clock;
  readonly observers: Observer[];
  readonly callbacks: CallbackEndpoint;
  readonly audience: Audience[] = [];
  meter: Meter | undefined;
  readonly #options: Omit<EngineOptions, 'store'>;
  #closing: Promise<void> | undefined;
  #restarting: Promise<void> | undefined;
  #stopped: LastwordError | undefined;
  /** Handlers that a failure could not stop. They hold their entities across the restart. */
  #survivors: Flight[] = [];
  #onGrounded: (() => void) | undefined;
  /** The last transition that the audience has heard. */
  #heard: number;

  // All that is known of the store. A restart replaces it.
  ledger!: Ledger;
  scheduler!: Scheduler;
  intake!: Intake;
  destinations = new Map<string, DestinationActor>();
  backlog = 0;
  #loop!: CommitLoop;
  #departures: Flight[] = [];

  constructor({ store, ...options }: EngineOptions) {
    this.#options = options;
    this.clock = options.clock;
    this.observers = options.observer ? [options.observer] : [];
    this.callbacks = { baseUrl: options.callbackUrl, servers: 0 };
    this.#attach(store);
    this.#heard = this.ledger.counters.seq;
  }

  /** Recovers. Delivery begins with the next turn of the event loop. */
  async start(): Promise<void> {
    await this.#recover();
    this.#loop.request();
  }

  /** After a failure: forgets all that is in memory, and recovers from the disk as after a crash. */
  restart(openStore: () => Promise<Store>): Promise<void> {
    if (this.#closing) return Promise.reject(closed());
    this.#restarting = this.#restart(openStore).catch((error) => {
      throw this.#stayStopped(error);
    });
    return this.#restarting;
  }

  /** One that is configured, or has messages in the store. */
  destination(name: string): DestinationActor {
    const destination = this.destinations.get(name);
    if (destination) return destination;
    throw this.unknownDestination(name);
  }

  unknownDestination(name: string): LastwordError {
    const names = [...this.destinations.values()]
      .filter((each) => each.definition)
      .map((each) => quote(each.name));
    return new LastwordError(
      'unknown_destination',
      `No destination ${quote(name)} is configured. There are: ${names.join(', ') || 'none'}.`,
    );
  }

  assertOpen(): void {
    if (this.#stopped) throw this.#stopped;
    if (this.#closing) throw closed();
  }

  /** Runs a caller's command now. It may refuse by throwing, but only before it has changed anything. */
  decideNow<Result>(decide: () => Result): Result {
    this.assertOpen();
    return this.decideEvenIfClosing(decide);
  }

  /** For what cannot be asked for again, such as a callback. It counts until `close` makes its last commit. */
  decideEvenIfClosing<Result>(decide: () => Result): Result {
    if (this.#stopped) throw this.#stopped;
    try {
      const result = decide();
      this.#loop.request();
      return result;
    } catch (error) {
      throw isRefusal(error) ? error : this.#fail(error);
    }
  }

  /** The same, resolving once the decision is on disk. */
  async decide<Result>(decide: () => Result): Promise<Result> {
    const result = this.decideNow(decide);
    await this.committed();
    return result;
  }

  /** Resolves once all that has been decided so far is on disk. */
  committed(): Promise<void> {
    return this.#stopped ? Promise.reject(this.#stopped) : this.#loop.committed();
  }

  /** Runs a query that changes nothing. Damage that it finds stops the engine too. */
  async read<Result>(query: () => Result | Promise<Result>): Promise<Result> {
    this.assertOpen();
    return this.finishRead(query);
  }

  /** The same, for a caller who was already waiting when `close` began. */
  async finishRead<Result>(query: () => Result | Promise<Result>): Promise<Result> {
    const { ledger } = this;
    try {
      return await query();
    } catch (error) {
      if (isRefusal(error)) throw error;
      // A query that a restart has cut off says nothing of the store as it is now.
      throw (
        this.#stopped ??
        (error instanceof LastwordError && ledger === this.ledger ? this.#fail(error) : error)
      );
    }
  }

  input(decide: () => void): void {
    if (this.#stopped) return;
    try {
      decide();
      this.#loop.request();
    } catch (error) {
      this.#fail(error);
    }
  }

  depart(flight: Flight): void {
    this.#departures.push(flight);
  }

  admit(submission: Submission): void {
    this.intake.admit(submission);
  }

  close(graceMs: number): Promise<void> {
    this.#closing ??= this.#close(graceMs);
    return this.#closing;
  }

  #attach(store: Store): void {
    const { clock, destinations, maxBacklog } = this.#options;
    const before = this.destinations;
    this.ledger = new Ledger(store);
    const loop: CommitLoop = new CommitLoop(
      clock,
      () => this.#round(),
      (error) => this.#fail(error),
    );
    this.#loop = loop;
    this.scheduler = new Scheduler(clock, () => loop.request());
    this.intake = new Intake(this, (name) => this.destination(name), maxBacklog);
    this.backlog = 0;
    this.#departures = [];
    this.destinations = new Map();
    for (const [name, definition] of Object.entries(destinations)) {
      const destination = new DestinationActor(this, name, definition);
      destination.settings = before.get(name)?.settings ?? destination.settings;
      this.destinations.set(name, destination);
    }
  }

  async #recover(): Promise<void> {
    await Promise.all([...this.destinations.values()].map(({ transport }) => transport?.open?.()));
    await recover(this.ledger, this.destinations, (name) => new DestinationActor(this, name, undefined));
  }

  async #restart(openStore: () => Promise<Store>): Promise<void> {
    // The round that was under way must be over before its successor's state exists.
    await this.#loop.committed().catch(() => {});
    await this.#release();
    const store = await openStore();
    try {
      this.#attach(store);
      this.#announce(await this.#unheard());
      // A store can open on a disk that still takes no writes.
      await store.batch().commit();
      await this.#recover();
    } catch (error) {
      await store.close();
      throw error;
    }
    if (this.#closing) throw closed();
    this.#stopped = undefined;
    this.input(() => {
      for (const flight of this.#survivors.splice(0))
        flight.holdAgain(this.destination(flight.record.destination));
      for (const listener of this.audience) listener.restarted?.();
    });
  }

  /** The transitions of a commit that failed, and reached the disk all the same. */
  async #unheard(): Promise<Transition[]> {
    const { archive, counters } = this.ledger;
    if (counters.seq < this.#heard) {
      throw new LastwordError(
        'store_damaged',
        `The store is damaged: it had ${this.#heard} transitions before it failed, and has ${counters.seq} now. ` +
          'Its folder was emptied, replaced or unmounted. Put it back, or restore a backup.',
      );
    }
    const unheard: Transition[] = [];
    for (;;) {
      const entries = await archive.journal(unheard.at(-1)?.seq ?? this.#heard);
      if (entries.length === 0) return unheard;
      for (const entry of entries) unheard.push(...entry);
    }
  }

  /** A restart has failed, and its cause takes the place of the first. Only damage is news to the audience. */
  #stayStopped(error: unknown): LastwordError {
    if (this.#closing) return closed();
    const code = codeOf(error);
    if (code === 'store_damaged' || code === 'store_too_new') {
      this.#stopped = undefined;
      return this.#fail(error);
    }
    this.#stopped = code === 'store_failed' ? (error as LastwordError) : reopening(error);
    return this.#stopped;
  }

  async #release(): Promise<void> {
    await Promise.all([...this.destinations.values()].map(({ transport }) => transport?.close?.()));
    await this.ledger.store.close();
  }

  async #round(): Promise<void> {
    if (this.#stopped) throw this.#stopped;
    this.scheduler.wakeDue(ROUND_BUDGET);
    if (!this.#closing) this.#dispatch();
    this.intake.stampReceipts();

    const departures = this.#departures;
    this.#departures = [];
    const startedAt = performance.now();
    const [bodies, transitions] = await Promise.all([
      this.ledger.bodies(departures.map(({ record }) => record)),
      this.ledger.commit(),
    ]);

    if (this.#stopped) return;
    if (transitions.length > 0) this.meter?.commit(performance.now() - startedAt);
    this.#announce(transitions);
    for (const [index, flight] of departures.entries()) {
      flight.launch(bodies[index] ?? missing('the body', flight.record.id));
    }
    this.scheduler.arm();
    if (this.#onGrounded && this.#flights().length === 0) this.#onGrounded();
  }

  #announce(transitions: Transition[]): void {
    this.#heard += transitions.length;
    // Every listener and reader is handed the same objects.
    for (const transition of transitions) Object.freeze(transition);
    for (const listener of this.audience) listener.committed?.(transitions);
  }

  #dispatch(): void {
    const { arrival } = this.ledger.counters;
    for (const destination of this.destinations.values()) {
      if (destination.dispatch(ROUND_BUDGET)) this.#loop.request();
    }
    // A message that faulted instead of leaving may have made a report for a destination that had its turn.
    if (this.ledger.counters.arrival !== arrival) this.#loop.request();
  }

  #flights(): Flight[] {
    return [...this.destinations.values()].flatMap((each) => each.flights());
  }

  async #close(graceMs: number): Promise<void> {
    if (!this.#stopped && graceMs > 0 && this.#flights().length > 0) {
      let cancelTimer: (() => void) | undefined;
      await new Promise<void>((resolve) => {
        this.#onGrounded = resolve;
        cancelTimer = this.clock.setTimer(graceMs, resolve);
      });
      cancelTimer?.();
    }
    this.input(() => {
      for (const flight of this.#flights()) flight.interrupt();
    });
    // A failure has been reported already, and the store must be released all the same.
    await this.committed().catch(() => {});
    // Closing takes the place of a failure, so that nobody waits for a recovery.
    this.#stopped = undefined;
    this.#stop(closed());
    await this.#restarting?.catch(() => {});
    await this.#release();
  }

  /** Memory may now be ahead of the disk, so nothing more is decided or sent. Reopening recovers from the disk. */
  #fail(error: unknown): LastwordError {
    return this.#stop(error instanceof LastwordError ? error : reopening(error));
  }

  #stop(reason: LastwordError): LastwordError {
    if (this.#stopped) return this.#stopped;
    this.#stopped = reason;
    this.scheduler.disarm();
    for (const flight of this.#flights()) flight.abort(reason);
    if (!this.#closing)
      this.#survivors = [...this.destinations.values()].flatMap((each) => each.runningHandlers());
    for (const listener of this.audience) listener.stopped?.(reason);
    this.#onGrounded?.();
    return reason;
  }
}

function reopening(cause: unknown): LastwordError {
  return new LastwordError(
    'store_failed',
    `The broker has stopped, and is reopening its store: ${reasonOf(cause).replace(/\.$/, '')}.`,
    { cause },
  );
}

function closed(): LastwordError {
  return new LastwordError(
    'broker_closed',
    'The broker is closed. What it had accepted is on disk: open it again to carry on.',
  );
}
