import type { Audience, Engine } from '../engine/engine.js';
import { findRecord, unknownMessage } from '../engine/inputs/find.js';
import type { LastwordError } from '../model/errors.js';
import { isSettled, type Transition } from '../model/message.js';
import { loadMessage, type StoredMessage } from './views.js';

interface Waiter {
  resolve(): void;
  reject(error: unknown): void;
}

const IDLE = Symbol('idle');

/** The promises of `settled` and `idle`. Each of them settles, on close and on failure too. */
export class Waits implements Audience {
  readonly #engine: Engine;
  /** By the id of the message that they wait for. */
  readonly #waiters = new Map<string | typeof IDLE, Set<Waiter>>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async idle(signal: AbortSignal | undefined): Promise<void> {
    signal?.throwIfAborted();
    await this.#engine.decideNow(() => this.#wait(IDLE, signal));
  }

  committed(transitions: readonly Transition[]): void {
    if (this.#waiters.size === 0) return;
    for (const { id, to } of transitions) if (isSettled(to)) this.#release(id);
    const isCurrent = !this.#engine.ledger.hasUncommittedMessages;
    if (this.#waiters.has(IDLE) && isCurrent && this.isIdle()) this.#release(IDLE);
  }

  stopped(reason: LastwordError): void {
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.reject(reason);
  }

  isIdle(): boolean {
    return this.#engine.destinations.every(({ backlog }) => backlog.isIdle());
  }

  async settled(id: string, signal: AbortSignal | undefined): Promise<StoredMessage> {
    const { runtime } = this.#engine;
    for (;;) {
      signal?.throwIfAborted();
      const record = this.#engine.decideNow(() => findRecord(runtime.ledger, id));
      if (!record) throw unknownMessage(id);
      await (isSettled(record.state) ? this.#engine.committed() : this.#wait(id, signal));
      const message = await this.#engine.finishRead(() => loadMessage(runtime, id));
      // It may have been redriven in the meantime.
      if (message && isSettled(message.summary.state)) return message;
    }
  }

  #release(topic: string | typeof IDLE): void {
    for (const waiter of this.#waiters.get(topic) ?? []) waiter.resolve();
  }

  #wait(topic: string | typeof IDLE, signal: AbortSignal | undefined): Promise<void> {
    const waiters = this.#waiters.get(topic) ?? new Set();
    this.#waiters.set(topic, waiters);
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        signal?.removeEventListener('abort', abort);
        waiters.delete(waiter);
        if (waiters.size === 0) this.#waiters.delete(topic);
      };
      const waiter: Waiter = {
        resolve() {
          leave();
          resolve();
        },
        reject(error) {
          leave();
          reject(error);
        },
      };
      const abort = () => waiter.reject(signal?.reason);
      signal?.addEventListener('abort', abort);
      waiters.add(waiter);
    });
  }
}
