import type {
  DestinationAction,
  DestinationEvent,
  DestinationFact,
  DestinationState,
} from '../../../machines/destination.js';
import type { Facts } from '../../../machines/vocabulary.js';
import { destinationChart } from '../base/chart.js';
import type { Sleeper } from '../base/scheduler.js';
import { backoffMs } from '../message/retry.js';
import type { Flight } from './attempt.js';
import type { DestinationActor } from './destination-actor.js';

/** Five a second: little load for a receiver that is down, and 1,000 bad messages hold a good one for 200 s. */
const TRIAL_INTERVAL_MS = 200;
/** Trials that a late timer has missed are made up for, up to this far back. */
const TRIAL_CATCH_UP_MS = 800;

/** Why a message may leave: the breaker is closed, it is the one probe, or it is a trial. */
export type Pass = 'free' | 'probe' | 'trial';

/** Runs the destination machine: the circuit breaker and the pause switch. */
export class Breaker {
  state: DestinationState = destinationChart.initial;
  readonly #destination: DestinationActor;
  /** The entities that have failed since the receiver last worked. A message without one is its arrival number. */
  readonly #failing = new Set<string | number>();
  readonly #coolDown: Sleeper;
  #probe: Flight | undefined;
  #probes = 0;
  #nextTrialAt = Number.POSITIVE_INFINITY;

  constructor(destination: DestinationActor) {
    this.#destination = destination;
    this.#coolDown = destination.runtime.scheduler.waits.alarm(() => this.send('cool'));
  }

  /** When the next message may leave. Infinity if only an event can allow that. */
  get opensAt(): number {
    return this.pass === 'trial' ? this.#nextTrialAt : 0;
  }

  /** The pass on which the next message leaves. */
  get pass(): Pass {
    if (this.state === 'healthy') return 'free';
    return this.state === 'probing' && this.#probe?.hasEnded !== false ? 'probe' : 'trial';
  }

  /** A breaker that has opened since the last success probes at once. */
  restore({ tripped, paused }: { tripped?: boolean; paused: boolean }): void {
    if (tripped) {
      this.send('fail', { tripped });
      this.hurry();
    }
    if (!this.#destination.settings.breaker) this.reset();
    if (paused) this.send('pause');
  }

  /** The receiver has taken a message, or there is no breaker. A rejection or a `resume` closes it, but proves less. */
  reset(): void {
    if (this.#destination.record.tripped) this.#destination.update().tripped = undefined;
    this.send('answer');
  }

  /** A message has left on this pass. */
  use(pass: Pass, flight: Flight, now: number): void {
    if (pass === 'probe') this.#probe = flight;
    if (pass === 'trial')
      this.#nextTrialAt = Math.max(this.#nextTrialAt, now - TRIAL_CATCH_UP_MS) + TRIAL_INTERVAL_MS;
  }

  countFailure(event: 'err' | 'fail', flight: Flight): void {
    const { breaker } = this.#destination.settings;
    if (!breaker) return;
    if (this.#failing.size < breaker.failures)
      this.#failing.add(flight.record.entity ?? flight.message.arrival);
    this.send(event, { tripped: this.#failing.size >= breaker.failures, probe: flight === this.#probe });
  }

  /** Probes now, and starts the probes' backoff afresh. */
  hurry(): void {
    this.#probes = 0;
    this.send('cool');
  }

  send(event: DestinationEvent['type'], facts?: Facts<DestinationFact>): void {
    const step = destinationChart.step(this.state, event, facts);
    if (!step) return;
    for (const observe of this.#destination.runtime.host.observers) observe(this, step);
    this.state = step.to;
    for (const { type } of step.actions) this.#actions[type]();
  }

  readonly #actions: Record<DestinationAction, () => void> = {
    closeBreaker: () => {
      if (this.#failing.size > 0) this.#failing.clear();
      this.#probes = 0;
      this.#probe = undefined;
    },
    openBreaker: () => {
      this.#destination.update().tripped = true;
    },
    scheduleProbe: () => {
      const { runtime, settings } = this.#destination;
      const { retry, breaker } = settings;
      const waitMs = Math.min(
        backoffMs(retry, ++this.#probes, runtime.clock.random()),
        breaker ? breaker.maxDelayMs : 0,
      );
      runtime.scheduler.waits.set(this.#coolDown, runtime.steady.now() + waitMs);
    },
    cancelProbe: () => {
      this.#destination.runtime.scheduler.waits.set(this.#coolDown, undefined);
    },
    startTrials: () => {
      const firstAt = this.#destination.runtime.steady.now() + TRIAL_INTERVAL_MS;
      this.#nextTrialAt = Math.min(this.#nextTrialAt, firstAt);
    },
    stopTrials: () => {
      this.#nextTrialAt = Number.POSITIVE_INFINITY;
    },
    savePaused: () => {
      this.#destination.update().paused = true;
    },
    saveResumed: () => {
      Object.assign(this.#destination.update(), {
        paused: false,
        resumedAt: this.#destination.runtime.steady.now(),
      });
    },
  };
}
