// Serves index.html, which follows the stream over a plain WebSocket. By itself it checks what the page relies
// on, and ends. With --serve it goes on sending an order every two seconds, for a browser to watch.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { on, once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { handler, openBroker, retryAfter } from 'lastword';
import { WebSocket } from 'ws';

const path = await mkdtemp(join(tmpdir(), 'lastword-'));
const broker = await openBroker({
  path,
  destinations: {
    // Each first attempt is put off, so that there is something to watch.
    crm: handler(({ attempt }) => (attempt === 1 ? retryAfter(500) : 'ok'), { entity: 'id' }),
  },
});

// The page's token changes nothing, but it can read message bodies. A real app gives it to signed-in staff only.
const readToken = randomUUID();
const lastword = await broker.mount({ readToken });
const page = await readFile(new URL('index.html', import.meta.url));

const server = createServer((request, response) =>
  lastword.handle(request, response, () => {
    if (request.url === '/') response.writeHead(200, { 'content-type': 'text/html' }).end(page);
    else if (request.url === '/stream-token') response.end(readToken);
    else response.writeHead(404).end();
  }),
);
server.on('upgrade', lastword.upgrade);
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${server.address().port}`;

let id = 1;
await broker.send('crm', { id });

// The same steps as the page's.
assert.match(await (await fetch(url)).text(), /<ul id="orders">/);
const token = await (await fetch(`${url}/stream-token`)).text();
const socket = new WebSocket(
  `${url.replace('http', 'ws')}/lastword/stream?after=0`,
  ['lastword', `bearer.${Buffer.from(token).toString('base64url')}`],
  { origin: url },
);
const states = [];
for await (const [data] of on(socket, 'message')) {
  const frame = JSON.parse(data);
  if (frame.type === 'transitions') states.push(...frame.items.map(({ to }) => to));
  if (states.includes('delivered')) break;
}
socket.close();
assert.deepEqual(states, ['pending', 'sending', 'retrying', 'sending', 'delivered']);

const pause = await fetch(`${url}/lastword/destinations/crm/pause`, {
  method: 'POST',
  headers: { authorization: `Bearer ${token}` },
});
assert.equal(pause.status, 403);
console.log(`Checked: the page's token follows order 1 (${states.join(' → ')}), and can change nothing.`);

if (process.argv.includes('--serve')) {
  const orders = setInterval(() => broker.send('crm', { id: ++id }), 2000);
  const interrupted = once(process, 'SIGINT');
  console.log(`Open ${url}/ and end with Ctrl-C.`);
  await interrupted;
  clearInterval(orders);
}

await broker.close();
server.close().closeAllConnections();
await rm(path, { recursive: true });
