import { clearTimeout, setTimeout } from 'node:timers';
import type { BrokerOptions } from '../input/broker-options.js';
import type { TopicTypes } from '../model/topic.js';
import { Destination, type Destinations } from '../transports/destination.js';
import { Group } from '../transports/group.js';
import type { GroupLimits, Transport } from '../transports/transport.js';

const LEAST_PATIENCE_MS = 10;

/** A destination, a group, a topic, or a schedule's body function. */
interface Source {
  patienceMs: number;
}

interface Task {
  source: Source;
  ended: Promise<unknown>;
}

/**
 * The attempts and body functions that are under way. They run in real time, and nothing tells one that is slow
 * from one that will never end, so each is waited for only so long.
 */
export class OutsideWork {
  readonly #patienceMs: number;
  readonly #tasks = new Set<Task>();

  constructor(patienceMs: number) {
    this.#patienceMs = patienceMs;
  }

  /** The same options, reporting their work here. What is malformed is left for `openBroker` to refuse. */
  watch<D extends Destinations, T extends TopicTypes>({
    destinations,
    schedules,
    topics,
    ...rest
  }: BrokerOptions<D, T>): BrokerOptions<D, T> {
    return {
      ...rest,
      destinations: mapValues(destinations, (each) => this.#watchAny(each)),
      topics: mapValues(topics, (each) => this.#watchTopic(each)),
      schedules: mapValues(schedules, (each) => (hasBodyFunction(each) ? this.#watchSchedule(each) : each)),
    };
  }

  /** Resolves once all that is under way now has ended, or has been given up on. */
  async finished(): Promise<void> {
    await Promise.all([...this.#tasks].map((task) => this.#waitFor(task)));
  }

  #watchAny(given: unknown, source = { patienceMs: this.#patienceMs }): unknown {
    if (given instanceof Destination) return this.#watchDestination(given, source);
    if (!(given instanceof Group)) return given;
    const resolve = async (key: string) => this.#watchAny(await given.options.resolve(key), source);
    return new Group({ ...given.options, resolve: (key) => this.#track(source, resolve(key)) });
  }

  #watchDestination(destination: Destination<never>, source: Source): Destination<never> {
    const connect = (group?: GroupLimits): Transport => {
      const transport = destination.connect(group);
      const attempt = transport.attempt.bind(transport);
      transport.attempt = (delivery, control) => this.#track(source, attempt(delivery, control));
      const attemptBatch = transport.attemptBatch?.bind(transport);
      if (attemptBatch)
        transport.attemptBatch = (batch, control) => this.#track(source, attemptBatch(batch, control));
      return transport;
    };
    // The user's destination may serve other brokers, so it must stay as it is.
    return Object.create(destination, { connect: { value: connect } });
  }

  #watchSchedule(schedule: { body: (tick: unknown) => unknown }): object {
    const source = { patienceMs: this.#patienceMs };
    return {
      ...schedule,
      body: (tick: unknown) => this.#track(source, Promise.resolve(schedule.body(tick))),
    };
  }

  /** Otherwise the clock would run on to the time limit of a function that a schedule's tick is waiting for. */
  #watchTopic(topic: unknown): unknown {
    const source = { patienceMs: this.#patienceMs };
    const watch = (option: unknown): unknown => {
      if (typeof option !== 'function') return mapValues(option, watch);
      return (message: unknown) => {
        const result = option(message);
        return result instanceof Promise ? this.#track(source, result) : result;
      };
    };
    return typeof topic === 'object' && topic !== null && 'to' in topic
      ? { ...topic, to: watch(topic.to) }
      : topic;
  }

  #track<Result>(source: Source, work: Promise<Result>): Promise<Result> {
    const end = (): void => {
      if (this.#tasks.delete(task)) source.patienceMs = this.#patienceMs;
    };
    const task: Task = { source, ended: work.then(end, end) };
    this.#tasks.add(task);
    return work;
  }

  async #waitFor(task: Task): Promise<void> {
    const { patienceMs } = task.source;
    let timer: NodeJS.Timeout | undefined;
    const timeUp = new Promise((resolve) => {
      timer = setTimeout(resolve, patienceMs);
    });
    await Promise.race([task.ended, timeUp]);
    clearTimeout(timer);
    // Otherwise the forty attempts at a receiver that never answers would each cost the full wait.
    if (this.#tasks.delete(task) && patienceMs > LEAST_PATIENCE_MS) {
      task.source.patienceMs = Math.max(patienceMs / 2, LEAST_PATIENCE_MS);
    }
  }
}

function hasBodyFunction(schedule: unknown): schedule is { body: (tick: unknown) => unknown } {
  return typeof (schedule as { body?: unknown } | undefined)?.body === 'function';
}

function mapValues<Values>(values: Values, change: (value: unknown) => unknown): Values {
  if (typeof values !== 'object' || values === null || Array.isArray(values)) return values;
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, change(value)])) as Values;
}
