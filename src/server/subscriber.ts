import type { WebSocket } from 'ws';
import type { BrokerParts } from '../broker.js';
import { codeOf } from '../model/errors.js';
import type { TransitionFilter } from '../model/filters.js';
import type { Transition } from '../model/message.js';
import type { MachinesSummary } from '../model/overview.js';
import { HEARTBEAT_MS } from '../model/wire.js';
import type { Feed } from '../stream/feed.js';
import type { Clock } from '../time/clock.js';
import { encodeFrame, framer } from './frames.js';

/** With more than this unsent, the subscriber stops reading the feed, and catches up from disk later. */
const HIGH_WATER_BYTES = 256 * 1024;
/** A peer that answers none of this many pings is gone. It can resume where it was. */
const PINGS_UNANSWERED = 4;
const CLOSE_HANDSHAKE_MS = 500;
const TEXT = { binary: false };

type StreamFilter = TransitionFilter & { machines?: '0' | '1' | 'only' };

/** One WebSocket that follows the feed. */
export class Subscriber {
  /** Resolves once the socket has closed. */
  readonly closed: Promise<void>;
  readonly #socket: WebSocket;
  readonly #clock: Clock;
  readonly #stop = new AbortController();
  #cursor: number;
  #unanswered = 0;
  #cancelTimer: () => void;

  constructor(
    socket: WebSocket,
    { engine: { clock }, feed, machineStats }: BrokerParts,
    after: number,
    filter: StreamFilter,
  ) {
    this.#socket = socket;
    this.#clock = clock;
    this.#cursor = after;
    this.#cancelTimer = clock.setTimer(HEARTBEAT_MS, () => this.#beat(), true);
    // ws answers a malformed frame with the right close code. Without a listener, its error would crash the host.
    socket.on('error', () => this.#hangUpSoon());
    socket.on('message', () => this.close(1003, 'The stream takes no frames.'));
    socket.on('pong', () => {
      this.#unanswered = 0;
    });
    this.closed = new Promise((resolve) => socket.once('close', resolve)).then(() => {
      this.#stop.abort();
      this.#cancelTimer();
    });
    socket.send(encodeFrame({ type: 'hello', seq: feed.seq, opening: feed.opening }), TEXT);
    if (filter.machines === '1' || filter.machines === 'only')
      void this.closed.then(machineStats.watch((summary) => this.#summarise(summary)));
    if (filter.machines === 'only') return;
    this.#follow(feed, filter).then(
      () => this.close(1001, 'The broker is closing.'),
      (error) => this.close(1011, codeOf(error) ?? 'internal_error'),
    );
  }

  close(code: number, reason: string): void {
    if (this.#stop.signal.aborted) return;
    this.#socket.close(code, reason);
    this.#hangUpSoon();
  }

  async #follow(feed: Feed, filter: TransitionFilter): Promise<void> {
    const framesOf = framer(filter);
    for await (const run of feed.read(this.#cursor, this.#stop.signal, { paced: true })) {
      const isGap = 'from' in run;
      for (const frame of isGap ? [encodeFrame({ type: 'gap', ...run })] : framesOf(run)) {
        if (this.#socket.bufferedAmount + frame.length < HIGH_WATER_BYTES) this.#socket.send(frame, TEXT);
        else await new Promise((flushed) => this.#socket.send(frame, TEXT, flushed));
      }
      this.#cursor = isGap ? run.to : (run.at(-1) as Transition).seq;
    }
  }

  /** A summary that cannot go now is dropped, since the next one replaces it. */
  #summarise(summary: MachinesSummary): void {
    if (this.#socket.bufferedAmount < HIGH_WATER_BYTES)
      this.#socket.send(encodeFrame({ type: 'machines', ...summary }), TEXT);
  }

  #beat(): void {
    if (++this.#unanswered > PINGS_UNANSWERED) {
      this.#socket.terminate();
      return;
    }
    this.#socket.ping();
    this.#socket.send(encodeFrame({ type: 'heartbeat', seq: this.#cursor }), TEXT);
    this.#cancelTimer = this.#clock.setTimer(HEARTBEAT_MS, () => this.#beat(), true);
  }

  /** ws would wait 30 s for a stalled peer to answer the closing handshake. */
  #hangUpSoon(): void {
    this.#stop.abort();
    const timer = setTimeout(() => this.#socket.terminate(), CLOSE_HANDSHAKE_MS);
    void this.closed.then(() => clearTimeout(timer));
  }
}
