import { arrivalOf } from '../../model/id.js';
import { limits } from '../../model/limits.js';
import { excerpt } from '../../model/text.js';
import type { MessageRecord } from '../../store/records.js';
import { readHistory } from '../../store/state-history.js';
import type { Outcome } from '../../transports/transport.js';
import type { Runtime } from '../loop/runtime.js';
import type { MessageActor } from '../message/message-actor.js';
import { attemptsSpent, noteStrike, retryFacts } from '../message/retry.js';

const CALLBACKS_KEPT = 10;

/** Records a callback, and lets it settle the message if it still can. Returns whether it did. */
export function hearCallback(
  { ledger, clock }: Runtime,
  record: MessageRecord,
  message: MessageActor | undefined,
  outcome: Outcome,
): boolean {
  const applied = message !== undefined && settle(message, record, outcome);
  const code = outcome.code && excerpt(outcome.code, limits.codeLength);
  const entry = {
    at: clock.now(),
    outcome: outcome.kind === 'success' ? 'success' : 'rejected',
    applied,
    code,
  } as const;
  record.callbacks = [...(record.callbacks ?? []), entry].slice(-CALLBACKS_KEPT);
  ledger.putMessage(arrivalOf(record.id), record);
  return applied;
}

function settle(message: MessageActor, record: MessageRecord, outcome: Outcome): boolean {
  const { sequencer, state } = message;
  const isSuccess = outcome.kind === 'success';
  const stale = !isSuccess && sequencer.isObsolete(message);
  const unanswered = state === 'faulted' && (record.fault?.kind !== 'rejected' || record.correlation?.open);
  const mayBeRunning = isRepeated(message, record);

  if (state === 'sending') sequencer.flight?.concede();
  if (!message.send(isSuccess ? 'complete' : 'refuse', { stale, unanswered }, { record, outcome }))
    return false;
  message.runtime.ledger.setReply(message.arrival, record, outcome.reply);

  if (state === 'sending' || state === 'awaiting') {
    sequencer.finish(message, { kind: outcome.kind, mayBeRunning });
  } else {
    if (isSuccess) sequencer.confirm(message, record);
    sequencer.review();
  }
  if (record.correlation) record.correlation = { secret: record.correlation.secret };
  return true;
}

/** Whether the receiver may have had the request twice, so that one can still be running when the other calls back. */
function isRepeated({ sequencer: { flight } }: MessageActor, record: MessageRecord): boolean {
  if (attemptsSpent(record) < 2 || flight?.hasLeft === false) return false;
  // The marks cannot tell, since `forget` may have cleared them.
  const acknowledgements = readHistory(record.stateHistory).filter((state) => state === 'awaiting').length;
  return record.doubt !== undefined || acknowledgements > (flight ? 0 : 1);
}

/** No callback has come in time. The work may still be running, so the entity's next message waits. */
export function missDeadline(message: MessageActor): void {
  const { sequencer } = message;
  const { destination } = sequencer;
  const record = message.record();
  const stale = sequencer.isObsolete(message);
  const failure = {
    at: message.runtime.clock.now(),
    code: 'callback_timeout',
    reason: 'No callback came in time.',
  };
  noteStrike(record, destination);
  destination.watchdog.troubles.noteFailure(message, failure);
  const resend =
    destination.settings.callback?.onTimeout === 'resend' && !retryFacts(record, destination).exhausted;
  message.send('timeOut', { stale, resend }, { record, retryAt: sequencer.now });
  sequencer.finish(message, { kind: 'unknown', mayBeRunning: true });
}

/** Whether the receiver may be working on the message, so that a cancel has to be passed on. */
export function isUnderWay(message: MessageActor, { correlation }: MessageRecord): boolean {
  if (!correlation) return false;
  return (
    correlation.open === true || (message.state === 'sending' && message.sequencer.flight?.hasLeft === true)
  );
}
