import type { SecureContext } from 'node:tls';
import { limits } from '../../model/limits.js';
import type { Reply } from '../../model/reply.js';
import { replyLimitOf } from '../reply-limit.js';
import type { AttemptControl, GroupLimits, Outcome } from '../transport.js';
import { type Answer, exchange, isAnswer } from './exchange.js';
import type { Request } from './request.js';
import { type Network, networkOf, type Route } from './route.js';
import { SharedSockets } from './shared-sockets.js';

/** Several attempts can wait on the same token, CSRF or WSDL request, so that request has its own deadline. */
const SIDE_REQUEST_MS = 30_000;

interface ConnectionSettings {
  tls?: SecureContext;
  network?: Network;
  maxReplyBytes?: number;
}

/** How one destination's requests leave: on sockets of its own, or on its group's. */
export class Connections {
  readonly maxReplyBytes: number;
  readonly #route: Route;
  readonly #sockets: SharedSockets;
  readonly #ownsSockets: boolean;

  constructor(settings: ConnectionSettings, group?: GroupLimits) {
    this.#route = { network: networkOf(settings, group), tls: settings.tls };
    this.maxReplyBytes = replyLimitOf(settings, group);
    this.#sockets = group?.sockets ?? new SharedSockets(Number.POSITIVE_INFINITY);
    this.#ownsSockets = !group;
    if (!group) this.#sockets.load().catch(() => {}); // Each request reports it.
  }

  /** Rejects with `Unsendable` if the address is refused. */
  exchange(
    request: Request,
    control: AttemptControl,
    maxReplyBytes = this.maxReplyBytes,
  ): Promise<Answer | Outcome> {
    const sockets = this.#sockets;
    if (!sockets.isLoaded) return sockets.load().then(() => this.exchange(request, control, maxReplyBytes));
    return exchange(() => sockets.borrow(this.#route, request.origin), request, control, maxReplyBytes);
  }

  /**
   * Makes a request that is not an attempt, such as for a token. Throws if there is no reply. The reply is not
   * stored, so the destination's `maxReplyBytes` does not apply.
   */
  async sideRequest(request: Request, maxReplyBytes: number = limits.credentialReplyBytes): Promise<Reply> {
    const signal = AbortSignal.timeout(SIDE_REQUEST_MS);
    const control: AttemptControl = {
      signal,
      get aborted() {
        return signal.aborted;
      },
      onAbort: (listener) => signal.addEventListener('abort', listener),
      leaving() {},
    };
    const result = await this.exchange(request, control, maxReplyBytes);
    if (isAnswer(result)) return result.reply;
    throw new Error(`No reply from ${request.origin}: ${signal.aborted ? 'it timed out' : result.reason}`);
  }

  async close(): Promise<void> {
    if (this.#ownsSockets) await this.#sockets.close();
  }
}
