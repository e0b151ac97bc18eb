import { createHash, timingSafeEqual } from 'node:crypto';
import type { Engine } from '../engine/engine.js';
import { hearCallback } from '../engine/inputs/callback.js';
import { find, findRecord } from '../engine/inputs/find.js';
import type { CallbackReceipt } from '../model/api.js';
import { LastwordError } from '../model/errors.js';
import { isFinal } from '../model/message.js';
import { redactOutcome } from '../transports/redact.js';
import type { Outcome } from '../transports/transport.js';

/** Takes a callback, and resolves once what it has changed is on disk. */
export async function callBack(engine: Engine, id: string, outcome: Outcome): Promise<CallbackReceipt> {
  const receipt = engine.decideEvenIfClosing(() => {
    const [record, message, secret] = findExpectant(engine, id);
    const applied = hearCallback(engine.runtime, record, message, redactOutcome(outcome, [secret]));
    return { state: record.state, applied };
  });
  await engine.committed();
  return receipt;
}

/** A message that expects a callback, with its actor and its secret. To be called in a decision. */
export function findExpectant(engine: Engine, id: string): [...ReturnType<typeof find>, string] {
  const [record, message] = find(engine, id);
  const { correlation, state } = record;
  // Only the destination's own settings can say what a callback means, and which versions it overtakes.
  const { settings } = engine.runtime.definition(record.destination);
  if (correlation && state !== 'pending') return [record, message, correlation.secret];
  const cause = settings.callback && !isFinal(state) ? 'it has not been sent' : 'none was asked for';
  throw new LastwordError('invalid_state', `Message ${id} expects no callback: ${cause}.`);
}

/** A wrong secret and an unknown id get one answer, so that it tells a guesser nothing. */
export function checkSecret(engine: Engine, id: string, secret: string): void {
  const digest = (text: string) => createHash('sha256').update(text).digest();
  const known = engine.decideEvenIfClosing(() => findRecord(engine.ledger, id))?.correlation?.secret;
  if (known === undefined || !timingSafeEqual(digest(known), digest(secret))) {
    throw new LastwordError('not_found', 'No message expects a callback at this address.');
  }
}
