import { type MessageState, messageStates } from '../../../machines/message.js';
import type { Attempt } from '../../model/message.js';
import type {
  Correlation,
  IdempotencyRecord,
  MarkRecord,
  MarksRecord,
  MessageRecord,
  ReplyRecord,
  TroubleRecord,
} from '../records.js';
import { withArrival } from './old-ids.js';
import { type Row, revived, trimmed } from './rows.js';

// A message's record is two rows: what was fixed on acceptance, and what changes. Each `pack` function lists a row's
// fields in their stored order, and `records.ts` says what they mean. A field that is not packed is stored as its JSON.

const JSON_TYPE = 'application/json';

/** Where a body is stored. */
export interface BodyPlace {
  /** The arrival number under which its block is stored. */
  block: number;
  offset: number;
  size: number;
}

export const encodeFixed = (record: MessageRecord, body: BodyPlace): string =>
  JSON.stringify(packFixed(record, body));

export const encodeProgress = (record: MessageRecord): string => JSON.stringify(packProgress(record));

/** Whether a fixed row has this id, without parsing it. */
export const hasId = (fixed: string, id: string): boolean => fixed.startsWith(JSON.stringify(id), 1);

/** The state in a progress row, without parsing it. */
export const stateIn = (progress: string): MessageState | undefined =>
  messageStates.find((state) => progress.startsWith(state, 2));

export function bodyPlaceIn(fixed: string, arrival: number): BodyPlace {
  const [, , , , , size, arrivalsBack, offset] = JSON.parse(fixed);
  return { block: arrival - arrivalsBack, offset, size };
}

/**
 * After `size` come how many arrivals earlier the body's block begins, and where in that block the body starts.
 * `contentType` is absent for JSON.
 */
function packFixed(record: MessageRecord, body: BodyPlace): unknown[] {
  return trimmed([
    record.id,
    record.destination,
    record.acceptedAt,
    record.firstKey,
    record.format,
    record.size,
    record.arrival - body.block,
    body.offset,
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
    record.topic,
    record.sharedBody,
    record.replayOf,
    record.trace,
  ]);
}

/**
 * `updatedAt`, and the `startedAt` of the attempt, are counted from `acceptedAt`. `key` is absent until a redrive has
 * renewed it, and `since` while it equals `acceptedAt`.
 */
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
    record.batch,
  ]);
}

function packAttempt(attempt: Attempt, acceptedAt: number): unknown[] {
  const { number, startedAt, durationMs, outcome, status, code, error, excerpt, nextAt } = attempt;
  const { batch, subcodes, detail } = attempt;
  return trimmed([
    number,
    startedAt - acceptedAt,
    outcome,
    durationMs,
    status,
    code,
    error,
    excerpt,
    nextAt,
    batch && [batch.id, batch.size],
    subcodes,
    detail,
  ]);
}

export function decodeRecord(arrival: number, fixed: string, progress: string): MessageRecord {
  const [
    id,
    destination,
    acceptedAt,
    firstKey,
    format,
    size,
    _arrivalsBack,
    _offset,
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
    topic,
    sharedBody,
    replayOf,
    trace,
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
    batch,
  ] = revived(JSON.parse(progress));
  return {
    id,
    arrival,
    destination,
    entity,
    version,
    epoch,
    partial,
    report,
    relatesTo,
    dated,
    topic,
    sharedBody,
    replayOf,
    trace,
    format,
    contentType: contentType ?? JSON_TYPE,
    size,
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
    correlation: correlation && unpackCorrelation(correlation),
    callbacks,
    since: since ?? acceptedAt,
    deferrals,
    strikes,
    batch,
  };
}

function unpackAttempt(row: Row, acceptedAt: number): Attempt {
  const [number, delay, outcome, durationMs, status, code, error, excerpt, nextAt, batch, subcodes, detail] =
    revived(row);
  return {
    number,
    startedAt: acceptedAt + delay,
    durationMs,
    outcome,
    status,
    code,
    subcodes,
    error,
    detail,
    excerpt,
    nextAt,
    batch: batch && { id: batch[0], size: batch[1] },
  };
}

function unpackReply(row: Row): ReplyRecord {
  const [status, size, headers, inline, truncated, attachments] = revived(row);
  return { status, headers, size, inline, truncated, attachments };
}

function unpackCorrelation(correlation: Correlation): Correlation {
  const { marksBefore } = correlation;
  for (const mark of [marksBefore?.sent, marksBefore?.complete, marksBefore?.settling]) withArrival(mark);
  return correlation;
}

export const decodeIdempotency = (text: string): IdempotencyRecord => withArrival(JSON.parse(text));

export const decodeTrouble = (text: string): TroubleRecord => withArrival(JSON.parse(text));

/**
 * LevelDB rewrites marks more than anything else, so `complete` is left out when it is the same as `sent`. If there is
 * a `sent` and no `complete`, it is `[]`.
 */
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
    settling: settling && {
      arrival: withArrival(settling).arrival,
      until: settling.until,
      isOpen: settling.isOpen,
    },
    retryAfter,
    lifts,
  };
}

function packMark(mark: MarkRecord | undefined): unknown[] | undefined {
  return mark && trimmed([mark.id, mark.version, mark.epoch, mark.arrival]);
}

function unpackMark(row: Row = []): MarkRecord | undefined {
  const [id, version, epoch, arrival] = revived(row);
  return id && withArrival({ id, arrival, version, epoch });
}
