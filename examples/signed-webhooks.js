// Webhooks are signed as Standard Webhooks does, and a subscriber verifies them with that project's library.
// While the secret is being rotated, the old one and the new one both work.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { http, openBroker } from 'lastword';
import { Webhook } from 'standardwebhooks';

const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`;
const [oldSecret, nextSecret] = [newSecret(), newSecret()];

// The subscriber. It verifies the body as it came, since parsing and writing it again could change it.
let subscriberSecret = oldSecret;
const events = new Map();
const subscriber = createServer(async (request, response) => {
  let event;
  try {
    event = new Webhook(subscriberSecret).verify(await text(request), request.headers);
  } catch {
    return response.writeHead(401).end();
  }
  // A retry has the same id, which is how a subscriber drops it.
  const id = request.headers['webhook-id'];
  const isRepeat = events.has(id);
  events.set(id, event.type);
  console.log(`Verified ${event.type}${isRepeat ? ', a repeat' : ''}.`);
  // The very first answer goes wrong, to bring a retry about.
  response.writeHead(events.size === 1 && !isRepeat ? 500 : 204).end();
});
await once(subscriber.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${subscriber.address().port}/hooks`;

// The sender.
const path = await mkdtemp(join(tmpdir(), 'lastword-'));
const broker = await openBroker({
  path,
  destinations: {
    hooks: http({ url, signing: { secret: [oldSecret, nextSecret] }, retry: { delayMs: 100 } }),
  },
});
broker.on('transition', ({ to, reason }) => to === 'retrying' && console.log(`Retrying after ${reason}.`));
broker.on('warning', ({ message }) => console.log(message));
const publish = async (type) => broker.settled((await broker.send('hooks', { type, invoice: 4711 })).id);

const created = await publish('invoice.created');

console.log('The subscriber moves to the next secret.');
subscriberSecret = nextSecret;
const paid = await publish('invoice.paid');

console.log('The subscriber moves to a secret that the sender does not have.');
subscriberSecret = newSecret();
const refusals = broker.transitions({ state: 'retrying' });
const publishing = publish('invoice.refunded');
await refusals.next();
await refusals.return();
const { health, lastFailure } = (await broker.stats()).hooks;

console.log('The subscriber goes back to the right secret.');
subscriberSecret = nextSecret;
const refunded = await publishing;

await broker.close();
subscriber.close();
await rm(path, { recursive: true });

assert.deepEqual([created.state, created.attempts.length], ['delivered', 2]);
assert.equal(paid.state, 'delivered');
assert.deepEqual([health, lastFailure.code, refunded.state], ['failing', 'HTTP 401', 'delivered']);
assert.deepEqual([...events.values()], ['invoice.created', 'invoice.paid', 'invoice.refunded']);
console.log('Checked: both secrets verify, a retry keeps its id, and a wrong secret loses nothing.');
