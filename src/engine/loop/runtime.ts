import type { Submission } from '../../input/submission.js';
import { isRefusal, type LastwordError } from '../../model/errors.js';
import type { Alert } from '../../model/health.js';
import type { Transition } from '../../model/message.js';
import type { Head, Store } from '../../store/store.js';
import type { Clock } from '../../time/clock.js';
import type { SteadyClock } from '../../time/steady-clock.js';
import { Budget } from '../base/budget.js';
import { CommitLoop } from '../base/commit-loop.js';
import type { InternalEvent, Placement } from '../base/context.js';
import type { Environment } from '../base/environment.js';
import type { Needs } from '../base/needs.js';
import { Occupancy } from '../base/occupancy.js';
import { Scheduler } from '../base/scheduler.js';
import { WorkingSet } from '../base/working-set.js';
import type { DestinationActor, DestinationContext } from '../destination/destination-actor.js';
import type { Interceptor } from '../destination/dispatcher.js';
import { PendingPermits } from '../destination/permits.js';
import type { OutboundRequest } from '../destination/request.js';
import type { Message } from '../entity/sequencer.js';
import { Supersessions } from '../entity/supersessions.js';
import { Acceptor } from './acceptor.js';
import { Admission } from './admission.js';
import { Alerts } from './alerts.js';
import { Destinations } from './destinations.js';
import { failureOf } from './failure.js';
import { Loader } from './loader.js';
import { Pacer } from './pacer.js';

/** Enough for a timer, what it supersedes, and what then leaves. Work that needs more goes on in the next round. */
const LOADS_PER_ROUND = 3;

/** The engine, as its runtime sees it. */
export interface Host {
  readonly environment: Environment;
  readonly placement: Placement | undefined;
  /** Called after each round, with what it put on disk. */
  announce(transitions: Transition[], alerts: Alert[]): void;
  /** Halts the runtime, and returns the error that those who wait are given. */
  fail(error: unknown): LastwordError;
}

/** What a caller asks of the engine. Either method may refuse by throwing, but only before it has changed anything. */
export interface Input<Result> {
  /** Asks for all that `decide` will touch. It is called again after each load, until nothing is missing. */
  declare?(runtime: Runtime, needs: Needs): void;
  decide(runtime: Runtime): Result;
  /** The memory that it holds until it is on disk. */
  readonly bytes?: number;
}

/** An input that changes nothing. It resolves once all before it are on disk. */
export const BARRIER: Input<void> = { decide() {} };

/**
 * Load, decide, commit, act, for one partition of one open store. Actors decide synchronously on what has been loaded,
 * and all that they have decided goes to the store as one commit. Only then do acknowledgements and transitions leave,
 * and the requests that the commit allows.
 */
export class Runtime implements DestinationContext {
  readonly environment: Environment;
  readonly placement: Placement | undefined;
  readonly clock: Clock;
  readonly steady: SteadyClock;
  readonly startedAt: number;
  readonly store: Store;
  /** What the store held when this runtime began. */
  readonly head: Head;
  readonly data: WorkingSet;
  readonly scheduler: Scheduler;
  readonly occupancy: Occupancy;
  readonly supersessions: Supersessions<Message>;
  readonly interceptors = new Set<Interceptor>();
  readonly busy = new Set<DestinationActor>();
  readonly destinations: Destinations;
  readonly admission: Admission;
  readonly acceptor: Acceptor;
  readonly loader: Loader;
  permits = new PendingPermits();
  roundMs = 0;
  requestsEnded = 0;
  readonly #host: Host;
  readonly #alerts: Alerts;
  readonly #loop: CommitLoop;
  readonly #pacer = new Pacer(this);
  /** While it is `draining`, it takes inputs but starts no requests. */
  #phase: 'recovering' | 'running' | 'draining' = 'recovering';
  readonly #onSlotsFreed: (() => void)[] = [];
  #halted: LastwordError | undefined;

  constructor(host: Host, store: Store, head: Head) {
    const { environment } = host;
    const { clock, steady } = environment;
    this.#host = host;
    this.environment = environment;
    this.placement = host.placement;
    this.clock = clock;
    this.steady = steady;
    this.startedAt = steady.now();
    this.occupancy = new Occupancy(environment.occupancy);
    this.store = store;
    this.head = head;
    this.data = new WorkingSet({ ...head.counters }, environment.cacheBytes);
    this.loader = new Loader(store, this.data, {
      afterLoad: () => this.requestRound(),
      onFailure: this.#fail,
    });
    this.#loop = new CommitLoop(
      clock,
      (startedAt) => this.#round(startedAt),
      this.#fail,
      () => this.#pacer.letDeliveryKeepUp(),
    );
    this.scheduler = new Scheduler(clock, steady, () => this.requestRound());
    this.supersessions = new Supersessions(this.data, environment.stepsPerRound);
    this.destinations = new Destinations(this, head.destinations);
    this.admission = new Admission(this, this.destinations);
    this.acceptor = new Acceptor(this, this.destinations, (last) => store.arrivalAfter(last));
    this.#alerts = new Alerts(this, this.destinations);
  }

  /** Whether no round is under way or due, and no destination has work for one. */
  get isAtRest(): boolean {
    return !this.#loop.isRunning && this.busy.size === 0;
  }

  /** A stand-in starts no requests, and nor does an owner that is closing or handing over. */
  get isDelivering(): boolean {
    return this.#phase !== 'draining';
  }

  /** A store can open on a disk that still takes no writes. This commit changes nothing. */
  checkWritable(): Promise<void> {
    return this.store.commit(this.data.noChanges(this.steady.record()));
  }

  /** Resolves once all that `declare` asks for is loaded. It is for recovery: nothing is evicted before the first commit. */
  async load(declare: (needs: Needs) => void): Promise<void> {
    for (;;) {
      if (this.#halted) throw this.#halted;
      const needs = this.data.newNeeds();
      declare(needs);
      if (needs.areMet) return;
      await this.loader.load(needs);
    }
  }

  /** Delivery begins with the next turn of the event loop. */
  start(): void {
    if (this.#halted) throw this.#halted;
    this.#phase = this.placement?.delivers === false ? 'draining' : 'running';
    // The first statuses fix the order in which destinations are shown.
    if (!this.placement) this.store.publish(this.destinations.named().map((each) => each.status()));
    this.requestRound();
  }

  /** Decides after all earlier inputs, and resolves once the decision is on disk. */
  submit<Result>(input: Input<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (input.bytes && !this.loader.isEmpty) this.admission.checkLoad(this.loader.bytes + input.bytes);
      this.loader.inOrder({
        bytes: input.bytes,
        declare: (needs) => input.declare?.(this, needs),
        decide: () => {
          const result = input.decide(this);
          this.committed().then(() => resolve(result), reject);
        },
        fail: (error) => reject(isRefusal(error) ? error : this.#fail(error)),
      });
    });
  }

  handle({ declare, decide }: InternalEvent): void {
    if (this.#halted) return;
    this.loader.outOfOrder({ declare, decide, fail: this.#fail });
    this.requestRound();
  }

  /** Its `relatesTo` is a wire key already, which another partition's owner must not take for an id. */
  admit(submission: Submission): void {
    if (this.placement?.owns(submission) === false)
      this.placement.forward({ ...submission, relatedKey: submission.relatesTo });
    else this.acceptor.admit(submission);
  }

  alert(alert: Alert): void {
    this.#alerts.add(alert);
  }

  requestRound(): void {
    if (this.#phase !== 'recovering' && !this.#halted) this.#loop.request();
  }

  /** Resolves once all that has been decided so far is on disk. */
  committed(): Promise<void> {
    return this.#loop.committed();
  }

  /** Starts no more requests, and resolves once those under way have ended, or after `limitMs`. */
  drain(limitMs?: number): Promise<void> {
    this.#phase = 'draining';
    this.scheduler.checks.clear();
    for (const destination of this.destinations.all()) destination.withdrawNotes();
    return this.#slotsFreed(limitMs);
  }

  get hasRequests(): boolean {
    return this.#requests().length > 0;
  }

  /** Takes a `drain` back. */
  resume(): void {
    for (const destination of this.destinations.all()) destination.markBusy();
    if (!this.#halted) this.start();
  }

  /** Gives the requests under way `graceMs` to end, and cuts off the rest. */
  async windDown(graceMs: number): Promise<void> {
    const drained = this.drain(graceMs);
    if (graceMs > 0) await drained;
    for (const request of this.#requests()) request.interrupt();
    await this.#slotsFreed();
    await this.submit(BARRIER);
  }

  /** From now on nothing is decided, written or sent. */
  halt(reason: LastwordError): void {
    this.#halted = reason;
    this.scheduler.disarm();
    this.loader.halt(reason);
    for (const request of this.#requests()) {
      request.abort(reason);
      request.trace?.abandon(reason.code);
    }
    this.occupancy.detach();
    for (const { dispatcher } of this.destinations.all()) dispatcher.capacity.memory.detach();
    for (const resolve of this.#onSlotsFreed.splice(0)) resolve();
  }

  /** To be called after `halt`. It lets the round that is under way end first. */
  async release(): Promise<void> {
    await this.committed().catch(() => {});
    await this.closeTransports();
    await this.store.close();
  }

  async closeTransports(): Promise<void> {
    if (!this.placement)
      await Promise.all(this.destinations.named().map(({ transport }) => transport?.close?.()));
  }

  async #round(startedAt: number): Promise<void> {
    this.supersessions.startRound();
    const { stepsPerRound } = this.environment;
    const budgets = { timers: new Budget(stepsPerRound), destinations: new Budget(stepsPerRound) };
    for (let loads = 0; ; loads++) {
      if (this.#halted) throw this.#halted;
      const needs = this.data.newNeeds();
      // What falls due may replace a message that is about to leave, so it is loaded first. The last load is for the rest.
      const earlyNeeds = loads < LOADS_PER_ROUND - 1 ? needs : this.data.newNeeds();
      this.supersessions.proceed(earlyNeeds);
      this.scheduler.wakeDue(budgets.timers, earlyNeeds);
      if (needs.areMet) this.#visitDestinations(budgets.destinations, needs);
      this.#alerts.send(needs);
      if (this.#alerts.areSent && (needs.areMet || loads >= LOADS_PER_ROUND)) return this.#commit(startedAt);
      await this.loader.load(needs);
    }
  }

  #visitDestinations(budget: Budget, needs: Needs): void {
    if (!this.isDelivering) return;
    for (const destination of [...this.busy]) {
      if (budget.isSpent || needs.isFull) return;
      if (!destination.needsVisit) continue;
      destination.visit(budget, needs);
      // It goes to the back, so that it cannot use up every round's budget before the others have had a turn.
      this.busy.delete(destination);
      this.busy.add(destination);
    }
  }

  async #commit(startedAt: number): Promise<void> {
    const { data, store, permits, environment } = this;
    const statuses = [...this.busy].flatMap((destination) => destination.seal() ?? []);
    for (const destination of this.busy) if (!destination.needsVisit) this.busy.delete(destination);
    if (this.supersessions.isBehind || (this.busy.size > 0 && this.#phase === 'running')) this.requestRound();
    const alerts = this.#alerts.take();
    this.acceptor.stampReceipts();
    this.permits = new PendingPermits();
    const changes = data.seal(this.steady.record(), statuses);

    const added = changes?.added.length ?? 0;
    this.#pacer.noteSealed(added);

    const sealedAt = this.clock.monotonic();
    const bodies = permits.fetchBodies(data.cache, store);
    const written = changes ? store.commit(changes) : store.publish(statuses);
    await Promise.all([bodies, written, this.#pacer.releaseWithheld()]);
    if (this.#halted) return;
    const now = this.clock.monotonic();
    if (changes) this.roundMs = now - startedAt;
    if (changes?.transitions.length) environment.meter?.commit(now - sealedAt);

    data.noteCommitted();
    this.#host.announce(changes?.transitions ?? [], alerts);
    permits.release(data.cache);
    if (this.#pacer.withholdNotes(permits, added)) this.requestRound();
    if (this.loader.evict()) this.requestRound();
    this.scheduler.arm();
    if (this.#onSlotsFreed.length > 0 && this.#requests().length === 0)
      for (const resolve of this.#onSlotsFreed.splice(0)) resolve();
  }

  /** Resolves once no request holds a slot, or after `limitMs`. */
  async #slotsFreed(limitMs?: number): Promise<void> {
    if (this.#halted || limitMs === 0 || this.#requests().length === 0) return;
    let cancelTimer: (() => void) | undefined;
    await new Promise<void>((resolve) => {
      this.#onSlotsFreed.push(resolve);
      if (limitMs !== undefined) cancelTimer = this.clock.setTimer(limitMs, resolve);
    });
    cancelTimer?.();
  }

  #requests(): OutboundRequest[] {
    return this.destinations.all().flatMap(({ dispatcher }) => [...dispatcher.capacity.requests]);
  }

  /** Halts, and returns the error that those who wait are given. The engine takes up a runtime only once it has recovered. */
  readonly #fail = (error: unknown): LastwordError => {
    if (!this.#halted && this.#phase === 'recovering') this.halt(failureOf(error));
    return this.#halted ?? this.#host.fail(error);
  };
}
