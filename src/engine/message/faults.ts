import type { FaultKind } from '../../../machines/message.js';
import type { Submission } from '../../input/submission.js';
import { newId } from '../../model/id.js';
import { limits } from '../../model/limits.js';
import { DETAIL_TOO_LONG, type Fault, type FaultReport } from '../../model/message.js';
import { toPayload } from '../../model/payload.js';
import { excerpt } from '../../model/text.js';
import { creationOf } from '../../model/trace-context.js';
import type { MessageRecord } from '../../store/records.js';
import type { Outcome } from '../../transports/transport.js';
import { attemptsSpent } from './retry.js';
import { boundedCodes } from './trace.js';

export const CRASHED = { code: 'crash', error: 'The process ended during the attempt.' } as const;

/** Puts a fault into words for the operator who will find it. */
export function describeFault(kind: FaultKind, record: MessageRecord, outcome: Outcome | undefined): Fault {
  const { code, error = '' } = isUnrecorded(record) ? CRASHED : (record.attempt ?? {});
  switch (kind) {
    case 'rejected':
    case 'refused':
      return {
        kind,
        code: outcome?.code && excerpt(outcome.code, limits.codeLength),
        reason: excerpt(outcome?.reason ?? error, limits.faultReasonLength),
        ...particulars(outcome),
        ...(outcome?.unsent && { unsent: true }),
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
    case 'expired': {
      const by = new Date(record.expiresAt as number).toISOString();
      if (!isUnrecorded(record)) return { kind, reason: `It was not delivered by ${by}.` };
      return {
        kind,
        code,
        reason: `It may have reached the receiver just before a crash, and expired at ${by}.`,
      };
    }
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

/** Whether the message's last request is one that may have left just before a crash, and so has no trace. */
function isUnrecorded({ doubt, attempt }: MessageRecord): boolean {
  return doubt !== undefined && doubt.number > (attempt?.number ?? 0);
}

/** A fault is read whenever the store opens, so these are bounded. */
function particulars({ subcodes, detail }: Partial<Outcome> = {}): Pick<Fault, 'subcodes' | 'detail'> {
  return {
    subcodes: subcodes && boundedCodes(subcodes),
    detail: (JSON.stringify(detail)?.length ?? 0) <= limits.faultDetailLength ? detail : DETAIL_TOO_LONG,
  };
}

/** What a `deadLetter` destination is sent about a message that has faulted. */
export function faultReport(record: MessageRecord, deadLetter: string): Submission {
  const { id, destination, entity, version, fault, attempt, acceptedAt, updatedAt: faultedAt } = record;
  const attempts = attempt?.number ?? 0;
  const report: FaultReport = {
    id,
    destination,
    entity,
    version,
    fault: fault as Fault,
    attempts,
    acceptedAt,
    faultedAt,
  };
  return {
    id: newId(),
    destination: deadLetter,
    payload: toPayload(report),
    versionKey: '',
    report: true,
    trace: creationOf(record),
  };
}
