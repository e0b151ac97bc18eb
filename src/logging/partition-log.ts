import type { EngineListener } from '../engine/engine.js';
import type { PartitionEngine } from '../engine/partition-engine.js';
import type { Alert, Health } from '../model/health.js';
import type { Transition } from '../model/message.js';
import { statsOf } from '../queries/stats.js';
import { alerted, faulted, healthChanged, released, tookOver } from './lines.js';
import type { Line, Log } from './logger.js';

/** Health can change with every attempt, so it is looked at this long after a commit, and no more often. */
const HEALTH_DELAY_MS = 1000;

/** Logs what happens in one partition. Only its owner does, so replicas do not repeat each other's lines. */
export class PartitionLog implements EngineListener {
  readonly #engine: PartitionEngine;
  readonly #log: Log;
  /** The health that was last logged. A destination that has none here has been `ok`. */
  readonly #healths = new Map<string, Health>();
  /** False for an engine that only stands in for a partition's owner. Its start, stop and health are not logged. */
  readonly #delivers: boolean;
  #cancelTimer: (() => void) | undefined;
  #isStopped = false;

  constructor(engine: PartitionEngine, log: Log) {
    const { placement } = engine;
    this.#engine = engine;
    this.#log = log;
    this.#delivers = placement?.delivers !== false;
    if (placement?.delivers) this.#writeLater(tookOver(placement.share));
  }

  committed(transitions: readonly Transition[], alerts: readonly Alert[]): void {
    for (const transition of transitions) {
      // A command can leave a dead letter as it is.
      if (transition.to === 'faulted' && transition.from !== 'faulted')
        this.#write(faulted(transition), transition.destination);
    }
    for (const alert of alerts) this.#write(alerted(alert), alert.destination);
    this.#checkHealthSoon();
  }

  stopped(): void {
    const { placement } = this.#engine;
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    if (placement && this.#delivers && !this.#isStopped) this.#writeLater(released(placement.share));
    this.#isStopped = true;
  }

  restarted(): void {
    this.#isStopped = false;
  }

  #checkHealthSoon(): void {
    if (!this.#delivers || this.#isStopped) return;
    this.#cancelTimer ??= this.#engine.clock.setTimer(HEALTH_DELAY_MS, () => this.#checkHealth(), true);
  }

  #checkHealth(): void {
    this.#cancelTimer = undefined;
    const engine = this.#engine;
    const share = engine.placement?.share;
    for (const destination of share ? [engine.destination(share.destination)] : engine.destinations) {
      const { name, isDelivered, stranded } = destination;
      // One that has been taken out of the options, and has nothing left, holds nothing up.
      if (!isDelivered && stranded === 0) continue;
      const stats = statsOf(engine, destination.status());
      const previous = this.#healths.get(name) ?? 'ok';
      // A hold can end without a commit.
      if (stats.heldUntil !== undefined) this.#checkHealthSoon();
      if (stats.health === previous) continue;
      this.#healths.set(name, stats.health);
      this.#log.write(healthChanged(name, stats, previous, share), name);
    }
  }

  #write(line: Line, destination: string): void {
    this.#log.write(line, this.#engine.destination(destination).name);
  }

  /** The engine can start or stop in the middle of other work, where users' code must not run. */
  #writeLater(line: Line): void {
    queueMicrotask(() => this.#log.write(line, this.#engine.placement?.share.destination));
  }
}
