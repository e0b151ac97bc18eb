import type { DestinationView, EngineOptions, Query, Served } from '../engine/engine.js';
import {
  closed,
  Engine,
  findDefinition,
  needsEndpoint,
  newEnvironment,
  settingsOf,
  unknownDestination,
} from '../engine/engine.js';
import type { Expiry } from '../engine/inputs/erase.js';
import type { Operation, Router, Target } from '../engine/operation.js';
import type { PartitionEngine, Survivors } from '../engine/partition-engine.js';
import { footprintOf, type Submission } from '../input/submission.js';
import { codeOf, LastwordError, overloaded, unknownMessage } from '../model/errors.js';
import type { Warning } from '../model/health.js';
import { limits } from '../model/limits.js';
import type { Receipt } from '../model/message.js';
import type { Tuning } from '../model/settings.js';
import { bucketOfText } from '../store/bucket.js';
import { lostCommits } from '../store/failures.js';
import type { Database, IntakeEntry, SharedQueries, SharedStore, Transaction } from '../store/shared.js';
import { LEASE_MS } from '../store/shared.js';
import { mergeStates } from '../store/statuses.js';
import { type Clock, within } from '../time/clock.js';
import { SteadyClock } from '../time/steady-clock.js';
import type { Transport } from '../transports/transport.js';
import { Chores } from './chores.js';
import { Follower } from './follower.js';
import { Lanes } from './lanes.js';
import { arrive } from './operations.js';
import { Profiles } from './profiles.js';
import { queriesOf } from './queries.js';
import { Rejoiner } from './rejoiner.js';
import { Session } from './session.js';
import { Turns } from './turns.js';
import { View } from './view.js';
import { pendingReceipts, toEntry } from './wire.js';

/** A query waits this long at most for earlier calls, which may be waiting for a takeover. So does `close`, or its grace. */
const PATIENCE_MS = 1000;
/** The caches of all partitions together, unless that would leave each less than the second figure. */
const CACHE_BYTES = { all: 32 * 1024 * 1024, least: 64 * 1024, most: 2 * 1024 * 1024 };

export interface ReplicaOptions extends EngineOptions {
  leaseClock: Clock;
  deliver: boolean;
  /** Called with the engine of each partition that the replica takes over. */
  equip(engine: PartitionEngine): void;
  warn(warning: Warning): void;
}

/** One of the brokers that share a store. It owns some partitions, and reaches the others' owners through the store. */
export class Replica extends Engine implements Router {
  restores: Engine['restores'] = [];
  readonly leaseClock: Clock;
  readonly equip: ReplicaOptions['equip'];
  readonly follower = new Follower(this.listeners);
  readonly queries = queriesOf(this);
  readonly survivors = new Set<Survivors[number]>();
  sharedStoreId: string | undefined;
  readonly #database: Database;
  readonly #warn: ReplicaOptions['warn'];
  readonly #rejoiner: Rejoiner;
  readonly #profiles: Profiles;
  readonly #chores: Chores;
  readonly #turns = new Turns();
  readonly #lanes = new Lanes({
    route: (name) => this.#rejoiner.session?.route(name),
    refusal: () => this.#rejoiner.stopped,
    count: (name) => this.#view.destinations.get(name)?.partitions.length ?? 1,
  });
  /** `send` checks a SOAP body against the WSDL that an open transport has loaded, also where nothing is delivered. */
  readonly transports = new Map<string, Transport>();
  /** The latest, which outlasts its session. */
  #view = new View({ revision: -1, replicas: [], partitions: [] });
  // Made once: an error's stack would keep each refused body alive for as long as its producer does not yield.
  readonly #overloaded = overloaded();
  #sendingBytes = 0;
  #closing: Promise<void> | undefined;

  private constructor(database: Database, options: ReplicaOptions) {
    const { clock, leaseClock, definitions } = options;
    const partitions = Object.values(definitions).reduce((sum, each) => sum + each.partitions, 0);
    const share = Math.min(Math.max(CACHE_BYTES.all / partitions, CACHE_BYTES.least), CACHE_BYTES.most);
    // It starts from nothing, and catches up with the store's time on joining.
    const steady = new SteadyClock(clock, { last: { wall: clock.now(), steady: 0 } });
    super(newEnvironment({ ...options, cacheBytes: options.cacheBytes ?? share }, steady));
    this.leaseClock = leaseClock;
    this.equip = options.equip;
    this.#database = database;
    this.#warn = options.warn;
    this.#profiles = new Profiles(this.environment, options.deliver, () => this.#rejoiner.session);
    this.#chores = new Chores(this.#lanes, options.warn);
    this.#rejoiner = new Rejoiner(leaseClock, {
      join: (former) => this.#join(former),
      joined: (session, wasStopped) => this.#joined(session, wasStopped),
      stopped: (reason) => this.#stopped(reason),
    });
  }

  /** Joins the store. The partitions that it gets recover meanwhile, and calls wait for them. */
  static async open(database: Database, options: ReplicaOptions): Promise<Replica> {
    const replica = new Replica(database, options);
    try {
      for (const [name, { connect }] of Object.entries(options.definitions))
        replica.transports.set(name, connect());
      await Promise.all([...replica.transports.values()].map((transport) => transport.open?.()));
      await replica.#rejoiner.open();
    } catch (error) {
      await replica.#closeTransports();
      throw error;
    }
    return replica;
  }

  get seq(): number {
    return this.follower.seq;
  }

  get isCurrent(): boolean {
    const owners = this.#rejoiner.session?.owners ?? [];
    return (
      this.#turns.isFree &&
      this.#lanes.all.every(({ isQuiet }) => isQuiet) &&
      owners.every(({ engine }) => engine?.isCurrent)
    );
  }

  get isCaretaker(): boolean {
    return (
      this.#view.caretaker !== undefined && this.#view.caretaker === this.#rejoiner.session?.store.replica
    );
  }

  get destinations(): DestinationView[] {
    return this.destinationNames().map((name) => this.destination(name));
  }

  destinationNames(): string[] {
    return [...new Set([...Object.keys(this.environment.definitions), ...this.#view.destinations.keys()])];
  }

  destination(name: string): DestinationView {
    const { environment } = this;
    const spread = this.#view.destinations.get(name);
    if (!spread) throw unknownDestination(environment, name);
    const owners = this.#rejoiner.session?.balancer.owners;
    const states = spread.partitions.map(
      ({ id, state }) => owners?.get(id)?.engine?.destination(name).state ?? state,
    );
    const settings = settingsOf(environment, name);
    const isDelivered = spread.takers.length > 0;
    return {
      name,
      state: mergeStates(states),
      settings,
      isConfigured: isDelivered || findDefinition(environment, name) !== undefined,
      isDelivered,
      needsEndpoint: needsEndpoint(environment, settings),
      transport: this.transports.get(name),
    };
  }

  assertOpen(): void {
    if (this.#rejoiner.stopped) throw this.#rejoiner.stopped;
    if (this.#closing) throw closed();
  }

  checkLoad(bytes: number): void {
    if (this.#sendingBytes + bytes > limits.uncommittedBytes) throw this.#overloaded;
  }

  async send(submissions: Submission[]): Promise<Receipt[]> {
    const bytes = submissions.reduce((sum, each) => sum + footprintOf(each), 0);
    this.assertOpen();
    this.checkLoad(bytes);
    this.#sendingBytes += bytes;
    try {
      return await this.#turns.take(() => this.#lanes.send(submissions));
    } finally {
      this.#sendingBytes -= bytes;
    }
  }

  /** The messages arrive once the transaction has committed. */
  async sendIn(transaction: Transaction, submissions: Submission[]): Promise<Receipt[]> {
    // A send that has just failed must not land behind this one, and a new session rules that out.
    await this.#rejoiner.current();
    if (submissions.length > 0) await this.#database.enqueue(transaction, submissions.map(toEntry));
    return pendingReceipts(submissions);
  }

  async ask<Args, Result>(target: Target, operation: Operation<Args, Result>, args: Args): Promise<Result[]> {
    if (!operation.isTakenWhileClosing || this.#rejoiner.stopped) this.assertOpen();
    if ('id' in target) return [await this.#askAbout(target.id, operation, args)];
    const { destination, entity } = target;
    const names = destination === undefined ? this.destinationNames() : [this.destination(destination).name];
    const askAll = (name: string): Promise<Result[]> =>
      entity === undefined
        ? this.#lanes.askEach(name, operation, () => args)
        : Promise.all([this.#lanes.askOne(name, bucketOfText(entity), operation, args)]);
    return (await this.#turns.take(() => Promise.all(names.map(askAll)))).flat() as Result[];
  }

  configure(name: string, tuning: Tuning): void {
    this.#profiles.configure(this.destination(name).name, tuning);
  }

  serveCallbacks(server: Served, isServing: boolean): void {
    const { servers } = this.environment.callbacks;
    if (isServing) this.assertOpen();
    servers[isServing ? 'add' : 'delete'](server);
    this.#profiles.noteServers();
  }

  async expire(expiry: Expiry): Promise<number> {
    await this.#chores.expire(await this.#rejoiner.current(), expiry);
    return expiry.transitions.length;
  }

  async latestSeq(): Promise<number> {
    return this.#inSession((session) => session.poller.polled().then(() => session.seq));
  }

  async flushEvenIfClosing(): Promise<void> {
    await within(this.leaseClock, PATIENCE_MS, this.#callsEnded());
    await this.#inSession(async ({ owners, poller }) => {
      const busy = owners.filter(({ isTaking }) => isTaking).flatMap(({ engine }) => engine ?? []);
      await Promise.allSettled([this.#profiles.save(), ...busy.map((engine) => engine.flushIfBusy())]);
      await poller.polled();
    });
  }

  async readEvenIfClosing<Result>(query: Query<Result>): Promise<Result> {
    return query(this.queries);
  }

  query<Result>(query: (store: SharedQueries) => Promise<Result>): Promise<Result> {
    return this.#inSession(({ store }) => query(store));
  }

  async letArrive({ destination, bucket }: IntakeEntry): Promise<void> {
    if (!this.#view.hasTakers(destination)) return;
    await within(this.leaseClock, PATIENCE_MS, this.#lanes.askOne(destination, bucket, arrive, []));
  }

  async letAllArrive(): Promise<void> {
    const { intake } = await this.query((store) => store.overview());
    const known = intake.filter(({ destination }) => this.#view.destinations.has(destination));
    const arrivals = known.map(({ destination }) => this.#lanes.askEach(destination, arrive, () => []));
    if (arrivals.length > 0) await within(this.leaseClock, PATIENCE_MS, Promise.allSettled(arrivals));
  }

  close(graceMs: number): Promise<void> {
    this.#closing ??= this.#close(graceMs);
    return this.#closing;
  }

  renewed(session: Session, time: number): void {
    this.steady.catchUp(time);
    if (session === this.#rejoiner.session && !this.#closing) this.#chores.run(session);
  }

  viewChanged(session: Session): void {
    if (session !== this.#rejoiner.session) return;
    this.#view = session.view;
    this.#profiles.apply();
  }

  routesChanged(): void {
    for (const lane of this.#lanes.all) lane.proceed();
  }

  ended(session: Session, reason: LastwordError): void {
    const lost = session.owners.filter(({ delivers }) => delivers).length;
    this.#rejoiner.noteEnd(session, reason);
    if (lost === 0 || this.#rejoiner.stopped) return;
    const message = `${reason.message} Its partitions (${lost}) recover as after a crash, here or at another replica.`;
    queueMicrotask(() => this.#warn({ code: 'partitions_lost', message }));
  }

  async #askAbout<Args, Result>(id: string, operation: Operation<Args, Result>, args: Args): Promise<Result> {
    const locating = this.query((store) => store.locate(id)).then(
      (found) => found ?? Promise.reject(unknownMessage(id)),
    );
    try {
      return await this.#turns.after(locating, (found) =>
        this.#lanes.askOne(found.destination, found.bucket, operation, args),
      );
    } catch (error) {
      const place = await locating;
      if (!place.isInIntake || codeOf(error) !== 'unknown_message') throw error;
      const now = await this.query((store) => store.locate(id));
      // One from SQL is passed on once its entity is known.
      if (now?.bucket !== place.bucket) return this.#askAbout(id, operation, args);
      throw new LastwordError(
        'invalid_state',
        `Message ${id} is still in the intake: the backlog is full, or no replica has its destination. Try again once it has arrived.`,
      );
    }
  }

  /** A read that the end of a session has cut off is made once more, in the next. */
  async #inSession<Result>(read: (session: Session) => Promise<Result>): Promise<Result> {
    const session = await this.#rejoiner.current();
    try {
      return await read(session);
    } catch (error) {
      if (!session.hasEnded) throw error;
      return read(await this.#rejoiner.current());
    }
  }

  async #join(former: string[]): Promise<Session> {
    const session = new Session(this, await this.#database.join(this.#profiles.text));
    const introduce = async (store: SharedStore): Promise<void> => {
      // That also makes sure that nothing which they wrote can land any more.
      for (const id of [...former]) await store.remove(id).then(() => former.splice(former.indexOf(id), 1));
      const definitions = Object.entries(this.environment.definitions);
      await store.register(
        definitions.map(([name, each]) => ({ name, count: each.partitions, isConfigured: true })),
      );
    };
    try {
      await session.start(introduce);
    } catch (error) {
      // Otherwise the others would keep partitions for it until its lease had run out.
      former.push(session.store.replica);
      await session.leave();
      throw error;
    }
    return session;
  }

  #joined(session: Session, wasStopped: boolean): void {
    const { storeId } = session.store;
    const isFirst = this.sharedStoreId === undefined;
    // The database has been restored from a backup, or has failed over to a standby that was behind.
    const hasShrunk = !isFirst && (storeId !== this.sharedStoreId || session.seq < this.seq);
    if (hasShrunk) this.#stopped(lostCommits(this.seq, session.seq));
    if (isFirst || hasShrunk) this.follower.seq = session.seq;
    this.sharedStoreId = storeId;
    this.restores = session.store.restores ?? [];
    this.viewChanged(session);
    session.activate();
    void this.#profiles.save();
    if (wasStopped || hasShrunk) for (const listener of this.listeners) listener.restarted?.();
  }

  #stopped(reason: LastwordError): void {
    for (const listener of this.listeners) listener.stopped?.(reason);
    for (const lane of this.#lanes.all) lane.proceed();
  }

  #callsEnded(): Promise<unknown> {
    return this.#turns.take(() => Promise.all(this.#lanes.all.map((lane) => lane.ended())));
  }

  /** Leaves to the others what they can deliver to, so that it does not stand still while this replica's calls end. */
  async #stepAside({ view, store, poller }: Session): Promise<void> {
    const isOursAlone = (name: string): boolean =>
      !view.destinations.get(name)?.takers.some((id) => id !== store.replica);
    const announced = this.#profiles.retire(isOursAlone).then(() => poller.polled());
    await within(
      this.leaseClock,
      PATIENCE_MS,
      announced.catch(() => {}),
    );
  }

  async #close(graceMs: number): Promise<void> {
    const session = this.#rejoiner.session;
    if (session) {
      const calls = Promise.all([
        this.#callsEnded(),
        ...this.listeners.map((listener) => listener.closing?.()),
      ]);
      const retired = within(this.leaseClock, Math.max(graceMs, PATIENCE_MS), calls).then(() =>
        this.#profiles.retire(),
      );
      const released = session.balancer
        .close(graceMs, this.#stepAside(session), retired)
        .then(() => session.poller.polled().catch(() => {}));
      await within(this.leaseClock, graceMs + LEASE_MS, released);
      await within(this.leaseClock, PATIENCE_MS, Promise.all(this.listeners.map((each) => each.drained?.())));
    }
    await Promise.all([this.#rejoiner.close(), this.#rejoiner.session?.leave()]);
    await this.#closeTransports();
  }

  async #closeTransports(): Promise<void> {
    await Promise.all([...this.transports.values()].map((transport) => transport.close?.()));
  }
}
