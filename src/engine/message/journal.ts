import type { Transition } from '../../model/message.js';
import type { MessageRecord } from '../../store/records.js';
import type { WorkingSet } from '../base/working-set.js';

/** Numbers the transition that has brought a record into its present state, and adds it to the commit. */
export function journal(
  data: WorkingSet,
  record: MessageRecord,
  from: Transition['from'],
  event: Transition['event'],
  facts?: Transition['facts'],
): void {
  const { id, destination, entity, version, state, updatedAt, attempt } = record;
  data.append({
    seq: ++data.counters.seq,
    at: updatedAt,
    id,
    destination,
    entity,
    version,
    from,
    to: state,
    event,
    facts,
    attempt: attempt?.number ?? 0,
    reason: reasonFor(record),
  });
}

/** Only codes, since the text of a fault or an error can quote a body or a secret. */
function reasonFor({ state, attempt, fault, supersededBy }: MessageRecord): string | undefined {
  if (state === 'retrying') return attempt?.outcome === 'success' ? 'callback_timeout' : attempt?.code;
  if (state === 'superseded') return `by ${supersededBy}`;
  if (state === 'faulted') return fault?.code ? `${fault.kind}: ${fault.code}` : fault?.kind;
  return undefined;
}
