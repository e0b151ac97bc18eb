import dns from 'node:dns';
import net from 'node:net';
import { pipeline } from 'node:stream';
import tls from 'node:tls';
import { onTestFinished, vi } from 'vitest';
import { receiver } from './receiver.js';

/**
 * Replaces name look-ups and dialling, so that a test can use any address and yet reach only its own servers.
 * `names` gives each name's addresses, or a function that does. A connection goes to the loopback server that has
 * its port, whatever its address, and is refused if there is none. `dialled` has the addresses that were asked for.
 */
export function internet(names = {}) {
  const dialled = [];
  const ports = new Set();
  const entry = (address) => ({ address, family: net.isIP(address) });

  const resolve = (name, _options, callback) => {
    const found = net.isIP(name) ? [name] : typeof names[name] === 'function' ? names[name]() : names[name];
    if (found) process.nextTick(callback, null, found.map(entry));
    else process.nextTick(callback, Object.assign(new Error(`No ${name}`), { code: 'ENOTFOUND' }));
  };

  const redirected = (connect) => (options) => {
    if (options.socket) return connect(options);
    const { host, port } = options;
    // As in Node, an address is dialled without a look-up.
    const find = net.isIP(host) ? resolve : (options.lookup ?? resolve);
    const lookup = (_name, { all }, callback) =>
      find(host, { all: true }, (error, found) => {
        if (error) return callback(error);
        dialled.push(found[0].address);
        if (!ports.has(Number(port))) return callback(new Error(`No server of this test has port ${port}.`));
        return all ? callback(null, [entry('127.0.0.1')]) : callback(null, '127.0.0.1', 4);
      });
    return connect({ ...options, host: 'redirected.invalid', lookup });
  };

  const [connectPlainly, realLookup] = [net.connect, dns.lookup];
  const stubs = [
    // `listen` passes its address through `lookup`, which then asks nobody.
    vi
      .spyOn(dns, 'lookup')
      .mockImplementation((name, ...rest) => (net.isIP(name) ? realLookup : resolve)(name, ...rest)),
    ...[net, tls].map((module) => {
      const connect = redirected(module.connect);
      return vi.spyOn(module, 'connect').mockImplementation(connect);
    }),
  ];
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  onTestFinished(() => {
    for (const stub of stubs) stub.mockRestore();
    vi.unstubAllEnvs();
  });

  /** Makes a loopback server reachable. `at(host)` is its URL under any name or address. */
  function add(server, scheme = 'http') {
    const { port } = server.server.address();
    ports.add(port);
    return { ...server, port, at: (host) => `${scheme}://${host}:${port}` };
  }

  return {
    dialled,
    add,
    receiver: async (answer) => add(await receiver(answer)),
    /** A proxy on loopback for all requests. It answers plain ones by itself, and notes each tunnel's target. */
    async proxy() {
      const proxy = add(await receiver(() => ({ body: 'proxied' })));
      const tunnels = [];
      proxy.server.on('connect', ({ url }, socket) => {
        tunnels.push(url);
        const port = Number(url.split(':').at(-1));
        if (!ports.has(port)) return void socket.destroy();
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        pipeline(socket, connectPlainly(port, '127.0.0.1'), socket, () => {});
      });
      vi.stubEnv('HTTP_PROXY', proxy.url);
      return { ...proxy, tunnels };
    },
  };
}
