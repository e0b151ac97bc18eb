import { fork } from 'node:child_process';
import { once } from 'node:events';
import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openInbox } from '../../src/inbox/index.js';
import { handler, openBroker } from '../../src/index.js';
import { postgres } from '../../src/postgres/index.js';
import { gate } from '../support/inbox.js';
import { range } from '../support/steps.js';
import { stage } from './inbox-stage.js';
import { startPostgres } from './servers.js';
import { databaseUrl, pooledUrl, sql } from './support.js';

const fenced = (sequence, entity = 'x') => ({ fence: { entity, sequence } });
const codeOf = (call) => call.catch(({ code }) => code);

describe.each([
  ['directly', databaseUrl],
  ['through PgBouncer', pooledUrl],
])('%s', (_, url) => {
  /** Resolves once another process has booked its invoice under the key `k`, and has not committed. */
  async function childInEffect(schema, effectTimeoutMs) {
    const input = JSON.stringify({ url: url(), schema, effectTimeoutMs });
    const child = fork(new URL('children/inbox-effect.js', import.meta.url), [input], { execArgv: [] });
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child, 'message');
    return child;
  }

  test('concurrent repeats at three replicas run each effect once', async () => {
    const { replica, booking, invoices } = await stage(url());
    const replicas = await Promise.all([replica(), replica(), replica()]);
    const repeats = (key) =>
      Promise.all(replicas.map((inbox, at) => inbox.once(`k${key}`, booking(`${key} by ${at}`))));
    const results = await Promise.all(range(1, 100).map(repeats));
    expect(results.map((each) => new Set(each).size)).toEqual(Array(100).fill(1));
    expect((await invoices()).sort()).toEqual(results.map(([first]) => first).sort());
  });

  test('another payload at another replica is refused, also while the first is running', async () => {
    const { replica, booking, slowBooking, invoices } = await stage(url());
    const [a, b, slow] = [await replica(), await replica(), slowBooking('first')];
    const first = a.once('k', slow.run, { payload: 1 });
    await slow.started;
    const second = codeOf(b.once('k', booking('second'), { payload: 2 }));
    await b.once('other', () => {});
    slow.end.open('first');
    expect([await first, await second, await invoices()]).toEqual([
      'first',
      'idempotency_conflict',
      ['first'],
    ]);
  });

  test('an entity runs at one replica at a time, and never goes back', async () => {
    const { replica } = await stage(url());
    const replicas = [await replica(), await replica()];
    const steps = [];
    const call = (sequence) => {
      const effect = async ({ transaction }) => {
        steps.push(sequence);
        await transaction.query('select');
        steps.push(sequence);
      };
      return codeOf(replicas[sequence % 2].once(`k${sequence}`, effect, fenced(sequence)));
    };
    const outcomes = await Promise.all(range(1, 40).map(call));
    const ran = range(1, 40).filter((_, at) => outcomes[at] !== 'stale_request');
    expect(steps).toEqual(ran.flatMap((sequence) => [sequence, sequence]));
    expect([ran.at(-1), await call(0)]).toEqual([40, 'stale_request']);
  });

  test('a process that is killed in its effect leaves nothing, and the waiting repeat runs', async () => {
    const { schema, replica, booking, invoices } = await stage(url());
    const child = await childInEffect(schema);
    const repeat = (await replica()).once('k', booking('repeat'), fenced(1));
    child.kill('SIGKILL');
    expect([await repeat, await invoices()]).toEqual(['repeat', ['repeat']]);
  });

  test('a process that is killed after its commit leaves its writes and its result', async () => {
    const { schema, replica, booking, invoices } = await stage(url());
    const child = await childInEffect(schema);
    child.send('finish');
    await once(child, 'message');
    child.kill('SIGKILL');
    expect([await (await replica()).once('k', booking('repeat')), await invoices()]).toEqual([
      'child',
      ['child'],
    ]);
  });

  test('a frozen process loses its key, and commits nothing when it wakes', async () => {
    const { schema, replica, booking, invoices } = await stage(url());
    const child = await childInEffect(schema, 2000);
    child.kill('SIGSTOP');
    expect(await (await replica()).once('k', booking('repeat'), fenced(1))).toBe('repeat');
    child.send('finish');
    child.kill('SIGCONT');
    expect([(await once(child, 'message'))[0], await invoices()]).toEqual(['store_failed', ['repeat']]);
  });

  test.each([
    ['waits for ever', () => gate()],
    ['is stuck in a statement', (transaction) => transaction.query('select pg_sleep(3600)')],
    [
      'keeps querying',
      async (transaction) => {
        for (;;) await transaction.query('select pg_sleep(0.05)');
      },
    ],
  ])('an effect that %s is rolled back after effectTimeoutMs', async (_, hang) => {
    const { replica, book, booking, invoices } = await stage(url());
    const inbox = await replica({ effectTimeoutMs: 1000 });
    const hung = inbox.once('k', ({ transaction }) =>
      book(transaction, 'hung').then(() => hang(transaction)),
    );
    await expect(hung).rejects.toThrow('raise effectTimeoutMs');
    expect([await inbox.once('k', booking('repeat')), await invoices()]).toEqual(['repeat', ['repeat']]);
  });

  test('a message that an effect sends is delivered only if the effect commits', async () => {
    const { schema, replica } = await stage(url());
    const received = [];
    const broker = await openBroker({
      store: postgres({ url: url(), schema }),
      destinations: { crm: handler(({ body }) => void received.push(String(body))) },
    });
    onTestFinished(() => broker.close());
    const inbox = await replica();
    const sending = (body, then) => (context) => broker.send('crm', body, context).then(then);
    const failing = sending('rolled back', () => Promise.reject(new Error('No stock.')));
    await expect(inbox.once('k', failing)).rejects.toThrow('No stock.');
    for (const body of ['committed', 'repeat']) await inbox.once('k', sending(body));
    await broker.idle();
    expect(received).toEqual(['committed']);
  });
});

test.each([
  ['throws', () => Promise.reject(new Error('No stock.')), 'No stock.'],
  ['returns what is not JSON', () => 1n, 'is not JSON'],
  ['hides a failed statement', (tx) => tx.query('select 1 / 0').catch(() => {}), 'use a savepoint'],
  ['rolls back by itself', (tx) => tx.query('rollback').then(() => {}), 'Leave commit and rollback'],
  [
    'loses its connection',
    (tx) => tx.query('select pg_terminate_backend(pg_backend_pid())').catch(() => {}),
    'failed',
  ],
])('an effect that %s leaves no write, and its repeat runs', async (_, then, message) => {
  const { replica, book, booking, invoices } = await stage();
  const inbox = await replica();
  const first = inbox.once('k', ({ transaction }) =>
    book(transaction, 'first').then(() => then(transaction)),
  );
  await expect(first).rejects.toThrow(message);
  expect([await inbox.once('k', booking('repeat')), await invoices()]).toEqual(['repeat', ['repeat']]);
});

test('an effect that commits by itself counts as interrupted, and onInterrupted decides', async () => {
  const { replica, book, booking, invoices } = await stage();
  const inbox = await replica();
  const committing =
    (name) =>
    async ({ transaction }) => {
      await book(transaction, name);
      await transaction.query('commit');
    };
  for (const key of ['a', 'b'])
    await expect(inbox.once(key, committing(`early ${key}`))).rejects.toThrow('Leave commit');
  expect(await codeOf(inbox.once('a', booking('repeat')))).toBe('outcome_unknown');

  const deciding = await replica({ onInterrupted: ({ key }) => (key === 'a' ? { result: 'found' } : 'run') });
  for (const each of [deciding, inbox])
    expect([await each.once('a', booking('a')), await each.once('b', booking('b'))]).toEqual(['found', 'b']);
  expect(await invoices()).toEqual(['b', 'early a', 'early b']);
});

test("a query that comes after its effect is refused, and does not join another key's transaction", async () => {
  const { replica, book, invoices } = await stage();
  const inbox = await replica();
  const effect = vi.fn();
  await inbox.once('a', effect);
  const [{ transaction: stale }] = effect.mock.lastCall;
  expect([await inbox.once('b', () => codeOf(book(stale, 'late'))), await invoices()]).toEqual([
    'invalid_state',
    [],
  ]);
});

test('close rolls back an effect that outlasts its grace', async () => {
  const { replica, booking, slowBooking, invoices } = await stage();
  const [inbox, slow] = [await replica(), slowBooking('first')];
  const running = codeOf(inbox.once('k', slow.run));
  await slow.started;
  await inbox.close({ graceMs: 0 });
  slow.end.open();
  expect(await running).toBe('broker_closed');
  expect([await (await replica()).once('k', booking('repeat')), await invoices()]).toEqual([
    'repeat',
    ['repeat'],
  ]);
});

test('effects that query their pool and start other effects do not run out of connections', async () => {
  const pool = new pg.Pool({ connectionString: databaseUrl(), max: 4 });
  onTestFinished(() => pool.end());
  const { replica } = await stage();
  const inboxes = [await replica({ pool }), await replica({ pool })];
  const echo = async (number) => (await pool.query('select $1::integer as number', [number])).rows[0].number;
  const call = (number) => {
    const inbox = inboxes[number % 2];
    return inbox.once(`outer ${number}`, () => inbox.once(`inner ${number}`, () => echo(number)));
  };
  expect(await Promise.all(range(1, 100).map(call))).toEqual(range(1, 100));
});

test("calls that wait for another replica's keys hold up no other key", async () => {
  const { replica, slowBooking } = await stage();
  const [stuck, healthy] = [await replica(), await replica()];
  const slows = range(1, 10).map(slowBooking);
  const firsts = slows.map((slow, at) => stuck.once(`k${at}`, slow.run));
  await Promise.all(slows.map(({ started }) => started));
  const repeats = slows.map((_, at) => healthy.once(`k${at}`, () => 'repeat'));
  expect(await healthy.once('other', () => 'other')).toBe('other');
  for (const { end } of slows) end.open('first');
  expect(await Promise.all([...firsts, ...repeats])).toEqual(Array(20).fill('first'));
});

test('any text can be a key, a scope, an entity or a result', async () => {
  const inbox = await (await stage()).replica();
  const texts = ['a\0', 'a', "'; --", '\\', '$1', '注文😀'];
  const call = (text, result) =>
    inbox.once(text, () => result, { scope: text.repeat(5000), ...fenced(-1, text) });
  for (const text of texts) await call(text, `${text}\ud800`);
  expect(await Promise.all(texts.map((text) => call(text)))).toEqual(texts.map((text) => `${text}\ud800`));
});

test('an expired key runs again and is swept, while a fence stays', async () => {
  const { schema, replica } = await stage();
  const [brief, lasting] = [await replica({ retentionMs: 1 }), await replica()];
  await lasting.once('kept', () => 'first');
  await brief.once('k', () => 'first', fenced(2));
  await vi.waitFor(async () => expect(await brief.once('k', () => 'again')).toBe('again'));

  // More than the sweep takes at a time.
  await sql(`insert into ${schema}.inbox_entries
    select sha256(int4send(n)), null, 0, '{}', now() from generate_series(1, 2500) as n`);
  await (await replica()).close();
  expect(await sql(`select count(*) from ${schema}.inbox_entries`)).toEqual([{ count: '1' }]);
  expect(await lasting.once('kept', () => 'again')).toBe('first');
  expect(await codeOf(lasting.once('older', () => {}, fenced(1)))).toBe('stale_request');
});

test('a result outlives a crash of a server that has synchronous_commit off, and the inbox recovers', async () => {
  const server = await startPostgres({ settings: { synchronous_commit: 'off', wal_writer_delay: '10s' } });
  onTestFinished(server.stop);
  const inbox = await openInbox({ store: postgres({ url: server.url }) });
  onTestFinished(() => inbox.close());
  const setting = async ({ transaction }) => (await transaction.query('show synchronous_commit')).rows;
  expect(await inbox.once('k', setting)).toEqual([{ synchronous_commit: 'on' }]);

  await server.pause('immediate');
  const error = await inbox.once('k', () => 'again').catch((error) => error);
  expect(error).toMatchObject({ code: 'store_failed', message: expect.stringContaining('is running') });
  await server.resume();
  expect(await inbox.once('k', () => 'again')).toEqual([{ synchronous_commit: 'on' }]);
});

test('a path and a store together are refused', async () => {
  const store = postgres({ url: databaseUrl() });
  await expect(openInbox({ store, path: 'inbox' })).rejects.toThrow('not both');
});
