import { Gauge, Histogram, Registry } from 'prom-client';
import { destinationStates } from '../../machines/destination.js';
import { messageStates } from '../../machines/message.js';
import type { Engine, Environment, Meter } from '../engine/engine.js';
import { healths } from '../model/health.js';
import type { DestinationStats, OutcomeKind } from '../model/message.js';
import { RecentActivity } from './activity.js';

/** In a registry of their own, apart from any that the host keeps. */
class Metrics implements Meter {
  readonly activity: RecentActivity;
  readonly #registry = new Registry();
  readonly contentType: string = this.#registry.contentType;
  /** The gauges that each scrape fills from `stats`. */
  readonly #gauges: Gauge[] = [];

  readonly #up = new Gauge({
    name: 'lastword_up',
    help: '1 while the broker accepts messages. 0 while its store has failed, or it is closing.',
    registers: [this.#registry],
  });
  readonly #messages = this.#gauge(
    'messages',
    'Messages in each state. Settled ones count while they are retained.',
    ['state'],
  );
  readonly #oldest = this.#gauge(
    'oldest_waiting_seconds',
    'The age of the oldest change that waits, counted through newer versions and attempts.',
  );
  readonly #state = this.#gauge('destination_state', '1 for the state that the breaker is in.', ['state']);
  readonly #health = this.#gauge('destination_health', '1 for the health that it has.', ['health']);
  readonly #lastFailure = this.#gauge('last_failure_timestamp_seconds', 'When an attempt last failed.');
  readonly #lastSuccess = this.#gauge('last_success_timestamp_seconds', 'When an attempt last succeeded.');
  readonly #stuck = this.#gauge('destination_stuck', '1 while an alert stands for the whole destination.');
  readonly #stuckEntities = this.#gauge('stuck_entities', 'Entities that have an alert of their own.');
  readonly #members = this.#gauge(
    'members',
    "A group's members that have a change waiting, and those of them that are failing, paused or stuck.",
    ['condition'],
  );

  readonly #attempts = new Histogram({
    name: 'lastword_attempt_duration_seconds',
    help: 'From the decision to make an attempt to its outcome.',
    labelNames: ['destination', 'outcome'],
    buckets: [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60],
    registers: [this.#registry],
  });

  readonly #commits = new Histogram({
    name: 'lastword_commit_duration_seconds',
    help: 'Writing one batch to disk, with its fsync.',
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1],
    registers: [this.#registry],
  });

  constructor(environment: Environment) {
    this.activity = new RecentActivity(environment);
  }

  attempt(destination: string, outcome: OutcomeKind, durationMs: number): void {
    this.#attempts.observe({ destination, outcome }, Math.max(0, durationMs) / 1000);
  }

  commit(durationMs: number): void {
    this.#commits.observe(durationMs / 1000);
  }

  /** A broker that refuses work has no `stats`. Its last counts are then left out, not passed off as current. */
  render(stats: Record<string, DestinationStats> | undefined): Promise<string> {
    this.#up.set(stats ? 1 : 0);
    for (const gauge of this.#gauges) gauge.reset();
    for (const [destination, each] of Object.entries(stats ?? {})) this.#set(destination, each);
    return this.#registry.metrics();
  }

  #set(destination: string, stats: DestinationStats): void {
    const { lastFailure, lastSuccessAt } = stats;
    for (const state of messageStates) this.#messages.set({ destination, state }, stats[state]);
    for (const state of destinationStates)
      this.#state.set({ destination, state }, Number(state === stats.state));
    for (const health of healths) this.#health.set({ destination, health }, Number(health === stats.health));
    this.#oldest.set({ destination }, stats.oldestWaitingMs / 1000);
    if (lastFailure) this.#lastFailure.set({ destination }, lastFailure.at / 1000);
    if (lastSuccessAt !== undefined) this.#lastSuccess.set({ destination }, lastSuccessAt / 1000);
    this.#stuck.set({ destination }, Number(stats.stuckSince !== undefined));
    this.#stuckEntities.set({ destination }, stats.stuckEntities);
    for (const [condition, count] of Object.entries(stats.members ?? {}))
      this.#members.set({ destination, condition }, count);
  }

  #gauge(name: string, help: string, labels: string[] = []): Gauge {
    const gauge = new Gauge({
      name: `lastword_${name}`,
      help,
      labelNames: ['destination', ...labels],
      registers: [this.#registry],
    });
    this.#gauges.push(gauge);
    return gauge;
  }
}

/** The engine's metrics. It measures from the first call on, so a broker with no server pays nothing. */
export function metricsOf(engine: Engine): Metrics {
  const { environment } = engine;
  if (!environment.meter) {
    const metrics = new Metrics(environment);
    environment.meter = metrics;
    engine.listeners.push(metrics.activity);
  }
  return environment.meter as Metrics;
}
