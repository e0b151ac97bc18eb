import type { SecureContext } from 'node:tls';
import type { Dispatcher } from 'undici';
import type { Request } from './request.js';

/** `'public'` refuses every address that is not on the public internet. */
export type Network = 'public' | 'any';

/** The stricter of a destination's `network` and its group's. */
export function networkOf(own: { network?: Network }, group: { network: Network } | undefined): Network {
  return group?.network === 'public' ? 'public' : (own.network ?? 'any');
}

/** How sockets are dialled. A request reuses only a socket that was dialled as its own would be. */
export interface Route {
  network: Network;
  tls: SecureContext | undefined;
}

export interface ReplyHandler extends Dispatcher.DispatchHandler {
  onResponseError(controller: unknown, error: Error): void;
}

/** The way to one origin. It has one socket at most, and carries one request at a time. */
export interface Link {
  dispatch(request: Request, handler: ReplyHandler): void;
  destroy(): Promise<void>;
}
