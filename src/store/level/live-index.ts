import { type MessageState, messageStates } from '../../../machines/message.js';
import { isFinal } from '../../model/message.js';
import { ArrivalSet, type Span } from './arrival-set.js';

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
    const left = this.#states.get(from);
    if (left) {
      const own = left.byDestination.get(destination);
      left.all.delete(arrival);
      own?.delete(arrival);
      if (own?.isEmpty) left.byDestination.delete(destination);
    }
    const entered = this.#states.get(to);
    if (entered) {
      const own = entered.byDestination.get(destination) ?? new ArrivalSet();
      if (own.isEmpty) entered.byDestination.set(destination, own);
      entered.all.add(arrival);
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
