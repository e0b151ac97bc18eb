import { resolve } from 'node:path';
import { z } from 'zod';
import { Broker, type BrokerParts } from './broker.js';
import { type Clock, systemClock } from './engine/clock.js';
import { Engine } from './engine/engine.js';
import type { Observer } from './engine/runtime.js';
import { planSchedules, type ScheduleOptions, scheduleOptions } from './input/schedules.js';
import { invalidOption, quote } from './model/errors.js';
import { limits } from './model/limits.js';
import { callable, count, duration, folder, options, parseOptions } from './model/options.js';
import { Auditor } from './services/auditor.js';
import { Census } from './services/census.js';
import { EndpointReminder } from './services/endpoint-reminder.js';
import { Feed } from './services/feed.js';
import { Listeners } from './services/listeners.js';
import { Retention } from './services/retention.js';
import { Reviver } from './services/reviver.js';
import { Schedule } from './services/schedule.js';
import { Waits } from './services/waits.js';
import { LevelStore } from './store/level-store.js';
import type { Store } from './store/store.js';
import { Destination, type Destinations } from './transports/destination.js';
import { plainUrl } from './transports/http/address.js';

export interface BrokerOptions<D extends Destinations = Destinations> {
  /** The store's folder, which is made if it is missing. One broker at a time can have it open. */
  path: string | URL;
  destinations: D;
  /** How long settled messages, their idempotency keys and transitions are kept. Default 7 days. */
  retentionMs?: number;
  /** How many messages may be unsettled or faulted before `send` refuses more. Default 2,000,000. */
  maxBacklog?: number;
  /**
   * The address at which receivers reach `listen` or `mount`, with any prefix. A function is asked for each
   * attempt, for when the address is known only once the server listens.
   */
  callbackUrl?: string | (() => string);
  schedules?: Readonly<Record<string, ScheduleOptions<NoInfer<D>>>>;
}

/** The world around a broker, which a test can replace. */
export interface Surroundings {
  clock: Clock;
  openStore(path: string): Promise<Store>;
  observer?: Observer;
}

const destinationName = z
  .string()
  .refine(
    (name) => name !== '' && name.isWellFormed() && Buffer.byteLength(name) <= limits.keyBytes,
    `expected a name of 1 to ${limits.keyBytes} bytes`,
  )
  .refine(
    (name) => name !== '.' && name !== '..',
    'expected a name that can stand in a URL, as "." and ".." cannot',
  );

const baseUrl = plainUrl
  .refine((url) => !/[?#]/.test(url), 'expected a URL with no query')
  .transform((url) => new URL(url).href.replace(/\/+$/, ''));

const brokerOptions = options({
  path: folder,
  destinations: z.record(
    destinationName,
    z.instanceof(Destination<never>, { error: 'expected what http(), soap() or handler() returns' }),
  ),
  retentionMs: duration.or(z.literal(Number.POSITIVE_INFINITY)).default(7 * 24 * 60 * 60 * 1000),
  maxBacklog: count.default(limits.backlog),
  callbackUrl: z
    .union([baseUrl, callable<() => string>()], {
      // Text has the problem that `baseUrl` found in it.
      error: ({ input, errors }) =>
        (typeof input === 'string' && errors[0]?.[0]?.message) || 'expected a URL, or a function',
    })
    .optional(),
  schedules: z.record(destinationName, scheduleOptions).default({}),
});

/** Opens the store at `path`, and carries on with whatever it holds. */
export function openBroker<D extends Destinations>(given: BrokerOptions<D>): Promise<Broker<D>> {
  return openIn({ clock: systemClock, openStore: LevelStore.open }, given);
}

export async function openIn<D extends Destinations>(
  { clock, openStore, observer }: Surroundings,
  given: BrokerOptions<D>,
): Promise<Broker<D>> {
  const {
    path,
    destinations,
    retentionMs,
    maxBacklog,
    callbackUrl: url,
    schedules,
  } = parseOptions(brokerOptions, given, 'openBroker()');
  const callbackUrl =
    typeof url === 'function'
      ? () => parseOptions(baseUrl, url(), 'callbackUrl')
      : url === undefined
        ? url
        : () => url;
  for (const name of Object.keys(destinations)) checkLinks(name, destinations, callbackUrl !== undefined);
  const plans = await planSchedules(schedules, destinations);

  // The host may change its working folder before the store has to be reopened.
  const home = resolve(path);
  const store = await openStore(home);
  try {
    const engine = new Engine(store, { clock, definitions: destinations, maxBacklog, callbackUrl, observer });
    const [feed, waits, listeners] = [new Feed(engine), new Waits(engine), new Listeners()];
    await engine.start();
    engine.audience.push(
      listeners,
      new Retention(engine, retentionMs),
      new Auditor(engine),
      new EndpointReminder(engine),
      new Reviver(engine, () => openStore(home)),
    );
    const parts: BrokerParts = {
      engine,
      feed,
      census: new Census(engine),
      waits,
      listeners,
      schedules: [],
      servers: new Set(),
    };
    const startSchedules = (): void => {
      parts.schedules = plans.map((plan) => new Schedule(engine, listeners, plan));
    };
    engine.decideNow(startSchedules);
    engine.audience.push({
      restarted: startSchedules,
      committed() {
        for (const schedule of parts.schedules) schedule.followClock();
      },
    });
    return new Broker(parts);
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Checks what a destination says of the others, and of the broker. */
function checkLinks(name: string, destinations: Destinations, hasCallbackUrl: boolean): void {
  const { settings, callback, isLocal } = destinations[name] as Destination<never>;
  const refusal = (field: string, problem: string) =>
    invalidOption('openBroker()', `destinations.${name}.${field}: ${problem}`);
  const other = (field: string, target: string | undefined): Destination<never> | undefined => {
    if (target === undefined) return undefined;
    if (target !== name && Object.hasOwn(destinations, target)) return destinations[target];
    throw refusal(field, `${quote(target)} is not another destination`);
  };

  other('deadLetter', settings.deadLetter);
  if (
    other('callback.cancel.destination', callback?.cancel?.destination)?.requiresXml &&
    callback?.cancel?.body === undefined
  ) {
    throw refusal('callback.cancel', 'a SOAP operation needs a body');
  }
  if (callback && !hasCallbackUrl && !isLocal) {
    throw refusal(
      'callback',
      'the service must be told where to call back. Give openBroker a callbackUrl, the address at which it reaches listen() or mount()',
    );
  }
}
