import { createHash } from 'node:crypto';
import type { Submission } from '../../input/submission.js';
import type { Alert } from '../../model/health.js';
import { newId } from '../../model/id.js';
import { toPayload } from '../../model/payload.js';
import type { Context } from '../base/context.js';
import { settingsOf } from '../base/environment.js';
import type { Needs } from '../base/needs.js';
import type { Destinations } from './destinations.js';

/** The alerts of one commit. Each becomes a message in the commit that records it, so it is sent once. */
export class Alerts {
  readonly #destinations: Destinations;
  readonly #context: Context;
  readonly #decided: Alert[] = [];
  readonly #unsent: Submission[] = [];

  constructor(context: Context, destinations: Destinations) {
    this.#destinations = destinations;
    this.#context = context;
  }

  /** Whether every alert has become a message. The commit must not be sealed before that. */
  get areSent(): boolean {
    return this.#unsent.length === 0;
  }

  add(alert: Alert): void {
    this.#decided.push(Object.freeze(alert));
    const { alerts: target } = this.#destinations.get(alert.destination).settings;
    if (target === undefined) return;
    const subject = JSON.stringify([alert.destination, alert.entity, alert.id]);
    this.#unsent.push({
      id: newId(),
      destination: target,
      payload: toPayload(alert),
      // With one entity for both, a `stuck` cannot arrive after its `unstuck`.
      entity: `alert-${createHash('sha256').update(subject).digest('hex').slice(0, 32)}`,
      partial: settingsOf(this.#context.environment, target).ordering === 'fifo',
      versionKey: '',
      report: true,
    });
  }

  /** Makes the alerts' messages in order, as far as their entities are loaded, and asks for the rest. */
  send(needs: Needs): void {
    const { misses } = needs;
    let sent = 0;
    // Sending one can end another, and the loop reaches that too.
    for (const submission of this.#unsent) {
      if (this.#context.placement?.owns(submission) !== false)
        this.#destinations.get(submission.destination).sequencer(submission.entity).checkLoaded(needs);
      if (needs.misses > misses) continue;
      this.#context.admit(submission);
      sent++;
    }
    this.#unsent.splice(0, sent);
  }

  /** To be called as a commit is sealed. Returns its alerts. */
  take(): Alert[] {
    return this.#decided.splice(0);
  }
}
