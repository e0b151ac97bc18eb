import type { Attempt } from '../../model/message.js';
import { creationOf, forReceiver } from '../../model/trace-context.js';
import type { MessageRecord } from '../../store/records.js';
import type { Delivery } from '../../transports/transport.js';
import type { Sequencer } from '../entity/sequencer.js';

/** A message as its transport is given it. This throws if the user's `callbackUrl` function does. */
export function deliveryOf(
  record: MessageRecord,
  bytes: Uint8Array,
  sequencer: Sequencer,
  isMember: boolean,
): Delivery {
  const { id, destination, entity, version, key, format, contentType, relatesTo, correlation } = record;
  const { context, settings } = sequencer.destination;
  const baseUrl = correlation && context.environment.callbacks.baseUrl?.();
  return {
    id,
    destination,
    entity,
    version,
    partial: record.partial === true,
    headers: { ...record.headers },
    attempt: (record.attempt as Attempt).number,
    key,
    sequence: settings.fence ? sequencer.marks.fence : undefined,
    callbackUrl: baseUrl && `${baseUrl}/callbacks/${id}/${correlation?.secret}`,
    relatesTo,
    trace: forReceiver(creationOf(record), isMember),
    // Only bytes reach the user's code as they are, and it must not change another message's.
    payload: {
      bytes: record.sharedBody && format === 'bytes' ? Buffer.from(bytes) : bytes,
      format,
      contentType,
    },
    idempotent: settings.idempotent !== false,
    reliesOnKey: settings.idempotent === true,
  };
}
