import { createHash, timingSafeEqual } from 'node:crypto';
import type { Engine } from '../engine/engine.js';
import * as inputs from '../engine/inputs/callback.js';
import type { Operation, Router } from '../engine/operation.js';
import type { CallbackReceipt } from '../model/api.js';
import { codeOf, LastwordError } from '../model/errors.js';
import type { MessageRecord, ReplyRecord } from '../store/records.js';
import { packReply, unpackReply } from '../store/replies.js';
import type { Outcome } from '../transports/transport.js';

interface Callback {
  id: string;
  outcome: Outcome;
  /** The end of the address at which it came, unless it is from the app's own code. */
  secret?: string;
}

type PackedCallback = Callback & { reply: [ReplyRecord, base64: string] | undefined };

/** The secret is checked again here, since a redrive changes it. */
export const callback: Operation<Callback, CallbackReceipt> = {
  name: 'callback',
  isTakenWhileClosing: true,
  run: (engine, { id, outcome, secret }) =>
    engine.submitEvenIfClosing(
      inputs.callback(id, outcome, (record) => secret !== undefined && authorised(record, secret)),
    ),
  pack({ outcome: { reply, ...outcome }, ...rest }): PackedCallback {
    const packed = reply && packReply(reply);
    const base64 = packed && Buffer.from(packed.bytes).toString('base64');
    return { ...rest, outcome, reply: packed && [packed.stored, base64 as string] };
  },
  unpack: ({ outcome, reply, ...rest }: PackedCallback) => ({
    ...rest,
    outcome: { ...outcome, reply: reply && unpackReply(reply[0], Buffer.from(reply[1], 'base64')) },
  }),
};

/** Resolves once what the callback has changed is on disk. */
export async function callBack(router: Router, given: Callback): Promise<CallbackReceipt> {
  const [receipt] = await router.ask({ id: given.id }, callback, given).catch((error) => {
    throw given.secret !== undefined && codeOf(error) === 'unknown_message' ? noSuchAddress() : error;
  });
  return receipt as CallbackReceipt;
}

/** The message that a callback's address is for. */
export async function findAddressee(engine: Engine, id: string, secret: string): Promise<MessageRecord> {
  return authorised(await engine.readEvenIfClosing((store) => store.record(id)), secret);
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
