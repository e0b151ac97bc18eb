import { codeOf, type ErrorCode, reasonOf } from '../model/errors.js';
import type { TransitionFilter } from '../model/filters.js';
import type { Transition } from '../model/message.js';
import type { MachinesSummary } from '../model/overview.js';
import type { TransitionBatch } from '../model/subscription.js';
import type { Frame } from '../model/wire.js';
import type { Connection } from './connection.js';
import { readStream } from './socket.js';

export interface RemoteFilter<Name extends string = string> extends TransitionFilter<Name> {
  /** Called each time the stream connects or loses its connection. Without it, a failed first try is a warning. */
  onConnection?: (connected: boolean) => void;
}

export interface MachinesWatch extends Pick<RemoteFilter, 'onConnection' | 'signal'> {
  onSummary: (summary: MachinesSummary) => void;
}

/**
 * A browser's WebSocket cannot be paused. So the socket is closed at this many unread transitions, and reopened
 * once they are read.
 */
const MAX_BUFFERED = 50_000;
const RETRY_MS = { first: 100, longest: 5000 };
const MAX_FAILED_UPGRADES = 3;
/** Errors that a retry would get too. */
const PERMANENT_ERRORS: readonly ErrorCode[] = [
  'unauthorized',
  'forbidden',
  'invalid_option',
  'invalid_request',
  'unknown_destination',
  'not_found',
];

/** Follows the stream from now on, across lost connections and restarts of the broker. */
export class StreamReader {
  /** Resolves once the first connection attempt has ended, which fixes the stream's starting point. */
  readonly started: Promise<void>;
  readonly #connection: Connection;
  readonly #filter: RemoteFilter & Partial<MachinesWatch>;
  readonly #signal: AbortSignal;
  readonly #batches: TransitionBatch[] = [];
  #buffered = 0;
  /** How many times in a row the WebSocket upgrade failed while a plain request got through. */
  #failedUpgrades = 0;
  #isFirstTry = true;
  #after: number | undefined;
  #opening: string | undefined;
  #failure: { error: unknown } | undefined;
  #markStarted = (): void => {};
  #wakeReader = (): void => {};
  #endSleep = (): void => {};

  constructor(connection: Connection, filter: RemoteFilter & Partial<MachinesWatch>, signal: AbortSignal) {
    this.#connection = connection;
    this.#filter = filter;
    this.#signal = signal;
    this.#after = filter.after;
    this.started = new Promise((resolve) => {
      this.#markStarted = resolve;
    });
    signal.addEventListener('abort', () => this.#endSleep());
    void this.#keepConnected()
      .catch((error) => {
        this.#failure = { error };
      })
      .finally(() => {
        this.#markStarted();
        this.#wakeReader();
      });
  }

  async *batches(): AsyncGenerator<TransitionBatch> {
    while (!this.#signal.aborted) {
      const batch = this.#batches.shift();
      if (batch) {
        this.#buffered -= 'from' in batch ? 0 : batch.length;
        if (this.#buffered === 0) this.#endSleep();
        yield batch;
      } else if (this.#failure) {
        throw this.#failure.error;
      } else {
        await new Promise<void>((resolve) => {
          this.#wakeReader = resolve;
        });
      }
    }
  }

  async #keepConnected(): Promise<void> {
    let failures = 0;
    while (!this.#signal.aborted) {
      const greeted = await readStream(this.#connection, this.#query(), this.#signal, (frame) => {
        this.#receive(frame);
        return this.#buffered < MAX_BUFFERED ? 'more' : 'enough';
      });
      this.#markStarted();
      if (this.#signal.aborted) return;
      failures = greeted ? 0 : failures + 1;
      if (!greeted) await this.#explainRefusal();
      this.#isFirstTry = false;
      if (this.#buffered >= MAX_BUFFERED) {
        await this.#sleep();
      } else {
        this.#filter.onConnection?.(false);
        await this.#sleep(
          Math.min(RETRY_MS.first * 2 ** failures, RETRY_MS.longest) * (1 - Math.random() / 2),
        );
      }
    }
  }

  #receive(frame: Frame): void {
    if (frame.type === 'hello') {
      this.#after ??= frame.seq;
      this.#opening = frame.opening;
      this.#failedUpgrades = 0;
      this.#markStarted();
      this.#filter.onConnection?.(true);
    } else if (frame.type === 'heartbeat') {
      this.#after = Math.max(this.#after ?? 0, frame.seq);
    } else if (frame.type === 'machines') {
      this.#filter.onSummary?.({ counts: frame.counts, edges: frame.edges });
    } else if (frame.type === 'gap') {
      const { type: _, ...gap } = frame;
      this.#after = gap.to;
      this.#batches.push(gap);
    } else if (frame.type === 'transitions') {
      this.#after = (frame.items.at(-1) as Transition).seq;
      this.#buffered += frame.items.length;
      this.#batches.push(frame.items);
    }
    this.#wakeReader();
  }

  /** A WebSocket is not told why it was refused, so the request is repeated over plain HTTP to get the error. */
  async #explainRefusal(): Promise<void> {
    await this.#connection
      .request('GET', '/stream', { query: this.#query(), signal: this.#signal })
      .catch((error) => {
        const code = codeOf(error);
        // If `upgrade_required` keeps coming, the app or a proxy does not forward upgrades.
        this.#failedUpgrades = code === 'upgrade_required' ? this.#failedUpgrades + 1 : 0;
        const isPermanent = PERMANENT_ERRORS.some((permanent) => permanent === code);
        if (isPermanent || this.#failedUpgrades >= MAX_FAILED_UPGRADES) throw error;
        // A wrong address would otherwise look like a quiet broker.
        if (code === 'unreachable' && this.#isFirstTry && !this.#filter.onConnection)
          console.warn(`lastword: ${reasonOf(error)} The stream keeps trying.`);
      });
  }

  #query(): object {
    const { destination, entity, id, state } = this.#filter;
    return this.#filter.onSummary
      ? { machines: 'only' }
      : { after: this.#after, opening: this.#opening, destination, entity, id, state };
  }

  /** Until `ms` have passed, the reader has caught up, or the stream is ended. */
  #sleep(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = ms === undefined ? undefined : setTimeout(resolve, ms);
      this.#endSleep = () => {
        clearTimeout(timer);
        resolve();
      };
      if (this.#signal.aborted) this.#endSleep();
    });
  }
}
