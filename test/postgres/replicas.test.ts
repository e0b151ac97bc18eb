import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { handler } from '../../src/index.js';
import { postgres } from '../../src/postgres/index.js';
import { manual, range, sendAndSettle, sendNumbers, take } from '../support/steps.js';
import { openReplica } from './open-replica.js';
import { startProxy } from './proxy.js';
import { execute, startPostgres } from './servers.js';
import { databaseUrl, freshSchema, pooledUrl } from './support.js';

const next = (broker, event) => new Promise((resolve) => broker.on(event, resolve));
const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );
const everythingIn = (value) => inspect(value, { depth: null, showHidden: true });

describe.each([
  ['directly', databaseUrl],
  ['through PgBouncer', pooledUrl],
])('%s', (_, url) => {
  /** Each replica answers with its own number. */
  function openTogether(count, options) {
    const place = { url: url(), schema: freshSchema() };
    const open = (number) => openReplica({ crm: handler(() => `${number}`, options) }, place);
    return Promise.all(range(0, count - 1).map(open));
  }

  test('replicas that start together on an empty database are one broker, with one stream', async () => {
    const brokers = await openTogether(5, { partitions: 4 });
    const ids = await Promise.all(brokers.map((broker) => sendNumbers(broker, 'crm', 10)));
    await brokers[0].idle();

    const { items } = await brokers[1].list({ state: 'delivered' });
    expect(items.map(({ id }) => id).sort()).toEqual(ids.flat().sort());
    const length = items.flatMap(({ path }) => path).length;
    const streams = await Promise.all(
      brokers.map((broker) => take(broker.transitions({ after: 0 }), length)),
    );
    expect(streams[0].map(({ seq }) => seq)).toEqual(range(1, length));
    for (const stream of streams) expect(stream).toEqual(streams[0]);
  });

  test('when the owner closes, another replica delivers, and keeps the marks and the idempotency keys', async () => {
    const brokers = await openTogether(2);
    const options = { entity: 1, version: 2, idempotencyKey: 'once' };
    const first = await sendAndSettle(brokers[0], 'crm', 'new', options);
    const owner = Number(first.reply.text());
    await brokers[owner].close();

    const heir = brokers[1 - owner];
    expect(await heir.send('crm', 'new', options)).toMatchObject({ id: first.id, duplicate: true });
    expect((await heir.send('crm', 'old', { entity: 1, version: 1 })).state).toBe('superseded');
    expect((await heir.call('crm', 'newer', { entity: 1, version: 3 })).text()).toBe(`${1 - owner}`);
  });

  test('a command at one replica reaches the attempt at another', async () => {
    const [crm, place] = [manual(), { url: url(), schema: freshSchema() }];
    await openReplica({ crm: handler(crm.run) }, place);
    const other = await openReplica({ crm: handler(crm.run) }, place, { deliver: false });
    const { id } = await other.send('crm', 'x');
    const { signal } = await crm.call();
    await other.cancel(id);

    expect([signal.aborted, (await other.get(id)).state]).toEqual([true, 'cancelled']);
  });
});

test('an idle replica holds at most 4 connections, and makes at most 20 queries a second', async () => {
  const proxy = await startProxy(databaseUrl());
  const destinations = Object.fromEntries(
    range(1, 10).map((n) => [`d${n}`, handler(() => {}, { partitions: 4 })]),
  );
  const broker = await openReplica(destinations, { url: proxy.url, schema: freshSchema() });
  broker.on('transition', () => {});
  await Promise.all(Object.keys(destinations).map((name) => sendNumbers(broker, name, 20)));
  await broker.idle();
  await expect.poll(proxy.connections, { timeout: 20_000 }).toBeLessThanOrEqual(4);

  // A rate needs real time. A busy machine can only lower it.
  const queries = vi.spyOn(pg.Client.prototype, 'query');
  onTestFinished(() => queries.mockRestore());
  const began = performance.now();
  await sleep(5000);
  const perSecond = queries.mock.calls.length / ((performance.now() - began) / 1000);
  expect(perSecond).toBeGreaterThan(0);
  expect(perSecond).toBeLessThanOrEqual(20);
  expect(proxy.connections()).toBeLessThanOrEqual(4);
});

test('a replica that is cut off says so, and recovers when the network does', async () => {
  const proxy = await startProxy(databaseUrl());
  const broker = await openReplica({ crm: handler(() => 'done') }, { url: proxy.url, schema: freshSchema() });
  await broker.call('crm', 'before');

  proxy.stall();
  const [error, refusal] = await Promise.all([
    next(broker, 'error'),
    failureOf(broker.call('crm', 'during')),
  ]);
  expect([error.code, refusal.code]).toEqual(['store_failed', 'store_failed']);
  proxy.resume();
  await next(broker, 'recovered');
  expect((await broker.call('crm', 'after')).text()).toBe('done');
});

test('a replica that closes hands over its partitions without waiting for its own calls to others', async () => {
  const [proxy, schema] = [await startProxy(databaseUrl()), freshSchema()];
  const erp = handler(() => {});
  const cutOff = await openReplica({ erp }, { url: proxy.url, schema });
  await cutOff.call('erp', 'x');
  const closing = await openReplica({ erp, crm: handler(() => 'closing') }, { schema });
  await closing.call('crm', 'x');
  const heir = await openReplica({ crm: handler(() => 'heir') }, { schema });
  await closing.stats();

  proxy.stall();
  const waiting = closing.send('erp', 'x');
  const closed = closing.close({ graceMs: 60_000 });
  const delivered = heir.call('crm', 'x').then((reply) => reply.text());
  expect(await Promise.race([delivered, waiting])).toBe('heir');
  proxy.resume();
  await closed;
  expect((await heir.settled((await waiting).id)).state).toBe('delivered');
});

test('a connection that fails just as the pool hands it over does not crash the process', async () => {
  const [pool, schema] = [new pg.Pool({ connectionString: databaseUrl() }), freshSchema()];
  onTestFinished(() => pool.end());
  const wasHeard = [];
  pool.on('acquire', (client) => queueMicrotask(() => wasHeard.push(client.listenerCount('error') > 0)));
  await openReplica({}, { pool, schema });

  expect(new Set(wasHeard)).toEqual(new Set([true]));
});

describe('on a server of its own', () => {
  async function ownServer() {
    const server = await startPostgres();
    onTestFinished(server.stop);
    return { server, url: server.url, password: new URL(server.url).password };
  }

  test.each(['fast', 'immediate'])(
    'after a %s shutdown, calls get a clear error until the broker recovers by itself',
    async (mode) => {
      const { server, url, password } = await ownServer();
      const broker = await openReplica({ crm: handler(() => {}) }, { url });
      await broker.destination('crm').pause();
      const { id } = await broker.send('crm', 'before');
      const events = [];
      for (const event of ['error', 'warning']) broker.on(event, (value) => events.push(value));
      const waiting = failureOf(broker.settled(id));

      await Promise.all([next(broker, 'error'), server.pause(mode)]);
      const calls = [
        broker.send('crm', 'x'),
        broker.call('crm', 'x'),
        broker.get(id),
        broker.stats(),
        broker.cancel(id),
      ];
      const errors = await Promise.all([waiting, ...calls.map(failureOf)]);
      for (const error of errors)
        expect(error).toMatchObject({
          code: 'store_failed',
          message: expect.stringContaining('PostgreSQL at 127.0.0.1'),
        });
      expect(everythingIn([errors, events, broker])).not.toContain(password);

      await Promise.all([next(broker, 'recovered'), server.resume()]);
      await broker.destination('crm').resume();
      expect((await broker.settled(id)).state).toBe('delivered');
      expect((await broker.list()).items).toHaveLength(1);
    },
  );

  test('dropped connections cost an idle replica no error', async () => {
    const { server, url } = await ownServer();
    const broker = await openReplica({ crm: handler(() => 'done') }, { url });
    const errors = [];
    broker.on('error', (error) => errors.push(error));
    await broker.call('crm', 'before');
    await execute(
      server.adminUrl,
      "select pg_terminate_backend(pid, 10000) from pg_stat_activity where usename = 'app'",
    );

    expect((await broker.stats()).crm.delivered).toBe(1);
    expect((await broker.call('crm', 'after')).text()).toBe('done');
    expect(errors).toEqual([]);
  });

  test('a broker that cannot open says why, and shows no password', async () => {
    const { server, url, password } = await ownServer();
    const open = (url) => failureOf(openReplica({}, { url }));
    const errors = [await open(url.replace(password, `${password}-wrong`)), await open(`${url}-missing`)];
    await server.pause();
    errors.push(await open(url));

    expect(errors.map(({ code, message }) => `${code}: ${message}`)).toEqual([
      expect.stringMatching(/^store_failed: .*Check the user and the password/),
      expect.stringMatching(/^store_failed: .*Create the database/),
      expect.stringMatching(/^store_failed: .*Check that the server is running/),
    ]);
    expect(everythingIn([errors, postgres({ url })])).not.toContain(password);
  });
});
