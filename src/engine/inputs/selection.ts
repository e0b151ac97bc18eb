import type { MessageState } from '../../../machines/message.js';
import type { Tally } from '../../model/api.js';
import { isRefusal } from '../../model/errors.js';
import { type Criteria, matches } from '../../store/criteria.js';
import type { MessageRecord } from '../../store/records.js';
import type { DestinationActor } from '../destination/destination-actor.js';
import type { Interceptor } from '../destination/dispatcher.js';
import type { Input, Runtime } from '../loop/runtime.js';
import { type Command, declareCommand, find, type Later, whenReady } from './find.js';

export type BulkCriteria = Criteria & { state: readonly MessageState[] };

/** The messages that matched a bulk command at the moment when it was decided, however they change while it runs. */
export class Selection {
  /** Whatever arrived later is not in it. */
  readonly lastArrival: number;
  /** The arrival numbers, in order, of the messages that were not final, and had the destination, entity and state. */
  readonly live: Float64Array;
  readonly tally: Tally = { count: 0, refused: 0 };
  readonly #runtime: Runtime;
  readonly #criteria: BulkCriteria;
  readonly #command: Command<Later | undefined>;
  readonly #wasLiveAt: Map<string, (arrival: number) => boolean>;
  /** The messages that had the command out of turn or refused it, so that none is counted twice. */
  readonly #done = new Set<number>();

  private constructor(runtime: Runtime, criteria: BulkCriteria, command: Command) {
    const { destinations, data } = runtime;
    const { destination = criteria.group, entity, state: states } = criteria;
    const chosen =
      destination === undefined ? destinations.all() : (destinations.find(destination)?.withMembers() ?? []);
    this.lastArrival = data.counters.arrival;
    this.live = sorted(chosen.map((each) => liveArrivals(each, entity, states)));
    this.#runtime = runtime;
    this.#criteria = criteria;
    this.#command = whenReady(command);
    this.#wasLiveAt = new Map(chosen.map(({ name, backlog }) => [name, backlog.snapshot()]));
  }

  /** If it `intercepts`, a message that is about to leave gets the command there and then, until `end` is called. */
  static of(criteria: BulkCriteria, command: Command, intercepts: boolean): Input<Selection> {
    return {
      decide(runtime) {
        const selection = new Selection(runtime, criteria, command);
        if (intercepts) runtime.interceptors.add(selection.#interceptor);
        return selection;
      },
    };
  }

  end(): void {
    this.#runtime.interceptors.delete(this.#interceptor);
  }

  wasFinal({ destination, arrival }: MessageRecord): boolean {
    return arrival <= this.lastArrival && this.#wasLiveAt.get(destination)?.(arrival) !== true;
  }

  /** Runs the command on a message, if that is in the selection. */
  applyTo(arrival: number): Input<Later | undefined> {
    return {
      declare: (runtime, needs) => {
        const record = needs.record(arrival) ? runtime.data.record(arrival) : undefined;
        if (this.#includes(record)) declareCommand(runtime, this.#command, record, needs);
      },
      decide: (runtime) => {
        const record = runtime.data.record(arrival);
        const result = this.#includes(record) ? this.#apply(runtime, record) : undefined;
        return typeof result === 'object' ? result : undefined;
      },
    };
  }

  #includes(record: MessageRecord | undefined): record is MessageRecord {
    if (!record || this.#done.has(record.arrival)) return false;
    if (this.wasFinal(record)) return matches(record, this.#criteria);
    return contains(this.live, record.arrival) && matches(record, { ...this.#criteria, state: undefined });
  }

  #apply(runtime: Runtime, record: MessageRecord): 'applied' | 'refused' | Later {
    try {
      const later = this.#command.decide(runtime, find(runtime, record));
      if (later) return later;
      this.tally.count++;
      return 'applied';
    } catch (error) {
      if (!isRefusal(error)) throw error;
      // One that was final comes up only once, and there can be millions of those.
      if (!this.wasFinal(record)) this.#done.add(record.arrival);
      this.tally.refused++;
      return 'refused';
    }
  }

  readonly #interceptor: Interceptor = {
    declare: (message, needs) => {
      const record = message.record();
      if (this.#includes(record)) declareCommand(this.#runtime, this.#command, record, needs);
    },
    intercept: (message) => {
      const record = message.record();
      if (!this.#includes(record)) return false;
      this.#done.add(record.arrival);
      return this.#apply(this.#runtime, record) === 'applied';
    },
  };
}

function liveArrivals(
  destination: DestinationActor,
  entity: string | undefined,
  states: readonly MessageState[],
): number[] {
  if (entity === undefined) return destination.backlog.arrivalsIn(states);
  const messages = destination.findSequencer(entity)?.messages() ?? [];
  return messages.filter(({ state }) => states.includes(state)).map(({ arrival }) => arrival);
}

function sorted(lists: number[][]): Float64Array {
  return new Float64Array(lists.length === 1 ? (lists[0] as number[]) : lists.flat()).sort();
}

/** A binary search, since a `Set` of a million numbers would take much longer to make. */
function contains(numbers: Float64Array, wanted: number): boolean {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((numbers[middle] as number) < wanted) low = middle + 1;
    else high = middle;
  }
  return numbers[low] === wanted;
}
