import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import type { Broker } from '../broker.js';
import type { BrokerOptions } from '../input/broker-options.js';
import type { TopicNames } from '../input/topics.js';
import { duration, options, parseOptions, type Time, time } from '../model/options.js';
import type { TopicTypes } from '../model/topic.js';
import type { Destinations } from '../transports/destination.js';
import { World } from './world.js';

/** `path`, `store` and `deliver` are ignored, so that the app's own options can be passed without touching its store. */
export interface TestbedOptions<D extends Destinations = Destinations, T extends TopicTypes = TopicTypes>
  extends BrokerOptions<D, T> {
  /** Where the clock starts: a `Date`, milliseconds, or ISO 8601 with an offset. By default the real time. */
  now?: Time;
  /**
   * How long, in real time, `advance` waits for an attempt or a body function before it lets the clock move on. Default
   * 1 s. Each wait that runs out halves the destination's next one, down to 10 ms. In `broker.close()` and `restart()` it
   * takes the place of `graceMs`.
   */
  patienceMs?: number;
}

/** A broker on a temporary store, whose clock stands still until the test advances it. */
export interface Testbed<D extends Destinations = Destinations, T extends TopicTypes = TopicTypes>
  extends AsyncDisposable {
  /** The broker that is open now. A restart replaces it. */
  readonly broker: Broker<D, T>;
  /** The store's folder. */
  readonly path: string;
  /** The broker's time, in milliseconds since the epoch. */
  now(): number;
  /** Moves the clock from timer to timer, and at each lets the attempts and commits finish. */
  advance(ms: number): Promise<void>;
  /** Closes the broker, lets `downMs` pass, and opens another on the same store. */
  restart(options?: { downMs?: number }): Promise<Broker<D, T>>;
  /** Aborts attempts, closes the broker and removes its store. `await using` does the same. */
  close(): Promise<void>;
}

/** `openBroker` checks the rest. */
const testbedOptions = z.looseObject({
  now: time.default(() => Date.now()),
  patienceMs: duration.max(2 ** 31 - 1).default(1000),
});
const restartOptions = options({ downMs: duration.default(0) });

export function openTestbed<
  D extends Destinations,
  Names extends string = never,
  T extends TopicTypes = Record<Names, unknown>,
>(given: TestbedOptions<D, T> & TopicNames<Names>): Promise<Testbed<D, T>>;
export async function openTestbed(given: TestbedOptions): Promise<Testbed> {
  const { now, patienceMs, ...rest } = parseOptions(testbedOptions, given, 'openTestbed()');
  const path = await mkdtemp(join(tmpdir(), 'lastword-testbed-'));
  const removeStore = (): Promise<void> => rm(path, { recursive: true, force: true });
  const world = new World(now, patienceMs, {
    ...rest,
    path,
    store: undefined,
    deliver: true,
  } as BrokerOptions);
  await world.open().catch(async (error) => {
    await removeStore();
    throw error;
  });

  // Steps that overlapped would move the clock under each other.
  let lastStep: Promise<unknown> = Promise.resolve();
  const inTurn = <Result>(step: () => Promise<Result>): Promise<Result> => {
    const result = lastStep.then(step);
    lastStep = result.catch(() => {});
    return result;
  };
  // It does not wait its turn, since a test that has timed out may have left a long `advance` behind.
  const close = async (): Promise<void> => {
    world.isOver = true;
    await world.broker.close({ graceMs: 0 });
    // A restart that was under way has opened another.
    await lastStep;
    await world.broker.close({ graceMs: 0 });
    await removeStore();
  };

  return {
    get broker() {
      return world.broker;
    },
    path,
    now: world.clock.now,
    advance: (ms) => inTurn(() => world.advance(parseOptions(duration, ms, 'advance()'))),
    restart: (given = {}) =>
      inTurn(() => world.restart(parseOptions(restartOptions, given, 'restart()').downMs)),
    close,
    [Symbol.asyncDispose]: close,
  };
}
