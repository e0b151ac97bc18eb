import { z } from 'zod';
import { faultKinds, messageStates } from '../../machines/message.js';
import { hasDigit, patternOf } from '../model/fault-reason.js';
import { healths } from '../model/health.js';
import { limits } from '../model/limits.js';
import type { Gap } from '../model/message.js';
import { abortSignal, callable, count, options, time } from '../model/options.js';

const entity = z
  .union([z.string(), z.number(), z.bigint()], { error: 'expected text or a number' })
  .transform(String);

const states = z.preprocess((value) => [value].flat(), z.array(z.enum(messageStates)));

/** The numbers are not masked here, since a command for one order's reason would then take every order. */
const reason = z.string().refine((text) => !hasDigit(text), {
  error: ({ input }) =>
    `expected a reason without numbers, such as ${JSON.stringify(patternOf(String(input)))}, which matches any number. For one message, give its id or entity`,
});

export const messageFilter = options({
  destination: z.string(),
  entity,
  state: states,
  kind: z.enum(faultKinds),
  code: z.string(),
  reason,
  since: time,
  until: time,
}).partial();

export const replayFilter = options({ destination: z.string(), entity, since: time, until: time }).partial();

export const listFilter = options({
  ...messageFilter.shape,
  topic: z.string().optional(),
  order: z.enum(['newest', 'oldest']).default('newest'),
  limit: count.max(limits.pageSize).default(100),
  cursor: z
    .string()
    .regex(/^[\da-z]{1,11}$/, 'expected the cursor of an earlier page')
    .optional(),
});

export const faultFilter = options({ destination: z.string() }).partial();

export const memberFilter = options({
  prefix: z.string().default(''),
  health: z.enum(healths).optional(),
  stuck: z.boolean().optional(),
  limit: count.max(limits.pageSize).default(100),
  cursor: z.string().optional(),
});

export const transitionFilter = options({
  after: z.int().min(0),
  destination: z.string(),
  entity,
  id: z.string(),
  state: states,
  signal: abortSignal,
  onGap: callable<(gap: Gap) => void>(),
}).partial();

export type Criteria = z.output<typeof messageFilter>;
export type Listing = z.output<typeof listFilter>;
export type MemberListing = z.output<typeof memberFilter>;
