import { isUnderWay } from '../engine/callback.js';
import type { Engine } from '../engine/engine.js';
import type { MessageActor } from '../engine/message-actor.js';
import type { Criteria } from '../input/filters.js';
import { type Submission, submit } from '../input/submission.js';
import { isRefusal, LastwordError, reasonOf } from '../model/errors.js';
import { arrivalOf } from '../model/id.js';
import { bodyOf } from '../model/payload.js';
import type { MessageRecord } from '../store/records.js';
import { matches, search } from './search.js';
import { findRecord, unknownMessage } from './views.js';

// The operator's commands. Those on one message are decisions, to be run by `engine.decide`.

/** How many messages one commit of a bulk command takes. */
const BULK_STEP = 64;

export function cancel(engine: Engine, id: string): void {
  const [record, message] = find(engine, id);
  const sequencer = message?.sequencer ?? engine.destination(record.destination).peek(record.entity);
  // A handler that overran holds its entity even when its message has been superseded or called back meanwhile.
  const overran = sequencer.state === 'overrunning' && sequencer.flight?.record.id === id;
  const wasAwaiting = record.state === 'awaiting';
  const followOn = message && isUnderWay(message, record) ? cancellation(engine, record) : undefined;
  if (!message?.send('cancel', undefined, { followOn }) && !overran && record.state !== 'cancelled')
    throw invalidState(record, 'cancelled');
  if (overran) sequencer.release();
  else if (message && wasAwaiting) sequencer.finish(message, { kind: 'unknown', mayBeRunning: true });
  else if (message) sequencer.review();
}

/** The follow-on operation that tells the receiver of a cancel, if the destination has one. */
function cancellation(engine: Engine, record: MessageRecord): Submission | undefined {
  const plan = engine.destination(record.destination).definition?.callback?.cancel;
  if (!plan) return undefined;
  const { id, destination, entity, version, key, format, contentType } = record;
  let { body = { id, entity, key } } = plan;
  if (typeof body === 'function') {
    const { body: bytes, reply } = engine.ledger.contentNow(record);
    try {
      body = body({
        id,
        destination,
        entity,
        version,
        key,
        body: bodyOf({ bytes, format, contentType }),
        reply,
      });
    } catch (cause) {
      throw new LastwordError(
        'invalid_body',
        `Message ${id} was not cancelled: callback.cancel.body threw: ${reasonOf(cause)}`,
        { cause },
      );
    }
  }
  const target = engine.runtime.definition(plan.destination);
  return submit(plan.destination, target, body, { relatesTo: key }, engine.clock.now());
}

export function redrive(engine: Engine, id: string, newKey: boolean | undefined): void {
  const [record, message] = find(engine, id);
  if (record.state === 'superseded') throw stale(record, `${record.supersededBy} has superseded it`);
  if (message?.state === 'faulted' && message.sequencer.isOvertaken(message)) {
    throw stale(record, 'a newer message for its entity has been sent');
  }
  if (!message?.send('redrive', undefined, { newKey })) throw invalidState(record, 'redriven');
  message.sequencer.review();
}

/** Runs a command on every message that matches, oldest first, a commit at a time. */
export async function forEachMatch(
  engine: Engine,
  criteria: Criteria,
  command: (id: string) => void,
): Promise<{ count: number; refused: number }> {
  const tally = { count: 0, refused: 0 };
  const newest = engine.ledger.counters.arrival;
  let cursor: string | undefined;
  do {
    const page = await engine.read(() =>
      search(engine, { ...criteria, order: 'oldest', limit: BULK_STEP, cursor }),
    );
    const ids = page.items.map(({ id }) => id).filter((id) => arrivalOf(id) <= newest);
    await engine.decide(() => {
      for (const id of ids) {
        const record = findRecord(engine.ledger, id);
        if (record && matches(record, criteria)) tally[attempt(() => command(id)) ? 'count' : 'refused']++;
      }
    });
    cursor = ids.length === BULK_STEP ? page.cursor : undefined;
  } while (cursor !== undefined);
  return tally;
}

function attempt(command: () => void): boolean {
  try {
    command();
    return true;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}

/** A message's record, and its actor unless it is final. */
export function find(engine: Engine, id: string): [MessageRecord, MessageActor | undefined] {
  const record = findRecord(engine.ledger, id);
  if (!record) throw unknownMessage(id);
  const message = engine.destination(record.destination).backlog.find(arrivalOf(id));
  return [message?.record() ?? record, message];
}

function invalidState({ id, state }: MessageRecord, verb: string): LastwordError {
  return new LastwordError('invalid_state', `Message ${id} cannot be ${verb}: it is ${state}.`);
}

function stale({ id }: MessageRecord, cause: string): LastwordError {
  return new LastwordError(
    'stale_message',
    `Message ${id} is stale and cannot be redriven: ${cause}. Send the entity's present state instead.`,
  );
}
