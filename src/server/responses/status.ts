import { z } from 'zod';
import { destinationStates } from '../../../machines/destination.js';
import { faultKinds, type MessageState, messageStates } from '../../../machines/message.js';
import { sequencerStates } from '../../../machines/sequencer.js';
import { errorCodes } from '../../model/errors.js';
import { type Alert, healths } from '../../model/health.js';
import type { DestinationStats, Entity, MemberStats, Page, ScheduleStatus } from '../../model/message.js';
import type { Activity, FaultGroup, MachinesSummary } from '../../model/overview.js';
import { versionFormats } from '../../model/version.js';
import { type Wait, waitReasons } from '../../model/wait.js';
import { named, state, time } from './shared.js';

// What responses say of entities, destinations, schedules and the broker, for the OpenAPI document.

const mark = z.object({ id: z.string(), version: z.string().optional() });

export const entity = named(
  'Entity',
  z.object({
    destination: z.string(),
    key: z.string(),
    state: z.enum(sequencerStates),
    newest: mark.optional(),
    complete: mark.optional(),
    sent: mark.optional(),
    head: z.string().optional(),
    backlog: z.int(),
    heldUntil: time.optional(),
  }),
) satisfies z.ZodType<Entity>;

const failure = z.object({
  at: time,
  code: z.string(),
  reason: z.string().describe('Empty once its message has been purged, or is past retention.'),
});

export const wait = named(
  'Wait',
  z.object({
    reason: z.enum(waitReasons),
    until: time.optional(),
    expiresFirst: z.literal(true).optional().describe('The message expires by `until`.'),
    behind: z.object({ ...mark.shape, state }).optional(),
    limit: z.int().optional(),
    failure: failure.optional(),
  }),
) satisfies z.ZodType<Wait>;

export const alert = named(
  'Alert',
  z.object({
    type: z.enum(['stuck', 'unstuck']),
    destination: z.string(),
    entity: z.string().optional().describe('With neither this nor `id`, the whole destination is stuck.'),
    id: z.string().optional().describe('The message, if it has no entity.'),
    since: time,
    lastFailure: failure.optional(),
  }),
) satisfies z.ZodType<Alert>;

const counts = Object.fromEntries(messageStates.map((name) => [name, z.int()])) as Record<
  MessageState,
  z.ZodInt
>;

export const destinationStats = named(
  'DestinationStats',
  z.object({
    ...counts,
    health: z.enum(healths),
    lastFailure: failure.optional(),
    lastSuccessAt: time.optional(),
    oldestWaitingMs: z.number(),
    stuckSince: time.optional(),
    stuckEntities: z.int(),
    state: z.enum(destinationStates),
    blockedEntities: z.int(),
    configured: z.boolean(),
    needsEndpoint: z.boolean().optional(),
    heldUntil: time.optional(),
    members: z.object({ waiting: z.int(), failing: z.int(), paused: z.int(), stuck: z.int() }).optional(),
  }),
) satisfies z.ZodType<DestinationStats>;

export const stats = named('Stats', z.record(z.string(), destinationStats));

export const members = z.object({
  items: z.array(destinationStats.extend({ name: z.string() })),
  cursor: z.string().optional(),
}) satisfies z.ZodType<Page<MemberStats>>;

export const destination = named(
  'Destination',
  z.object({
    name: z.string(),
    state: z.enum(destinationStates),
    settings: z
      .looseObject({ versionFormat: z.enum(versionFormats).optional() })
      .optional()
      .describe("Absent for a group's member that is not in this process's memory."),
  }),
);

export const schedule = z.object({
  name: z.string(),
  destination: z.string(),
  cron: z.string(),
  timeZone: z.string(),
  lastRun: z.object({ at: time, id: z.string(), state: state.optional() }).optional(),
  nextAt: time.optional(),
  skipped: z.int(),
  skips: z.array(
    z.object({
      schedule: z.string(),
      at: time,
      reason: z.enum(['missed', 'overlap', 'failed']),
      count: z.int(),
    }),
  ),
}) satisfies z.ZodType<ScheduleStatus>;

export const faultGroup = z.object({
  destination: z.string(),
  kind: z.enum(faultKinds),
  code: z.string(),
  reason: z.string(),
  count: z.int(),
}) satisfies z.ZodType<FaultGroup>;

export const activity = z.object({
  stepMs: z.int(),
  destinations: z.record(z.string(), z.object({ succeeded: z.array(z.int()), failed: z.array(z.int()) })),
}) satisfies z.ZodType<Activity>;

export const machineCounts = z.record(
  z.enum(['message', 'sequencer', 'destination']),
  z.record(z.string(), z.int()),
) satisfies z.ZodType<MachinesSummary['counts']>;

export const health = named(
  'Health',
  z.object({
    status: z.enum(['ok', 'unavailable']),
    code: z.enum(errorCodes).optional(),
    detail: z.string().optional().describe('Only for a caller with a token.'),
  }),
);
