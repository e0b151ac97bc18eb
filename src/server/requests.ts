import { z } from 'zod';
import { faultKinds, messageStates } from '../../machines/message.js';
import { callbackFault } from '../input/arguments.js';
import { healths } from '../model/health.js';
import { limits } from '../model/limits.js';
import { options } from '../model/options.js';

// What requests may hold. In a query everything is text, which these turn into what the broker takes.

const digits = z
  .string()
  .regex(/^\d{1,15}$/, 'expected a whole number')
  .transform(Number);
const flag = z.stringbool({ truthy: ['true', '1', ''], falsy: ['false', '0'] });
const TIME = 'ISO 8601 with an offset, or milliseconds since the epoch.';
const time = z.string().transform((text) => (/^\d+$/.test(text) ? Number(text) : text));
const states = z
  .union([z.string(), z.array(z.string())])
  .transform((value) => [value].flat().flatMap((list) => list.split(',')))
  .pipe(z.array(z.enum(messageStates)))
  .describe(`One or several, with commas between: ${messageStates.join(', ')}.`);

const DEFAULT_WAIT_MS = 30_000;
const MAX_WAIT_MS = 300_000;

const wait = z
  .string()
  .regex(/^(true|false|\d{0,9})$/, 'expected true, or a number of milliseconds')
  .transform((text) =>
    text === '' || text === 'true' ? DEFAULT_WAIT_MS : Math.min(Number(text) || 0, MAX_WAIT_MS),
  )
  .describe(`How many milliseconds to wait, up to ${MAX_WAIT_MS}; \`true\` is ${DEFAULT_WAIT_MS}.`);

export const waitQuery = options({ wait }).partial();

export const sendQuery = options({
  entity: z.string().describe("Takes precedence over the destination's selector."),
  version: z.string().describe("Takes precedence over the destination's selector."),
  partial: flag.describe('The message is a patch.'),
  at: time.describe(`Not before this time. ${TIME}`),
  delayMs: digits,
  relatesTo: z
    .string()
    .describe('Makes it a follow-on operation: the id of a message, or a `wsa:MessageID`.'),
  expiresAt: time.describe(`No attempt starts after this time. ${TIME}`),
  MessageId: z
    .string()
    .min(1)
    .describe("SAP's plain SOAP gives its message id here. It serves as the idempotency key."),
  wait,
}).partial();

const { wait: _wait, ...publishShape } = sendQuery.shape;

export const publishQuery = options(publishShape);

const reason = z
  .string()
  .describe('The reason of the fault, as `/faults` gives it. A last `…` stands for any rest.');

export const listQuery = options({
  destination: z.string(),
  entity: z.string(),
  state: states,
  kind: z.enum(faultKinds).describe('The kind of fault.'),
  code: z.string().describe('The code of the fault.'),
  reason,
  since: time.describe(`Accepted at or after this time. ${TIME}`),
  until: time.describe(`Accepted before this time. ${TIME}`),
  topic: z.string().describe('The topic that they were published to.'),
  order: z.enum(['newest', 'oldest']),
  limit: digits.describe(`Default 100, at most ${limits.pageSize}.`),
  cursor: z.string().describe('From the page before.'),
}).partial();

export const faultQuery = options({
  destination: z.string().describe('A destination, a group or a member.'),
}).partial();

export const memberQuery = options({
  prefix: z.string().describe("What the members' keys begin with."),
  health: z.enum(healths),
  stuck: flag.describe('Whether the whole member is alerted as stuck.'),
  limit: listQuery.shape.limit.unwrap(),
  cursor: listQuery.shape.cursor.unwrap(),
}).partial();

export const streamQuery = options({
  after: digits.describe('The last `seq` already seen. Without it, the stream starts now.'),
  opening: z
    .string()
    .describe('That of the last `hello`. With it, a store that has gone back in time is noticed.'),
  destination: z.string(),
  entity: z.string(),
  id: z.string(),
  state: states,
  machines: z
    .enum(['0', '1', 'only'])
    .describe('`1` adds the `machines` frame. `only` sends it instead of transitions.'),
}).partial();

/** The key is in the query, since in the path URL parsers would resolve the keys `.` and `..`. */
export const entityQuery = options({ key: z.string() });

export const attemptQuery = options({
  attempt: digits.describe('Its number. Default the latest.'),
}).partial();

export const limitQuery = options({
  limit: digits.describe('For each destination. Default 20.'),
}).partial();

export const redriveQuery = options({
  newKey: flag.describe('Renews the wire key even if an attempt under the old one may have been applied.'),
}).partial();

const jsonTime = z.union([z.string(), z.number()]).describe(TIME);

const jsonStates = z.union([z.enum(messageStates), z.array(z.enum(messageStates))]);

export const filterBody = options({
  destination: z.string(),
  entity: z.union([z.string(), z.int()], { error: 'expected text, or a whole number below 2^53' }),
  state: jsonStates.describe('Default `faulted`.'),
  kind: z.enum(faultKinds),
  code: z.string(),
  reason,
  since: jsonTime,
  until: jsonTime,
}).partial();

export const waitingFilterBody = options({
  ...filterBody.shape,
  state: jsonStates.describe('Default `pending` and `retrying`.'),
}).partial();

export const faultBody = options(callbackFault.shape);

/** A message with its options, as JSON. */
export const publication = options({
  body: z
    .unknown()
    .optional()
    .describe('A string is forwarded as its text, and any other value as its JSON, digit for digit.'),
  base64: z.base64().optional().describe('Bytes, instead of `body`.'),
  contentType: z
    .string()
    .optional()
    .describe('With `base64`: the bytes are read as a request of this type would be.'),
  entity: z.union([z.string(), z.number()]).optional(),
  version: z.union([z.string(), z.number()]).optional(),
  doubles: z
    .boolean()
    .optional()
    .describe('The numbers were doubles, so an entity or a version that may have been rounded is refused.'),
  marker: z
    .string()
    .regex(/^[\w-]{16,64}$/)
    .optional()
    .describe(
      "For Lastword's client: strings in `body` that begin with it stand for values that JSON lacks.",
    ),
  partial: z.boolean().optional(),
  idempotencyKey: z.string().optional(),
  relatesTo: z.string().optional(),
  at: jsonTime.optional(),
  delayMs: z.number().optional(),
  expiresAt: jsonTime.optional(),
  headers: z.record(z.string(), z.string()).optional(),
});

export const batchItem = options({ destination: z.string(), ...publication.shape });
