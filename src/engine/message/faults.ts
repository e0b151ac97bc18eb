import type { FaultKind } from '../../../machines/message.js';
import { limits } from '../../model/limits.js';
import { DETAIL_TOO_LONG, type Fault } from '../../model/message.js';
import { excerpt } from '../../model/text.js';
import type { MessageRecord } from '../../store/records.js';
import type { Outcome } from '../../transports/transport.js';
import { attemptsSpent } from './retry.js';

/** Puts a fault into words for the operator who will find it. */
export function describeFault(kind: FaultKind, record: MessageRecord, outcome: Outcome | undefined): Fault {
  const { code, error = '' } = record.attempt ?? {};
  switch (kind) {
    case 'rejected':
      return {
        kind,
        code: outcome?.code && excerpt(outcome.code, limits.codeLength),
        reason: excerpt(outcome?.reason ?? error, limits.faultReasonLength),
        ...particulars(outcome),
      };
    case 'exhausted':
      return {
        kind,
        code,
        reason: `No attempts are left after ${attemptsSpent(record)}. The last: ${error}`,
        ...particulars(outcome),
      };
    case 'outcome_unknown':
      return {
        kind,
        code,
        reason: `It may have been applied, and is not safe to repeat. Check the receiver, then redrive or cancel it. The last attempt: ${error}`,
      };
    case 'expired':
      return {
        kind,
        reason: `It was not delivered by ${new Date(record.expiresAt as number).toISOString()}.`,
      };
    case 'callback_timeout':
      return {
        kind,
        reason:
          'The receiver accepted it, and did not call back in time. It may still be working on it, or may not reach callbackUrl.',
      };
    case 'out_of_order':
      return {
        kind,
        reason:
          'A newer message for its entity was sent before it arrived. Cancel it, or send the whole state.',
      };
  }
}

/** A fault is read whenever the store opens, so these are bounded. */
function particulars({ subcodes, detail }: Partial<Outcome> = {}): Pick<Fault, 'subcodes' | 'detail'> {
  return {
    subcodes: subcodes?.slice(0, 10).map((each) => excerpt(each, limits.codeLength)),
    detail: (JSON.stringify(detail)?.length ?? 0) <= limits.faultDetailLength ? detail : DETAIL_TOO_LONG,
  };
}
