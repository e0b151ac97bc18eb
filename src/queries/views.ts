import { isDeepStrictEqual } from 'node:util';
import { type MessageState, messageStates } from '../../machines/message.js';
import type { DestinationActor } from '../engine/destination/destination-actor.js';
import type { Sequencer } from '../engine/entity/sequencer.js';
import { findRecord } from '../engine/inputs/find.js';
import type { Runtime } from '../engine/loop/runtime.js';
import type { Alert, Health } from '../model/health.js';
import { limits } from '../model/limits.js';
import {
  type DestinationStats,
  type Entity,
  isFinal,
  type Message,
  type MessageSummary,
} from '../model/message.js';
import type { FaultGroup } from '../model/overview.js';
import { bodyOf, type Payload } from '../model/payload.js';
import type { Reply } from '../model/reply.js';
import { missing } from '../store/failures.js';
import { NO_MARKS } from '../store/marks.js';
import type { MessageRecord } from '../store/records.js';
import { unpackReply } from '../store/replies.js';
import { readHistory } from '../store/state-history.js';

// What users are shown of records and actors.

export function summarise({ ledger, steady }: Runtime, record: MessageRecord): MessageSummary {
  const { id, destination, entity, version, state, key, idempotencyKey, size } = record;
  const { acceptedAt, updatedAt, dueAt, expiresAt, fault, supersededBy } = record;
  const isDate = state === 'pending' && record.dated;
  return {
    id,
    destination,
    entity,
    version,
    partial: record.partial === true,
    state,
    path: readHistory(record.stateHistory),
    key,
    idempotencyKey,
    headers: record.headers ?? {},
    size,
    acceptedAt,
    updatedAt,
    dueAt: dueAt === undefined || isDate ? dueAt : steady.toWall(dueAt),
    expiresAt,
    attempts: ledger.archive.attempts(record),
    callbacks: record.callbacks,
    relatesTo: record.relatesTo,
    fault,
    supersededBy,
  };
}

/** A message with its body still as the bytes that are sent. */
export interface StoredMessage {
  summary: MessageSummary;
  payload: Payload;
  reply: Reply | undefined;
}

export function toMessage({ summary, payload, reply }: StoredMessage): Message {
  return { ...summary, body: bodyOf(payload), reply };
}

export async function loadMessage(runtime: Runtime, id: string): Promise<StoredMessage | undefined> {
  const { archive } = runtime.ledger;
  const record = findRecord(archive, id);
  if (!record) return undefined;
  const summary = summarise(runtime, record);
  const [bytes, replyBytes] = await Promise.all([archive.bodies.read(record), archive.replyBody(record)]);
  const { reply, format, contentType } = record;
  // A redrive or retention may have been committed between the reads.
  if (!isDeepStrictEqual(findRecord(archive, id), record)) return loadMessage(runtime, id);
  return {
    summary,
    payload: { bytes: bytes ?? missing('the body', id), format, contentType },
    reply: reply && unpackReply(reply, replyBytes ?? missing('the reply', id)),
  };
}

export function countIn({ backlog, record }: DestinationActor, state: MessageState): number {
  return isFinal(state) ? (record.counts[state] ?? 0) : backlog.count(state);
}

/** The largest groups first. */
export function faultGroups(destinations: DestinationActor[]): FaultGroup[] {
  const groups = destinations.flatMap(({ name, tallies }) =>
    [...tallies.faults.values()].map((group) => ({ destination: name, ...group })),
  );
  return groups.sort((a, b) => b.count - a.count).slice(0, limits.pageSize);
}

/** `undefined` for an entity that nothing is known of. */
export function describeEntity(sequencer: Sequencer): Entity | undefined {
  const { destination, entity, state, marks, head, backlog, now } = sequencer;
  if (marks === NO_MARKS && backlog === 0) return undefined;
  const until = sequencer.heldUntil;
  return {
    destination: destination.name,
    key: entity as string,
    state,
    complete: sequencer.completeMark(),
    sent: marks.sent && { id: marks.sent.id, version: marks.sent.version },
    head: (sequencer.holderRecord() ?? head?.record())?.id,
    backlog,
    heldUntil: until > now ? destination.runtime.steady.toWall(until) : undefined,
  };
}

/** Of each destination, those that have been blocked the longest. */
export function blockedEntities(destinations: DestinationActor[], limit: number): Entity[] {
  return destinations.flatMap(({ tallies }) => {
    const found: Entity[] = [];
    for (const sequencer of tallies.blocked)
      if (found.push(describeEntity(sequencer) as Entity) === limit) break;
    return found;
  });
}

export function standingAlerts(destinations: DestinationActor[], limit: number): Alert[] {
  return destinations.flatMap(({ watchdog }) => {
    const found: Alert[] = [];
    for (const alert of watchdog.standing()) if (found.push(alert) === limit) break;
    return found;
  });
}

export function statsOf(destination: DestinationActor): DestinationStats {
  const { record, runtime, state, definition, needsEndpoint, tallies, watchdog } = destination;
  const now = runtime.steady.now();
  const counts = messageStates.map((each) => [each, countIn(destination, each)]);
  return {
    ...(Object.fromEntries(counts) as Record<MessageState, number>),
    health: healthOf(destination, now),
    lastFailure: record.lastFailure && { ...record.lastFailure },
    lastSuccessAt: record.lastSuccessAt,
    oldestWaitingMs: Math.max(0, now - watchdog.waitingSince),
    stuckSince: record.stuckSince,
    stuckEntities: watchdog.troubles.stuck,
    state,
    blockedEntities: tallies.blocked.size,
    configured: definition !== undefined,
    needsEndpoint: needsEndpoint || undefined,
    heldUntil: record.retryAfter > now ? runtime.steady.toWall(record.retryAfter) : undefined,
  };
}

function healthOf({ record, definition, needsEndpoint, watchdog }: DestinationActor, now: number): Health {
  if (record.paused) return 'paused';
  if (record.retryAfter > now || needsEndpoint || !definition) return 'held';
  return record.failing && Number.isFinite(watchdog.waitingSince) ? 'failing' : 'ok';
}
