import { randomUUID } from 'node:crypto';
import type { Submission } from '../../input/submission.js';
import type { MessageRecord } from '../../store/records.js';
import { extendHistory } from '../../store/state-history.js';
import type { SteadyClock } from '../../time/steady-clock.js';
import { messageChart } from '../base/chart.js';

/** Names every field, so that all records have one shape. */
export function newRecord(
  submission: Submission,
  arrival: number,
  epoch: number | undefined,
  steady: SteadyClock,
): MessageRecord {
  const { destination, entity, version, payload, headers, idempotencyKey, at, delayMs, expiresAt, report } =
    submission;
  const key = submission.key ?? randomUUID();
  const now = steady.read();
  return {
    id: submission.id,
    arrival,
    destination,
    entity,
    version,
    epoch,
    partial: submission.partial || undefined,
    report,
    relatesTo: submission.relatesTo,
    dated: at !== undefined || undefined,
    topic: submission.topic,
    sharedBody: submission.sharedBody?.id,
    replayOf: submission.replayOf,
    trace: submission.trace,
    format: payload.format,
    contentType: payload.contentType,
    size: payload.bytes.length,
    headers,
    idempotencyKey,
    acceptedAt: now.wall,
    firstKey: key,
    state: messageChart.initial,
    stateHistory: extendHistory('', messageChart.initial),
    updatedAt: now.wall,
    dueAt: delayMs === undefined ? at : now.steady + delayMs,
    expiresAt,
    key,
    attempt: undefined,
    forgiven: undefined,
    doubt: undefined,
    crashes: undefined,
    reply: undefined,
    fault: undefined,
    supersededBy: undefined,
    correlation: undefined,
    callbacks: undefined,
    since: steady.fromWall(now.wall),
    deferrals: undefined,
    strikes: undefined,
    batch: undefined,
  };
}
