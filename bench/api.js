// Sending through the HTTP API, beside a node:http server that reads each request and stores nothing.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { handler } from 'lastword';
import { connect } from 'lastword/client';
import { ask, compare, inParallel, order, printRates, rate, startChild, withBroker } from './harness.js';

const MESSAGES = 50_000;
const CONNECTIONS = 256;

const producer = startChild('producer.js');
const load = (target) =>
  ask(producer, { ...target, kind: 'broker', count: MESSAGES, connections: CONNECTIONS });

async function bareServer() {
  const server = createServer((request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      const { order } = JSON.parse(Buffer.concat(chunks));
      response.writeHead(202, { 'content-type': 'application/json' }).end(JSON.stringify({ id: order.id }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const result = await load({ url: `http://127.0.0.1:${server.address().port}`, token: '' });
  server.close();
  return result;
}

/** The destination is paused, so that only accepting is measured. */
const accepting = (use) => () =>
  withBroker({ destinations: { crm: handler(() => {}) } }, async (broker) => {
    await broker.destination('crm').pause();
    const { url, token } = await broker.listen({ port: 0 });
    return use({ url, token });
  });

const item = (index) => ({ destination: 'crm', body: order(index), entity: `order-${index}`, version: 1 });

printRates(
  `Send over HTTP: ${MESSAGES} messages of 1 KB, an entity each, ${CONNECTIONS} connections`,
  await compare({ 'node:http, nothing stored': bareServer, Lastword: accepting(load) }),
);
producer.disconnect();

const CLIENT_MESSAGES = 32_000;

/** `send` is given the client and the number of the call, and sends `size` messages. */
const throughClient = (calls, size, send) =>
  accepting((server) => {
    const client = connect(server);
    return rate(CLIENT_MESSAGES, () =>
      inParallel(calls, CLIENT_MESSAGES / size, (index) => send(client, index)),
    );
  });

const batches = (calls, size) =>
  throughClient(calls, size, (client, start) =>
    client.sendMany(Array.from({ length: size }, (_, index) => item(start * size + index))),
  );

printRates(
  'Send through lastword/client, in the same process as the broker, an entity each',
  await compare(
    {
      'sendMany, 2 of 500 at a time': batches(2, 500),
      'sendMany, 1 of 64 at a time': batches(1, 64),
      'send, 64 at a time': throughClient(64, 1, (client, index) => {
        const { destination, body, ...options } = item(index);
        return client.send(destination, body, options);
      }),
      'the same without entities': throughClient(64, 1, (client, index) => client.send('crm', order(index))),
    },
    3,
  ),
);
