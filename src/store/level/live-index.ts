import { type MessageState, messageStates } from '../../../machines/message.js';
import { isFinal } from '../../model/message.js';
import { ArrivalSet, type Span } from './arrival-set.js';
import { listsOf } from './keys.js';

/** `from` is absent for a message that is new, and `to` for one that is erased. */
export interface StateChange {
  arrival: number;
  destination: string;
  from: MessageState | undefined;
  to: MessageState | undefined;
}

interface StateIndex {
  all: ArrivalSet;
  byDestination: Map<string, ArrivalSet>;
}

/** The messages that are not final, by state. They change state too often for such an index to pay on disk. */
export class LiveIndex {
  readonly #states = new Map<MessageState | undefined, StateIndex>(
    messageStates
      .filter((state) => !isFinal(state))
      .map((state) => [state, { all: new ArrivalSet(), byDestination: new Map() }]),
  );

  apply({ arrival, destination, from, to }: StateChange): void {
    const [left, entered] = [this.#states.get(from), this.#states.get(to)];
    left?.all.delete(arrival);
    entered?.all.add(arrival);
    for (const name of listsOf(destination)) {
      const before = left?.byDestination.get(name);
      before?.delete(arrival);
      if (before?.isEmpty) left?.byDestination.delete(name);
      if (!entered) continue;
      const own = entered.byDestination.get(name) ?? new ArrivalSet();
      if (own.isEmpty) entered.byDestination.set(name, own);
      own.add(arrival);
    }
  }

  /** The span's first `limit` arrival numbers at least, in no particular order. A final state has none. */
  arrivals(state: MessageState, destination: string | undefined, span: Span): number[] {
    const index = this.#states.get(state);
    return (
      (destination === undefined ? index?.all : index?.byDestination.get(destination))?.within(span) ?? []
    );
  }
}
