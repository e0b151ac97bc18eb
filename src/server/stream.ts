import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import type { BrokerParts } from '../broker.js';
import { STREAM_PROTOCOL } from '../model/wire.js';
import { streamQuery } from './requests.js';
import { Subscriber } from './subscriber.js';
import { parseQuery } from './url.js';

/** The WebSocket side of the server. */
export class Stream {
  readonly #parts: BrokerParts;
  readonly #subscribers = new Set<Subscriber>();
  readonly #sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: 1024,
    // The answer must never echo the subprotocol that holds the token.
    handleProtocols: (offered) => offered.has(STREAM_PROTOCOL) && STREAM_PROTOCOL,
  });

  constructor(parts: BrokerParts) {
    this.#parts = parts;
  }

  /** Rejects, before it has written to the socket, if the query is refused. */
  async accept(request: IncomingMessage, socket: Duplex, head: Buffer, search: string): Promise<void> {
    const { feed, engine } = this.#parts;
    const filter = parseQuery(streamQuery, search);
    const after = feed.start(filter.after, filter.destination, filter.opening);
    const wanted = { ...filter, ...engine.withGroup({ destination: filter.destination }) };
    // A peer that hangs up during the wait would otherwise crash the host.
    socket.on('error', () => {});
    await feed.confirm(after);
    // An app's own `WebSocketServer({ server })` takes every upgrade, and the socket is then the app's.
    if (socket.listenerCount('data') > 0) return;
    this.#sockets.handleUpgrade(request, socket, head, (webSocket) => {
      const subscriber = new Subscriber(webSocket, this.#parts, after, wanted);
      this.#subscribers.add(subscriber);
      void subscriber.closed.then(() => this.#subscribers.delete(subscriber));
    });
  }

  async close(): Promise<void> {
    // From now on ws refuses an upgrade that was still waiting.
    this.#sockets.close();
    for (const subscriber of this.#subscribers) subscriber.close(1001, 'The server is closing.');
    await Promise.all([...this.#subscribers].map(({ closed }) => closed));
  }
}
