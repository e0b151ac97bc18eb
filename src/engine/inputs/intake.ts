import type { MessageState } from '../../../machines/message.js';
import type { Submission } from '../../input/submission.js';
import { codeOf, isRefusal, type LastwordError } from '../../model/errors.js';
import type { Receipt } from '../../model/message.js';
import type { WholeMessage } from '../../store/store.js';
import type { SteadyClock } from '../../time/steady-clock.js';
import type { Input, Runtime } from '../loop/runtime.js';
import { newRecord } from '../message/new-record.js';
import { accept } from './send.js';

// How messages come in from other processes. Each input takes many, so that they share a commit with their `done`.

/** Several calls of `send`, each of which is accepted or refused alone. */
export function acceptEach(calls: Input<unknown>[], done: (results: unknown[]) => void): Input<void> {
  return {
    declare(runtime, needs) {
      for (const call of calls) call.declare?.(runtime, needs);
    },
    decide: (runtime) => done(calls.map((call) => orRefusal(() => call.decide(runtime)))),
  };
}

/** A message from the intake table. Its sender has been told that it is pending, and cannot be told anything else. */
export interface Arrival {
  submission: Submission;
  /** What has been found wrong with it already. */
  refusal?: LastwordError;
  /** What it was sent with, for its dead letter. */
  options?: unknown;
}

/** Takes the messages in order, as far as the backlog has room, and tells `done` how many that was. */
export function acceptArrivals(arrivals: Arrival[], done: (count: number) => void): Input<void> {
  const calls = arrivals.map(({ submission, refusal }) => refusal ?? accept([submission], true));
  return {
    declare(runtime, needs) {
      for (const call of calls) if ('decide' in call) call.declare?.(runtime, needs);
      for (const { submission, refusal } of arrivals)
        if (refusal) runtime.destinations.get(submission.destination).checkLoaded(needs);
    },
    decide(runtime) {
      let count = 0;
      for (const call of calls) {
        const result = 'decide' in call ? orRefusal(() => call.decide(runtime)) : call;
        if (codeOf(result) === 'backlog_full' || codeOf(result) === 'overloaded') break;
        record(runtime, arrivals[count++] as Arrival, result);
      }
      done(count);
    },
  };
}

/** How a message is shown that is still in the intake. */
export const previewOf = (submission: Submission, steady: SteadyClock): WholeMessage => ({
  record: newRecord(submission, 0, undefined, steady),
  attempts: [],
  body: submission.payload.bytes,
  replyBytes: undefined,
});

/** The states of those of these messages that the partition has. */
export const statesOf = (ids: string[]): Input<[id: string, MessageState][]> => ({
  declare(_runtime, needs) {
    for (const id of ids) needs.id(id);
  },
  decide: ({ data }) => ids.flatMap((id) => data.recordOf(id) ?? []).map(({ id, state }) => [id, state]),
});

/** Every id that a sender was given leads to a message, even if that only says why nothing was sent. */
function record(
  { acceptor, data, destinations }: Runtime,
  arrival: Arrival,
  result: Receipt[] | LastwordError,
): void {
  const { id, destination, payload, headers, report, topic, sharedBody, trace } = arrival.submission;
  const { entity, version, idempotencyKey, member } = arrival.submission;
  // Without its entity and its key, it can hold up no other message.
  const admitAlone = () =>
    acceptor.admit({ id, destination, payload, headers, report, topic, sharedBody, trace, versionKey: '' });
  if (!Array.isArray(result)) {
    const detail = arrival.options ?? { entity, version, idempotencyKey };
    const outcome = { kind: 'rejected', code: result.code, reason: result.message, detail } as const;
    // A member may not have had its settings yet, and they say where the fault is reported.
    destinations.get(destination).checkAdmits({ member }, 0);
    admitAlone().send('invalidate', undefined, { outcome });
  } else if (result[0]?.duplicate) {
    admitAlone().send('supersede', undefined, { repeats: result[0].id });
  }
  // A command may have looked for this id before the message had arrived.
  data.rememberId({ id, arrival: data.counters.arrival });
}

function orRefusal<Result>(decide: () => Result): Result | LastwordError {
  try {
    return decide();
  } catch (error) {
    if (isRefusal(error)) return error;
    throw error;
  }
}
