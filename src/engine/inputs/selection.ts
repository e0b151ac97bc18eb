import type { MessageState } from '../../../machines/message.js';
import type { Tally } from '../../model/api.js';
import { isRefusal } from '../../model/errors.js';
import { type Criteria, matches } from '../../store/criteria.js';
import type { MessageRecord } from '../../store/records.js';
import type { Backlog } from '../destination/backlog.js';
import type { Interceptor } from '../destination/dispatcher.js';
import type { Input, Runtime } from '../loop/runtime.js';
import { type Command, declareCommand, find, onceSuperseded } from './find.js';

/** The messages that matched a bulk command at the moment when it was decided, however they change while it runs. */
export class Selection {
  /** Whatever arrived later is not in it. */
  readonly lastArrival: number;
  readonly tally: Tally = { count: 0, refused: 0 };
  readonly #runtime: Runtime;
  readonly #criteria: Criteria;
  readonly #command: Command<boolean>;
  readonly #backlogs: Map<string, Backlog>;
  /** The messages that were dealt with out of turn or refused, so that none is counted twice. */
  readonly #done = new Set<number>();

  private constructor(runtime: Runtime, criteria: Criteria, command: Command) {
    const { destinations, data } = runtime;
    const chosen =
      criteria.destination === undefined ? destinations.all() : [destinations.get(criteria.destination)];
    this.lastArrival = data.counters.arrival;
    this.#runtime = runtime;
    this.#criteria = criteria;
    this.#command = onceSuperseded(command);
    this.#backlogs = new Map(chosen.map(({ name, backlog }) => [name, backlog.snapshot()]));
  }

  /** If it `intercepts`, a message that is about to leave gets the command there and then, until `end` is called. */
  static of(criteria: Criteria, command: Command, intercepts: boolean): Input<Selection> {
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

  /** The arrival numbers of the messages that were in one of these states and not final, in order. */
  arrivalsIn(states: readonly MessageState[]): Float64Array {
    const backlogs = [...this.#backlogs.values()];
    return Float64Array.from(
      backlogs.flatMap((backlog) => states.flatMap((state) => backlog.arrivals(state))),
    ).sort();
  }

  wasFinal(record: MessageRecord): boolean {
    return this.#stateThen(record) === undefined;
  }

  includes(record: MessageRecord | undefined): record is MessageRecord {
    if (!record || record.arrival > this.lastArrival || this.#done.has(record.arrival)) return false;
    return matches(record, this.#criteria, this.#stateThen(record));
  }

  /** Runs the command on a message, if that is in the selection. It gives false if it has to be submitted again. */
  applyTo(arrival: number): Input<boolean> {
    return {
      declare: (runtime, needs) => {
        const record = needs.record(arrival) ? runtime.data.record(arrival) : undefined;
        if (this.includes(record)) declareCommand(runtime, this.#command, record, needs);
      },
      decide: (runtime) => {
        const record = runtime.data.record(arrival);
        return !this.includes(record) || this.#apply(runtime, record) !== 'later';
      },
    };
  }

  #stateThen({ destination, arrival }: MessageRecord): MessageState | undefined {
    return this.#backlogs.get(destination)?.stateOf(arrival);
  }

  #apply(runtime: Runtime, record: MessageRecord): 'applied' | 'refused' | 'later' {
    try {
      if (!this.#command.decide(runtime, find(runtime, record))) return 'later';
      this.tally.count++;
      return 'applied';
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.tally.refused++;
      this.#done.add(record.arrival);
      return 'refused';
    }
  }

  readonly #interceptor: Interceptor = {
    declare: (message, needs) => {
      const record = message.record();
      if (this.includes(record)) declareCommand(this.#runtime, this.#command, record, needs);
    },
    intercept: (message) => {
      const record = message.record();
      if (!this.includes(record)) return false;
      this.#done.add(record.arrival);
      return this.#apply(this.#runtime, record) === 'applied';
    },
  };
}
