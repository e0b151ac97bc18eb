import type { Sleeper } from '../base/scheduler.js';
import type { MessageActor } from './message-actor.js';

/** Wakes a message by the wall clock: at its `at`, and then at its `expiresAt`. Most messages have neither. */
export class DateAlarm implements Sleeper {
  wakeAt: number | undefined = undefined;
  expiresAt: number | undefined;
  readonly #message: MessageActor;

  constructor(message: MessageActor, expiresAt: number | undefined) {
    this.#message = message;
    this.expiresAt = expiresAt;
  }

  get arrival(): number {
    return this.#message.arrival;
  }

  /** Without a date, it is set for the expiry, if the message is in a state that can expire. */
  set(date?: number): void {
    const { state, runtime } = this.#message;
    const canExpire = state === 'pending' || state === 'retrying';
    runtime.scheduler.dates.set(this, date ?? (canExpire ? this.expiresAt : undefined));
  }

  wake(): void {
    this.#message.wake();
  }
}
