import { z } from 'zod';
import type { BodyOf, Catalogue, OwnName, Recipient, SendOptions } from '../model/api.js';
import { invalidOption, quote, reasonOf } from '../model/errors.js';
import { options } from '../model/options.js';
import { Destination, type Destinations } from '../transports/destination.js';
import { handler } from '../transports/handler.js';
import { submit } from './submission.js';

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

export type ScheduleOptions<D extends Catalogue = Destinations> = {
  [N in OwnName<D> & Recipient<D>]: Timing & {
    destination: N;
    body: Value<BodyOf<D[N]>> | ((tick: Tick) => BodyOf<D[N]> | Promise<BodyOf<D[N]>>);
  };
}[OwnName<D> & Recipient<D>];

export const scheduleOptions = options({
  cron: z.string(),
  timeZone: z.string().default('UTC'),
  destination: z.string(),
  body: z.custom<unknown>((body) => body !== undefined, 'expected a body, or a function that returns one'),
  missed: z.enum(['once', 'skip', 'all']).default('once'),
  overlap: z.enum(['skip', 'allow']).default('skip'),
  entity: z.unknown().optional(),
  headers: z.record(z.string(), z.string()).optional(),
});

/** A schedule whose options have been checked. */
export interface Plan extends z.output<typeof scheduleOptions> {
  name: string;
  definition: Destination<never>;
  /** The first tick after a time. */
  next(after: number): number | undefined;
  /** The last tick at or before a time. */
  latest(until: number): number | undefined;
}

export async function planSchedules(
  all: Record<string, z.output<typeof scheduleOptions>>,
  destinations: Destinations,
): Promise<Plan[]> {
  if (Object.keys(all).length === 0) return [];
  const { Cron } = await import('croner');
  // This destination accepts any body, so a schedule's other options can be checked before its body exists.
  const acceptsAnyBody = handler(() => {});

  return Object.entries(all).map(([name, schedule]) => {
    const { cron, timeZone, destination, body, entity, headers } = schedule;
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
    const definition = checked('destination', () => {
      const found = Object.hasOwn(destinations, destination) ? destinations[destination] : undefined;
      if (found instanceof Destination) return found;
      throw new Error(`${quote(destination)} is not a destination`);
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
      definition,
      next: (after) => timetable.nextRun(new Date(after))?.getTime(),
      latest: (until) => timetable.previousRuns(1, new Date(until + 1))[0]?.getTime(),
    };
  });
}
