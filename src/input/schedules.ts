import { z } from 'zod';
import type { BodyOf, Catalogue, OwnName, Recipient, SendOptions } from '../model/api.js';
import { invalidOption, quote, reasonOf } from '../model/errors.js';
import { groupPart } from '../model/member.js';
import { options } from '../model/options.js';
import type { TopicBody, TopicTypes } from '../model/topic.js';
import { Destination, type Destinations } from '../transports/destination.js';
import { handler } from '../transports/handler.js';
import { submit } from './submission.js';
import type { Topic } from './topics.js';

export interface Tick {
  schedule: string;
  /** When it was due, which for a missed tick lies in the past. */
  at: Date;
}

interface Timing extends Pick<SendOptions, 'entity' | 'headers'> {
  /** Five fields, or six with the seconds first. */
  cron: string;
  /** An IANA name. Default `UTC`, so that the machine's own zone changes nothing. */
  timeZone?: string;
  /** For ticks that passed while the broker was not running: send the latest, none, or each. Default `'once'`. */
  missed?: 'once' | 'skip' | 'all';
  /** For a tick that comes while the last run is unsettled. Default `'skip'`. */
  overlap?: 'skip' | 'allow';
}

type Value<Body> = unknown extends Body ? string | number | boolean | object | null : Body;

type BodyOption<Body> = Value<Body> | ((tick: Tick) => Body | Promise<Body>);

type ToDestination<D extends Catalogue> = {
  [N in OwnName<D> & Recipient<D>]: Timing & {
    destination: N;
    topic?: undefined;
    body: BodyOption<BodyOf<D[N]>>;
  };
}[OwnName<D> & Recipient<D>];

/** One slow subscriber must not stop the others' ticks, so runs may always overlap. */
type ToTopic<T> = {
  [N in keyof T & string]: Timing & {
    topic: N;
    destination?: undefined;
    body: BodyOption<TopicBody<T[N]>>;
    overlap?: 'allow';
  };
}[keyof T & string];

export type ScheduleOptions<D extends Catalogue = Destinations, T = TopicTypes> =
  ToDestination<D> | ToTopic<T>;

export const scheduleOptions = options({
  cron: z.string(),
  timeZone: z.string().default('UTC'),
  destination: z.string().optional(),
  topic: z.string().optional(),
  body: z.custom<unknown>((body) => body !== undefined, 'expected a body, or a function that returns one'),
  missed: z.enum(['once', 'skip', 'all']).default('once'),
  overlap: z.enum(['skip', 'allow']).optional(),
  entity: z.unknown().optional(),
  headers: z.record(z.string(), z.string()).optional(),
});

/** A schedule whose options have been checked. */
export interface Plan extends z.output<typeof scheduleOptions> {
  name: string;
  /** The name of the destination, or of the topic. */
  destination: string;
  /** On a shared store, the owner of this destination's first partition runs the schedule. */
  home: string | undefined;
  overlap: 'skip' | 'allow';
  /** The first tick after a time. */
  next(after: number): number | undefined;
  /** The last tick at or before a time. */
  latest(until: number): number | undefined;
}

export async function planSchedules(
  all: Record<string, z.output<typeof scheduleOptions>>,
  destinations: Destinations,
  topics: Record<string, Topic>,
): Promise<Plan[]> {
  if (Object.keys(all).length === 0) return [];
  const { Cron } = await import('croner');
  // This destination accepts any body, so a schedule's other options can be checked before its body exists.
  const acceptsAnyBody = handler(() => {});

  return Object.entries(all).map(([name, schedule]) => {
    const { cron, timeZone, topic, body, entity, headers } = schedule;
    const { destination = topic ?? '', overlap = topic === undefined ? 'skip' : 'allow' } = schedule;
    const checked = <Result>(field: string, check: () => Result): Result => {
      try {
        return check();
      } catch (error) {
        throw invalidOption(
          'openBroker()',
          `schedules.${name}.${field}: ${reasonOf(error).replace(/^(CronPattern|send\(\)): |\.$/g, '')}`,
        );
      }
    };
    const definition = checked(topic === undefined ? 'destination' : 'topic', () =>
      definitionFor(schedule, destinations, topics),
    );
    checked('overlap', () => {
      if (topic !== undefined && overlap === 'skip')
        throw new Error(
          'one slow subscriber would stop every tick. Give an entity, so that a run replaces the one that still waits',
        );
    });
    checked('timeZone', () => new Intl.DateTimeFormat('en', { timeZone }));
    // Without a function to run, croner sets no timer and only does the arithmetic.
    const timetable = checked('cron', () => {
      // croner takes anything with a colon for the date of a single run.
      if (cron.includes(':'))
        throw new Error(`${quote(cron)} is not a cron expression, such as "30 2 * * *"`);
      const parsed = new Cron(cron, { timezone: timeZone });
      if (parsed.nextRun(new Date(0))) return parsed;
      throw new Error(`${quote(cron)} matches no date`);
    });
    // A message that could never be sent is refused now, and not at the schedule's first tick.
    checked('entity', () => submit(destination, acceptsAnyBody, '', { entity }, 0));
    checked('headers', () => submit(destination, acceptsAnyBody, '', { headers }, 0));
    if (typeof body !== 'function')
      checked('body', () => submit(destination, definition, body, { entity, headers }, 0));
    return {
      ...schedule,
      name,
      destination,
      home: topic === undefined ? destination : homeOf(topics[topic] as Topic, destinations),
      overlap,
      next: (after) => timetable.nextRun(new Date(after))?.getTime(),
      latest: (until) => timetable.previousRuns(1, new Date(until + 1))[0]?.getTime(),
    };
  });
}

/** What a schedule's fixed body is checked against. Of a topic that is its schema, since its functions run only for a tick. */
function definitionFor(
  { destination, topic }: z.output<typeof scheduleOptions>,
  destinations: Destinations,
  topics: Record<string, Topic>,
): Destination<never> {
  if (topic !== undefined) {
    if (destination !== undefined) throw new Error('give destination or topic, not both');
    if (!Object.hasOwn(topics, topic)) throw new Error(`${quote(topic)} is not a topic`);
    return handler(() => {}, { schema: topics[topic]?.schema });
  }
  if (destination === undefined) throw new Error('is required, unless there is a topic');
  const found = destinations[destination];
  if (found instanceof Destination) return found;
  const hint = Object.hasOwn(topics, destination) ? `. Write topic: ${quote(destination)}` : '';
  throw new Error(`${quote(destination)} is not a destination${hint}`);
}

/**
 * The destination whose owner runs a topic's schedule. Any would do, as long as all replicas choose the same. A
 * subscriber is preferred, since it is the least likely to change with a deploy.
 */
function homeOf({ to }: Topic, destinations: Destinations): string | undefined {
  const subscribers = typeof to === 'function' ? [] : Object.keys(to).sort();
  const [first] = [...subscribers, ...Object.keys(destinations).sort()];
  return first === undefined || Object.hasOwn(destinations, first) ? first : groupPart(first);
}
