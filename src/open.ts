import { resolve } from 'node:path';
import { Broker, type BrokerParts, type Serving } from './broker.js';
import type { EngineOptions, Observer } from './engine/engine.js';
import type { Router } from './engine/operation.js';
import { PartitionEngine } from './engine/partition-engine.js';
import { type BrokerOptions, checkBrokerOptions } from './input/broker-options.js';
import { planSchedules } from './input/schedules.js';
import type { TopicNames } from './input/topics.js';
import { Log } from './logging/logger.js';
import { PartitionLog } from './logging/partition-log.js';
import { Retention } from './maintenance/retention.js';
import { StoreReopener } from './maintenance/store-reopener.js';
import { StoreVerifier } from './maintenance/store-verifier.js';
import type { Warning } from './model/health.js';
import type { TopicTypes } from './model/topic.js';
import { Waits } from './queries/waits.js';
import { Schedules } from './schedules/schedules.js';
import { LevelStore } from './store/level/level-store.js';
import type { Store } from './store/store.js';
import { Feed } from './stream/feed.js';
import { Listeners } from './stream/listeners.js';
import { MachineStats } from './stream/machine-stats.js';
import { Warnings } from './stream/warnings.js';
import { type Clock, systemClock } from './time/clock.js';
import type { Destinations } from './transports/destination.js';

/** The world around a broker, which a test can replace. */
export interface Surroundings {
  clock: Clock;
  /** The clock by which a replica polls and renews its lease, and a send waits for `resolve`, if that is not `clock`. */
  leaseClock?: Clock;
  openStore(path: string): Promise<Store>;
  observer?: Observer;
  stepsPerRound?: number;
  cacheBytes?: number;
}

/** The server is loaded only when it is asked for. */
const serving: Serving = {
  listen: async (...given) => (await import('./server/listen.js')).listen(...given),
  mount: async (...given) => (await import('./server/mount.js')).mount(...given),
};

/** Opens the folder at `path`, or joins the `store`, and carries on with whatever it holds. */
export function openBroker<
  D extends Destinations,
  Names extends string = never,
  T extends TopicTypes = Record<Names, unknown>,
>(given: BrokerOptions<D, T> & TopicNames<Names>): Promise<Broker<D, T>>;
export function openBroker(given: BrokerOptions): Promise<Broker> {
  return openIn({ clock: systemClock, openStore: LevelStore.open }, given);
}

export async function openIn<D extends Destinations, T extends TopicTypes>(
  { clock, leaseClock = clock, openStore, ...rest }: Surroundings,
  given: BrokerOptions<D, T>,
): Promise<Broker<D, T>> {
  const checked = checkBrokerOptions(given);
  const { path, store: database, deliver, destinations: definitions, maxBacklog, callbackUrl } = checked;
  const plans = await planSchedules(checked.schedules, definitions, checked.topics);
  const options = {
    clock,
    definitions,
    topics: checked.topics,
    maxBacklog,
    callbackUrl,
    realClock: leaseClock,
    ...rest,
  };
  const log = checked.logger && new Log(checked.logger, clock);
  const listeners = new Listeners(log);
  const warn = (warning: Warning): void => listeners.warn(warning);
  const [openedAt, told] = [clock.now(), new Set<string>()];

  /** Adds what runs wherever a partition is owned. */
  const equip = (engine: PartitionEngine): void => {
    if (log) engine.listeners.push(new PartitionLog(engine, log));
    engine.listeners.push(
      new Schedules(engine, listeners, plans, openedAt),
      new Warnings(engine, warn, told),
    );
  };
  const assemble = (engine: Router, sendIn?: BrokerParts['sendIn']): Broker<D, T> => {
    const [feed, waits, machineStats] = [new Feed(engine), new Waits(engine), new MachineStats(engine)];
    engine.listeners.unshift(feed, waits, machineStats, listeners);
    engine.listeners.push(new Retention(engine, checked.retentionMs));
    const servers = new Set<never>();
    return new Broker(
      { engine, feed, waits, machineStats, listeners, schedules: plans, servers, sendIn },
      serving,
    );
  };

  if (!database) {
    // The host may change its working folder before the store has to be reopened.
    const home = resolve(path as string);
    const engine = await openFolder(() => openStore(home), options);
    equip(engine);
    return assemble(engine);
  }
  const { Replica } = await import('./cluster/replica.js');
  const replica = await Replica.open(database, { ...options, leaseClock, deliver, equip, warn });
  return assemble(replica, (transaction, submissions) => replica.sendIn(transaction, submissions));
}

async function openFolder(openStore: () => Promise<Store>, options: EngineOptions): Promise<PartitionEngine> {
  const store = await openStore();
  const engine = await PartitionEngine.open(store, options).catch(async (error) => {
    await store.close();
    throw error;
  });
  engine.listeners.push(new StoreVerifier(engine), new StoreReopener(engine, openStore));
  return engine;
}
