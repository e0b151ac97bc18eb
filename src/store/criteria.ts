import type { FaultKind, MessageState } from '../../machines/message.js';
import type { MessageRecord } from './records.js';

/** Which messages a query or a command is about. */
export interface Criteria {
  destination?: string;
  entity?: string;
  state?: readonly MessageState[];
  kind?: FaultKind;
  /** Of the fault. The empty text stands for a fault without a code. */
  code?: string;
  /** Times of acceptance. `since` is included, and `until` is not. */
  since?: number;
  until?: number;
}

export function matches(record: MessageRecord, criteria: Criteria): boolean {
  const { destination, entity, state: states, kind, code, since, until } = criteria;
  return (
    (states === undefined || states.includes(record.state)) &&
    (destination === undefined || record.destination === destination) &&
    (entity === undefined || record.entity === entity) &&
    (kind === undefined || record.fault?.kind === kind) &&
    (code === undefined || (record.fault && (record.fault.code ?? '')) === code) &&
    (since === undefined || record.acceptedAt >= since) &&
    (until === undefined || record.acceptedAt < until)
  );
}
