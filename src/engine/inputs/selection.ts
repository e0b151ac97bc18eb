import type { MessageState } from '../../../machines/message.js';
import type { Tally } from '../../model/api.js';
import { isRefusal } from '../../model/errors.js';
import { type Criteria, matches } from '../../store/criteria.js';
import type { MessageRecord } from '../../store/records.js';
import type { Interceptor } from '../destination/dispatcher.js';
import type { Input, Runtime } from '../loop/runtime.js';
import { type Command, declareCommand, find, onceSuperseded } from './find.js';

export type BulkCriteria = Criteria & { state: readonly MessageState[] };

/** The messages that matched a bulk command at the moment when it was decided, however they change while it runs. */
export class Selection {
  /** Whatever arrived later is not in it. */
  readonly lastArrival: number;
  /** The arrival numbers of the messages that were not final, and had the destination, entity and state, in order. Each is taken out once it has had the command. */
  readonly live: Set<number>;
  readonly tally: Tally = { count: 0, refused: 0 };
  readonly #runtime: Runtime;
  readonly #criteria: BulkCriteria;
  readonly #command: Command<boolean>;
  readonly #wasLiveAt: Map<string, (arrival: number) => boolean>;

  private constructor(runtime: Runtime, criteria: BulkCriteria, command: Command) {
    const { destinations, data } = runtime;
    const { destination, entity, state: states } = criteria;
    const chosen = destination === undefined ? destinations.all() : [destinations.get(destination)];
    const messages = chosen.flatMap((each) =>
      entity === undefined
        ? each.backlog.inStates(states)
        : (each
            .findSequencer(entity)
            ?.messages()
            .filter(({ state }) => states.includes(state)) ?? []),
    );
    this.lastArrival = data.counters.arrival;
    this.live = new Set(Float64Array.from(messages, ({ arrival }) => arrival).sort());
    this.#runtime = runtime;
    this.#criteria = criteria;
    this.#command = onceSuperseded(command);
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
    return arrival <= this.lastArrival && this.#wasLiveAt.get(destination)?.(arrival) === false;
  }

  /** Runs the command on a message, if that is in the selection. It gives false if it has to be submitted again. */
  applyTo(arrival: number): Input<boolean> {
    return {
      declare: (runtime, needs) => {
        const record = needs.record(arrival) ? runtime.data.record(arrival) : undefined;
        if (this.#includes(record)) declareCommand(runtime, this.#command, record, needs);
      },
      decide: (runtime) => {
        const record = runtime.data.record(arrival);
        return !this.#includes(record) || this.#apply(runtime, record) !== 'later';
      },
    };
  }

  #includes(record: MessageRecord | undefined): record is MessageRecord {
    if (!record) return false;
    if (this.wasFinal(record)) return matches(record, this.#criteria);
    return this.live.has(record.arrival) && matches(record, { ...this.#criteria, state: undefined });
  }

  #apply(runtime: Runtime, record: MessageRecord): 'applied' | 'refused' | 'later' {
    try {
      if (!this.#command.decide(runtime, find(runtime, record))) return 'later';
      this.live.delete(record.arrival);
      this.tally.count++;
      return 'applied';
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.live.delete(record.arrival);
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
      return this.#apply(this.#runtime, record) === 'applied';
    },
  };
}
