import { z } from 'zod';
import { type Logger, levels } from '../logging/logger.js';
import { invalidOption } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { callable, count, duration, folder, options, parseOptions } from '../model/options.js';
import type { TopicTypes } from '../model/topic.js';
import { Database } from '../store/shared.js';
import { Destination, type Destinations } from '../transports/destination.js';
import { Group } from '../transports/group.js';
import { plainUrl } from '../transports/http/address.js';
import { linkProblem, nameProblem } from './links.js';
import { type ScheduleOptions, scheduleOptions } from './schedules.js';
import { type Topics, topicOptions, topicProblem } from './topics.js';

export interface BrokerOptions<D extends Destinations = Destinations, T extends TopicTypes = TopicTypes> {
  /**
   * The store's folder, which is made if it is missing. Other files in it are left alone. One broker at a time can have
   * it open.
   */
  path?: string | URL;
  /** In place of `path`, a database that replicas share: `postgres({ url })`, from `lastword/postgres`. */
  store?: Database;
  /** With `store`, `false` makes a replica that only sends and looks. Default `true`. */
  deliver?: boolean;
  /**
   * By name. For a stored message whose destination is missing here, a redrive or a callback is an
   * `unknown_destination`.
   */
  destinations: D;
  /** What `publish` can address. Each makes one message for each of its subscribers. */
  topics?: Topics<NoInfer<D>, T>;
  /**
   * How long settled messages, their idempotency keys and transitions are kept. Default 7 days. It can be `Infinity`.
   */
  retentionMs?: number;
  /** How many messages may be unsettled or faulted before `send` refuses more. Default 2,000,000. */
  maxBacklog?: number;
  /**
   * The address at which receivers reach `listen` or `mount`, with any prefix. A function is asked for each
   * attempt, for when the address is known only once the server listens.
   */
  callbackUrl?: string | (() => string);
  schedules?: Readonly<Record<string, ScheduleOptions<NoInfer<D>, NoInfer<T>>>>;
  /** Is told of faults, health, stuck entities, takeovers and warnings, with no bodies or secrets. */
  logger?: Logger;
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

/** A record keyed by names. It refuses `__proto__`, which `z.record` would silently drop. */
const byName = <Value extends z.ZodType>(value: Value) =>
  z
    .unknown()
    .refine((given) => !Object.hasOwn(Object(given), '__proto__'), 'expected names other than "__proto__"')
    .pipe(z.record(destinationName, value));

const baseUrl = plainUrl
  .refine((url) => !/[?#]/.test(url), 'expected a URL with no query')
  .transform((url) => new URL(url).href.replace(/\/+$/, ''));

const brokerOptions = options(
  {
    path: folder.optional(),
    store: z
      .custom<Database>(
        (given) => given instanceof Database,
        'expected what postgres() of lastword/postgres returns',
      )
      .optional(),
    deliver: z.boolean().default(true),
    destinations: byName(
      z.custom<Destinations[string]>(
        (given) => given instanceof Destination || given instanceof Group,
        'expected what http(), soap(), handler() or group() returns',
      ),
    ),
    topics: byName(topicOptions).default({}),
    retentionMs: duration.or(z.literal(Number.POSITIVE_INFINITY)).default(7 * 24 * 60 * 60 * 1000),
    maxBacklog: count.default(limits.backlog),
    callbackUrl: z
      .union([baseUrl, callable<() => string>()], {
        // For a string, report the problem that `baseUrl` found.
        error: ({ input, errors }) =>
          (typeof input === 'string' && errors[0]?.[0]?.message) || 'expected a URL, or a function',
      })
      .transform((url) =>
        typeof url === 'string' ? () => url : () => parseOptions(baseUrl, url(), 'callbackUrl'),
      )
      .optional(),
    schedules: byName(scheduleOptions).default({}),
    logger: z
      .custom<Logger>(
        (given) => levels.every((level) => typeof Object(given)[level] === 'function'),
        'expected a logger such as pino(), with the methods debug, info, warn and error',
      )
      .optional(),
  },
  '{ path, destinations }',
);

export function checkBrokerOptions(given: unknown): z.output<typeof brokerOptions> {
  const checked = parseOptions(brokerOptions, given, 'openBroker()');
  const { path, store, deliver, destinations, callbackUrl } = checked;
  if (path !== undefined && store) throw invalidOption('openBroker()', 'give path or store, not both');
  if (path === undefined && !store)
    throw invalidOption('openBroker()', 'path: is required, unless there is a store. Is a variable not set?');
  if (!store && !deliver)
    throw invalidOption(
      'openBroker()',
      'deliver: only one broker can open a folder, so it has to deliver. Give it a store that replicas share',
    );
  for (const [name, definition] of Object.entries(destinations)) {
    const problem =
      nameProblem(name, destinations) ??
      linkProblem(name, definition, destinations, callbackUrl !== undefined);
    if (problem) throw invalidOption('openBroker()', `destinations.${name}${problem}`);
  }
  for (const [name, topic] of Object.entries(checked.topics)) {
    const problem = topicProblem(name, topic, destinations);
    if (problem) throw invalidOption('openBroker()', `topics.${name}${problem}`);
  }
  return checked;
}
