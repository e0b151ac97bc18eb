import { limits } from '../../model/limits.js';
import { excerpt } from '../../model/text.js';
import type { MessageRecord } from '../../store/records.js';
import { readHistory } from '../../store/state-history.js';
import type { Outcome } from '../../transports/transport.js';
import type { Context } from '../base/context.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import { attemptsSpent, noteStrike, retryFacts } from '../message/retry.js';
import type { RunningAttempt } from './attempt.js';
import type { Troubles } from './troubles.js';

const CALLBACKS_KEPT = 10;

const attemptOf = ({ attempt }: Sequencer) => attempt as RunningAttempt | undefined;

/** Records a callback, and applies it to the message if that can still take it. Returns whether it could. */
export function receiveCallback(
  { data, clock }: Context,
  record: MessageRecord,
  message: Message | undefined,
  outcome: Outcome,
): boolean {
  const applied = message !== undefined && apply(message, record, outcome);
  const code = outcome.code && excerpt(outcome.code, limits.codeLength);
  const entry = {
    at: clock.now(),
    outcome: outcome.kind === 'success' ? 'success' : 'rejected',
    applied,
    code,
  } as const;
  record.callbacks = [...(record.callbacks ?? []), entry].slice(-CALLBACKS_KEPT);
  data.putRecord(record);
  return applied;
}

function apply(message: Message, record: MessageRecord, outcome: Outcome): boolean {
  const { sequencer, state } = message;
  const isSuccess = outcome.kind === 'success';
  const stale = !isSuccess && sequencer.isObsolete(message);
  const unanswered = state === 'faulted' && (record.fault?.kind !== 'rejected' || record.correlation?.open);
  const ending = { kind: outcome.kind, mayBeRunning: isRepeated(message, record) };
  const wasActive = message === sequencer.active;

  if (state === 'sending') attemptOf(sequencer)?.yieldToCallback();
  if (!message.send(isSuccess ? 'complete' : 'refuse', { stale, unanswered }, { ending, outcome }))
    return false;
  message.context.data.setReply(record, outcome.reply);
  // Its attempts had left in doubt, or denied, that it was applied.
  if (isSuccess && !wasActive) sequencer.markSent(message, record);
  if (record.correlation) record.correlation = { secret: record.correlation.secret };
  return true;
}

/** Whether the receiver may have had the request twice, so that one can still be running when the other calls back. */
function isRepeated({ sequencer }: Message, record: MessageRecord): boolean {
  const attempt = attemptOf(sequencer);
  if (attemptsSpent(record) < 2 || attempt?.request.hasLeft === false) return false;
  // The marks cannot tell, since `forget` may have cleared them.
  const acknowledgements = readHistory(record.stateHistory).filter((state) => state === 'awaiting').length;
  return record.doubt !== undefined || acknowledgements > (attempt ? 0 : 1);
}

/** No callback has come in time. */
export function missCallback(message: Message, troubles: Troubles): void {
  const { sequencer, context } = message;
  const { destination } = sequencer;
  const record = message.record();
  const stale = sequencer.isObsolete(message);
  noteStrike(record, destination);
  troubles.noteFailure(message, {
    at: context.clock.now(),
    code: 'callback_timeout',
    reason: 'No callback came in time.',
  });
  const resend =
    destination.settings.callback?.onTimeout === 'resend' && !retryFacts(record, destination).exhausted;
  message.send('timeOut', { stale, resend }, { retryAt: sequencer.now });
}

/** Whether the receiver may be working on the message, so that a cancel has to be passed on. */
export function isUnderWay({ state, sequencer }: Message, { correlation }: MessageRecord): boolean {
  if (!correlation) return false;
  return correlation.open === true || (state === 'sending' && attemptOf(sequencer)?.request.hasLeft === true);
}
