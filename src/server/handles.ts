import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';

/** A server on a port of its own. */
export interface Listening {
  /** The origin, such as `http://127.0.0.1:7447`. */
  readonly url: string;
  readonly token: string;
  /** Closing the broker does this too. */
  close(): Promise<void>;
}

/** The routes as handlers for any Node.js server. */
export interface Mount {
  readonly token: string;
  /** Answers a request under the prefix. Any other goes to `next`, or without one gets a 404. */
  readonly handle: (request: IncomingMessage, response: ServerResponse, next?: () => void) => void;
  /** A listener for the server's `upgrade` event. It leaves other paths to other listeners. */
  readonly upgrade: (request: IncomingMessage, socket: Duplex, head: Buffer) => void;
  /** Ends streams and waits, and refuses what comes after. Closing the broker does this too. */
  close(): Promise<void>;
}
