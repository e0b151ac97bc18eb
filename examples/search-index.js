// Keeps a search index in step with a catalogue, through a bulk endpoint that has a rate limit.
// Updates and deletes go to one destination, so they share one order and a deleted record never comes back.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { http, openBroker } from 'lastword';

// The index. It knows nothing of versions, and does what it is told in the order in which it is told.
const records = new Map();
const deleted = new Set();
const cameBack = [];
const requestTimes = [];
let isBusy = true;

function apply({ action, id, record }) {
  if (action === 'delete') {
    records.delete(id);
    deleted.add(id);
    return { status: 200 };
  }
  if (typeof record.price !== 'number') return { status: 400, error: 'The price is not a number.' };
  if (isBusy && id % 10 === 0) return { status: 429 };
  if (deleted.has(id)) cameBack.push(id);
  records.set(id, record);
  return { status: 200 };
}

const index = createServer(async (request, response) => {
  const { operations } = await json(request);
  if (Date.now() - requestTimes.at(-10) < 1000) return response.writeHead(429, { 'retry-after': '1' }).end();
  requestTimes.push(Date.now());
  response.end(JSON.stringify({ items: operations.map(apply) }));
});
await once(index.listen(0, '127.0.0.1'), 'listening');

// The integration.
const search = http({
  url: `http://127.0.0.1:${index.address().port}/bulk`,
  entity: 'id',
  version: 'revision',
  rateLimit: { max: 10 },
  batch: {
    max: 100,
    waitMs: 20,
    encode: (messages) => ({
      operations: messages.map(({ body }) =>
        body.deleted ? { action: 'delete', id: body.id } : { action: 'put', id: body.id, record: body },
      ),
    }),
    results: (reply) =>
      reply.json().items.map(({ status, error }) => {
        if (status === 429) return 'transient';
        return error ? { outcome: 'rejected', reason: error } : 'success';
      }),
  },
});
const path = await mkdtemp(join(tmpdir(), 'lastword-'));
const broker = await openBroker({ path, destinations: { search } });
broker.on('warning', ({ message }) => console.log(message));
const sendAll = (bodies) => broker.sendMany(bodies.map((body) => ({ destination: 'search', body })));

const ids = Array.from({ length: 500 }, (_, id) => id);
const discontinued = ids.filter((id) => id % 20 === 0);

console.log('500 products are sent. One is malformed, and the index is too busy for every tenth.');
const receipts = await sendAll(ids.map((id) => ({ id, revision: 1, price: id === 499 ? 'free' : 10 })));
const malformed = await broker.settled(receipts[499].id);

console.log('25 of those that wait for a retry are deleted, and then an older update of each turns up.');
await sendAll(discontinued.map((id) => ({ id, revision: 3, deleted: true })));
await sendAll(discontinued.map((id) => ({ id, revision: 2, price: 5 })));
isBusy = false;
await broker.idle();
const before = new Map(records);

console.log('The index loses its data, and is filled again by a replay.');
records.clear();
const { count } = await broker.replay({ destination: 'search' });
await broker.idle();

await broker.close();
index.close();
await rm(path, { recursive: true });

assert.equal(malformed.fault.reason, 'The price is not a number.');
assert.deepEqual([before.size, deleted.size, cameBack, count], [474, 25, [], 499]);
assert.deepEqual(records, before);
console.log(
  `Checked: ${records.size} records in ${requestTimes.length} requests, and no deleted one came back.`,
);
