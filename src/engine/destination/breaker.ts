import type {
  DestinationAction,
  DestinationEvent,
  DestinationFact,
  DestinationState,
} from '../../../machines/destination.js';
import type { Facts } from '../../../machines/vocabulary.js';
import type { Wait } from '../../model/wait.js';
import { destinationChart } from '../base/chart.js';
import type { Sleeper } from '../base/scheduler.js';
import { backoffMs } from '../message/retry.js';
import type { DestinationCore } from './destination-core.js';
import type { OutboundRequest } from './request.js';

/** Five a second: little load for a receiver that is down, and 1,000 bad messages hold a good one for 200 s. */
const TRIAL_INTERVAL_MS = 200;
/** Trials that a late timer has missed are made up for, up to this far back. */
const TRIAL_CATCH_UP_MS = 800;

/** Why a message may leave: the breaker is closed, it is the one probe, or it is a trial. */
export type Pass = 'free' | 'probe' | 'trial';

/** Runs the destination machine: the circuit breaker and the pause switch. */
export class Breaker {
  state: DestinationState = destinationChart.initial;
  readonly #destination: DestinationCore;
  /** The entities that have failed since the receiver last worked. */
  readonly #failing = new Set<string | number>();
  readonly #coolDown: Sleeper;
  #probe: OutboundRequest | undefined;
  #probes = 0;
  #nextTrialAt = Number.POSITIVE_INFINITY;

  constructor(destination: DestinationCore) {
    this.#destination = destination;
    this.#coolDown = destination.context.scheduler.waits.alarm(() => this.send('cool'));
  }

  /** When the next message may leave. Infinity if only an event can allow that. */
  get opensAt(): number {
    return this.pass === 'trial' ? this.#nextTrialAt : 0;
  }

  /** Why the next message may leave. */
  get pass(): Pass {
    if (this.state === 'healthy') return 'free';
    return this.state === 'probing' && this.#probe?.hasEnded !== false ? 'probe' : 'trial';
  }

  /** What it holds messages for, in steady time. */
  holds(): Wait[] {
    if (this.state === 'paused') return [{ reason: this.#destination.record.isGone ? 'gone' : 'paused' }];
    if (this.pass !== 'trial') return [];
    const times = [this.opensAt, this.#coolDown.wakeAt ?? Number.POSITIVE_INFINITY];
    // A trial that is overdue has found no message that may take it.
    const until = Math.min(...times.filter((at) => at > this.#destination.context.steady.now()));
    return [{ reason: 'breaker', ...(Number.isFinite(until) && { until }) }];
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

  /** Closes the breaker for good, after a success. A rejection or a `resume` closes it too, but leaves `tripped` set. */
  reset(): void {
    if (this.#destination.record.tripped) this.#destination.update().tripped = undefined;
    this.send('answer');
  }

  /** Records that a request has left as the probe or as a trial. */
  use(pass: Pass, request: OutboundRequest, now: number): void {
    if (pass === 'probe') this.#probe = request;
    if (pass === 'trial')
      this.#nextTrialAt = Math.max(this.#nextTrialAt, now - TRIAL_CATCH_UP_MS) + TRIAL_INTERVAL_MS;
  }

  countFailure(event: 'err' | 'fail', request: OutboundRequest): void {
    const { breaker } = this.#destination.settings;
    if (!breaker) return;
    if (this.#failing.size < breaker.failures) this.#failing.add(request.subject);
    this.send(event, { tripped: this.#failing.size >= breaker.failures, probe: request === this.#probe });
  }

  /** Probes now, and starts the probes' backoff afresh. */
  hurry(): void {
    this.#probes = 0;
    this.send('cool');
  }

  send(event: DestinationEvent['type'], facts?: Facts<DestinationFact>): void {
    const step = destinationChart.step(this.state, event, facts);
    if (!step) return;
    for (const observe of this.#destination.context.environment.observers) observe(this, step);
    this.state = step.to;
    this.#destination.markBusy();
    for (const { type } of step.actions) Breaker.#actions[type].call(this);
  }

  static readonly #actions: Record<DestinationAction, (this: Breaker) => void> = {
    closeBreaker() {
      if (this.#failing.size > 0) this.#failing.clear();
      this.#probes = 0;
      this.#probe = undefined;
    },
    openBreaker() {
      this.#destination.update().tripped = true;
    },
    scheduleProbe() {
      const { context, settings } = this.#destination;
      const { retry, breaker } = settings;
      const waitMs = Math.min(
        backoffMs(retry, ++this.#probes, context.clock.random()),
        breaker ? breaker.maxDelayMs : 0,
      );
      context.scheduler.waits.set(this.#coolDown, context.steady.now() + waitMs);
    },
    cancelProbe() {
      this.#destination.context.scheduler.waits.set(this.#coolDown, undefined);
    },
    startTrials() {
      const firstAt = this.#destination.context.steady.now() + TRIAL_INTERVAL_MS;
      this.#nextTrialAt = Math.min(this.#nextTrialAt, firstAt);
    },
    stopTrials() {
      this.#nextTrialAt = Number.POSITIVE_INFINITY;
    },
    savePaused() {
      this.#destination.update().paused = true;
    },
    saveResumed() {
      Object.assign(this.#destination.update(), {
        paused: false,
        isGone: undefined,
        resumedAt: this.#destination.context.steady.now(),
      });
    },
  };
}
