import { LastwordError, quote } from '../../model/errors.js';
import { arrivalOf } from '../../model/id.js';
import type { Archive } from '../../store/level/archive.js';
import type { MessageRecord } from '../../store/records.js';
import type { Engine } from '../engine.js';
import type { MessageActor } from '../message/message-actor.js';

/** The record with this id. An id of another store may share its arrival number, so the whole id is compared. */
export function findRecord(source: Pick<Archive, 'message'>, id: string): MessageRecord | undefined {
  const arrival = arrivalOf(id);
  const record = Number.isSafeInteger(arrival) ? source.message(arrival) : undefined;
  return record?.id === id ? record : undefined;
}

export function unknownMessage(id: unknown): LastwordError {
  return new LastwordError(
    'unknown_message',
    `There is no message ${quote(id)}. The id is wrong, or the message is past retention.`,
  );
}

/** A message's record, and its actor unless it is final. */
export function find(engine: Engine, id: string): [MessageRecord, MessageActor | undefined] {
  const record = findRecord(engine.ledger, id);
  if (!record) throw unknownMessage(id);
  const message = engine.destination(record.destination).backlog.find(arrivalOf(id));
  return [message?.record() ?? record, message];
}
