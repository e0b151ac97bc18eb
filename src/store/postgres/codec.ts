import { hash } from 'node:crypto';
import type { Transition } from '../../model/message.js';
import type { MessageRecord, Subject } from '../records.js';
import { toColumn } from './text.js';

/** A longer commit has several rows in the journal, so that a page of it is bounded. */
export const MAX_CHUNK_LENGTH = 2048;

/** Every record gets every field, in the order of `newRecord`, so that the engine sees objects of one shape. */
export function decodeRecord(json: string): MessageRecord {
  const stored: MessageRecord = JSON.parse(json);
  return {
    id: stored.id,
    arrival: stored.arrival,
    destination: stored.destination,
    entity: stored.entity,
    version: stored.version,
    epoch: stored.epoch,
    partial: stored.partial,
    report: stored.report,
    relatesTo: stored.relatesTo,
    dated: stored.dated,
    topic: stored.topic,
    sharedBody: stored.sharedBody,
    replayOf: stored.replayOf,
    trace: stored.trace,
    format: stored.format,
    contentType: stored.contentType,
    size: stored.size,
    headers: stored.headers,
    idempotencyKey: stored.idempotencyKey,
    acceptedAt: stored.acceptedAt,
    firstKey: stored.firstKey,
    state: stored.state,
    stateHistory: stored.stateHistory,
    updatedAt: stored.updatedAt,
    dueAt: stored.dueAt,
    expiresAt: stored.expiresAt,
    key: stored.key,
    attempt: stored.attempt,
    forgiven: stored.forgiven,
    doubt: stored.doubt,
    crashes: stored.crashes,
    reply: stored.reply,
    fault: stored.fault,
    supersededBy: stored.supersededBy,
    correlation: stored.correlation,
    callbacks: stored.callbacks,
    since: stored.since,
    deferrals: stored.deferrals,
    strikes: stored.strikes,
    batch: stored.batch,
  };
}

/** The name of the member that something is for. It is absent if that is the partition's own destination, `home`. */
export const memberColumn = (home: string, { destination }: { destination: string }): string | undefined =>
  destination === home ? undefined : toColumn(destination);

/** The `subject` of a row of `troubles`. A member's name is hashed, or the key could be too long for its index. */
export function encodeSubject(home: string, { destination, entity, id = '' }: Subject): string {
  const member = destination === home ? '' : `#${hash('sha256', destination, 'base64url')}`;
  return member + (entity === undefined ? `m${toColumn(id)}` : `e${toColumn(entity)}`);
}

type Absent = null | undefined;
type PackedTransition = [
  at: number,
  id: string,
  destinationIfAnother: string | Absent,
  entity: string | Absent,
  version: string | Absent,
  from: Transition['from'],
  to: Transition['to'],
  event: Transition['event'],
  attempt: number,
  facts: Transition['facts'] | Absent,
  reason: string | Absent,
];

/** The `transitions` of a row of the journal. They have no `seq`, which the row gets only as it is committed. */
export function encodeTransitions(transitions: readonly Transition[]): string {
  const pack = (transition: Transition, index: number): PackedTransition => {
    const { at, id, destination, entity, version, from, to, event, attempt, facts, reason } = transition;
    const other = index > 0 && destination === transitions[index - 1]?.destination ? null : destination;
    return [at, id, other, entity, version, from, to, event, attempt, facts, reason];
  };
  return JSON.stringify(transitions.map(pack));
}

export function decodeTransitions(json: string, lastSeq: number): Transition[] {
  const packed: PackedTransition[] = JSON.parse(json);
  let destination = '';
  return packed.map(([at, id, other, entity, version, from, to, event, attempt, facts, reason], index) => {
    destination = other ?? destination;
    return {
      seq: lastSeq - packed.length + 1 + index,
      at,
      id,
      destination,
      entity: entity ?? undefined,
      version: version ?? undefined,
      from,
      to,
      event,
      facts: facts ?? undefined,
      attempt,
      reason: reason ?? undefined,
    };
  });
}

/** Bytes are read as base64, which is shorter than hex and does not depend on `bytea_output`. */
export const decodeBytes = (base64: string): Uint8Array => Buffer.from(base64, 'base64');
