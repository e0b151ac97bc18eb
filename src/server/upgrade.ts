import type { EventEmitter } from 'node:events';
import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Answer } from './answer.js';

// The two ways of saying no to an upgrade.

/** Once a request asks for an upgrade, Node no longer gives it a response to write to. */
export function refuseUpgrade(socket: Duplex, { status, headers, body }: Answer): void {
  const fields = Object.entries({
    ...headers,
    'content-length': Buffer.byteLength(body),
    connection: 'close',
  });
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    ...fields.map(([name, value]) => `${name}: ${value}`),
  ];
  socket.on('error', () => {});
  socket.end(`${head.join('\r\n')}\r\n\r\n${body}`, () => socket.destroy());
}

/** Java's HttpClient offers HTTP/2 on every plain request. Node takes that for an upgrade, so it is read again without. */
export function declineUpgrade(
  server: EventEmitter,
  { method, url, headers, socket }: IncomingMessage,
  head: Buffer,
): void {
  const { upgrade: _, ...rest } = headers;
  const fields = Object.entries(rest).map(([name, value]) => `${name}: ${value}\r\n`);
  socket.unshift(
    Buffer.concat([Buffer.from(`${method} ${url} HTTP/1.1\r\n${fields.join('')}\r\n`, 'latin1'), head]),
  );
  server.emit('connection', socket);
}
