import type { EventEmitter } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Broker, BrokerParts } from '../broker.js';
import { LastwordError, quote } from '../model/errors.js';
import { Access, type Requirement } from './access.js';
import { type Answer, write } from './answer.js';
import { consoleFile } from './console.js';
import { Context, type Site } from './context.js';
import { allowOrigin, preflight } from './cors.js';
import { metricsOf } from './metrics.js';
import type { AccessOptions } from './options.js';
import { Router } from './router.js';
import { CALLBACKS } from './routes/callbacks.js';
import { routes } from './routes/index.js';
import { redactError, Sender } from './sender.js';
import { refusal } from './soap-in.js';
import { Stream } from './stream.js';
import { declineUpgrade, refuseUpgrade } from './upgrade.js';
import { type Target, targetOf } from './url.js';

const router = new Router(routes);
const READING: Requirement = { needs: 'read' };

/** Takes each request from a server to its route, and its answer back. */
export class Api implements Site {
  readonly token: string;
  readonly broker: Broker;
  readonly parts: BrokerParts;
  readonly prefix: string;
  readonly waiting = new Set<AbortController>();
  port: number | undefined;
  isClosed = false;
  readonly #access: Access;
  readonly #stream: Stream;
  readonly #onlyCallbacks: boolean;

  constructor(broker: Broker, parts: BrokerParts, options: AccessOptions & { prefix: string }) {
    this.broker = broker;
    this.parts = parts;
    this.prefix = options.prefix;
    this.#access = new Access(options, parts.engine);
    this.#stream = new Stream(parts);
    this.token = this.#access.token;
    this.#onlyCallbacks = options.only === 'callbacks';
  }

  /** To be called once requests can arrive. Destinations that wait for the callback endpoint then start. */
  open(port?: number): void {
    this.port = port;
    const { engine, servers } = this.parts;
    engine.serveCallbacks(this, true);
    servers.add(this);
    // Measuring starts now, so that the first scrape has something to show.
    if (!this.#onlyCallbacks) metricsOf(engine);
  }

  readonly handle = (request: IncomingMessage, response: ServerResponse, next?: () => void): void => {
    const target = targetOf(request, this.prefix);
    if (!target && next) {
      next();
      return;
    }
    void this.#answer(request, response, target)
      .catch((error) => this.#refusal(error, request))
      .then((answer) => write(response, answer))
      .catch(this.parts.listeners.report);
  };

  readonly upgrade = (request: IncomingMessage, socket: Duplex, head: Buffer): void => {
    const target = targetOf(request, this.prefix);
    const { server } = socket as { server?: EventEmitter };
    // Another path is left to the server's other listeners. With none, it has to be answered here.
    if (!target && server?.listenerCount('upgrade') !== 1) return;
    if (server && request.headers.upgrade?.toLowerCase() !== 'websocket') {
      declineUpgrade(server, request, head);
      return;
    }
    const accept = async (): Promise<void> => {
      this.#admit(request);
      this.#access.require(READING, request.headers);
      if (target?.path !== '/stream') throw notFound(request, this.prefix);
      await this.#stream.accept(request, socket, head, target.search);
    };
    accept().catch((error) => refuseUpgrade(socket, this.#refusal(error, request)));
  };

  async close(): Promise<void> {
    this.parts.engine.serveCallbacks(this, false);
    this.isClosed = true;
    for (const wait of this.waiting) wait.abort();
    await this.#stream.close();
    this.parts.servers.delete(this);
  }

  async #answer(
    request: IncomingMessage,
    response: ServerResponse,
    target: Target | undefined,
  ): Promise<Answer> {
    const { method = '', headers } = request;
    if (!target) throw notFound(request, this.prefix);
    // A callback comes by whatever name the outside knows us, and its secret is all that it needs.
    if (this.isClosed || !target.path.startsWith(CALLBACKS)) {
      this.#admit(request);
      if (headers.origin) allowOrigin(response, headers.origin);
      if (method === 'OPTIONS' && headers.origin) return preflight(request);
    }

    const file = method === 'GET' && consoleFile(this.prefix, target.path);
    if (file) return file;
    const found = router.find(method, target.path);
    if (!found && target.path.startsWith(`/callbacks${CALLBACKS}`)) {
      throw new LastwordError(
        'not_found',
        'The broker adds /callbacks to its callbackUrl itself. Leave it off there.',
      );
    }
    const caller = this.#access.require(found?.route ?? READING, headers);
    if (!found) throw this.#unrouted(request, response, target.path);
    const context = new Context(this, response, target.search, caller);
    try {
      return await found.route.handle(context, found.params);
    } finally {
      context.upload.releaseAllBut(0);
    }
  }

  #admit({ headers }: IncomingMessage): void {
    if (this.isClosed) throw new LastwordError('broker_closed', 'The server is closed.');
    if (this.#onlyCallbacks) throw new LastwordError('not_found', 'Only callbacks are served here.');
    this.#access.checkSite(headers);
  }

  #refusal(error: unknown, request: IncomingMessage): Answer {
    if (!(error instanceof LastwordError)) this.parts.listeners.report(error);
    const isSender = this.#access.identify(request.headers) instanceof Sender;
    return refusal(isSender ? redactError(error, this.parts.listeners) : error, request.headers);
  }

  #unrouted(request: IncomingMessage, response: ServerResponse, path: string): LastwordError {
    const methods = router.methodsAt(path);
    if (methods.length === 0) return notFound(request, this.prefix);
    response.setHeader('allow', methods.join(', '));
    return new LastwordError(
      'method_not_allowed',
      `This path takes ${methods.join(' and ')}, not ${request.method}.`,
    );
  }
}

function notFound({ url = '' }: IncomingMessage, prefix: string): LastwordError {
  const [path = ''] = url.split('?');
  const hint = /\/destinations\/[^/]+\/./.test(path)
    ? " A slash in a destination's name is written %2F."
    : '';
  return new LastwordError(
    'not_found',
    `There is nothing at ${quote(path)}. ${prefix}/openapi.json lists the routes.${hint}`,
  );
}
