import type { EngineListener } from '../engine/engine.js';
import * as lines from '../logging/lines.js';
import type { Log } from '../logging/logger.js';
import { withoutContext } from '../model/context.js';
import { type LastwordError, reasonOf } from '../model/errors.js';
import type { Alert, Warning } from '../model/health.js';
import type { Skip, Transition } from '../model/message.js';
import { warn } from '../model/warn.js';

export interface BrokerEvents {
  transition: Transition;
  /** A change has not arrived within its destination's `stuckAfterMs`. */
  stuck: Alert;
  unstuck: Alert;
  /** Something that a person should know of. With no listener and no logger, it is a process warning. */
  warning: Warning;
  /** A schedule has let ticks pass. */
  skip: Skip;
  /** The broker has stopped on a failure of its store, a listener threw, or a schedule's tick failed. */
  error: Error;
  /** After a failed write, the broker has reopened its store and works again. */
  recovered: undefined;
}

export type Listener<Event extends keyof BrokerEvents> = (value: BrokerEvents[Event]) => unknown;

/** `on` and `off`. Unlike an EventEmitter, it lets no listener and no unheard error crash the host. */
export class Listeners implements EngineListener {
  readonly of: { [Event in keyof BrokerEvents]: Set<Listener<Event>> } = {
    transition: new Set(),
    stuck: new Set(),
    unstuck: new Set(),
    warning: new Set(),
    skip: new Set(),
    error: new Set(),
    recovered: new Set(),
  };

  readonly #log: Log | undefined;

  constructor(log?: Log) {
    this.#log = log;
  }

  get wantsTransitions(): boolean {
    return this.of.transition.size > 0;
  }

  committed(transitions: readonly Transition[], alerts: readonly Alert[]): void {
    for (const alert of alerts) {
      for (const listener of this.of[alert.type]) shield(listener, alert, this.report);
    }
    if (this.of.transition.size === 0) return;
    for (const transition of transitions) {
      for (const listener of this.of.transition) shield(listener, transition, this.report);
    }
  }

  restarted(): void {
    queueMicrotask(() => this.#log?.write(lines.recovered()));
    for (const listener of this.of.recovered) queueMicrotask(() => shield(listener, undefined, this.report));
  }

  warn(warning: Warning): void {
    // Each alert has a line of its own.
    if (warning.code !== 'stuck') this.#log?.write(lines.warned(warning));
    this.#tell(warning);
  }

  #tell(warning: Warning): void {
    if (this.of.warning.size === 0 && !this.#log) warn(warning.message);
    // A listener's error must not go to `report`, which would warn again.
    for (const listener of this.of.warning) shield(listener, Object.freeze(warning), warn);
  }

  skipped(skip: Skip): void {
    this.#log?.write(lines.skipped(skip));
    for (const listener of this.of.skip) shield(listener, skip, this.report);
  }

  stopped(reason: LastwordError): void {
    // The engine can stop in the middle of a decision, where users' code must not run.
    queueMicrotask(() => (reason.code === 'broker_closed' ? this.#log?.close() : this.report(reason)));
  }

  readonly report = (thrown: unknown): void => {
    const error = thrown instanceof Error ? thrown : new Error(reasonOf(thrown));
    this.#log?.write(lines.failed(error));
    if (this.of.error.size === 0) this.#tell({ code: 'unheard_error', message: error.message });
    for (const listener of this.of.error) shield(listener, error, warn);
  };
}

function shield<Value>(
  listener: (value: Value) => unknown,
  value: Value,
  onError: (error: unknown) => void,
): void {
  try {
    const result = withoutContext(() => listener(value));
    if (result instanceof Promise) result.catch(onError);
  } catch (error) {
    onError(error);
  }
}
