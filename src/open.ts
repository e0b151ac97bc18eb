import { resolve } from 'node:path';
import { Broker, type BrokerParts, type Serving } from './broker.js';
import { Engine, type Observer } from './engine/engine.js';
import { type BrokerOptions, checkBrokerOptions } from './input/broker-options.js';
import { planSchedules } from './input/schedules.js';
import { Retention } from './maintenance/retention.js';
import { StoreReopener } from './maintenance/store-reopener.js';
import { StoreVerifier } from './maintenance/store-verifier.js';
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

/** Opens the store at `path`, and carries on with whatever it holds. */
export function openBroker<D extends Destinations>(given: BrokerOptions<D>): Promise<Broker<D>> {
  return openIn({ clock: systemClock, openStore: LevelStore.open }, given);
}

export async function openIn<D extends Destinations>(
  { clock, openStore, ...rest }: Surroundings,
  given: BrokerOptions<D>,
): Promise<Broker<D>> {
  const {
    path,
    destinations,
    retentionMs,
    maxBacklog,
    callbackUrl,
    schedules: planned,
  } = checkBrokerOptions(given);
  const plans = await planSchedules(planned, destinations);

  // The host may change its working folder before the store has to be reopened.
  const home = resolve(path);
  const store = await openStore(home);
  try {
    const engine = await Engine.open(store, {
      clock,
      definitions: destinations,
      maxBacklog,
      callbackUrl,
      ...rest,
    });
    const [feed, waits, listeners] = [new Feed(engine), new Waits(engine), new Listeners()];
    const schedules = new Schedules(engine, listeners, plans);
    const parts: BrokerParts = {
      engine,
      feed,
      waits,
      listeners,
      schedules,
      machineStats: new MachineStats(engine),
      servers: new Set(),
    };
    engine.listeners.push(
      feed,
      waits,
      listeners,
      schedules,
      new Retention(engine, retentionMs),
      new StoreVerifier(engine),
      new Warnings(engine, (warning) => listeners.warn(warning)),
      new StoreReopener(engine, () => openStore(home)),
    );
    return new Broker(parts, serving);
  } catch (error) {
    await store.close();
    throw error;
  }
}
