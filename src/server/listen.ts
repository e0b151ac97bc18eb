import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { Broker, BrokerParts } from '../broker.js';
import { withoutContext } from '../model/context.js';
import { LastwordError, reasonOf } from '../model/errors.js';
import { parseOptions } from '../model/options.js';
import { Api } from './api.js';
import type { Listening } from './handles.js';
import { type ListenOptions, listenOptions } from './options.js';

/** How long a request that is still being read or answered may delay `close`. */
const DRAIN_MS = 500;

export async function listen(broker: Broker, parts: BrokerParts, given: ListenOptions): Promise<Listening> {
  parts.engine.assertOpen();
  const { port, host, ...access } = parseOptions(listenOptions, given, 'listen()');
  const allowedHosts = [...access.allowedHosts, host.toLowerCase()];
  const api = new Api(broker, parts, { ...access, allowedHosts, prefix: '' });
  const server = createServer(api.handle).on('upgrade', api.upgrade);

  // Requests would otherwise inherit the caller's context, and all join its trace.
  const listening = once(
    withoutContext(() => server.listen(port, host)),
    'listening',
  );
  let closing: Promise<void> | undefined;
  const handle = {
    close(): Promise<void> {
      closing ??= Promise.all([
        api.close(),
        listening.then(
          () => drain(server),
          () => {},
        ),
      ]).then(() => void parts.servers.delete(handle));
      return closing;
    },
  };
  parts.servers.add(handle);

  try {
    await listening;
    api.open((server.address() as AddressInfo).port);
  } catch (cause) {
    await handle.close();
    if (cause instanceof LastwordError) throw cause;
    throw new LastwordError(
      'listen_failed',
      `Cannot listen on ${host}:${port}: ${reasonOf(cause)}. Choose another port or host.`,
      { cause },
    );
  }
  server.on('error', parts.listeners.report);
  return { url: originOf(server.address() as AddressInfo), token: api.token, close: handle.close };
}

async function drain(server: Server): Promise<void> {
  const timer = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  // Waits that have just been ended are answered first, so that their connections count as idle.
  await new Promise(setImmediate);
  await new Promise((closed) => server.close(closed));
  clearTimeout(timer);
}

function originOf({ address, port }: AddressInfo): string {
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
