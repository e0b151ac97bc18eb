import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { onTestFinished } from 'vitest';
import { OK } from '../auth/protocols.js';

export const fixture = (name) => readFileSync(new URL(`../fixtures/tls/${name}`, import.meta.url));
export const [ca, cert, key] = ['ca.pem', 'client.pem', 'client-key.pem'].map(fixture);

/**
 * An HTTPS server for `localhost` and 127.0.0.1. `callers` has the name on the certificate of each request that got
 * through.
 */
export async function secureReceiver(options = {}) {
  const callers = [];
  const identity = { cert: fixture('server.pem'), key: fixture('server-key.pem') };
  const server = createServer({ ...identity, ca, ...options }, (request, response) => {
    callers.push(request.socket.getPeerCertificate().subject?.CN);
    response.writeHead(200, OK.headers).end(OK.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { url: `https://127.0.0.1:${port}`, port, server, callers };
}
