import { type Submission, submit } from '../../input/submission.js';
import { LastwordError, reasonOf } from '../../model/errors.js';
import { bodyOf } from '../../model/payload.js';
import type { MessageRecord } from '../../store/records.js';
import type { Engine } from '../engine.js';
import type { Sequencer } from '../entity/sequencer.js';
import { isUnderWay } from './callback.js';
import { find, findRecord } from './find.js';

// The operator's commands on one message. They are decisions, to be run by `decideOn`.

/** A command sees a message only once all that was to supersede it, or to be superseded by it, has been. */
export async function decideOn(engine: Engine, ids: string[], command: () => void): Promise<void> {
  const isSuperseding = (id: string): boolean => {
    const message = findRecord(engine.ledger, id) && find(engine, id)[1];
    return message !== undefined && engine.runtime.supersessions.successorIn(message.sequencer) !== undefined;
  };
  while (engine.runtime.supersessions.isBehind && engine.decideNow(() => ids.some(isSuperseding)))
    await engine.committed();
  await engine.decide(command);
}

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
  // It takes its place by version again, which only its own destination's settings can read.
  engine.runtime.definition(record.destination);
  if (record.state === 'superseded') throw stale(record, `${record.supersededBy} has superseded it`);
  if (message?.state === 'faulted' && message.sequencer.isOvertaken(message)) {
    throw stale(record, 'a newer message for its entity has been sent');
  }
  if (!message?.send('redrive', undefined, { newKey })) throw invalidState(record, 'redriven');
  message.sequencer.review();
}

/** Ends what the message itself waits for: its backoff, and its entity's `Retry-After`. */
export function endWaits(engine: Engine, id: string): Sequencer {
  const [record, message] = find(engine, id);
  engine.runtime.definition(record.destination);
  // One that has left meanwhile has got what was asked for.
  if (!message || !['pending', 'retrying', 'sending'].includes(message.state))
    throw invalidState(record, 'retried now');
  message.hurry();
  message.sequencer.liftRetryAfter();
  message.sequencer.review();
  return message.sequencer;
}

/** The same, and what it waits for along with the destination's other messages. It is then the next to go. */
export function retryNow(engine: Engine, id: string): void {
  const sequencer = endWaits(engine, id);
  sequencer.destination.hurry();
  sequencer.destination.ready.favour(sequencer);
}

export function invalidState({ id, state }: MessageRecord, verb: string): LastwordError {
  const hint = state === 'faulted' ? ' Redrive it instead.' : '';
  return new LastwordError('invalid_state', `Message ${id} cannot be ${verb}: it is ${state}.${hint}`);
}

function stale({ id }: MessageRecord, cause: string): LastwordError {
  return new LastwordError(
    'stale_message',
    `Message ${id} is stale and cannot be redriven: ${cause}. Send the entity's present state instead.`,
  );
}
