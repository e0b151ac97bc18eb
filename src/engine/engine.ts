import type { DestinationState } from '../../machines/destination.js';
import type { SequencerState } from '../../machines/sequencer.js';
import { codeOf, isRecoverable, isRefusal, LastwordError, reasonOf } from '../model/errors.js';
import type { Alert } from '../model/health.js';
import type { Transition } from '../model/message.js';
import type { Settings } from '../model/settings.js';
import { shrunk } from '../store/failures.js';
import type { Restore } from '../store/records.js';
import type { DestinationStatus, Head, MaintainedStore, QueryStore, Store } from '../store/store.js';
import type { Clock } from '../time/clock.js';
import { SteadyClock } from '../time/steady-clock.js';
import type { Destination } from '../transports/destination.js';
import type { Transport } from '../transports/transport.js';
import { STEPS_PER_ROUND } from './base/budget.js';
import { CACHE_BYTES } from './base/cache.js';
import type { CallbackEndpoint, Meter, Observer } from './base/context.js';
import type { RunningAttempt } from './destination/attempt.js';
import { failureOf } from './loop/failure.js';
import { holdForHandler, recover } from './loop/recovery.js';
import { BARRIER, type Host, type Input, Runtime } from './loop/runtime.js';

export type { Step } from './base/chart.js';
export type { CallbackEndpoint, Meter, Observer, Served } from './base/context.js';

export interface EngineOptions extends Pick<Host, 'clock' | 'definitions' | 'maxBacklog'> {
  callbackUrl?: () => string;
  observer?: Observer;
  stepsPerRound?: number;
  cacheBytes?: number;
}

/** A destination as it is in memory, which may be ahead of the store. */
export interface DestinationView {
  readonly name: string;
  readonly state: DestinationState;
  readonly settings: Settings;
  readonly isConfigured: boolean;
  readonly needsEndpoint: boolean;
  readonly pauses: number;
  readonly transport: Pick<Transport, 'readsSapLog'> | undefined;
  readonly tallies: { readonly entities: ReadonlyMap<SequencerState, number> };
  status(): DestinationStatus;
}

type Query<Result> = (store: QueryStore & MaintainedStore) => Result | Promise<Result>;

/** Hears what the engine has done, once it is on disk. */
export interface EngineListener {
  /** After every round, also one that changed nothing. */
  committed?(transitions: readonly Transition[], alerts: readonly Alert[]): void;
  /** The engine is about to close, and waits for this. It must be brief, and must not reject. */
  closing?(): Promise<void>;
  /** The last commit is on disk, and the store is about to close. The same holds for this wait. */
  drained?(): Promise<void>;
  /** The engine has closed or failed, and `reason` is what it now answers. */
  stopped?(reason: LastwordError): void;
  /** After a failure, the engine has started afresh from what is on disk. */
  restarted?(): void;
}

/**
 * The one way into the engine: callers submit inputs, query the store, and hear of commits. After a failure, memory may
 * be ahead of the disk, so the engine halts its runtime and refuses work, until a restart has recovered a new one as
 * after a crash.
 */
export class Engine implements Host {
  readonly clock: Clock;
  readonly steady: SteadyClock;
  readonly definitions: Host['definitions'];
  readonly maxBacklog: number;
  readonly stepsPerRound: number;
  readonly cacheBytes: number;
  readonly observers: Observer[];
  readonly callbacks: CallbackEndpoint;
  readonly listeners: EngineListener[] = [];
  meter: Meter | undefined;
  /** A restart replaces it, with all its actors. */
  #runtime: Runtime;
  #closing: Promise<void> | undefined;
  #restarting: Promise<void> | undefined;
  #stopped: LastwordError | undefined;
  /** Handlers that a failure could not stop. They hold their entities across the restart. */
  #survivors: RunningAttempt[] = [];
  #seq: number;

  private constructor(store: Store, head: Head, options: EngineOptions) {
    const { clock, observer } = options;
    this.clock = clock;
    this.steady = new SteadyClock(clock, head.counters.clock);
    this.definitions = options.definitions;
    this.maxBacklog = options.maxBacklog;
    this.stepsPerRound = options.stepsPerRound ?? STEPS_PER_ROUND;
    this.cacheBytes = options.cacheBytes ?? CACHE_BYTES;
    this.observers = observer ? [observer] : [];
    this.callbacks = { baseUrl: options.callbackUrl, servers: new Set() };
    this.#runtime = new Runtime(this, store, head);
    this.#seq = head.counters.seq;
  }

  /** Recovers what the store holds. Delivery begins with the next turn of the event loop. */
  static async open(store: Store, options: EngineOptions): Promise<Engine> {
    const engine = new Engine(store, await store.head(), options);
    await recover(engine.#runtime);
    engine.#runtime.start();
    return engine;
  }

  /** The last transition that is on disk, and that the listeners have been told of. */
  get seq(): number {
    return this.#seq;
  }

  get restores(): readonly Restore[] {
    return this.#runtime.head.restores;
  }

  /** Whether the store has every transition that the inputs so far will cause at once. */
  get isCurrent(): boolean {
    return this.#runtime.loader.isEmpty && this.#runtime.data.counters.seq === this.#seq;
  }

  get destinations(): DestinationView[] {
    return this.#runtime.destinations.all();
  }

  /** Throws unless the destination is configured, or has messages in the store. */
  destination(name: string): DestinationView {
    return this.#runtime.destinations.get(name);
  }

  /** Throws unless the destination is configured. */
  definition(name: string): Destination<never> {
    return this.#runtime.destinations.definition(name);
  }

  assertOpen(): void {
    if (this.#stopped) throw this.#stopped;
    if (this.#closing) throw closed();
  }

  /** Throws unless so many more bytes of messages may wait for the disk. */
  checkLoad(bytes: number): void {
    this.#runtime.admission.checkLoad(this.#runtime.loader.bytes + bytes);
  }

  /** Decides an input after all that were submitted before it, and resolves once the decision is on disk. */
  submit<Result>(input: Input<Result>): Promise<Result> {
    return this.#closing ? Promise.reject(this.#stopped ?? closed()) : this.submitEvenIfClosing(input);
  }

  /** For what cannot be asked for again, such as a callback. It counts until `close` makes its last commit. */
  submitEvenIfClosing<Result>(input: Input<Result>): Promise<Result> {
    return this.#stopped ? Promise.reject(this.#stopped) : this.#runtime.submit(input);
  }

  /** Decides an input that needs nothing loaded, now and ahead of any that wait. */
  apply<Result>(input: Input<Result>): Result {
    this.assertOpen();
    try {
      const result = input.decide(this.#runtime);
      this.#runtime.requestRound();
      return result;
    } catch (error) {
      throw isRefusal(error) ? error : this.fail(error);
    }
  }

  /** Resolves once all that has been submitted or decided so far is on disk. */
  flush(): Promise<void> {
    return this.submit(BARRIER);
  }

  flushEvenIfClosing(): Promise<void> {
    return this.submitEvenIfClosing(BARRIER);
  }

  /** Queries the store. Damage that the query finds stops the engine too. */
  async read<Result>(query: Query<Result>): Promise<Result> {
    this.assertOpen();
    return this.readEvenIfClosing(query);
  }

  /** The same, for a caller who was already waiting when `close` began. */
  async readEvenIfClosing<Result>(query: Query<Result>): Promise<Result> {
    const runtime = this.#runtime;
    try {
      return await query(runtime.store);
    } catch (error) {
      if (isRefusal(error)) throw error;
      if (this.#stopped) throw this.#stopped;
      // A query that a restart has cut off says nothing of the store as it is now.
      throw error instanceof LastwordError && runtime === this.#runtime ? this.fail(error) : error;
    }
  }

  announce(transitions: Transition[], alerts: Alert[] = []): void {
    this.#seq = transitions.at(-1)?.seq ?? this.#seq;
    // Every listener and reader is handed the same objects.
    for (const transition of transitions) Object.freeze(transition);
    for (const listener of this.listeners) listener.committed?.(transitions, alerts);
  }

  fail(error: unknown): LastwordError {
    if (this.#stopped) return this.#stopped;
    this.#survivors = this.#runtime.destinations.all().flatMap((each) => each.runningHandlers());
    return this.#stop(failureOf(error));
  }

  restart(openStore: () => Promise<Store>): Promise<void> {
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

  async #restart(openStore: () => Promise<Store>): Promise<void> {
    const failed = this.#runtime;
    await failed.release();
    const store = await openStore();
    try {
      const head = await store.head();
      this.#runtime = new Runtime(this, store, head);
      for (const each of this.#runtime.destinations.all())
        each.settings = failed.destinations.get(each.name).settings;
      await this.#announceUnheard(store, head.counters.seq);
      await this.#runtime.checkWritable();
      await recover(this.#runtime);
      if (this.#closing) throw closed();
      this.#runtime.start();
    } catch (error) {
      this.#runtime.halt(failureOf(error));
      await store.close();
      throw error;
    }
    this.#stopped = undefined;
    this.apply({
      decide: (runtime) => {
        for (const attempt of this.#survivors.splice(0)) holdForHandler(runtime, attempt);
        for (const listener of this.listeners) listener.restarted?.();
      },
    });
  }

  /** The commit that failed may have reached the disk all the same. */
  async #announceUnheard(store: Store, lastSeq: number): Promise<void> {
    if (lastSeq < this.#seq) throw shrunk(this.#seq, lastSeq);
    for (;;) {
      const transitions = await store.transitionsAfter(this.#seq);
      if (transitions.length === 0) return;
      this.announce(transitions);
    }
  }

  /** A restart has failed, and its cause takes the place of the first. Only damage is news to the listeners. */
  #stayStopped(error: unknown): LastwordError {
    if (this.#closing) return closed();
    const code = codeOf(error);
    if (code === 'store_damaged' || code === 'store_too_new') return this.#stop(error as LastwordError);
    this.#stopped =
      error instanceof LastwordError && !isRecoverable(error) ? reopening(error) : failureOf(error);
    return this.#stopped;
  }

  async #close(graceMs: number): Promise<void> {
    // A failure is reported to the listeners, and the store must be released all the same.
    if (!this.#stopped) {
      const windDown = this.#runtime.windDown(graceMs).catch(() => {});
      await Promise.all([windDown, ...this.listeners.map((listener) => listener.closing?.())]);
      await Promise.all(this.listeners.map((listener) => listener.drained?.()));
    }
    // Closing takes the place of a failure, so that nobody waits for a recovery.
    this.#stop(closed());
    await this.#restarting?.catch(() => {});
    await this.#runtime.release();
  }

  #stop(reason: LastwordError): LastwordError {
    this.#stopped = reason;
    this.#runtime.halt(reason);
    for (const listener of this.listeners) listener.stopped?.(reason);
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
