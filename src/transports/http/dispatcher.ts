import type { SecureContext } from 'node:tls';
import type { buildConnector, Dispatcher, Pool } from 'undici';
import { limits } from '../../model/limits.js';
import { normaliseReplyHeads } from './reply-heads.js';

/** Some firewalls refuse a request that names no client. */
export const USER_AGENT = 'lastword';

/**
 * Makes undici's connection pools, direct or through a proxy. `signal` aborts connections that are still being
 * made.
 */
export async function createDispatcher(
  secureContext: SecureContext | undefined,
  signal: AbortSignal,
): Promise<Dispatcher> {
  // undici takes longer to load than all the rest, and a program with only handlers has no use for it.
  const undici = await import('undici');

  // Set here and not on the agent, which does not pass its settings on to the pool for a proxy.
  const factory = (origin: string | URL, { connect }: Pool.Options): Pool =>
    new undici.Pool(origin, {
      // Once connected, the attempt's deadline is the only timeout.
      headersTimeout: 0,
      bodyTimeout: 0,
      maxHeaderSize: limits.replyHeadBytes,
      connect: withNormalisedHeads(
        typeof connect === 'function'
          ? connect
          : undici.buildConnector(connect as buildConnector.BuildOptions),
      ),
    });
  const settings = { factory, connect: { signal, secureContext } };

  const httpProxy = proxyIn('http_proxy');
  const httpsProxy = proxyIn('https_proxy');
  // The proxy agent is used only when needed, since it reads the environment on every request.
  if (!httpProxy && !httpsProxy) return new undici.Agent(settings);
  return new undici.EnvHttpProxyAgent({
    ...settings,
    httpProxy,
    httpsProxy,
    headers: { 'user-agent': USER_AGENT },
    // Proxies often refuse a tunnel for plain HTTP. Inside a tunnel, `requestTls` takes the place of `connect`.
    proxyTunnel: false,
    requestTls: { secureContext },
  });
}

function withNormalisedHeads(connect: buildConnector.connector): buildConnector.connector {
  return (options, callback) =>
    connect(options, (...result) => {
      if (result[1]) normaliseReplyHeads(result[1]);
      callback(...result);
    });
}

/** The proxy's URL, or an empty string. As for curl, a bare `host:port` is an HTTP proxy. */
function proxyIn(variable: string): string {
  const name = process.env[variable] === undefined ? variable.toUpperCase() : variable;
  const value = process.env[name]?.trim();
  if (!value) return '';
  const url = value.includes('://') ? value : `http://${value}`;
  // The value is not shown, since it may hold a password.
  if (!URL.canParse(url)) throw new Error(`${name} is neither a URL nor host:port.`);
  return url;
}
