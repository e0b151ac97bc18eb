import { clearTimeout, setTimeout } from 'node:timers';
import { setImmediate } from 'node:timers/promises';
import type { Broker } from '../broker.js';
import type { BrokerOptions } from '../input/broker-options.js';
import { LastwordError } from '../model/errors.js';
import { warn } from '../model/warn.js';
import { isSlicing } from '../model/work.js';
import { openIn } from '../open.js';
import { LevelStore } from '../store/level/level-store.js';
import { systemClock } from '../time/clock.js';
import type { Destinations } from '../transports/destination.js';
import { ManualClock } from './manual-clock.js';
import { OutsideWork } from './outside-work.js';

/** In real time. */
const REMINDER_MS = 2000;

/** A broker, and all that it could be waiting for: the clock, its own rounds and the outside. */
export class World<D extends Destinations> {
  readonly clock: ManualClock;
  broker!: Broker<D>;
  isOver = false;
  readonly #work: OutsideWork;
  readonly #options: BrokerOptions<D>;
  #roundsAsked = 0;
  #roundsBegun = 0;

  constructor(now: number, patienceMs: number, brokerOptions: BrokerOptions<D>) {
    this.clock = new ManualClock(now);
    // The commit loop asks for a turn before each round, which shows whether it has come to rest.
    this.clock.nextTurn = async () => {
      this.#roundsAsked++;
      await setImmediate();
      this.#roundsBegun++;
    };
    this.#work = new OutsideWork(patienceMs);
    this.#options = this.#work.watch(brokerOptions);
  }

  async open(): Promise<void> {
    const broker = await openIn(
      { clock: this.clock, leaseClock: systemClock, openStore: LevelStore.open },
      this.#options,
    );
    const close = broker.close.bind(broker);
    // On a clock that stands still, a grace period would never end. `patienceMs` of real time is waited instead.
    broker.close = async (given = {}) => {
      if (given.graceMs !== 0) await this.#work.finished();
      await close({ ...given, graceMs: 0 });
    };
    // A test makes its failures on purpose, and needs no warning of them.
    broker.on(
      'warning',
      ({ code, message }) => code !== 'delivery_failed' && code !== 'stuck' && warn(message),
    );
    broker.idle = this.#reminding('idle', broker.idle.bind(broker));
    broker.settled = this.#reminding('settled', broker.settled.bind(broker));
    broker.call = this.#reminding('call', broker.call.bind(broker));
    this.broker = broker;
  }

  async advance(ms: number): Promise<void> {
    const { clock } = this;
    const end = clock.time + ms;
    await this.#rest();
    while (clock.time < end || clock.nextAt <= end) {
      await Promise.all(clock.jumpTo(Math.min(Math.max(clock.nextAt, clock.time), end)));
      await this.#rest();
    }
  }

  async restart(downMs: number): Promise<Broker<D>> {
    if (this.isOver) throw new LastwordError('broker_closed', 'The testbed is closed. Open another.');
    await this.broker.close();
    this.clock.time += downMs;
    await this.open();
    return this.broker;
  }

  /** A wait for a retry or a delay would otherwise hang without a word. */
  #reminding<Wait extends (...args: never[]) => Promise<unknown>>(name: string, wait: Wait): Wait {
    return ((...args) => {
      const { time } = this.clock;
      const timer = setTimeout(() => {
        if (this.clock.time === time)
          warn(
            `${name}() is still waiting, and the testbed's clock stands still. Call advance() before awaiting it.`,
          );
      }, REMINDER_MS);
      return wait(...args).finally(() => clearTimeout(timer));
    }) as Wait;
  }

  /** Resolves once nothing more can happen without a move of the clock. */
  async #rest(): Promise<void> {
    for (;;) {
      // A schedule's large body may still be being read.
      const wasSlicing = isSlicing();
      // `stats` waits for a whole round of the engine.
      await this.broker.stats();
      const begun = this.#roundsBegun;
      await this.#work.finished();
      // An outcome reaches the engine through a chain of promises.
      await setImmediate();
      if (this.#roundsAsked === begun && !wasSlicing && !isSlicing()) return;
    }
  }
}
