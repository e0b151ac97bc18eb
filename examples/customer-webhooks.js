// Signed webhooks to 2,000 customers, who come and go. One throttles, one has gone, one answers with a compression
// bomb, and one loses its data. None of that touches the others.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { group, handler, http, openBroker } from 'lastword';
import { Webhook } from 'standardwebhooks';

// Your table of customers, and their servers, which are all one here.
const customers = new Map();
const received = new Map();
const mishaps = new Map([
  ['busy', [429, { 'retry-after': '3600' }]],
  ['gone', [410]],
  ['bomb', [200, { 'content-encoding': 'gzip' }, gzipSync(Buffer.alloc(16 * 1024 * 1024))]],
]);
const servers = createServer(async (request, response) => {
  const [, key, moved] = request.url.split('/');
  const event = new Webhook(customers.get(key).secret).verify(await text(request), request.headers);
  const [status, headers, body] = (!moved && mishaps.get(key)) || [204];
  if (status < 300) received.set(key, [...(received.get(key) ?? []), event.status]);
  response.writeHead(status, headers).end(body);
});
await once(servers.listen(0, '127.0.0.1'), 'listening');

function signUp(key) {
  const url = `http://127.0.0.1:${servers.address().port}/${key}`;
  customers.set(key, { url, secret: `whsec_${randomBytes(32).toString('base64')}` });
}
for (const key of [...mishaps.keys(), ...Array.from({ length: 1997 }, (_, index) => `c${index}`)])
  signUp(key);

// The broker.
function resolve(key) {
  const customer = customers.get(key);
  return customer && http({ url: customer.url, signing: { secret: customer.secret } });
}
const path = await mkdtemp(join(tmpdir(), 'lastword-'));
const broker = await openBroker({
  path,
  destinations: {
    // These customers are on this machine. Yours are not, so leave `network` out, as in `guarded`.
    hooks: group({ resolve, alerts: 'support', network: 'any' }),
    guarded: group({ resolve }),
    support: handler(({ body }) => console.log(`Alert: ${body.destination} is ${body.type}.`)),
  },
  topics: {
    products: {
      entity: 'sku',
      version: 'revision',
      to: () => [...customers.keys()].map((key) => `hooks/${key}`),
    },
  },
});
broker.on('warning', () => {});

async function publish(revision, status) {
  const receipts = await broker.publish('products', { sku: 'A-1', revision, status });
  const others = Object.entries(receipts).filter(([name]) => !['hooks/busy', 'hooks/gone'].includes(name));
  for (const [, { id }] of others) await broker.settled(id);
  console.log(`"${status}" has reached ${others.length} of ${customers.size} customers.`);
  return receipts;
}

await publish(1, 'announced');
signUp('newcomer');
customers.delete('c7');
const receipts = await publish(2, 'in stock');

const { reply } = await broker.get(receipts['hooks/bomb'].id);
const { fault } = await broker.settled((await broker.send('guarded/c1', 'to a private address')).id);

console.log('One customer stops throttling, one gives a new address, and one asks for its events again.');
mishaps.delete('busy');
await broker.destination('hooks/busy').retryNow();
customers.get('gone').url += '/moved';
await broker.destination('hooks/gone').reload();
await broker.destination('hooks/gone').resume();
await broker.replay({ destination: 'hooks/c1' });
await broker.idle();

await broker.close();
servers.close();
await rm(path, { recursive: true });

assert.deepEqual(received.get('c2'), ['announced', 'in stock']);
assert.deepEqual(received.get('c7'), ['announced']);
for (const key of ['newcomer', 'busy', 'gone']) assert.deepEqual(received.get(key), ['in stock']);
assert.deepEqual(received.get('c1'), ['announced', 'in stock', 'in stock']);
assert.deepEqual([reply.bytes.length, fault.code], [65_536, 'address_not_public']);
console.log('Checked: nobody waited for another, and those who fell behind got only the latest state.');
