import type { Transition } from '../../model/message.js';
import type { MessageRecord } from '../../store/records.js';
import type { Runtime } from '../loop/runtime.js';

type Draft<Value> = { -readonly [Field in keyof Value]: Value[Field] };

/** Numbers a transition and adds it to the commit. Its actions then fill in `attempt` and `reason`. */
export function journal(
  { ledger }: Runtime,
  { id, destination, entity, version, state, updatedAt }: MessageRecord,
  from: Transition['from'],
  event: Transition['event'],
  facts?: Transition['facts'],
): Draft<Transition> {
  const seq = ++ledger.counters.seq;
  const transition = {
    seq,
    at: updatedAt,
    id,
    destination,
    entity,
    version,
    from,
    to: state,
    event,
    facts,
    attempt: 0,
    reason: undefined,
  };
  ledger.append(transition);
  return transition;
}

/** Only codes: the words of a fault or an error can quote a body or a secret. */
export function reasonFor({ state, attempt, fault, supersededBy }: MessageRecord): string | undefined {
  if (state === 'retrying') return attempt?.outcome === 'success' ? 'callback_timeout' : attempt?.code;
  if (state === 'superseded') return `by ${supersededBy}`;
  if (state === 'faulted') return fault?.code ? `${fault.kind}: ${fault.code}` : fault?.kind;
  return undefined;
}
