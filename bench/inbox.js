// The inbox alone, and a wrapped node:http handler beside the same handler bare.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { openInbox } from 'lastword/inbox';
import { ask, compare, inParallel, order, printRates, rate, startChild, withFolder } from './harness.js';

const CALLS = 20_000;
const CONCURRENCY = 256;
const ROUNDS = 3;

const withInbox = (use) => () =>
  withFolder(async (path) => {
    const inbox = await openInbox({ path });
    try {
      return await use(inbox);
    } finally {
      await inbox.close();
    }
  });

const payload = JSON.stringify(order(0));

function calls(inbox, { count = CALLS, concurrency = CONCURRENCY, fenced = false } = {}) {
  const call = (index) =>
    inbox.once(`key-${index}`, () => ({ id: index }), {
      payload,
      fence: fenced ? { entity: `order-${index}`, sequence: 1 } : undefined,
    });
  return rate(count, () => inParallel(concurrency, count, call));
}

printRates(
  `once: ${CALLS} calls with a payload of 1 KB, ${CONCURRENCY} at a time`,
  await compare(
    {
      'new keys': withInbox(calls),
      'new keys, fenced': withInbox((inbox) => calls(inbox, { fenced: true })),
      repeats: withInbox((inbox) => calls(inbox).then(() => calls(inbox))),
      'new keys, 200 one at a time': withInbox((inbox) => calls(inbox, { count: 200, concurrency: 1 })),
    },
    ROUNDS,
  ),
);

const producer = startChild('producer.js');

function listener(request, response) {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { order } = JSON.parse(Buffer.concat(chunks));
    response.writeHead(201, { 'content-type': 'application/json' }).end(JSON.stringify({ id: order.id }));
  });
}

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const result = await ask(producer, { kind: 'inbox', url, count: CALLS, connections: CONCURRENCY });
  server.close();
  return result;
}

printRates(
  `A node:http handler: ${CALLS} requests of 1 KB, a key each, ${CONCURRENCY} connections`,
  await compare(
    {
      'bare, nothing stored': () => serve(listener),
      'inbox.node()': withInbox((inbox) => serve(inbox.node(listener))),
    },
    ROUNDS,
  ),
);
producer.disconnect();
