import type { CallbackReceipt } from '../../model/api.js';
import { LastwordError } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import { isFinal } from '../../model/message.js';
import type { MessageRecord } from '../../store/records.js';
import { redactOutcome } from '../../transports/redact.js';
import { cutReply } from '../../transports/reply-limit.js';
import type { Outcome } from '../../transports/transport.js';
import { assertConfigured, findDirectory } from '../base/environment.js';
import { receiveCallback } from '../destination/callbacks.js';
import type { Input } from '../loop/runtime.js';
import { onMessage } from './find.js';

/** `authorise` may refuse, having seen the record as it is when the callback is decided. */
export function callback(
  id: string,
  outcome: Outcome,
  authorise?: (record: MessageRecord) => void,
): Input<CallbackReceipt> {
  return onMessage(id, {
    decide(runtime, { record, message, destination }) {
      const { correlation, state } = record;
      authorise?.(record);
      // Only the destination's own settings can say what a callback means, and which versions it overtakes.
      assertConfigured(runtime.environment, record.destination);
      if (!correlation || state === 'pending') {
        const cause =
          destination.settings.callback && !isFinal(state) ? 'it has not been sent' : 'none was asked for';
        throw new LastwordError('invalid_state', `Message ${id} expects no callback: ${cause}.`);
      }
      const redacted = redactOutcome(outcome, [correlation.secret]);
      // A member has no transport until it has been resolved.
      const { maxReplyBytes = limits.replyBytes } =
        destination.transport ?? findDirectory(runtime.environment, record.destination)?.group.options ?? {};
      const reply = redacted.reply && cutReply(redacted.reply, maxReplyBytes);
      const applied = receiveCallback(runtime, record, message, { ...redacted, reply });
      return { state: record.state, applied };
    },
  });
}
