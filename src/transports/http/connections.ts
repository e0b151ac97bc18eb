import { setMaxListeners } from 'node:events';
import type { SecureContext } from 'node:tls';
import type { Dispatcher } from 'undici';
import type { Reply } from '../../model/reply.js';
import type { AttemptControl, Outcome } from '../transport.js';
import { createDispatcher } from './dispatcher.js';
import { type Answer, exchange, isAnswer, type Request } from './exchange.js';

/** Several attempts can wait on the same token, CSRF or WSDL request, so that request has its own deadline. */
const SIDE_REQUEST_MS = 30_000;

/** One destination's sockets. */
export class Connections {
  readonly #closed = new AbortController();
  readonly #loading: Promise<Dispatcher>;
  #dispatcher: Dispatcher | undefined;

  constructor(secureContext: SecureContext | undefined) {
    setMaxListeners(0, this.#closed.signal);
    this.#loading = this.#load(secureContext);
    this.#loading.catch(() => {}); // Each request reports it.
  }

  exchange(request: Request, control: AttemptControl): Promise<Answer | Outcome> {
    if (this.#dispatcher) return exchange(this.#dispatcher, request, control);
    return this.#loading.then((dispatcher) => exchange(dispatcher, request, control));
  }

  /** Makes a request that is not an attempt, such as for a token. Throws if there is no reply. */
  readonly sideRequest = async (request: Request): Promise<Reply> => {
    const signal = AbortSignal.timeout(SIDE_REQUEST_MS);
    const result = await this.exchange(request, {
      signal,
      get aborted() {
        return signal.aborted;
      },
      onAbort: (listener) => signal.addEventListener('abort', listener),
      leaving() {},
    });
    if (isAnswer(result)) return result.reply;
    throw new Error(`No reply from ${request.origin}: ${signal.aborted ? 'it timed out' : result.reason}`);
  };

  async close(): Promise<void> {
    await this.#dispatcher?.destroy();
    this.#closed.abort();
  }

  async #load(secureContext: SecureContext | undefined): Promise<Dispatcher> {
    this.#dispatcher = await createDispatcher(secureContext, this.#closed.signal);
    return this.#dispatcher;
  }
}
