import { type Submission, submit } from '../../input/submission.js';
import { LastwordError, reasonOf } from '../../model/errors.js';
import { bodyOf } from '../../model/payload.js';
import { creationOf } from '../../model/trace-context.js';
import type { MessageRecord } from '../../store/records.js';
import { assertConfigured, definitionOf } from '../base/environment.js';
import { isUnderWay } from '../destination/callbacks.js';
import type { Message } from '../entity/sequencer.js';
import type { Runtime } from '../loop/runtime.js';
import type { Command, Found } from './find.js';

// The operator's commands on one message.

export const cancel = {
  mayCancel: true,

  declare(_runtime, found, needs) {
    const { arrival, reply } = found.record;
    if (typeof followOnPlan(found)?.body !== 'function') return;
    needs.body(arrival);
    if (reply && reply.inline === undefined) needs.reply(arrival);
  },

  decide(runtime, found) {
    const { record, message, sequencer } = found;
    // A handler that overran holds its entity even when its message has been superseded or called back meanwhile.
    const overran = sequencer?.state === 'overrunning' && sequencer.attempt?.record.id === record.id;
    const isCancelled = message?.send('cancel', undefined, { followOn: followOn(runtime, found) });
    if (overran) sequencer.release();
    else if (!isCancelled && record.state !== 'cancelled') throw invalidState(record, 'cancelled');
  },
} satisfies Command;

export const redrive = (newKey: boolean | undefined): Command => ({
  decide({ environment }, { record, message }) {
    // It takes its place by version again, which only its own destination's settings can read.
    assertConfigured(environment, record.destination);
    if (record.state === 'faulted' && record.fault?.kind === 'refused') throw neverAccepted(record);
    if (record.state === 'superseded') throw stale(record, `${record.supersededBy} has superseded it`);
    if (message?.state === 'faulted' && message.sequencer.isOvertaken(message))
      throw stale(record, 'a newer message for its entity has been sent');
    if (!message?.send('redrive', undefined, { newKey })) throw invalidState(record, 'redriven');
  },
});

/** Ends what the message itself waits for: its backoff, and its entity's `Retry-After`. */
export const endWaits: Command = {
  decide({ environment }, { record, message }) {
    assertConfigured(environment, record.destination);
    // One that has left meanwhile has got what was asked for.
    if (!message || !['pending', 'retrying', 'sending'].includes(message.state))
      throw invalidState(record, 'retried now');
    message.sequencer.hurry(message);
  },
};

/** The same, and what it waits for along with the destination's other messages. It is then the next to go. */
export const retryNow: Command = {
  decide(runtime, found) {
    endWaits.decide(runtime, found);
    found.destination.hurry();
    found.destination.dispatcher.favour((found.message as Message).sequencer);
  },
};

/** How the receiver is told of a cancel, if it may be working on the message and the destination has a way. */
function followOnPlan({ record, message, destination }: Found) {
  return message && isUnderWay(message, record) ? destination.definition?.callback?.cancel : undefined;
}

function followOn({ data, environment, clock }: Runtime, found: Found): Submission | undefined {
  const plan = followOnPlan(found);
  if (!plan) return undefined;
  const { record } = found;
  const { id, destination, entity, version, key, format, contentType } = record;
  let { body = { id, entity, key } } = plan;
  if (typeof body === 'function') {
    const [bytes, reply] = [data.body(record), data.reply(record)];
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
  const submission = submit(
    plan.destination,
    definitionOf(environment, plan.destination),
    body,
    { relatesTo: key },
    clock.now(),
  );
  return { ...submission, trace: creationOf(record) };
}

export function invalidState({ id, state }: MessageRecord, verb: string): LastwordError {
  const hint = state === 'faulted' ? ' Redrive it instead.' : '';
  return new LastwordError('invalid_state', `Message ${id} cannot be ${verb}: it is ${state}.${hint}`);
}

function neverAccepted({ id }: MessageRecord): LastwordError {
  return new LastwordError(
    'invalid_state',
    `Message ${id} cannot be redriven: it was refused, and so has no place in its entity's order. Send it anew, and cancel this one.`,
  );
}

function stale({ id }: MessageRecord, cause: string): LastwordError {
  return new LastwordError(
    'stale_message',
    `Message ${id} is stale and cannot be redriven: ${cause}. Send the entity's present state instead.`,
  );
}
