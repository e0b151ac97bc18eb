import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Broker, BrokerParts } from '../broker.js';
import { parseOptions } from '../model/options.js';
import { Api } from './api.js';
import { type MountOptions, mountOptions } from './options.js';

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

export function mount(broker: Broker, parts: BrokerParts, given: MountOptions): Mount {
  const api = new Api(broker, parts, parseOptions(mountOptions, given, 'mount()'));
  api.open();
  return { token: api.token, handle: api.handle, upgrade: api.upgrade, close: () => api.close() };
}
