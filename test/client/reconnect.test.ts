import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { accept, expectEverySeq, serve, sink, TOKEN } from '../server/serve.js';
import { tempFolder, transition } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { DAY, hang, openTimed, range, take } from '../support/steps.js';

const seqs = async (stream, count) => (await take(stream, count)).map(({ seq }) => seq);

function clientOf(url, token = TOKEN) {
  const client = connect({ url, token });
  onTestFinished(() => client.close());
  return client;
}

test('a stream that is cut in the middle of a frame, again and again, yields every seq once', async () => {
  const { broker, port } = await serve();
  let cuts = 0;
  const proxy = createServer((near) => {
    const far = connectSocket(port, '127.0.0.1').on('error', () => {});
    near.on('error', () => {}).on('close', () => far.destroy());
    near.pipe(far);
    let left = 400_000;
    far.on('data', (chunk) => {
      if (chunk.length < left) near.write(chunk);
      else near.end(chunk.subarray(0, left), () => cuts++) && far.destroy();
      left -= chunk.length;
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const stream = clientOf(`http://127.0.0.1:${proxy.address().port}`).transitions({ after: 0 });
  const [seen] = await Promise.all([seqs(stream, 10_000), accept(broker, 10_000)]);
  expectEverySeq(seen, 10_000);
  expect(cuts).toBeGreaterThan(1);
});

test('a stream outlives a restart and misses nothing, even if it had seen nothing before', async () => {
  const path = tempFolder();
  const first = await serve(sink(), { path });
  await accept(first.broker, 5);
  const client = clientOf(first.url);
  const connections = [];
  const [fromStart, fromNow] = [
    client.transitions({ after: 0 }),
    client.transitions({ onConnection: (connected) => connections.push(connected) }),
  ];
  await client.stats();
  expect(await seqs(fromStart, 3)).toEqual([1, 2, 3]);
  await first.server.close();
  await accept(first.broker, 5);
  await first.broker.close();

  const second = await serve(sink(), { path, listen: { port: first.port } });
  await accept(second.broker, 5);
  expect([await seqs(fromStart, 12), await seqs(fromNow, 10)]).toEqual([range(4, 15), range(6, 15)]);
  expect([connections[0], connections[1], connections.at(-1)]).toEqual([true, false, true]);
});

test('a call outlives a restart', async () => {
  const path = tempFolder();
  const first = await serve(sink(), { path });
  await first.broker.destination('crm').pause();
  const reply = clientOf(first.url).call('crm', 'x');
  await transition(first.broker, {});
  await first.broker.close();
  const second = await serve(sink(), { path, listen: { port: first.port } });
  await second.broker.destination('crm').resume();
  expect((await reply).text()).toContain('done');
});

test('a gap throws, unless onGap is given', async () => {
  const { broker, age } = await openTimed(sink());
  const client = clientOf((await broker.listen({ port: 0, token: TOKEN })).url);
  await broker.call('crm', 'x');
  await age(8 * DAY);
  await broker.call('crm', 'x');
  await expect(client.transitions({ after: 1 }).next()).rejects.toMatchObject({ code: 'stream_gap' });
  const gaps = [];
  expect(await seqs(client.transitions({ after: 1, onGap: (gap) => gaps.push(gap) }), 3)).toEqual([4, 5, 6]);
  expect(gaps).toEqual([{ from: 2, to: 3 }]);
});

test('a wrong token ends a stream instead of being tried for ever', async () => {
  const client = clientOf((await serve()).url, 'wrong');
  await expect(client.transitions().next()).rejects.toMatchObject({ code: 'unauthorized' });
});

test.each([
  ['its signal aborts', ({ controller }) => controller.abort()],
  ['it is returned', ({ stream }) => stream.return()],
  ['the client closes', ({ client }) => client.close()],
])('a stream that is waiting ends when %s', async (_, end) => {
  const client = clientOf((await serve()).url);
  const controller = new AbortController();
  const stream = client.transitions({ signal: controller.signal });
  const next = stream.next();
  await client.stats();
  await end({ client, controller, stream });
  expect((await next).done).toBe(true);
});

test.each([
  ['call', (client, signal) => client.call(signal ? 'crm' : 'erp', 'x', { signal })],
  ['settled', (client, signal) => client.settled('a', { signal })],
  ['idle', (client, signal) => client.idle({ signal })],
])('%s gives up on a server that hangs, by its signal or on close', { timeout: 5000 }, async (_, wait) => {
  const server = await receiver(hang);
  const [client, controller] = [clientOf(server.url), new AbortController()];
  const waits = Promise.allSettled([wait(client, controller.signal), wait(client)]);
  await server.request(2);
  controller.abort('enough');
  client.close();
  expect(await waits).toMatchObject([{ reason: 'enough' }, { reason: { code: 'broker_closed' } }]);
});

test.each([
  ['a page', { status: 200, body: '<html>' }],
  ["a gateway's error", { status: 502, headers: { 'content-type': 'application/json' }, body: '{}' }],
  ['a redirect', { status: 302, headers: { location: '/login' } }],
])('%s in place of the broker is unreachable, never a success', async (_, answer) => {
  const { url, requests } = await receiver(() => answer);
  await expect(clientOf(url).send('crm', 'x')).rejects.toMatchObject({ code: 'unreachable' });
  expect(requests).toHaveLength(1);
});

test('a stream whose first try finds no broker says so', async () => {
  const { broker, url } = await serve();
  await broker.close();
  const warned = new Promise((resolve) => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(resolve);
    onTestFinished(() => warn.mockRestore());
  });
  void clientOf(url).transitions().next();
  expect(await warned).toMatch(`No answer from the broker at ${url}`);
});
