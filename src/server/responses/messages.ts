import { z } from 'zod';
import { faultKinds } from '../../../machines/message.js';
import type { CallbackReceipt, Tally } from '../../model/api.js';
import { errorCodes } from '../../model/errors.js';
import type { Attempt, Fault, MessageSummary, Page, Receipt } from '../../model/message.js';
import type { Problem, WireMessage } from '../../model/wire.js';
import { named, state, time } from './shared.js';

// What responses say of messages, for the OpenAPI document. `satisfies` ties each to the type that the broker returns.

const headers = z.record(z.string(), z.string());
const bytes = {
  text: z.string().optional().describe('The bytes, if they are UTF-8.'),
  base64: z.string().optional().describe('The bytes, if they are not.'),
};

export const receipt = named(
  'Receipt',
  z.object({
    id: z.string(),
    state,
    duplicate: z.boolean(),
  }),
) satisfies z.ZodType<Receipt>;

const attempt = named(
  'Attempt',
  z.object({
    number: z.int(),
    startedAt: time,
    durationMs: z.number().optional(),
    outcome: z.enum(['success', 'rejected', 'transient', 'unknown']).optional(),
    status: z.int().optional(),
    code: z.string().optional(),
    subcodes: z.array(z.string()).optional(),
    error: z.string().optional(),
    detail: z.string().optional().describe("The start of a fault's detail, as JSON text."),
    excerpt: z.string().optional(),
    nextAt: time.optional(),
    batch: z.object({ id: z.string(), size: z.int() }).optional().describe('The batch that it left in.'),
  }),
) satisfies z.ZodType<Attempt>;

const fault = named(
  'Fault',
  z.object({
    kind: z.enum(faultKinds),
    code: z.string().optional(),
    subcodes: z.array(z.string()).optional(),
    reason: z.string(),
    detail: z.unknown().optional(),
    unsent: z.literal(true).optional().describe('It was rejected before its request left.'),
  }),
) satisfies z.ZodType<Fault>;

export const summary = named(
  'MessageSummary',
  z.object({
    id: z.string(),
    destination: z.string(),
    entity: z.string().optional(),
    version: z.string().optional(),
    partial: z.boolean(),
    state,
    path: z.array(state),
    key: z.string(),
    idempotencyKey: z.string().optional(),
    topic: z.string().optional().describe('The topic that it was published to.'),
    headers,
    size: z.int(),
    acceptedAt: time,
    updatedAt: time,
    dueAt: time.optional(),
    expiresAt: time.optional(),
    attempts: z.array(attempt),
    callbacks: z
      .array(
        z.object({
          at: time,
          outcome: z.enum(['success', 'rejected']),
          applied: z.boolean(),
          code: z.string().optional(),
        }),
      )
      .optional(),
    relatesTo: z.string().optional(),
    replayOf: z.string().optional(),
    traceId: z.string().optional(),
    fault: fault.optional(),
    supersededBy: z.string().optional(),
  }),
) satisfies z.ZodType<MessageSummary>;

export const message = named(
  'Message',
  summary.extend({
    body: z.object({
      format: z.enum(['text', 'document', 'bytes', 'json']),
      contentType: z.string(),
      ...bytes,
    }),
    reply: z
      .object({
        status: z.int(),
        headers,
        truncated: z.boolean(),
        ...bytes,
        attachments: z.array(z.object({ id: z.string(), contentType: z.string(), ...bytes })).optional(),
      })
      .optional(),
  }),
) satisfies z.ZodType<WireMessage>;

export const page = named(
  'Page',
  z.object({ items: z.array(summary), cursor: z.string().optional() }),
) satisfies z.ZodType<Page<MessageSummary>>;

export const summaries = z.array(summary) satisfies z.ZodType<MessageSummary[]>;

export const tally = named(
  'Tally',
  z.object({ count: z.int(), refused: z.int(), leftOut: z.int().optional() }),
) satisfies z.ZodType<Tally>;

export const callbackReceipt = z.object({ state, applied: z.boolean() }) satisfies z.ZodType<CallbackReceipt>;

export const problem = named(
  'Problem',
  z.object({
    title: z.string(),
    status: z.int(),
    code: z.enum(errorCodes),
    detail: z.string(),
    index: z.int().optional().describe('Which message of a batch was refused.'),
    settled: message.optional(),
  }),
) satisfies z.ZodType<Problem>;
