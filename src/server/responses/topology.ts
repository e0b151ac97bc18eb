import { z } from 'zod';
import { destinationStates } from '../../../machines/destination.js';
import type { Batches, Cluster, TopicInfo } from '../../model/topology.js';
import { time } from './shared.js';

export const topic = z.object({
  name: z.string(),
  subscribers: z
    .array(z.object({ name: z.string(), hasWhen: z.boolean(), hasMap: z.boolean() }))
    .optional()
    .describe('Absent if a function chooses them for each message.'),
}) satisfies z.ZodType<TopicInfo>;

export const batches = z.object({
  limits: z.object({ max: z.int(), maxBytes: z.int(), waitMs: z.number() }).optional(),
  inFlight: z.array(
    z.object({
      id: z.string(),
      destination: z.string(),
      startedAt: time,
      size: z.int(),
      bytes: z.int(),
      messages: z
        .array(z.object({ id: z.string(), entity: z.string().optional() }))
        .describe('The first ten.'),
    }),
  ),
}) satisfies z.ZodType<Batches>;

export const cluster = z.object({
  replicas: z.array(
    z.object({
      id: z.string(),
      host: z.string(),
      pid: z.int(),
      isSelf: z.boolean(),
      delivers: z.array(z.string()),
    }),
  ),
  partitions: z.array(
    z.object({
      destination: z.string(),
      index: z.int(),
      count: z.int(),
      owner: z.string().optional().describe('Absent during a takeover, and if no replica can deliver it.'),
      state: z.enum(destinationStates),
      isStuck: z.boolean(),
    }),
  ),
}) satisfies z.ZodType<Cluster>;
