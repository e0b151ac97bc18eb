import { codeOf, isRecoverable, isRefusal, LastwordError, reasonOf } from '../model/errors.js';
import type { Alert } from '../model/health.js';
import type { Transition } from '../model/message.js';
import { Archive } from '../store/level/archive.js';
import type { KeyValueStore } from '../store/level/key-value.js';
import type { Ledger } from '../store/level/ledger.js';
import { STEPS_PER_ROUND } from './base/budget.js';
import type { Clock } from './base/clock.js';
import { SteadyClock } from './base/steady-clock.js';
import type { Flight } from './destination/attempt.js';
import type { DestinationActor } from './destination/destination-actor.js';
import { type CallbackEndpoint, type Host, type Meter, type Observer, Runtime } from './loop/runtime.js';

export interface EngineOptions extends Pick<Host, 'clock' | 'definitions' | 'maxBacklog'> {
  callbackUrl?: () => string;
  observer?: Observer;
  stepsPerRound?: number;
}

/** Hears what the engine has done, once it is on disk. */
export interface Audience {
  /** After every round, also one that changed nothing. */
  committed?(transitions: readonly Transition[], alerts: readonly Alert[]): void;
  /** The engine is about to close, and waits for this. It must be brief, and must not reject. */
  closing?(): Promise<void>;
  /** The engine has closed or failed, and `reason` is what it now answers. */
  stopped?(reason: LastwordError): void;
  /** After a failure, the engine has started afresh from what is on disk. */
  restarted?(): void;
}

/**
 * The callers' way to the runtime. After a failure, memory may be ahead of the disk, so the engine halts the runtime
 * and refuses work, until a restart has recovered a new one as after a crash.
 */
export class Engine implements Host {
  readonly clock: Clock;
  readonly steady: SteadyClock;
  readonly definitions: Host['definitions'];
  readonly maxBacklog: number;
  readonly stepsPerRound: number;
  readonly observers: Observer[];
  readonly callbacks: CallbackEndpoint;
  readonly audience: Audience[] = [];
  meter: Meter | undefined;
  /** A restart replaces it, with all its actors. */
  runtime: Runtime;
  #closing: Promise<void> | undefined;
  #restarting: Promise<void> | undefined;
  #stopped: LastwordError | undefined;
  /** Handlers that a failure could not stop. They hold their entities across the restart. */
  #survivors: Flight[] = [];
  /** The last transition that the audience has heard. */
  #heard: number;

  constructor(
    store: KeyValueStore,
    { clock, definitions, maxBacklog, callbackUrl, observer, stepsPerRound }: EngineOptions,
  ) {
    this.clock = clock;
    this.steady = new SteadyClock(clock, new Archive(store).counters().clock);
    this.definitions = definitions;
    this.maxBacklog = maxBacklog;
    this.stepsPerRound = stepsPerRound ?? STEPS_PER_ROUND;
    this.observers = observer ? [observer] : [];
    this.callbacks = { baseUrl: callbackUrl, servers: new Set() };
    this.runtime = new Runtime(this, store);
    this.#heard = this.ledger.counters.seq;
  }

  get ledger(): Ledger {
    return this.runtime.ledger;
  }

  get destinations(): DestinationActor[] {
    return [...this.runtime.destinations.values()];
  }

  /** One that is configured, or has messages in the store. */
  destination(name: string): DestinationActor {
    return this.runtime.destination(name);
  }

  /** Recovers. Delivery begins with the next turn of the event loop. */
  async start(): Promise<void> {
    await this.runtime.recover();
    this.runtime.requestRound();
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
      this.runtime.requestRound();
      return result;
    } catch (error) {
      throw isRefusal(error) ? error : this.fail(error);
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
    return this.#stopped ? Promise.reject(this.#stopped) : this.runtime.committed();
  }

  /** Runs a query that changes nothing. Damage that it finds stops the engine too. */
  async read<Result>(query: () => Result | Promise<Result>): Promise<Result> {
    this.assertOpen();
    return this.finishRead(query);
  }

  /** The same, for a caller who was already waiting when `close` began. */
  async finishRead<Result>(query: () => Result | Promise<Result>): Promise<Result> {
    const { runtime } = this;
    try {
      return await query();
    } catch (error) {
      if (isRefusal(error)) throw error;
      if (this.#stopped) throw this.#stopped;
      // A query that a restart has cut off says nothing of the store as it is now.
      throw error instanceof LastwordError && runtime === this.runtime ? this.fail(error) : error;
    }
  }

  announce(transitions: Transition[], alerts: Alert[] = []): void {
    this.#heard += transitions.length;
    // Every listener and reader is handed the same objects.
    for (const transition of transitions) Object.freeze(transition);
    for (const listener of this.audience) listener.committed?.(transitions, alerts);
  }

  fail(error: unknown): LastwordError {
    if (this.#stopped) return this.#stopped;
    this.#survivors = this.destinations.flatMap((each) => each.runningHandlers());
    return this.#stop(failureOf(error));
  }

  restart(openStore: () => Promise<KeyValueStore>): Promise<void> {
    if (this.#closing) return Promise.reject(closed());
    this.#restarting = this.#restart(openStore).catch((error) => {
      throw this.#stayStopped(error);
    });
    return this.#restarting;
  }

  close(graceMs: number): Promise<void> {
    this.#closing ??= this.#close(graceMs);
    return this.#closing;
  }

  async #restart(openStore: () => Promise<KeyValueStore>): Promise<void> {
    const failed = this.runtime;
    await failed.release();
    const store = await openStore();
    try {
      this.runtime = new Runtime(this, store);
      for (const each of this.destinations) each.settings = failed.destination(each.name).settings;
      this.announce(await this.ledger.archive.transitionsAfter(this.#heard));
      // A store can open on a disk that still takes no writes.
      await store.batch().commit();
      await this.runtime.recover();
      if (this.#closing) throw closed();
    } catch (error) {
      this.runtime.halt(failureOf(error));
      await store.close();
      throw error;
    }
    this.#stopped = undefined;
    this.runtime.input(() => {
      for (const flight of this.#survivors.splice(0))
        flight.holdAgain(this.destination(flight.record.destination));
      for (const listener of this.audience) listener.restarted?.();
    });
  }

  /** A restart has failed, and its cause takes the place of the first. Only damage is news to the audience. */
  #stayStopped(error: unknown): LastwordError {
    if (this.#closing) return closed();
    const code = codeOf(error);
    if (code === 'store_damaged' || code === 'store_too_new') return this.#stop(error as LastwordError);
    this.#stopped =
      error instanceof LastwordError && !isRecoverable(error) ? reopening(error) : failureOf(error);
    return this.#stopped;
  }

  async #close(graceMs: number): Promise<void> {
    // A failure is reported to the audience, and the store must be released all the same.
    if (!this.#stopped) {
      const windDown = this.runtime.windDown(graceMs).catch(() => {});
      await Promise.all([windDown, ...this.audience.map((listener) => listener.closing?.())]);
    }
    // Closing takes the place of a failure, so that nobody waits for a recovery.
    this.#stop(closed());
    await this.#restarting?.catch(() => {});
    await this.runtime.release();
  }

  #stop(reason: LastwordError): LastwordError {
    this.#stopped = reason;
    this.runtime.halt(reason);
    for (const listener of this.audience) listener.stopped?.(reason);
    return reason;
  }
}

/** The store explains its own failures. Whatever else breaks off a decision is a bug. */
function failureOf(cause: unknown): LastwordError {
  if (cause instanceof LastwordError && !isRefusal(cause)) return cause;
  return new LastwordError(
    'broker_failed',
    `The broker has met a bug of its own, and is starting again from what is on disk: ${reasonOf(cause).replace(/\.$/, '')}. ` +
      'Nothing that it had accepted is lost. Please report this, with the stack of the cause.',
    { cause },
  );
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
