import type { Submission } from '../input/submission.js';
import { codeOf, isRecoverable, isRefusal, LastwordError, reasonOf } from '../model/errors.js';
import type { Alert } from '../model/health.js';
import type { Receipt, Transition } from '../model/message.js';
import { type Tuning, tune } from '../model/settings.js';
import { shrunk } from '../store/failures.js';
import type { Restore } from '../store/records.js';
import type { DestinationStatus, Head, Store } from '../store/store.js';
import { SteadyClock } from '../time/steady-clock.js';
import type { Placement } from './base/context.js';
import {
  closeDirectories,
  type EngineOptions,
  type Environment,
  newEnvironment,
  type Served,
} from './base/environment.js';
import type { RunningAttempt } from './destination/attempt.js';
import { closed, type DestinationView, Engine, type Query } from './engine.js';
import { callbacksServed, retune } from './inputs/destination.js';
import { type Expiry, expire } from './inputs/erase.js';
import { accept } from './inputs/send.js';
import { failureOf } from './loop/failure.js';
import { holdForHandler, recover } from './loop/recovery.js';
import { BARRIER, type Host, type Input, Runtime } from './loop/runtime.js';

export type { Input } from './loop/runtime.js';

/** Handlers that a failure could not stop. They hold their entities in the runtime that follows. */
export type Survivors = RunningAttempt[];

/** A destination, as the owner of its partition sees it. */
export interface OwnedDestination extends DestinationView {
  /** How many of its messages stay as they are, because it is not configured. */
  readonly stranded: number;
  status(): DestinationStatus;
}

/**
 * The engine of one partition, which decides the inputs that are submitted to it. After a failure, memory may be ahead
 * of the disk, so it halts its runtime and refuses work, until a restart has recovered a new one as after a crash.
 */
export class PartitionEngine extends Engine implements Host {
  readonly placement: Placement | undefined;
  readonly sharedStoreId = undefined;
  /** A restart replaces it, with all its actors. */
  #runtime: Runtime;
  #closing: Promise<void> | undefined;
  #restarting: Promise<void> | undefined;
  #stopped: LastwordError | undefined;
  #survivors: Survivors = [];
  #seq: number;

  private constructor(store: Store, head: Head, environment: Environment, placement?: Placement) {
    super(environment);
    this.placement = placement;
    this.#runtime = new Runtime(this, store, head);
    this.#seq = head.counters.seq;
  }

  /** Recovers a store that has only this partition. Delivery begins with the next turn of the event loop. */
  static async open(store: Store, options: EngineOptions): Promise<PartitionEngine> {
    const head = await store.head();
    const steady = new SteadyClock(options.clock, head.counters.clock);
    return new PartitionEngine(store, head, newEnvironment(options, steady)).#start();
  }

  /** The same for one partition of a shared store. */
  static async takeOver(
    store: Store,
    environment: Environment,
    placement: Placement,
  ): Promise<PartitionEngine> {
    const head = await store.head();
    environment.steady.catchUp(head.counters.clock?.last.steady ?? 0);
    return new PartitionEngine(store, head, environment, placement).#start();
  }

  get seq(): number {
    return this.#seq;
  }

  get restores(): readonly Restore[] {
    return this.#runtime.head.restores;
  }

  get isCurrent(): boolean {
    return this.#runtime.loader.isEmpty && this.#runtime.data.counters.seq === this.#seq;
  }

  get destinations(): OwnedDestination[] {
    return this.#runtime.destinations.named();
  }

  /** The handlers that are running now, or that were when the engine failed. */
  get survivors(): Survivors {
    return this.#stopped
      ? this.#survivors
      : this.#runtime.destinations.all().flatMap((each) => each.runningHandlers());
  }

  destination(name: string): OwnedDestination {
    return this.#runtime.destinations.own(name);
  }

  member(name: string): OwnedDestination | undefined {
    const member = this.#runtime.destinations.find(name);
    return member?.checkLoaded(this.#runtime.data.newNeeds()) ? member : undefined;
  }

  /** How often `pause` has been called on the destination in this runtime. */
  pausesOf(name: string): number {
    return this.#runtime.destinations.find(name)?.pauses ?? 0;
  }

  assertOpen(): void {
    if (this.#stopped) throw this.#stopped;
    if (this.#closing) throw closed();
  }

  checkLoad(bytes: number): void {
    this.#runtime.admission.checkLoad(this.#runtime.loader.bytes + bytes);
  }

  send(submissions: Submission[]): Promise<Receipt[]> {
    return this.submit(accept(submissions));
  }

  /** It is the only partition that there is to ask. */
  async ask<Args, Result>(
    _target: unknown,
    operation: { run(engine: PartitionEngine, args: Args): Promise<Result> },
    args: Args,
  ): Promise<Result[]> {
    return [await operation.run(this, args)];
  }

  configure(name: string, tuning: Tuning): void {
    this.environment.tuned.set(name, tune(this.destination(name).settings, tuning));
    this.apply(retune(name));
  }

  serveCallbacks(server: Served, isServing: boolean): void {
    const { servers } = this.environment.callbacks;
    if (!isServing) return void servers.delete(server);
    this.apply(callbacksServed);
    servers.add(server);
  }

  expire(expiry: Expiry): Promise<number> {
    return this.submitEvenIfClosing(expire(expiry));
  }

  async latestSeq(): Promise<number> {
    return this.#seq;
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

  /** Spares an idle partition the round. */
  flushIfBusy(): Promise<void> | undefined {
    return this.isCurrent && this.#runtime.isAtRest ? undefined : this.flushEvenIfClosing();
  }

  flushEvenIfClosing(): Promise<void> {
    return this.submitEvenIfClosing(BARRIER);
  }

  /** Damage that the query finds stops the engine too. */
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
    this.#survivors = this.survivors;
    // A replica that has run out of time to close ends its engines this way, which is no bug.
    return this.#stop(codeOf(error) === 'broker_closed' ? closed() : failureOf(error));
  }

  /** The entities of handlers that are still running from an earlier runtime are held until those end. */
  holdFor(survivors: Survivors): void {
    this.apply({
      decide(runtime) {
        for (const attempt of survivors) holdForHandler(runtime, attempt);
      },
    });
  }

  /**
   * Starts no more requests, and waits up to `limitMs` for those under way. It still takes inputs. Resolves with whether
   * they have all ended, and no handler is still running past its timeout.
   */
  async drain(limitMs: number): Promise<boolean> {
    await this.#runtime.drain(limitMs);
    return !this.#runtime.hasRequests && this.survivors.length === 0;
  }

  resume(): void {
    this.#runtime.resume();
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

  async #start(): Promise<this> {
    try {
      await recover(this.#runtime);
      this.#runtime.start();
    } catch (error) {
      this.#runtime.halt(failureOf(error));
      await this.#runtime.closeTransports();
      throw error;
    }
    return this;
  }

  async #restart(openStore: () => Promise<Store>): Promise<void> {
    await this.#runtime.release();
    const store = await openStore();
    try {
      const head = await store.head();
      this.#runtime = new Runtime(this, store, head);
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
    this.holdFor(this.#survivors.splice(0));
    for (const listener of this.listeners) listener.restarted?.();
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
    if (!this.placement) await closeDirectories(this.environment, closed());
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
