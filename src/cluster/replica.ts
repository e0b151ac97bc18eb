import type { DestinationView, EngineOptions, Query, Served } from '../engine/engine.js';
import {
  checkStoredNames,
  closeDirectories,
  closed,
  Engine,
  findConfigured,
  needsEndpoint,
  newEnvironment,
  settingsOf,
  unknownDestination,
} from '../engine/engine.js';
import type { Expiry } from '../engine/inputs/erase.js';
import type { Operation, Router, Target } from '../engine/operation.js';
import type { PartitionEngine, Survivors } from '../engine/partition-engine.js';
import type { Submission } from '../input/submission.js';
import type { LastwordError } from '../model/errors.js';
import type { Warning } from '../model/health.js';
import { groupPart, ownName } from '../model/member.js';
import type { Receipt } from '../model/message.js';
import type { Tuning } from '../model/settings.js';
import type { Cluster } from '../model/topology.js';
import { lostCommits } from '../store/failures.js';
import type { Database, SharedQueries, SharedStore, Transaction } from '../store/shared.js';
import { mergeStates } from '../store/statuses.js';
import { type Clock, within } from '../time/clock.js';
import { SteadyClock } from '../time/steady-clock.js';
import type { Transport } from '../transports/transport.js';
import { Calls, PATIENCE_MS } from './calls.js';
import { Chores } from './chores.js';
import { windDown } from './closing.js';
import { describeCluster } from './describe.js';
import { Follower } from './follower.js';
import { Lanes } from './lanes.js';
import { Profiles } from './profiles.js';
import { queriesOf } from './queries.js';
import { Rejoiner } from './rejoiner.js';
import { Session } from './session.js';
import { View } from './view.js';
import { pendingReceipts, toEntry } from './wire.js';

/** The partitions' caches share `all` evenly, but each gets between `least` and `most`. */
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
  readonly lanes = new Lanes({
    route: (name) => this.#rejoiner.session?.route(name),
    refusal: () => this.#rejoiner.stopped,
    count: (name) => this.view.destinations.get(name)?.partitions.length ?? 1,
  });
  /** `send` checks a SOAP body against the WSDL that an open transport has loaded, also where nothing is delivered. */
  readonly transports = new Map<string, Transport>();
  /** The latest, which outlasts its session. */
  view = new View();
  readonly #calls = new Calls(this.lanes, (id) => this.query((store) => store.locate(id)));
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
    this.#chores = new Chores(this.lanes, options.warn);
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
      for (const [name, each] of Object.entries(options.definitions))
        if ('connect' in each) replica.transports.set(name, each.connect());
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
    return this.#calls.areOver && owners.every(({ engine }) => engine?.isCurrent);
  }

  get isCaretaker(): boolean {
    return this.view.caretaker !== undefined && this.view.caretaker === this.#rejoiner.session?.store.replica;
  }

  get destinations(): DestinationView[] {
    return this.destinationNames().map((name) => this.destination(name));
  }

  destinationNames(): string[] {
    return [...new Set([...Object.keys(this.environment.definitions), ...this.view.destinations.keys()])];
  }

  destination(given: string): DestinationView {
    const { environment } = this;
    const name = typeof given === 'string' ? ownName(given, this.view.groups) : given;
    const layout = this.view.destinations.get(name);
    if (!layout) throw unknownDestination(environment, given);
    const owners = this.#rejoiner.session?.balancer.owners;
    const states = layout.partitions.map(
      ({ id, state }) => owners?.get(id)?.engine?.destination(name).state ?? state,
    );
    const settings = settingsOf(environment, name);
    const isDelivered = layout.deliverers.length > 0;
    return {
      name,
      state: mergeStates(states),
      settings,
      isGroup: this.view.groups.has(name),
      isConfigured: isDelivered || findConfigured(environment, name) !== undefined,
      isDelivered,
      needsEndpoint: needsEndpoint(environment, settings),
      transport: this.transports.get(name),
    };
  }

  member(name: string): DestinationView | undefined {
    const owners = this.#rejoiner.session?.owners ?? [];
    return owners.find((owner) => owner.owns({ id: '', destination: name }))?.engine?.member(name);
  }

  override async cluster(): Promise<Cluster> {
    await this.flush();
    return describeCluster(this.view, this.#rejoiner.session?.store.replica);
  }

  assertOpen(): void {
    if (this.#rejoiner.stopped) throw this.#rejoiner.stopped;
    if (this.#closing) throw closed();
  }

  checkLoad(bytes: number): void {
    this.#calls.checkLoad(bytes);
  }

  async send(submissions: Submission[]): Promise<Receipt[]> {
    this.assertOpen();
    return this.#calls.send(submissions);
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
    if ('id' in target) return [await this.#calls.askAbout(target.id, operation, args)];
    const { destination, entity } = target;
    // A group's partitions divide its members, as a destination's do its entities. An entity can be in any of them.
    if (destination === undefined) {
      const subject = this.view.groups.size > 0 ? undefined : entity;
      return this.#calls.ask(this.destinationNames(), subject, operation, args);
    }
    const { name, isGroup } = this.destination(destination);
    const subject = name !== destination ? destination : isGroup ? undefined : entity;
    return this.#calls.ask([name], subject, operation, args);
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
    return this.#rejoiner.read((session) => session.poller.polled().then(() => session.seq));
  }

  async flushEvenIfClosing(): Promise<void> {
    await within(this.leaseClock, PATIENCE_MS, this.#calls.ended());
    await this.#rejoiner.read(async ({ owners, poller }) => {
      const busy = owners.filter(({ isTaking }) => isTaking).flatMap(({ engine }) => engine ?? []);
      await Promise.allSettled([this.#profiles.save(), ...busy.map((engine) => engine.flushIfBusy())]);
      await poller.polled();
    });
  }

  async readEvenIfClosing<Result>(query: Query<Result>): Promise<Result> {
    return query(this.queries);
  }

  query<Result>(query: (store: SharedQueries) => Promise<Result>): Promise<Result> {
    return this.#rejoiner.read(({ store }) => query(store));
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
    this.view = session.view;
    this.#profiles.apply();
  }

  pin(destinations: string[]): void {
    this.#profiles.pin(destinations);
  }

  routesChanged(): void {
    for (const lane of this.lanes.all) lane.proceed();
  }

  ended(session: Session, reason: LastwordError): void {
    const lost = session.owners.filter(({ delivers }) => delivers).length;
    this.#rejoiner.noteEnd(session, reason);
    if (lost === 0 || this.#rejoiner.stopped) return;
    const message = `${reason.message} Its partitions (${lost}) recover as after a crash, here or at another replica.`;
    queueMicrotask(() => this.#warn({ code: 'partitions_lost', message }));
  }

  async #join(former: string[]): Promise<Session> {
    const session = new Session(this, await this.#database.join(this.#profiles.text));
    try {
      await session.start((store) => this.#introduce(store, former));
    } catch (error) {
      // Otherwise the others would keep partitions for it until its lease had run out.
      former.push(session.store.replica);
      await session.leave();
      throw error;
    }
    return session;
  }

  /** Removes this replica's former memberships, and gives its destinations their partitions. */
  async #introduce(store: SharedStore, former: string[]): Promise<void> {
    // That also makes sure that nothing which they wrote can land any more.
    for (const id of [...former]) await store.remove(id).then(() => former.splice(former.indexOf(id), 1));
    const { directories } = this.environment;
    const destinations = Object.entries(this.environment.definitions).map(([name, { partitions }]) => ({
      name,
      count: partitions,
      isConfigured: true,
      isGroup: directories.has(name),
    }));
    // Only a group, or a name that looks like a member's, can clash with what is stored.
    if (directories.size > 0 || destinations.some(({ name }) => groupPart(name))) {
      const { layout } = await store.poll({ revision: -1, after: undefined, busy: [], held: [], heard: [] });
      const stored = layout?.partitions.filter(({ wasConfigured }) => wasConfigured) ?? [];
      const names = stored.map(({ destination: name, isGroup }) => ({ name, isGroup }));
      checkStoredNames(this.environment, names);
    }
    await store.register(destinations);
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
    this.routesChanged();
  }

  async #close(graceMs: number): Promise<void> {
    const { session } = this.#rejoiner;
    if (session)
      await windDown(session, {
        calls: this.#calls,
        profiles: this.#profiles,
        listeners: this.listeners,
        graceMs,
      });
    await Promise.all([this.#rejoiner.close(), this.#rejoiner.session?.leave()]);
    await this.#closeTransports();
  }

  async #closeTransports(): Promise<void> {
    await Promise.all([...this.transports.values()].map((transport) => transport.close?.()));
    await closeDirectories(this.environment, closed());
  }
}
