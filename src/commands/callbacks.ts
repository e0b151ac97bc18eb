import { createHash, timingSafeEqual } from 'node:crypto';
import type { Engine } from '../engine/engine.js';
import { callback } from '../engine/inputs/callback.js';
import type { CallbackReceipt } from '../model/api.js';
import { codeOf, LastwordError } from '../model/errors.js';
import type { MessageRecord } from '../store/records.js';
import type { Outcome } from '../transports/transport.js';

/** Takes a callback from the app's own code, and resolves once what it has changed is on disk. */
export function callBack(engine: Engine, id: string, outcome: Outcome): Promise<CallbackReceipt> {
  return engine.submitEvenIfClosing(callback(id, outcome));
}

/** The message that a callback's address is for. */
export async function findAddressee(engine: Engine, id: string, secret: string): Promise<MessageRecord> {
  return authorised(await engine.readEvenIfClosing((store) => store.record(id)), secret);
}

/** Takes a callback that came to an address. The secret is checked again, since a redrive changes it. */
export function callBackAt(
  engine: Engine,
  id: string,
  secret: string,
  outcome: Outcome,
): Promise<CallbackReceipt> {
  return engine
    .submitEvenIfClosing(callback(id, outcome, (record) => authorised(record, secret)))
    .catch((error) => {
      throw codeOf(error) === 'unknown_message' ? noSuchAddress() : error;
    });
}

function authorised(record: MessageRecord | undefined, secret: string): MessageRecord {
  const digest = (text: string) => createHash('sha256').update(text).digest();
  if (!record?.correlation || !timingSafeEqual(digest(record.correlation.secret), digest(secret)))
    throw noSuchAddress();
  return record;
}

/** A wrong secret and an unknown id get one answer, so that it tells a guesser nothing. */
function noSuchAddress(): LastwordError {
  return new LastwordError('not_found', 'No message expects a callback at this address.');
}
