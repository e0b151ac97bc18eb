import type { FaultKind, MessageState } from '../../machines/message.js';
import { covers } from '../model/fault-reason.js';
import { isInGroup } from '../model/member.js';
import { causeOf } from './fault-counts.js';
import type { MessageRecord } from './records.js';

/** Which messages a query or a command is about. */
export interface Criteria {
  destination?: string;
  /** Given if they are about a group. `destination` is then one of its members, or absent for all of them. */
  group?: string;
  entity?: string;
  topic?: string;
  state?: readonly MessageState[];
  kind?: FaultKind;
  /** Of the fault. The empty text stands for a fault without a code, and a last `…` for any rest. */
  code?: string;
  /** A pattern, as in a group of faults. */
  reason?: string;
  /** Times of acceptance. `since` is included, and `until` is not. */
  since?: number;
  until?: number;
}

export function matches(record: MessageRecord, criteria: Criteria): boolean {
  const { destination, group, entity, state: states, kind, code, reason, since, until } = criteria;
  return (
    (states === undefined || states.includes(record.state)) &&
    (destination === undefined || record.destination === destination) &&
    (group === undefined || isInGroup(record.destination, group)) &&
    (entity === undefined || record.entity === entity) &&
    (criteria.topic === undefined || record.topic === criteria.topic) &&
    (kind === undefined || record.fault?.kind === kind) &&
    (code === undefined || (record.fault !== undefined && covers(code, record.fault.code ?? ''))) &&
    (since === undefined || record.acceptedAt >= since) &&
    (until === undefined || record.acceptedAt < until) &&
    (reason === undefined || hasReason(record, reason))
  );
}

function hasReason(record: MessageRecord, reason: string): boolean {
  const cause = causeOf(record);
  return cause !== undefined && covers(reason, cause.reason);
}
