import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { HOST } from './processes.js';

/** A TCP proxy on loopback that plays an unreliable network in front of the database at `url`. */
export async function startProxy(url) {
  const { hostname, port } = new URL(url);
  const sockets = new Set();
  let isStalled = false;

  function forward(from, to) {
    sockets.add(from);
    from.on('data', (bytes) => to.write(bytes));
    from.on('error', () => {});
    from.on('close', () => {
      sockets.delete(from);
      to.end();
    });
    if (isStalled) from.pause();
  }

  const server = createServer({ noDelay: true }, (client) => {
    const database = connect({ host: hostname, port: Number(port || 5432), noDelay: true });
    forward(client, database);
    forward(database, client);
  });
  await once(server.listen(0, HOST), 'listening');

  /** Drops every connection, and what was on its way. */
  function cut() {
    for (const socket of sockets) socket.destroy();
  }
  onTestFinished(() => {
    server.close();
    cut();
  });

  return {
    url: Object.assign(new URL(url), { host: `${HOST}:${server.address().port}` }).href,
    connections: () => sockets.size / 2,
    cut,
    /** Nothing gets through any more, and neither side is told. */
    stall() {
      isStalled = true;
      for (const socket of sockets) socket.pause();
    },
    /** What was held up arrives late, even if its sender has hung up since. */
    resume() {
      isStalled = false;
      for (const socket of sockets) socket.resume();
    },
  };
}
