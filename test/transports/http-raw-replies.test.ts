// Replies as bytes on the wire, of the kinds that `node:http` or `fetch` read and undici alone does not.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { createServer as createSecureServer } from 'node:tls';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { http } from '../../src/index.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { sendAndSettle } from '../support/steps.js';

const fixture = (name) => readFileSync(new URL(`../fixtures/tls/${name}`, import.meta.url));
const CONTINUE = 'HTTP/1.1 100 Continue\r\n\r\n';
const ok = (headers = '', body = 'ok') =>
  `HTTP/1.1 200 OK\r\n${headers}Content-Length: ${body.length}\r\n\r\n${body}`;

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  return () => vi.unstubAllEnvs();
});

/** Answers each request with the pieces, one in each turn of the event loop. */
async function rawReceiver(pieces, { route = 'directly', closes = false } = {}) {
  const sockets = [];
  const serve = (socket) => {
    sockets.push(socket.setNoDelay().on('error', () => {}));
    socket.on('data', async (bytes) => {
      if (!String(bytes).endsWith('order')) return;
      for (const piece of pieces) {
        socket.write(piece, 'latin1');
        await setImmediate();
      }
      if (closes) socket.end();
    });
  };
  const isSecure = route === 'over TLS' || route === 'through a tunnel';
  const identity = { cert: fixture('server.pem'), key: fixture('server-key.pem') };
  const server = isSecure ? createSecureServer(identity, serve) : createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  const url = `${isSecure ? 'https' : 'http'}://127.0.0.1:${port}`;

  if (route === 'through a proxy') vi.stubEnv('HTTP_PROXY', url);
  if (route === 'through a tunnel') {
    const proxy = await receiver();
    proxy.server.on('connect', (_request, socket) => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
    });
    vi.stubEnv('HTTPS_PROXY', proxy.url);
  }
  const broker = await open({ crm: http({ url, retry: false, tls: { ca: fixture('ca.pem') } }) });
  return { sockets, send: () => sendAndSettle(broker, 'crm', 'order') };
}

const summary = ({ state, reply }) => [state, reply?.text(), reply?.truncated];

describe.each(['directly', 'over TLS', 'through a proxy', 'through a tunnel'])('%s', (route) => {
  test.each([
    ['100 Continue', [CONTINUE + ok()]],
    ['100 Continue, a byte at a time', [...(CONTINUE + ok())]],
    [
      'a run of interim replies',
      ['HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n', CONTINUE, `${CONTINUE}\r\n`, ok()],
    ],
    ['a folded header', [ok('X-Note: one\r\n two\r\n')]],
    ['20 KB of headers', [ok(`X-Long: ${'a'.repeat(20_000)}\r\n`)]],
  ])('a 200 with %s is a success, each time', async (_, pieces) => {
    const { send } = await rawReceiver(pieces, { route });
    expect(summary(await send())).toEqual(['delivered', 'ok', false]);
    expect(summary(await send())).toEqual(['delivered', 'ok', false]);
  });

  test('a 200 whose body breaks off is a success, marked as truncated', async () => {
    const { send } = await rawReceiver([ok('', 'half of it').slice(0, -6)], { route, closes: true });
    expect(summary(await send())).toEqual(['delivered', 'half', true]);
  });
});

test.each([
  ['a 101 before it that switches to nothing', `HTTP/1.1 101 Switching\r\n\r\n${ok()}`, {}],
  ['a folded header', ok('X-Note: one\r\n\ttwo\r\n'), { 'x-note': 'one two' }],
  ['a space before a colon', ok('X-Note : one\r\n'), { 'x-note': 'one' }],
  ['lines that are no headers', ok('Bad Name: a\r\n: b\r\nnothing\r\nX-Note: one\r\n'), { 'x-note': 'one' }],
  ['bare line feeds', ok('X-Note: one\r\n').replaceAll('\r', ''), { 'x-note': 'one' }],
  ['a tab after its length', ok().replace(': 2', ': 2\t'), {}],
  ['a padded status', ok().replace('200', '0200'), {}],
  ['bytes after its end', `${ok()}\r\njunk`, {}],
])('a 200 with %s is read', async (_, bytes, headers) => {
  const message = await (await rawReceiver([bytes])).send();
  expect(summary(message)).toEqual(['delivered', 'ok', false]);
  expect(message.reply.headers).toMatchObject(headers);
});

test.each([
  ['a 204 that claims a length', 'HTTP/1.1 204 No Content\r\nContent-Length: 5\r\n\r\n', '', false],
  ['broken chunks', 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\nzz\r\n', 'ok', true],
])('%s is a success', async (_, bytes, text, truncated) => {
  expect(summary(await (await rawReceiver([bytes])).send())).toEqual(['delivered', text, truncated]);
});

test('a body that looks like an interim reply is left alone', async () => {
  const { send } = await rawReceiver([ok('', CONTINUE).slice(0, -CONTINUE.length), CONTINUE]);
  expect(summary(await send())).toEqual(['delivered', CONTINUE, false]);
});

test.each([
  ['is used again after 100 Continue', CONTINUE + ok(), 1],
  ['is not used again after an untidy head', ok('X-Note : one\r\n'), 2],
])('a connection %s', async (_, bytes, count) => {
  const { send, sockets } = await rawReceiver([bytes]);
  await send();
  await send();
  expect(sockets).toHaveLength(count);
});

test('a header that is too long to keep is left out, and the others stay', async () => {
  const { send } = await rawReceiver([ok(`X-Long: ${'a'.repeat(100_000)}\r\n`)]);
  expect((await send()).reply.headers).toEqual({ 'content-length': '2' });
});

test.each([
  ['only an interim reply', CONTINUE, true],
  ['a head that never ends', `HTTP/1.1 200 OK\r\nX-Long: ${'a'.repeat(300_000)}`, false],
  ['a greeting in another protocol', '220 mail ready\r\n', false],
])('%s is an unknown outcome', async (_, bytes, closes) => {
  const { send } = await rawReceiver([bytes], { closes });
  expect((await send()).attempts).toMatchObject([{ outcome: 'unknown' }]);
});
