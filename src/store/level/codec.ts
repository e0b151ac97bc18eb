import { arrivalOf } from '../../model/id.js';
import type { Attempt } from '../../model/message.js';
import type { MarkRecord, MarksRecord, MessageRecord, ReplyRecord } from '../records.js';
import { type Row, revived, trimmed } from './rows.js';

// A message's record is two rows: what was fixed on acceptance, and what changes. Its times are offsets.

const JSON_TYPE = 'application/json';

export const encodeFixed = (record: MessageRecord): string => JSON.stringify(packFixed(record));

export const encodeProgress = (record: MessageRecord): string => JSON.stringify(packProgress(record));

function packFixed(record: MessageRecord): unknown[] {
  return trimmed([
    record.id,
    record.destination,
    record.acceptedAt,
    record.firstKey,
    record.format,
    record.size,
    record.bundle,
    record.offset,
    record.entity,
    record.version,
    record.contentType === JSON_TYPE ? undefined : record.contentType,
    record.partial,
    record.idempotencyKey,
    record.headers,
    record.epoch,
    record.report,
    record.relatesTo,
    record.dated,
  ]);
}

function packProgress(record: MessageRecord): unknown[] {
  const { acceptedAt, attempt, reply } = record;
  return trimmed([
    record.state,
    record.stateHistory,
    record.updatedAt - acceptedAt,
    attempt && packAttempt(attempt, acceptedAt),
    reply &&
      trimmed([reply.status, reply.size, reply.headers, reply.inline, reply.truncated, reply.attachments]),
    record.supersededBy,
    record.dueAt,
    record.expiresAt,
    record.doubt,
    record.fault,
    record.forgiven,
    record.key === record.firstKey ? undefined : record.key,
    record.crashes,
    record.correlation,
    record.callbacks,
    record.since === acceptedAt ? undefined : record.since,
    record.deferrals,
    record.strikes,
  ]);
}

function packAttempt(attempt: Attempt, acceptedAt: number): unknown[] {
  const { number, startedAt, durationMs, outcome, status, code, error, excerpt, nextAt } = attempt;
  return trimmed([number, startedAt - acceptedAt, outcome, durationMs, status, code, error, excerpt, nextAt]);
}

export function decodeRecord(fixed: string, progress: string): MessageRecord {
  const [
    id,
    destination,
    acceptedAt,
    firstKey,
    format,
    size,
    bundle,
    offset,
    entity,
    version,
    contentType,
    partial,
    idempotencyKey,
    headers,
    epoch,
    report,
    relatesTo,
    dated,
  ] = revived(JSON.parse(fixed));
  const [
    state,
    stateHistory,
    age,
    attempt,
    reply,
    supersededBy,
    dueAt,
    expiresAt,
    doubt,
    fault,
    forgiven,
    key,
    crashes,
    correlation,
    callbacks,
    since,
    deferrals,
    strikes,
  ] = revived(JSON.parse(progress));
  return {
    id,
    arrival: arrivalOf(id),
    destination,
    entity,
    version,
    epoch,
    partial,
    report,
    relatesTo,
    dated,
    format,
    contentType: contentType ?? JSON_TYPE,
    size,
    bundle,
    offset,
    headers,
    idempotencyKey,
    acceptedAt,
    firstKey,
    state,
    stateHistory,
    updatedAt: acceptedAt + age,
    dueAt,
    expiresAt,
    key: key ?? firstKey,
    attempt: attempt && unpackAttempt(attempt, acceptedAt),
    forgiven,
    doubt,
    crashes,
    reply: reply && unpackReply(reply),
    fault,
    supersededBy,
    correlation,
    callbacks,
    since: since ?? acceptedAt,
    deferrals,
    strikes,
  };
}

function unpackAttempt(row: Row, acceptedAt: number): Attempt {
  const [number, delay, outcome, durationMs, status, code, error, excerpt, nextAt] = revived(row);
  return { number, startedAt: acceptedAt + delay, durationMs, outcome, status, code, error, excerpt, nextAt };
}

function unpackReply(row: Row): ReplyRecord {
  const [status, size, headers, inline, truncated, attachments] = revived(row);
  return { status, headers, size, inline, truncated, attachments };
}

/** Marks outlive their messages, and LevelDB rewrites them most. The two are mostly the same, and then stand once. */
export function encodeMarks({
  sent,
  complete,
  epoch,
  fence,
  settling,
  retryAfter,
  lifts,
}: MarksRecord): string {
  const differing = complete?.id === sent?.id ? undefined : (packMark(complete) ?? []);
  return JSON.stringify(trimmed([packMark(sent), differing, epoch, fence, settling, retryAfter, lifts]));
}

export function decodeMarks(text: string): MarksRecord {
  const [sentRow, completeRow = sentRow, epoch, fence, settling, retryAfter, lifts] = revived(
    JSON.parse(text),
  );
  return {
    sent: unpackMark(sentRow),
    complete: unpackMark(completeRow),
    epoch,
    fence,
    settling: settling && { arrival: settling.arrival ?? arrivalOf(settling.id), until: settling.until },
    retryAfter,
    lifts,
  };
}

function packMark(mark: MarkRecord | undefined): unknown[] | undefined {
  return mark && trimmed([mark.id, mark.version, mark.epoch]);
}

function unpackMark(row: Row = []): MarkRecord | undefined {
  const [id, version, epoch] = revived(row);
  return id && { id, arrival: arrivalOf(id), version, epoch };
}
