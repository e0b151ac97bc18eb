import { isIP, type Socket } from 'node:net';
import { buildConnector, Client, type Dispatcher, ProxyAgent } from 'undici';
import { limits } from '../../model/limits.js';
import { type ProxyFor, proxiesInEnvironment } from './proxies.js';
import { isPublic, lookupPublic, notPublic, pickPublic } from './public-address.js';
import { normaliseReplyHeads } from './reply-heads.js';
import { type Request, USER_AGENT } from './request.js';
import type { Link, Route } from './route.js';

type Connector = buildConnector.connector;

/** Told when a link gains its socket, and when it loses it. */
type OnSocket = (isOpen: boolean) => void;

/** Makes the links of one route, directly or through a proxy. */
export class Dialler {
  readonly #route: Route;
  readonly #proxyFor: ProxyFor = proxiesInEnvironment();
  /** It caches TLS sessions, which stand for a client certificate, so routes must not share it. */
  readonly #connect: Connector;

  constructor(route: Route) {
    this.#route = route;
    this.#connect = buildConnector({
      secureContext: route.tls,
      ...(route.network === 'public' && { lookup: lookupPublic }),
    });
  }

  /** The link connects on its first request. Throws if the origin is an address that the route may not reach. */
  link(origin: string, onSocket: OnSocket): Link {
    const url = new URL(origin);
    const host = url.hostname.replace(/^\[|\]$/g, '');
    // Node looks up names only. `URL` has already put every other spelling of an address into the usual form.
    if (this.#route.network === 'public' && isIP(host) && !isPublic(host)) throw notPublic(host);
    const proxy = this.#proxyFor(url);
    return proxy
      ? this.#proxied(proxy, url, isIP(host) ? undefined : host, onSocket)
      : this.#direct(url, onSocket);
  }

  #direct(url: URL, onSocket: OnSocket): Link {
    let socket: Socket | undefined;
    const connect: Connector = (options, callback) => {
      // The connector returns its socket, though its type does not say so.
      socket = this.#connect(options, callback) as unknown as Socket;
    };
    const client = createClient(url, connect, onSocket);
    return {
      dispatch: (request, handler) => client.dispatch(request, handler),
      // undici would leave a socket that is still connecting until its timeout.
      destroy: () => client.destroy().then(() => void socket?.destroy(new Error('The link was closed.'))),
    };
  }

  /** `name` is the URL's host, unless that is an address. */
  #proxied(proxy: string, url: URL, name: string | undefined, onSocket: OnSocket): Link {
    const mustPin = this.#route.network === 'public' && name !== undefined;
    const closed = new AbortController();
    const agent = new ProxyAgent({
      uri: proxy,
      headers: { 'user-agent': USER_AGENT },
      // Proxies often refuse a tunnel for plain HTTP. But without one, a proxy looks up the request's host itself.
      proxyTunnel: mustPin,
      proxyTls: { signal: closed.signal } as buildConnector.BuildOptions,
      requestTls: { secureContext: this.#route.tls, servername: name },
      factory: (origin, { connect }: Client.Options) => createClient(origin, connect as Connector, onSocket),
    });
    let pinned: Promise<string> | undefined;
    /** The proxy is given the address that was checked. Only the receiver is told the name. */
    const toAddress = async (request: Request): Promise<Request> => {
      pinned ??= pickPublic(url.hostname);
      const origin = `${url.protocol}//${await pinned}${url.port && `:${url.port}`}`;
      return { ...request, origin, headers: { ...request.headers, host: url.host } };
    };
    return {
      dispatch(request, handler) {
        (mustPin ? toAddress(request) : Promise.resolve(request))
          .then((addressed) => agent.dispatch(addressed, handler))
          .catch((error) => handler.onResponseError(undefined, error));
      },
      destroy: () => agent.destroy().then(() => closed.abort()),
    };
  }
}

function createClient(origin: string | URL, connect: Connector, onSocket: OnSocket): Dispatcher {
  return new Client(origin, {
    // Once connected, the attempt's deadline is the only timeout.
    headersTimeout: 0,
    bodyTimeout: 0,
    maxHeaderSize: limits.replyHeadBytes,
    connect: (options, callback) =>
      connect(options, (...result) => {
        if (result[1]) normaliseReplyHeads(result[1]);
        callback(...result);
      }),
  })
    .on('connect', () => onSocket(true))
    .on('disconnect', () => onSocket(false));
}
