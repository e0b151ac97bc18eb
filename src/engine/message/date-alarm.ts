import type { Needs } from '../base/needs.js';
import type { Sleeper } from '../base/scheduler.js';

/** Wakes a message by the wall clock: at its `at`, and then at its `expiresAt`. Most messages have neither. */
export class DateAlarm implements Sleeper {
  wakeAt: number | undefined = undefined;
  expiresAt: number | undefined;
  readonly #message: Required<Sleeper>;

  constructor(message: Required<Sleeper>, expiresAt: number | undefined) {
    this.#message = message;
    this.expiresAt = expiresAt;
  }

  get order(): number {
    return this.#message.order;
  }

  canWake(needs: Needs): boolean {
    return this.#message.canWake(needs);
  }

  wake(): void {
    this.#message.wake();
  }
}
