import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { handler } from '../../src/index.js';
import { ByteSemaphore } from '../../src/model/byte-semaphore.js';
import { limits } from '../../src/model/limits.js';
import { MemoryStore } from '../../src/store/memory/memory-store.js';
import { answerOf, bearer, caller, serve, sink, TOKEN } from '../server/serve.js';
import { open } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { range } from '../support/steps.js';

const BODY = Buffer.alloc(limits.bodyBytes);
const SEND = '/destinations/crm/messages';
/** So many of the largest bodies fill the room for uploads. */
const FULL = limits.largeUploadsBytes / BODY.length;
const STALL_MS = 10_000;

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const until = (condition) => vi.waitUntil(condition, { timeout: 25_000, interval: 5 });

/** A store that notes the size of each commit's bodies, and whose commits wait for `gate`. */
function watchedStore() {
  const watched = { commits: [], gate: undefined, openStore: async () => store };
  const store = new MemoryStore();
  const commit = store.commit.bind(store);
  store.commit = async (changes) => {
    watched.commits.push(
      sum([...new Set(changes.added.map(({ body }) => body))].map(({ length }) => length)),
    );
    await Promise.all([commit(changes), watched.gate]);
  };
  return watched;
}

test.each([
  ['send', (broker) => broker.send('crm', BODY)],
  ['sendMany', async (broker) => (await broker.sendMany([{ destination: 'crm', body: BODY }]))[0]],
  ['publish', async (broker) => (await broker.publish('orders', BODY)).crm],
  ['publish with a filter', async (broker) => (await broker.publish('filtered', BODY)).crm],
])(
  'large bodies from %s reach the store a few at a time, in order, and let a small one pass',
  async (_, send) => {
    const { commits, openStore } = watchedStore();
    const topics = { orders: { to: { crm: {} } }, filtered: { to: { crm: { when: async () => true } } } };
    const broker = await open(sink(), { openStore, topics });
    await broker.destination('crm').pause();
    const large = Promise.all(range(1, 10).map(() => send(broker)));
    await broker.send('erp', 'small');
    expect(sum(commits)).toBeLessThan(10 * BODY.length);

    const ids = (await large).map(({ id }) => id);
    expect(Math.max(...commits)).toBeLessThanOrEqual(limits.writingBytes);
    const { items } = await broker.list({ destination: 'crm', order: 'oldest' });
    expect(items.map(({ id }) => id)).toEqual(ids);
  },
);

test('a batch that is larger than the room goes alone, and a refused one gives its room back', async () => {
  const { commits, openStore } = watchedStore();
  const broker = await open(sink(), { openStore });
  await broker.send('crm', 'first', { idempotencyKey: 'taken' });
  const batch = range(1, 5).map(() => ({ destination: 'crm', body: BODY }));
  const refused = broker.sendMany([...batch, { destination: 'crm', body: 'other', idempotencyKey: 'taken' }]);
  const accepted = Promise.all([broker.sendMany(batch), broker.send('erp', BODY)]);
  await expect(refused).rejects.toMatchObject({ code: 'idempotency_conflict' });
  await accepted;
  expect(Math.max(...commits)).toBe(5 * BODY.length);
});

test.each([
  ['with their length', BODY, {}],
  ['in chunks', BODY, { 'transfer-encoding': 'chunked' }],
  ['compressed', gzipSync(BODY), { 'content-encoding': 'gzip' }],
])('bodies that come %s are not read until there is room, and none is refused', async (_, body, headers) => {
  const store = watchedStore();
  const broker = await open(sink(), { openStore: store.openStore });
  await broker.destination('crm').pause();
  const sockets = [];
  const { handle } = await broker.mount({ token: TOKEN, prefix: '/broker' });
  const server = createServer(handle).on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { post } = caller(`http://127.0.0.1:${server.address().port}/broker`);

  let openGate = () => {};
  store.gate = new Promise((resolve) => {
    openGate = resolve;
  });
  onTestFinished(() => openGate());
  const [send, acquire] = [vi.spyOn(broker, 'send'), spyOnAcquire()];
  const answers = Promise.all(range(1, FULL + 4).map(() => post(SEND, body, headers)));
  const uploads = () => acquire.mock.calls.filter(([bytes]) => bytes === BODY.length).length;
  await until(() => uploads() === FULL + 4 && send.mock.calls.length >= FULL);
  expect(send).toHaveBeenCalledTimes(FULL);
  // Node reads a little ahead on each socket.
  expect(sum(sockets.map(({ bytesRead }) => bytesRead))).toBeLessThan(limits.largeUploadsBytes + 4 * 2 ** 20);
  openGate();
  expect((await answers).map(({ status }) => status)).toEqual(Array(FULL + 4).fill(202));
});

function spyOnAcquire() {
  const acquire = vi.spyOn(ByteSemaphore.prototype, 'acquire');
  onTestFinished(() => acquire.mockRestore());
  return acquire;
}

/** Fills the room with uploads that stop just after they have been given some. */
async function stalledServer() {
  const clock = new FakeClock();
  const served = await serve(sink(), { clock, openStore: async () => new MemoryStore() });
  const acquire = spyOnAcquire();
  const begin = () => {
    const headers = { ...bearer(TOKEN), 'content-length': BODY.length };
    const upload = request(served.url + SEND, { method: 'POST', headers, agent: false });
    upload.on('error', () => {}).write(BODY.subarray(0, limits.smallBytes + 1));
    onTestFinished(() => void upload.destroy());
    return upload;
  };
  const uploads = range(1, FULL).map(begin);
  await until(() => acquire.mock.calls.length === FULL);
  /** Resolves once a further upload waits for room. */
  async function addWaiter(start = () => served.post(SEND, BODY)) {
    acquire.mockClear();
    const waiter = start();
    await until(() => acquire.mock.settledResults[0]?.type === 'incomplete');
    return { waiter };
  }
  return { ...served, clock, uploads, begin, addWaiter };
}

test('uploads that stall keep out no smaller body, and are cut off once another waits for their room', async () => {
  const { clock, post, addWaiter } = await stalledServer();
  const { waiter } = await addWaiter();
  for (const size of [1, limits.smallBytes + 1, limits.mediumBytes])
    expect((await post(SEND, BODY.subarray(0, size))).status).toBe(202);
  expect((await post(SEND, 'x', { 'transfer-encoding': 'chunked' })).status).toBe(202);
  expect((await post(SEND, gzipSync('x'), { 'content-encoding': 'gzip' })).status).toBe(202);
  clock.advance(STALL_MS);
  expect((await waiter).status).toBe(202);
});

test('an upload may pause for as long as nobody waits for its room', async () => {
  const { clock, uploads } = await stalledServer();
  for (const _ of range(1, 3)) clock.advance(STALL_MS);
  const [response] = await once(uploads[0].end(BODY.subarray(limits.smallBytes + 1)), 'response');
  expect((await answerOf(response)).status).toBe(202);
});

test('a sender that hangs up gives its room back, whether it had it or was waiting', async () => {
  const { uploads, begin, addWaiter } = await stalledServer();
  const { waiter: impatient } = await addWaiter(begin);
  const { waiter } = await addWaiter();
  impatient.destroy();
  uploads[0].destroy();
  expect((await waiter).status).toBe(202);
});

test('senders that wait for delivery hold no room', async () => {
  const { broker, post } = await serve(
    { crm: handler(() => {}) },
    { openStore: async () => new MemoryStore() },
  );
  await broker.destination('crm').pause();
  const body = BODY.subarray(0, limits.mediumBytes);
  const count = limits.mediumUploadsBytes / body.length + 1;
  const answers = Promise.all(range(1, count).map(() => post(`${SEND}?wait=true`, body)));
  await until(async () => (await broker.list({ limit: count })).items.length === count);
  await broker.destination('crm').resume();
  expect((await answers).map(({ status }) => status)).toEqual(Array(count).fill(200));
});
