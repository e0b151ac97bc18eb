import type { Audience, Engine } from '../engine/engine.js';
import { type LastwordError, unknownMessage } from '../model/errors.js';
import { isSettled, type Receipt, type Transition } from '../model/message.js';
import { type StoredMessage, toStoredMessage } from './views.js';

interface Waiter {
  resolve(): void;
  reject(error: unknown): void;
}

const IDLE = Symbol('idle');

/**
 * The promises of `settled`, `call` and `idle`. A wait listens to the stream first and looks at the store next, so it
 * misses nothing. Each of them ends on close and on failure too.
 */
export class Waits implements Audience {
  readonly #engine: Engine;
  /** By the id of the message that they wait for. */
  readonly #waiters = new Map<string | typeof IDLE, Set<Waiter>>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async settled(id: string, signal: AbortSignal | undefined): Promise<StoredMessage> {
    const engine = this.#engine;
    await this.#wait(id, signal, async () => {
      await engine.flush();
      const record = await engine.readEvenIfClosing((store) => store.record(id));
      if (!record) throw unknownMessage(id);
      return isSettled(record.state);
    });
    return this.#settledMessage(id, signal);
  }

  /** Sends a message that has this id, and waits until it has settled, or the one that it turns out to repeat. */
  async sent(
    id: string,
    send: () => Promise<Receipt>,
    signal: AbortSignal | undefined,
  ): Promise<StoredMessage> {
    let original: string | undefined;
    await this.#wait(id, signal, async () => {
      const receipt = await send();
      if (receipt.duplicate) original = receipt.id;
      return receipt.duplicate;
    });
    return original === undefined ? this.#settledMessage(id, signal) : this.settled(original, signal);
  }

  idle(signal: AbortSignal | undefined): Promise<void> {
    // The flush brings on a round, after which `committed` looks.
    return this.#wait(IDLE, signal, () => this.#engine.flush().then(() => false));
  }

  /** As of the last commit. */
  async isIdle(): Promise<boolean> {
    await this.#engine.flush();
    return this.#engine.readEvenIfClosing((store) => store.isIdle());
  }

  committed(transitions: readonly Transition[]): void {
    if (this.#waiters.size === 0) return;
    for (const { id, to } of transitions) if (isSettled(to)) this.#release(id);
    // It fails only when the engine has stopped, which ends every wait.
    if (this.#waiters.has(IDLE)) this.#releaseIfIdle().catch(() => {});
  }

  stopped(reason: LastwordError): void {
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.reject(reason);
  }

  async #settledMessage(id: string, signal: AbortSignal | undefined): Promise<StoredMessage> {
    const message = await this.#engine.readEvenIfClosing((store) => store.message(id));
    // It may have been redriven in the meantime.
    if (!message || !isSettled(message.record.state)) return this.settled(id, signal);
    return toStoredMessage(this.#engine, message);
  }

  /** The store's answer counts only if nothing was on its way there, before or after. If something was, a round follows. */
  async #releaseIfIdle(): Promise<void> {
    const engine = this.#engine;
    const { seq, isCurrent } = engine;
    if (!isCurrent || !(await engine.readEvenIfClosing((store) => store.isIdle()))) return;
    if (engine.isCurrent && engine.seq === seq) this.#release(IDLE);
  }

  #release(topic: string | typeof IDLE): void {
    for (const waiter of this.#waiters.get(topic) ?? []) waiter.resolve();
  }

  /** Resolves when the topic is released, or `isOver` finds that there is nothing to wait for. */
  async #wait(
    topic: string | typeof IDLE,
    signal: AbortSignal | undefined,
    isOver: () => Promise<boolean>,
  ): Promise<void> {
    signal?.throwIfAborted();
    this.#engine.assertOpen();
    const waiters = this.#waiters.get(topic) ?? new Set();
    this.#waiters.set(topic, waiters);
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        signal?.removeEventListener('abort', abort);
        if (waiters.delete(waiter) && waiters.size === 0) this.#waiters.delete(topic);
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
      isOver().then((over) => over && waiter.resolve(), waiter.reject);
    });
  }
}
