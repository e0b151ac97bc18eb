import { once } from 'node:events';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import express from 'express';
import { describe, expect, test, vi } from 'vitest';
import { keyed, post, start } from '../inbox/wrappers.js';
import { gate, serve, slowEffect } from '../support/inbox.js';
import { inTurn } from '../support/steps.js';
import { captureWarnings, stage } from './inbox-stage.js';
import { connect, sql } from './support.js';

/** Each makes a request listener of `work`, a function from a transaction to a status. */
const wrappers = {
  'node:http': (inbox, work) =>
    inbox.node(async (request, response) => {
      response.writeHead(await work(inbox.transactionOf(request)), { location: '/7' }).flushHeaders();
      await new Promise((resolve) => response.write('boo', resolve));
      await pipeline(Readable.from(['ked']), response);
    }),
  Express: (inbox, work) =>
    express().use(inbox.express(), async (request, response) => {
      const status = await work(inbox.transactionOf(request));
      response.status(status).location('/7').send('booked');
    }),
  fetch(inbox, work) {
    const handle = inbox.fetch(async (request) => {
      const status = await work(inbox.transactionOf(request));
      return new Response('booked', { status, headers: { location: '/7' } });
    });
    return async ({ headers }, response) => {
      const answer = await handle(new Request('http://127.0.0.1', { method: 'POST', headers })).catch(
        () => new Response(null, { status: 500 }),
      );
      response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
    };
  },
};

describe.each(Object.entries(wrappers))('%s', (_, wrap) => {
  /** Each run books an invoice that is named by its number, and then takes its status from `then`. */
  async function service(then, options) {
    const place = await stage();
    let runs = 0;
    const work = (transaction) => place.book(transaction, ++runs).then(() => then(transaction, place));
    const served = await serve(wrap(await place.replica(options), work));
    return { ...place, ...served, warnings: captureWarnings(), send: () => post(served.url, keyed('k')) };
  }

  /** Makes every commit of an invoice run `statement` first. */
  const atCommit = (schema, statement) =>
    sql(`create function ${schema}.at_commit() returns trigger language plpgsql as $$ begin ${statement}; return null; end $$;
      create constraint trigger at_commit after insert on ${schema}.invoices initially deferred
        for each row execute function ${schema}.at_commit()`);

  test('no byte of the response leaves before the commit', async () => {
    const { schema, server, send, invoices } = await service(() => 201);
    await sql(`create table ${schema}.barrier ()`);
    await atCommit(schema, `perform from ${schema}.barrier`);
    const blocker = await connect();
    await blocker.query(`begin; lock ${schema}.barrier`);

    const reply = send();
    const [{ socket }] = await once(server, 'request');
    const waiters = `select from pg_locks where relation = '${schema}.barrier'::regclass and not granted`;
    await vi.waitUntil(async () => (await sql(waiters)).length > 0, { timeout: 30_000 });
    expect(socket.bytesWritten).toBe(0);
    await blocker.query('commit');
    expect(await reply).toMatchObject({ status: 201, headers: { location: '/7' }, text: 'booked' });
    expect(await invoices()).toEqual(['1']);
  });

  test('a commit that fails turns the success into a 503, and only the operator learns why', async () => {
    const { schema, send, invoices, warnings } = await service(() => 201);
    await atCommit(schema, `if new.name = '1' then raise 'over the limit'; end if`);
    const { status, headers, text } = await send();
    expect([status, headers.location, JSON.parse(text).code]).toEqual([503, undefined, 'store_failed']);
    expect(text).not.toContain('over the limit');
    expect(warnings()).toEqual([expect.stringContaining('over the limit')]);
    expect([(await send()).status, await invoices()]).toEqual([201, ['2']]);
  });

  test('a database that fails before the handler is not named to the sender', async () => {
    const { schema, send, warnings } = await service(() => 201);
    await sql(`drop table ${schema}.inbox_entries`);
    expect(await send()).toMatchObject({ status: 503, text: expect.not.stringContaining(schema) });
    expect(warnings()).toEqual([expect.stringContaining(schema)]);
  });

  test('a throw and an answer that is not saved are rolled back', async () => {
    const { send, invoices } = await service(inTurn(() => Promise.reject(new Error('No stock.')), 409, 201));
    for (const status of [500, 409, 201, 201]) expect((await send()).status).toBe(status);
    expect(await invoices()).toEqual(['3']);
  });

  test.each([
    ['after a write', () => 422],
    ['after a failed statement', (transaction, { book }) => book(transaction, 1).catch(() => 422)],
  ])('a refusal %s is saved, and its writes are not', async (_, refuse) => {
    const { send, invoices } = await service(refuse);
    expect((await send()).status).toBe(422);
    expect(await send()).toMatchObject({ status: 422, headers: { 'idempotent-replayed': 'true' } });
    expect(await invoices()).toEqual([]);
  });

  test('a handler that takes too long is answered for, and its late response is ignored', async () => {
    const late = gate();
    const { send, invoices, warnings } = await service(
      inTurn(() => late, 201),
      { effectTimeoutMs: 1000 },
    );
    expect((await send()).status).toBe(503);
    late.open(200);
    expect([(await send()).status, await invoices()]).toEqual([201, ['2']]);
    expect(warnings()[0]).toContain('effectTimeoutMs');
  });

  test('after a hang-up, the retry leaves exactly one write', async () => {
    const slow = slowEffect();
    const { url, server, send, invoices } = await service(inTurn(slow.run, 201));
    const outgoing = start(url, keyed('k')).on('error', () => {});
    const [[, response]] = await Promise.all([once(server, 'request'), slow.started]);
    outgoing.destroy();
    await once(response, 'close');
    slow.end.open(201);
    expect(await send()).toMatchObject({ status: 201, text: 'booked' });
    expect(await invoices()).toHaveLength(1);
  });

  test('a request that is only fenced has a transaction, and one that is not even that has none', async () => {
    const { url, invoices } = await service(() => 201);
    expect((await post(url, { 'lastword-entity': 'x', 'lastword-sequence': 1 })).status).toBe(201);
    expect([(await post(url, {})).status, await invoices()]).toEqual([500, ['1']]);
  });
});

test.each([
  [
    'throws after writing all its bytes',
    (response) => {
      response.writeHead(200, { 'content-length': 2 }).write('ok');
      throw new Error('No stock.');
    },
  ],
  ['gives a header that cannot be sent', (response) => response.writeHead(200, { name: '注文' }).end()],
])('a listener that %s is rolled back, and its sender sees no success', async (_, respond) => {
  captureWarnings();
  const { replica, book, invoices } = await stage();
  const inbox = await replica();
  const { url } = await serve(
    inbox.node((request, response) =>
      book(inbox.transactionOf(request), 'first').then(() => respond(response)),
    ),
  );
  expect([(await post(url, keyed('k'))).status, await invoices()]).toEqual([500, []]);
});

test('a response that is held looks sent, and cannot be changed', async () => {
  const seen = [];
  const app = express().use((await (await stage()).replica()).express(), (_request, response) => {
    response.status(201).send('first');
    seen.push(response.headersSent, response.writableEnded);
    try {
      response.status(500).send('the second');
    } catch ({ code }) {
      seen.push(code);
    }
  });
  expect(await post((await serve(app)).url, keyed('k'))).toMatchObject({ status: 201, text: 'first' });
  expect(seen).toEqual([true, true, 'ERR_HTTP_HEADERS_SENT']);
});
