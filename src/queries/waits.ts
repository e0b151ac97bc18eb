import type { Engine, EngineListener } from '../engine/engine.js';
import { type LastwordError, unknownMessage } from '../model/errors.js';
import { isSettled, type Receipt, type Transition } from '../model/message.js';
import { type StoredMessage, toStoredMessage } from './views.js';

const IDLE = Symbol('idle');
/** Requests are bounded by concurrency, so this is far more than a cluster has under way. */
const MAX_AWAITED_ATTEMPTS = 100_000;

/** What is waited for: the message with this id, or the broker's being idle. */
type WaitKey = string | typeof IDLE;

interface Waiter {
  release(): void;
  reject(error: unknown): void;
}

interface Wait<Result> {
  key: WaitKey;
  signal: AbortSignal | undefined;
  /** Finds out whether there is nothing to wait for. */
  isOver(): Promise<boolean>;
  /** Called once, as the wait ends. */
  finish(): Promise<Result> | Result;
}

/**
 * The promises of `settled`, `call` and `idle`. A wait listens to the stream first and looks at the store next, so it
 * misses nothing. Each of them ends on close and on failure too.
 */
export class Waits implements EngineListener {
  readonly #engine: Engine;
  readonly #waiters = new Map<WaitKey, Set<Waiter>>();
  /** The looks at the store that are under way. Closing lets them end, so that it takes no result from its caller. */
  readonly #reads = new Set<Promise<unknown>>();
  readonly #onAttemptEnd = new Map<string, () => void>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  get wantsTransitions(): boolean {
    return this.#waiters.size > (this.#waiters.has(IDLE) ? 1 : 0);
  }

  async settled(id: string, signal: AbortSignal | undefined): Promise<StoredMessage> {
    this.#engine.assertOpen();
    return this.#settled(id, signal, () => this.#engine.flush());
  }

  /** Sends a message that has this id, and waits until it has settled, or the one that it turns out to repeat. */
  async sent(
    id: string,
    send: () => Promise<Receipt>,
    signal: AbortSignal | undefined,
  ): Promise<StoredMessage> {
    let sending: Promise<Receipt>;
    return this.#wait({
      key: id,
      signal,
      async isOver() {
        sending = send();
        return (await sending).duplicate;
      },
      finish: async () => {
        const receipt = await this.#track(sending);
        return receipt.duplicate ? this.#settled(receipt.id, signal) : this.#result(id, signal);
      },
    });
  }

  async idle(signal: AbortSignal | undefined): Promise<void> {
    // The flush brings on a round, after which `committed` looks.
    return this.#wait({
      key: IDLE,
      signal,
      isOver: () => this.#engine.flush().then(() => false),
      finish() {},
    });
  }

  /** As of the last commit. */
  async isIdle(): Promise<boolean> {
    await this.#engine.flush();
    return this.#engine.readEvenIfClosing((store) => store.isIdle());
  }

  committed(transitions: readonly Transition[]): void {
    if (this.#waiters.size === 0) return;
    for (const { id, to } of transitions) {
      if (isSettled(to)) this.#release(id);
      if (to !== 'sending') this.#onAttemptEnd.get(id)?.();
    }
    // It fails only when the engine has stopped, which ends every wait.
    if (this.#waiters.has(IDLE)) this.#track(this.#releaseIfIdle()).catch(() => {});
  }

  /** Each wait for a message looks at the store again. */
  missed(): void {
    for (const key of [...this.#waiters.keys()]) if (key !== IDLE) this.#release(key);
  }

  async attemptsEnded(): Promise<void> {
    if (!this.wantsTransitions) return;
    const ids = [...this.#waiters.keys()].filter((key) => key !== IDLE);
    const ends = new Map(ids.map((id) => [id, new Promise<void>((end) => this.#onAttemptEnd.set(id, end))]));
    const query = { state: ['sending'], order: 'oldest', limit: MAX_AWAITED_ATTEMPTS } as const;
    const sending = await this.#engine.readEvenIfClosing((store) => store.list(query)).catch(() => {});
    await Promise.all(sending?.items.map(({ record }) => ends.get(record.id)) ?? []);
  }

  async drained(): Promise<void> {
    while (this.#reads.size > 0) await Promise.allSettled(this.#reads);
  }

  stopped(reason: LastwordError): void {
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.reject(reason);
  }

  #settled(id: string, signal: AbortSignal | undefined, flush?: () => Promise<void>): Promise<StoredMessage> {
    const isOver = async (): Promise<boolean> => {
      await flush?.();
      const record = await this.#engine.readEvenIfClosing((store) => store.record(id));
      if (!record) throw unknownMessage(id);
      return isSettled(record.state);
    };
    return this.#wait({ key: id, signal, isOver, finish: () => this.#result(id, signal) });
  }

  async #result(id: string, signal: AbortSignal | undefined): Promise<StoredMessage> {
    const message = await this.#track(this.#engine.readEvenIfClosing((store) => store.message(id)));
    // It may have been redriven in the meantime.
    if (!message || !isSettled(message.record.state)) return this.settled(id, signal);
    return toStoredMessage(this.#engine, message);
  }

  /** The store's answer counts only if nothing was on its way there, before or after. If something was, a round follows. */
  async #releaseIfIdle(): Promise<void> {
    const engine = this.#engine;
    const { seq, isCurrent } = engine;
    if (!isCurrent || !(await engine.readEvenIfClosing((store) => store.isIdle()))) return;
    // Listeners hear of another replica's last transitions first, as they would of their own.
    if ((await engine.latestSeq()) === seq && engine.isCurrent) this.#release(IDLE);
  }

  #release(key: WaitKey): void {
    for (const waiter of this.#waiters.get(key) ?? []) waiter.release();
  }

  #wait<Result>({ key, signal, isOver, finish }: Wait<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const waiters = this.#waiters.get(key) ?? new Set();
      /** Returns false if the wait had ended already. */
      const leave = (): boolean => {
        if (!waiters.delete(waiter)) return false;
        signal?.removeEventListener('abort', abort);
        if (waiters.size > 0) return true;
        this.#waiters.delete(key);
        if (key !== IDLE) this.#onAttemptEnd.get(key)?.();
        return true;
      };
      const waiter: Waiter = {
        release: () => leave() && resolve(finish()),
        reject: (error) => leave() && reject(error),
      };
      const abort = () => waiter.reject(signal?.reason);
      signal?.addEventListener('abort', abort);
      this.#waiters.set(key, waiters.add(waiter));
      void this.#track(isOver().then((over) => over && waiter.release(), waiter.reject));
    });
  }

  #track<Result>(read: Promise<Result>): Promise<Result> {
    const forget = (): void => void this.#reads.delete(read);
    this.#reads.add(read);
    read.then(forget, forget);
    return read;
  }
}
