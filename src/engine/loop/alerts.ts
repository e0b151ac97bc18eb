import { createHash } from 'node:crypto';
import type { Alert } from '../../model/health.js';
import { toPayload } from '../../model/payload.js';
import type { Runtime } from './runtime.js';

/** The alerts of one commit. Each becomes a message in the commit that records it, so it is sent once. */
export class Alerts {
  readonly #runtime: Runtime;
  readonly #decided: Alert[] = [];

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  add(alert: Alert): void {
    this.#decided.push(Object.freeze(alert));
  }

  /** To be called as a commit is sealed. Returns its alerts. */
  flush(): Alert[] {
    // Sending one can end another, and the loop reaches that too.
    for (const alert of this.#decided) this.#send(alert);
    return this.#decided.splice(0);
  }

  #send(alert: Alert): void {
    const { alerts: target } = this.#runtime.destination(alert.destination).settings;
    if (target === undefined) return;
    const subject = JSON.stringify([alert.destination, alert.entity, alert.id]);
    this.#runtime.intake.admit({
      destination: target,
      payload: toPayload(alert),
      // With one entity for both, a `stuck` cannot arrive after its `unstuck`.
      entity: `alert-${createHash('sha256').update(subject).digest('hex').slice(0, 32)}`,
      partial: this.#runtime.destination(target).settings.ordering === 'fifo',
      versionKey: '',
      report: true,
    });
  }
}
