import { childController } from './abort.js';
import { LastwordError } from './errors.js';
import type { TransitionFilter } from './filters.js';
import { isInGroup } from './member.js';
import type { Gap, Transition } from './message.js';

export type TransitionBatch = readonly Transition[] | Gap;

/** Whether a transition passes a filter. */
export function matcher({
  destination,
  group,
  entity,
  id,
  state,
}: TransitionFilter & { group?: string }): (transition: Transition) => boolean {
  const states = state === undefined ? undefined : [state].flat();
  return (transition) =>
    (destination === undefined || transition.destination === destination) &&
    (group === undefined || isInGroup(transition.destination, group)) &&
    (entity === undefined || transition.entity === String(entity)) &&
    (id === undefined || transition.id === id) &&
    (states === undefined || states.includes(transition.to));
}

/** Turns a source of batches into the iterator that `transitions()` returns. */
export function subscribe(
  filter: TransitionFilter,
  source: (signal: AbortSignal) => AsyncIterable<TransitionBatch>,
): AsyncIterableIterator<Transition> {
  const stop = childController(filter.signal);
  const matches = matcher(filter);
  const onGap = filter.onGap ?? refuseGap;
  // Opened now and not on the first `next`, since a stream without `after` starts at this call.
  const batches = source(stop.signal);

  async function* each(): AsyncGenerator<Transition> {
    try {
      for await (const batch of batches) {
        if ('from' in batch) onGap(batch);
        else
          for (const transition of batch) if (!stop.signal.aborted && matches(transition)) yield transition;
      }
    } finally {
      stop.abort();
    }
  }

  const iterator = each();
  const finish = iterator.return.bind(iterator);
  // A generator's own `return` would queue behind a `next` that is waiting for the next transition.
  iterator.return = (value) => {
    stop.abort();
    return finish(value);
  };
  return iterator;
}

/** What a reader has missed, as a sentence. */
export function describeGap(gap: Gap): string {
  return gap.restored
    ? `The store was restored from a copy, and has lost the transitions that followed ${gap.from - 1}.`
    : `Transitions ${gap.from} to ${gap.to} are past retention.`;
}

function refuseGap(gap: Gap): never {
  throw new LastwordError(
    'stream_gap',
    `${describeGap(gap)} Subscribe with after: ${gap.to}, or give onGap to carry on.`,
  );
}
