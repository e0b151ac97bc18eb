import { type Engine, findDefinition } from '../engine/engine.js';
import type { Fault, Message, MessageSummary } from '../model/message.js';
import { bodyOf, type Payload } from '../model/payload.js';
import type { Reply } from '../model/reply.js';
import { givenKey } from '../model/topic.js';
import { creationOf, parseTraceparent } from '../model/trace-context.js';
import { missing } from '../store/failures.js';
import type { MessageRecord } from '../store/records.js';
import { unpackReply } from '../store/replies.js';
import { readHistory } from '../store/state-history.js';
import type { ListedMessage, WholeMessage } from '../store/store.js';

// What users are shown of stored messages.

/** A message with its body still as the bytes that are sent. */
export interface StoredMessage {
  summary: MessageSummary;
  payload: Payload;
  reply: Reply | undefined;
}

export function summarise(engine: Engine, { record, attempts }: ListedMessage): MessageSummary {
  const { id, destination, entity, version, state, key, idempotencyKey, size } = record;
  const { acceptedAt, updatedAt, dueAt, expiresAt, supersededBy } = record;
  const isDate = state === 'pending' && record.dated;
  return {
    id,
    destination,
    topic: record.topic,
    entity,
    version,
    partial: record.partial === true,
    state,
    path: readHistory(record.stateHistory),
    key,
    idempotencyKey: givenKey(record.topic, idempotencyKey),
    headers: record.headers ?? {},
    size,
    acceptedAt,
    updatedAt,
    dueAt: dueAt === undefined || isDate ? dueAt : engine.steady.toWall(dueAt),
    expiresAt,
    attempts,
    callbacks: record.callbacks,
    relatesTo: record.relatesTo,
    replayOf: record.replayOf,
    traceId: parseTraceparent(creationOf(record))?.traceId,
    fault: faultOf(engine, record),
    supersededBy,
  };
}

/** The codes with which 0.1.0 rejected a message itself. It did not store `unsent`. */
const OWN_CODES = ['invalid_url', 'invalid_body', 'invalid_wsdl'];

function faultOf(
  { environment }: Engine,
  { fault, reply, callbacks, destination }: MessageRecord,
): Fault | undefined {
  if (fault?.kind !== 'rejected' || !OWN_CODES.includes(fault.code ?? '')) return fault;
  // A reply, a callback or a handler can give the same codes.
  const isOwn = !reply && !callbacks && findDefinition(environment, destination)?.isLocal === false;
  return isOwn ? { ...fault, unsent: true } : fault;
}

export function toStoredMessage(engine: Engine, message: WholeMessage): StoredMessage {
  const { id, reply, format, contentType } = message.record;
  return {
    summary: summarise(engine, message),
    payload: { bytes: message.body, format, contentType },
    reply: reply && unpackReply(reply, message.replyBytes ?? missing('the reply', id)),
  };
}

export function toMessage({ summary, payload, reply }: StoredMessage): Message {
  return { ...summary, body: bodyOf(payload), reply };
}
