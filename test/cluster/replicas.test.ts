import { setImmediate } from 'node:timers/promises';
import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { group, handler, openBroker, reject } from '../../src/index.js';
import { newId } from '../../src/model/id.js';
import { bucketOfText, UNROUTED } from '../../src/store/bucket.js';
import { MemoryDatabase } from '../../src/store/memory/memory-database.js';
import { divide } from '../../src/store/statuses.js';
import { systemClock } from '../../src/time/clock.js';
import { tempFolder } from '../support/broker.js';
import { manual, range } from '../support/steps.js';

const ok = () => {};

function cluster() {
  const store = new MemoryDatabase(systemClock);
  const layout = async () => {
    const member = await store.join('{"delivers":[],"tuned":[]}');
    const news = await member.poll({ revision: -1, busy: [], held: [], heard: [] });
    await member.remove(member.replica);
    return news.layout.partitions;
  };
  return {
    store,
    async join(destinations, options = {}) {
      const broker = await openBroker({ store, destinations, ...options });
      onTestFinished(() => broker.close({ graceMs: 0 }));
      return broker;
    },
    /** Resolves once so many replicas own so many partitions. */
    shared: (owners, partitions) =>
      vi.waitFor(
        async () => {
          const all = (await layout()).map(({ owner }) => owner);
          expect(all).not.toContain(undefined);
          expect([new Set(all).size, all.length]).toEqual([owners, partitions]);
        },
        { timeout: 10_000 },
      ),
  };
}

test('partitions spread a destination over the replicas, and divide its concurrency', async () => {
  const { join, shared } = cluster();
  const [here, there] = [manual(), manual()];
  const broker = await join({ crm: handler(here.run, { partitions: 4, concurrency: 6 }) });
  await join({ crm: handler(there.run, { partitions: 4, concurrency: 6 }) });
  await shared(2, 4);
  await broker.sendMany(range(1, 100).map((entity) => ({ destination: 'crm', body: entity, entity })));
  await vi.waitFor(() => expect(here.calls.length + there.calls.length).toBe(6));
  expect((await broker.stats()).crm).toMatchObject({ sending: 6, pending: 94 });
  expect(Math.min(here.calls.length, there.calls.length)).toBeGreaterThanOrEqual(2);
});

test('a replica that takes over a member does not go by an answer from before a reload', async () => {
  const { join, shared } = cluster();
  let address = 'old';
  const resolve = () => {
    const resolved = address;
    return handler(() => resolved);
  };
  const first = await join({ hooks: group({ resolve }) });
  await shared(1, 1);
  const second = await join({ hooks: group({ resolve }) });
  expect((await second.call('hooks/acme', 'x')).text()).toBe('old');
  address = 'new';
  await first.destination('hooks/acme').reload();
  await first.close();
  expect((await second.call('hooks/acme', 'x')).text()).toBe('new');
});

test('a new number of partitions keeps marks, keys, counts, the pause and the order', async () => {
  const { join, shared } = cluster();
  const seen = [];
  const crm = (partitions) => ({ crm: handler(({ body }) => void seen.push(body), { partitions }) });
  const old = await join(crm(2));
  const first = await Promise.all(
    range(1, 20).map((entity) => old.send('crm', 'v5', { entity, version: 5, idempotencyKey: `k${entity}` })),
  );
  await old.idle();
  await old.destination('crm').pause();
  await old.sendMany(
    range(1, 20).map((body) => ({ destination: 'crm', body, entity: 'line', partial: true })),
  );

  const next = await join(crm(5));
  const sends = range(21, 40).map((body) => next.send('crm', body, { entity: 'line', partial: true }));
  await old.close();
  sends.push(...range(41, 60).map((body) => next.send('crm', body, { entity: 'line', partial: true })));
  await Promise.all([...sends, shared(1, 5)]);

  expect((await next.stats()).crm).toMatchObject({ health: 'paused', delivered: 20, pending: 60 });
  for (const [index, { id }] of first.entries()) {
    const entity = index + 1;
    expect(await next.send('crm', 'v5', { entity, version: 5, idempotencyKey: `k${entity}` })).toMatchObject({
      id,
    });
    expect((await next.send('crm', 'v4', { entity, version: 4 })).state).toBe('superseded');
  }
  await next.destination('crm').resume();
  await next.idle();
  expect(seen.slice(20)).toEqual(range(1, 60));
});

test('stats is whole while only some of the new partitions have been taken up', async () => {
  const { store, join } = cluster();
  const crm = (partitions) => ({ crm: handler(() => reject('no', { code: 'E1' }), { partitions }) });
  const old = await join(crm(1));
  const send = (from, to) =>
    old.sendMany(range(from, to).map((entity) => ({ destination: 'crm', body: '', entity })));
  await send(1, 20);
  await old.idle();
  await old.destination('crm').pause();
  await send(21, 50);
  await old.close();

  const member = await store.join('{"delivers":[],"tuned":[]}');
  const { layout } = await member.poll({ revision: -1, busy: [], held: [], heard: [] });
  await member.repartition(layout.partitions, 4, (...former) => divide('crm', 4, ...former));
  await member.remove(member.replica);
  const looker = await join(crm(4), { deliver: false });
  for (const entity of range(1, 8)) {
    // It stands in for that entity's partition alone, which then publishes its own counts.
    await looker.entity('crm', entity);
    expect((await looker.stats()).crm).toMatchObject({ pending: 30, faulted: 20 });
    expect(await looker.faults()).toMatchObject([{ code: 'E1', count: 20 }]);
  }
});

test('a message waits for an owner while no replica delivers, and then for what that says', async () => {
  const { join } = cluster();
  const web = await join({ crm: handler(ok) }, { deliver: false });
  const { id } = await web.send('crm', 'x', { delayMs: 3_600_000 });
  expect(await web.whyWaiting(id)).toEqual([{ reason: 'no_owner' }]);
  await join({ crm: handler(ok) });
  await expect.poll(() => web.whyWaiting(id), { timeout: 20_000 }).toMatchObject([{ reason: 'delayed' }]);
});

test('closing waits for an attempt at another replica that a call here is waiting for', async () => {
  const { join } = cluster();
  const crm = manual();
  await join({ crm: handler(crm.run) });
  const web = await join({ crm: handler(ok) }, { deliver: false });
  const calling = web.call('crm', 'x');
  const { resolve } = await crm.call();
  const closing = web.close();
  // By then it would have closed, had it not waited.
  const other = await join({ crm: handler(ok) }, { deliver: false });
  await other.entity('crm', 'any');
  await other.close();
  resolve('done');
  expect((await calling).text()).toBe('done');
  await closing;
});

test('a partition is handed over only once its request has ended, and takes sends meanwhile', async () => {
  const { join, shared } = cluster();
  const slow = manual();
  const destinations = { a: handler(slow.run), b: handler(slow.run) };
  const broker = await join(destinations);
  const ids = [(await broker.send('a', 1)).id, (await broker.send('b', 1)).id];
  await slow.call(2);
  const other = await join({ a: handler(ok), b: handler(ok) });
  await other.sendMany(['a', 'b'].map((destination) => ({ destination, body: 2, delayMs: 60_000 })));
  await shared(1, 2);
  expect(slow.calls.map(({ signal }) => signal.aborted)).toEqual([false, false]);

  for (const { resolve } of slow.calls) resolve();
  await shared(2, 2);
  for (const id of ids) expect((await other.settled(id)).path).toEqual(['pending', 'sending', 'delivered']);
});

test('a batch that spans partitions is refused as a whole, with the index of the message', async () => {
  const { join } = cluster();
  const broker = await join({ a: handler(ok), b: handler(ok) });
  const { id } = await broker.send('b', 'one', { idempotencyKey: 'k' });
  const batch = (body) => [
    { destination: 'a', body: 1 },
    { destination: 'b', body: 2, idempotencyKey: 'twice' },
    { destination: 'b', body, idempotencyKey: 'k' },
    { destination: 'b', body: 2, idempotencyKey: 'twice' },
  ];
  await expect(broker.sendMany(batch('other'))).rejects.toMatchObject({
    code: 'idempotency_conflict',
    index: 2,
    message: expect.stringMatching(/^Message 2 of the batch: The idempotencyKey/),
  });
  expect((await broker.list()).items).toHaveLength(1);

  const receipts = await broker.sendMany(batch('one'));
  expect(receipts.map(({ duplicate }) => duplicate)).toEqual([false, false, true, true]);
  expect([receipts[2].id, receipts[3].id]).toEqual([id, receipts[1].id]);
  expect((await broker.list()).items).toHaveLength(3);
});

test('what is sent after a commit comes behind what the transaction sent', async () => {
  const { join, store } = cluster();
  const seen = [];
  const broker = await join({ crm: handler(({ body }) => void seen.push(body), { ordering: 'fifo' }) });
  for (let body = 0; body < 40; body += 2) {
    const transaction = store.begin();
    await broker.send('crm', body, { entity: 'x', transaction });
    transaction.commit();
    await broker.send('crm', body + 1, { entity: 'x' });
  }
  await broker.idle();
  expect(seen).toEqual(range(0, 39));
});

test('a full backlog keeps messages in the intake, lets none overtake them, and can be cancelled', async () => {
  const { join, store } = cluster();
  const broker = await join(
    { crm: handler(({ body }) => (body < 2 ? reject('No.') : 'ok')) },
    { maxBacklog: 2 },
  );
  const transaction = store.begin();
  const receipts = await broker.sendMany(
    range(0, 3).map((body) => ({ destination: 'crm', body })),
    { transaction },
  );
  transaction.commit();
  await broker.settled(receipts[1].id);
  await expect(broker.send('crm', 9)).rejects.toMatchObject({ code: 'backlog_full' });
  await expect(broker.forget('crm', 'x')).rejects.toMatchObject({ code: 'backlog_full' });
  expect((await broker.stats()).crm).toMatchObject({ faulted: 2, pending: 2 });
  const waiting = await broker.get(receipts[3].id);
  expect(waiting).toMatchObject({ state: 'pending', body: 3 });
  await expect(broker.cancel(waiting.id)).rejects.toThrow('still in the intake');

  const settled = broker.settled(receipts[3].id);
  await broker.cancel({ destination: 'crm' });
  expect(await settled).toMatchObject({ state: 'delivered', key: waiting.key });
});

test('while nobody delivers, sends wait and commands work', async () => {
  const { join } = cluster();
  const seen = [];
  const destinations = { crm: handler(({ body }) => void seen.push(body)) };
  const sender = await join(destinations, { deliver: false });
  const [kept, dropped] = [await sender.send('crm', 'kept'), await sender.send('crm', 'dropped')];
  expect((await sender.stats()).crm).toMatchObject({ pending: 2, health: 'held' });
  expect(await sender.cancel(dropped.id)).toEqual({ count: 1, refused: 0 });
  await setImmediate();
  expect(seen).toEqual([]);

  await join(destinations);
  expect((await sender.settled(kept.id)).state).toBe('delivered');
  expect(seen).toEqual(['kept']);
});

test('configure holds for all replicas, until the one that called it closes', async () => {
  const { join } = cluster();
  const slow = manual();
  const destinations = { crm: handler(slow.run, { concurrency: 4, partitions: 2 }) };
  const [owner, script] = [await join(destinations), await join(destinations, { deliver: false })];
  expect(() => script.destination('crm').configure({ concurrency: 1 })).toThrow(/each of the 2 partitions/);
  script.destination('crm').configure({ concurrency: 2, retry: { attempts: Number.POSITIVE_INFINITY } });
  await script.sendMany(range(1, 30).map((entity) => ({ destination: 'crm', body: 1, entity })));
  await slow.call(2);
  expect((await owner.stats()).crm.sending).toBe(2);
  expect(owner.destination('crm').settings.retry.attempts).toBe(Number.POSITIVE_INFINITY);

  await script.close();
  await slow.call(4);
  expect(owner.destination('crm').settings).toBe(destinations.crm.settings);
});

test('an outage of a destination with several partitions is one alert, and one when it ends', async () => {
  const { join, shared } = cluster();
  const [events, paged] = [[], []];
  const service = { isDown: true };
  const run = () => (service.isDown ? Promise.reject(new Error('down')) : undefined);
  const destinations = {
    crm: handler(run, {
      partitions: 3,
      stuckAfterMs: 300,
      alerts: 'pager',
      retry: { delayMs: 20, factor: 1 },
    }),
    pager: handler(({ body }) => void paged.push(body.type), { ordering: 'fifo' }),
  };
  const brokers = [await join(destinations), await join(destinations)];
  for (const broker of brokers)
    for (const type of ['stuck', 'unstuck']) broker.on(type, () => events.push(type));
  await shared(2, 4);
  await brokers[0].sendMany(range(1, 30).map((entity) => ({ destination: 'crm', body: 1, entity })));
  await vi.waitFor(
    async () => expect((await brokers[1].stats()).crm.oldestWaitingMs).toBeGreaterThan(1500),
    10_000,
  );
  expect(await brokers[1].stuck()).toHaveLength(1);

  service.isDown = false;
  await brokers[1].destination('crm').retryNow();
  await brokers[0].idle();
  expect([events, paged]).toEqual([
    ['stuck', 'unstuck'],
    ['stuck', 'unstuck'],
  ]);
});

test('a send comes behind one from SQL whose entity only a selector can tell', async () => {
  const { join, store } = cluster();
  const seen = new Map();
  const broker = await join({
    crm: handler(({ entity, body }) => void seen.set(entity, body.age), { partitions: 5, entity: 'id' }),
  });
  for (const id of range(1, 10)) {
    const [transaction, body] = [store.begin(), Buffer.from(JSON.stringify({ id, age: 'old' }))];
    await store.enqueue(transaction, [
      { id: newId(), destination: 'crm', bucket: UNROUTED, isRaw: true, fields: '{}', body },
    ]);
    transaction.commit();
    await broker.send('crm', { id, age: 'new' });
  }
  await broker.idle();
  expect([...seen.values()]).toEqual(Array(10).fill('new'));
});

test("the owner's settings decide the order, and not the sender's", async () => {
  const { join } = cluster();
  const seen = [];
  const worker = await join({ crm: handler(({ body }) => void seen.push(body), { ordering: 'fifo' }) });
  const web = await join({ crm: handler(ok) }, { deliver: false });
  await web.destination('crm').pause();
  for (const body of [1, 2, 3]) await web.send('crm', body, { entity: 'x' });
  await web.destination('crm').resume();
  await worker.idle();
  expect(seen).toEqual([1, 2, 3]);
});

test('a command by id keeps its turn among calls that are not awaited', async () => {
  const run = vi.fn();
  const broker = await cluster().join({ crm: handler(run) });
  await broker.destination('crm').pause();
  const { id } = await broker.send('crm', 1);
  const [tally] = await Promise.all([broker.cancel(id), broker.destination('crm').resume(), broker.close()]);
  expect([tally.count, run.mock.calls]).toEqual([1, []]);
});

test('a partition stays, and goes on delivering, while a handler runs past its timeout', async () => {
  const { join, shared } = cluster();
  const slow = manual();
  const run = (message, context) => (message.body === 'old' ? slow.run(message, context) : 'ok');
  const destinations = { crm: handler(run, { partitions: 2, timeoutMs: 200, settleMs: 0, retry: false }) };
  const [entity, bystander] = range(1, 50).filter((each) => bucketOfText(`${each}`) % 2 === 1);
  const broker = await join(destinations);
  await broker.settled((await broker.send('crm', 'old', { entity })).id);
  const other = await join(destinations);
  const { id } = await other.send('crm', 'new', { entity });
  await other.call('crm', 'bystander', { entity: bystander });
  await shared(1, 2);
  expect((await other.get(id)).state).toBe('pending');

  slow.calls[0].resolve();
  expect((await other.settled(id)).state).toBe('delivered');
  await shared(2, 2);
});

test.each([
  [{ path: 'data', store: new MemoryDatabase(systemClock) }, 'give path or store, not both'],
  [{ store: 'postgres://app:secret@db/app' }, 'store: expected what postgres() of lastword/postgres returns'],
  [{ path: 'data', deliver: false }, 'deliver: only one broker can open a folder'],
  [
    { path: 'data', destinations: { crm: handler(ok, { partitions: 17 }) } },
    'concurrency is 16, and each of the 17',
  ],
])('openBroker refuses %o', async (options, message) => {
  await expect(openBroker({ destinations: {}, ...options })).rejects.toThrow(message);
});

test('a transaction is refused on a folder, by call, and when it has no query', async () => {
  const destinations = { crm: handler(ok) };
  const transaction = { query: ok };
  const folder = await openBroker({ path: tempFolder(), destinations });
  onTestFinished(() => folder.close());
  await expect(folder.send('crm', 1, { transaction })).rejects.toThrow('store: postgres({ url })');
  const replica = await cluster().join(destinations);
  await expect(replica.call('crm', 1, { transaction })).rejects.toThrow(
    'Use send(), commit, and then settled()',
  );
  await expect(replica.send('crm', 1, { transaction: new pg.Pool() })).rejects.toThrow('a pool commits');
  await expect(replica.send('crm', 1, { transaction: {} })).rejects.toThrow('adapters for Knex');
});
