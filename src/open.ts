import { resolve } from 'node:path';
import { Broker, type BrokerParts } from './broker.js';
import { type Clock, systemClock } from './engine/clock.js';
import { Engine } from './engine/engine.js';
import type { Observer } from './engine/runtime.js';
import { type BrokerOptions, checkBrokerOptions } from './input/broker-options.js';
import { planSchedules } from './input/schedules.js';
import { Auditor } from './services/auditor.js';
import { Census } from './services/census.js';
import { Feed } from './services/feed.js';
import { Listeners } from './services/listeners.js';
import { Retention } from './services/retention.js';
import { Reviver } from './services/reviver.js';
import { Timetable } from './services/timetable.js';
import { Waits } from './services/waits.js';
import { Warnings } from './services/warnings.js';
import type { KeyValueStore } from './store/level/key-value.js';
import { LevelDatabase } from './store/level/level-database.js';
import { skipLostTransitions } from './store/level/restores.js';
import type { Destinations } from './transports/destination.js';

/** The world around a broker, which a test can replace. */
export interface Surroundings {
  clock: Clock;
  openStore(path: string): Promise<KeyValueStore>;
  observer?: Observer;
  stepsPerRound?: number;
}

/** Opens the store at `path`, and carries on with whatever it holds. */
export function openBroker<D extends Destinations>(given: BrokerOptions<D>): Promise<Broker<D>> {
  return openIn({ clock: systemClock, openStore: LevelDatabase.open }, given);
}

export async function openIn<D extends Destinations>(
  { clock, openStore, ...rest }: Surroundings,
  given: BrokerOptions<D>,
): Promise<Broker<D>> {
  const { path, destinations, retentionMs, maxBacklog, callbackUrl, schedules } = checkBrokerOptions(given);
  const plans = await planSchedules(schedules, destinations);

  // The host may change its working folder before the store has to be reopened.
  const home = resolve(path);
  const store = await openStore(home);
  try {
    await skipLostTransitions(store);
    const engine = new Engine(store, { clock, definitions: destinations, maxBacklog, callbackUrl, ...rest });
    const [feed, waits, listeners] = [new Feed(engine), new Waits(engine), new Listeners()];
    await engine.start();
    const timetable = engine.decideNow(() => new Timetable(engine, listeners, plans));
    const parts: BrokerParts = {
      engine,
      feed,
      waits,
      listeners,
      timetable,
      census: new Census(engine),
      servers: new Set(),
    };
    engine.audience.push(
      feed,
      waits,
      listeners,
      timetable,
      new Retention(engine, retentionMs),
      new Auditor(engine),
      new Warnings(engine, (warning) => listeners.warn(warning)),
      new Reviver(engine, () => openStore(home)),
    );
    return new Broker(parts);
  } catch (error) {
    await store.close();
    throw error;
  }
}
