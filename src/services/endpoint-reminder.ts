import type { Audience, Engine } from '../engine/engine.js';
import { quote } from '../model/errors.js';
import { warn } from '../model/warn.js';
import { countIn } from './views.js';

/** Time enough for a host that sends first and listens next. */
const GRACE_MS = 5000;

/** Warns, once, of messages that cannot leave because nothing serves the callback endpoint. */
export class EndpointReminder implements Audience {
  readonly #engine: Engine;
  #hasWarned = false;
  #cancelTimer: (() => void) | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  committed(): void {
    const { callbacks, clock } = this.#engine;
    if (this.#hasWarned || this.#cancelTimer || !callbacks.baseUrl || callbacks.servers.size > 0) return;
    // Not in the background, or a program that only waits for such a message would end without a word.
    if (this.#stalled().length > 0) this.#cancelTimer = clock.setTimer(GRACE_MS, () => this.#warn());
  }

  stopped(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }

  #warn(): void {
    this.#cancelTimer = undefined;
    const names = this.#stalled();
    if (names.length === 0) return;
    this.#hasWarned = true;
    warn(
      `Messages to ${names.join(', ')} wait until the callback endpoint is served. Call listen() or mount().`,
    );
  }

  #stalled(): string[] {
    return this.#engine.destinations
      .filter((each) => each.needsEndpoint && countIn(each, 'pending') + countIn(each, 'retrying') > 0)
      .map(({ name }) => quote(name));
  }
}
