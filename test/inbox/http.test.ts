import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import express from 'express';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { inboxIn, serve, slowEffect } from '../support/inbox.js';
import { inTurn } from '../support/steps.js';
import { bodyOf, keyed, post, service, wrappers } from './wrappers.js';

function silenceWarnings() {
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describe.each(Object.entries(wrappers))('%s', (_, wrap) => {
  test('a repeat gets the status, headers and bytes of the first response, without its cookies', async () => {
    const body = Buffer.from([0xff, 0, 0xfe, 1]);
    const headers = { Location: '/orders/7', 'set-cookie': 'session=1' };
    const { url, bodies } = await service(wrap, { answer: () => ({ status: 201, headers, body }) });
    const [first, repeat] = [await post(url, keyed('k')), await post(url, keyed('k'))];
    for (const reply of [first, repeat])
      expect(reply).toMatchObject({ status: 201, headers: { location: '/orders/7' }, bytes: body });
    expect(
      [first, repeat].map(({ headers }) => [headers['set-cookie'], headers['idempotent-replayed']]),
    ).toEqual([
      [['session=1'], undefined],
      [undefined, 'true'],
    ]);
    expect(bodies.map(String)).toEqual(['order']);
  });

  test('the key is Idempotency-Key, bare or quoted, or webhook-id', async () => {
    const { url } = await service(wrap);
    const texts = [];
    for (const headers of [keyed('a'), keyed('"a"'), { 'webhook-id': 'b' }, { 'webhook-id': 'b' }, {}, {}])
      texts.push((await post(url, headers)).text);
    expect(texts).toEqual(['run 1', 'run 1', 'run 2', 'run 2', 'run 3', 'run 4']);
  });

  test('keyHeader names another header, and requireKey refuses a request without it', async () => {
    const { url, bodies } = await service(wrap, { keyHeader: 'Request-ID', requireKey: true });
    const statuses = [];
    for (const headers of [{ 'request-id': 'a' }, { 'request-id': 'a' }, keyed('b')])
      statuses.push((await post(url, headers)).status);
    expect(statuses).toEqual([200, 200, 400]);
    expect(bodies).toHaveLength(1);
  });

  test("scope keeps a caller from another's response", async () => {
    const { url } = await service(wrap, {
      scope: ({ headers }) => headers.get?.('x-user') ?? headers['x-user'],
    });
    const as = async (user) => (await post(url, keyed('k', { 'x-user': user }))).text;
    expect([await as('ann'), await as('bob'), await as('ann')]).toEqual(['run 1', 'run 2', 'run 1']);
  });

  test('another body or path under the same key is a 422', async () => {
    const { url, bodies } = await service(wrap);
    await post(url, keyed('k'));
    for (const reply of [await post(url, keyed('k'), 'other'), await post(`${url}/other`, keyed('k'))])
      expect([reply.status, JSON.parse(reply.text).code]).toEqual([422, 'idempotency_conflict']);
    expect(bodies).toHaveLength(1);
  });

  test('a repeat that comes during the first run waits for its response', async () => {
    const slow = slowEffect();
    const { url, server } = await service(wrap, { answer: slow.run });
    const first = post(url, keyed('k'));
    await slow.started;
    const repeat = post(url, keyed('k'));
    await once(server, 'request');
    slow.end.open();
    expect([(await first).text, (await repeat).text]).toEqual(['run 1', 'run 1']);
  });

  test('a response that invites a retry is not saved, and a rejection is', async () => {
    silenceWarnings();
    const statuses = [500, 503, 429, 401, 409, 500, 400];
    const answer = inTurn(
      ...statuses.slice(0, 4).map((status) => ({ status })),
      { status: 409, headers: { 'retry-after': '1' } },
      () => Promise.reject(new Error('No database.')),
      { status: 400 },
    );
    const { url, bodies } = await service(wrap, { answer });
    for (const status of [...statuses, 400]) expect((await post(url, keyed('k'))).status).toBe(status);
    expect(bodies).toHaveLength(statuses.length);
  });

  test('only a result, or a refusal of the request itself, is replayed', async () => {
    const passing = [
      301, 304, 307, 308, 401, 402, 403, 404, 405, 407, 408, 409, 412, 413, 415, 423, 425, 429,
    ];
    const lasting = [200, 202, 302, 303, 400, 410, 422];
    const answer = (run, body) => ({ status: run % 2 ? Number(body) : 201, body: '' });
    const repeated = [];
    const { url, bodies } = await service(wrap, { answer });
    for (const status of [...passing, ...lasting]) {
      bodies.length = 0;
      await post(url, keyed(status), String(status));
      repeated.push((await post(url, keyed(status), String(status))).status);
    }
    expect(repeated).toEqual([...passing.map(() => 201), ...lasting]);
  });

  test('a 204 is replayed', async () => {
    const { url, bodies } = await service(wrap, { answer: () => ({ status: 204, body: '' }) });
    expect([(await post(url, keyed('k'))).status, (await post(url, keyed('k'))).status]).toEqual([204, 204]);
    expect(bodies).toHaveLength(1);
  });

  test('a lower Lastword-Sequence is a 412, with a key or without', async () => {
    const { url, bodies } = await service(wrap);
    const status = async (sequence, more) =>
      (await post(url, { 'lastword-entity': 'x', 'lastword-sequence': sequence, ...more })).status;
    expect([await status(10), await status(9), await status(9, keyed('k')), await status('soon')]).toEqual([
      200, 412, 412, 400,
    ]);
    expect(bodies).toHaveLength(1);
  });

  const large = randomBytes(2_000_000);
  test.each([
    ['large', large],
    ['large and chunked', [large.subarray(0, 1), large.subarray(1, 70_000), large.subarray(70_000)]],
    ['empty', ''],
    ['empty and chunked', []],
  ])('a body that is %s reaches the handler whole, and is known again', async (_, body) => {
    const whole = Buffer.concat([body].flat().map((part) => Buffer.from(part)));
    const { url, bodies } = await service(wrap, { answer: (_, body) => ({ body }) });
    const replies = [
      await post(url, keyed('k'), body),
      await post(url, keyed('k'), whole),
      await post(url, {}, body),
    ];
    expect(replies.map(({ bytes }) => bytes.equals(whole))).toEqual([true, true, true]);
    expect(bodies).toHaveLength(2);
  });

  test('a closed inbox asks the sender to come back', async () => {
    const { url, inbox } = await service(wrap);
    await inbox.close();
    expect(await post(url, keyed('k'))).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  });
});

test.each(['node:http', 'Express, parser after', 'fetch'])('%s refuses a body over 16 MiB', async (name) => {
  const { url, bodies } = await service(wrappers[name]);
  const body = Buffer.alloc(16 * 1024 * 1024 + 1);
  for (const each of [body, [body]]) expect((await post(url, keyed('k'), each)).status).toBe(413);
  expect(bodies).toEqual([]);
});

test.each(['before', 'after'])('express.json() %s the inbox gives the route its object', async (place) => {
  const stages = [express.json(), (await inboxIn()).express()];
  let runs = 0;
  const app = express().use(place === 'before' ? stages : stages.toReversed());
  app.post('/', (request, response) => response.json({ ...request.body, run: ++runs }));
  const { url } = await serve(app);
  const send = (body) => post(url, keyed('k', { 'content-type': 'application/json' }), body);
  for (const reply of [await send('{"id":7}'), await send('{"id":7}')])
    expect(reply.text).toBe('{"id":7,"run":1}');
  expect((await send('{"id":8}')).status).toBe(422);
});

test('a replay passes through an outer compressing layer as the first response did', async () => {
  const wrapped = (await inboxIn()).node((_, response) =>
    response.writeHead(200, ['X-Run', '1']).end('plain'),
  );
  // As the `compression` package does, it decides when the head is written, and spares what is encoded already.
  const { url } = await serve((request, response) => {
    const { writeHead, end } = response;
    let compress = false;
    response.writeHead = (status, headers) => {
      compress = !headers['content-encoding'];
      const list = [...(Array.isArray(headers) ? headers : Object.entries(headers).flat())];
      return writeHead.call(response.setHeader('content-encoding', 'gzip'), status, list);
    };
    response.end = (body) => end.call(response, compress ? gzipSync(body) : body);
    wrapped(request, response);
  });
  for (const reply of [await post(url, keyed('k')), await post(url, keyed('k'))])
    expect(reply).toMatchObject({ headers: { 'x-run': '1' }, bytes: gzipSync('plain') });
});

test('what a listener throws after its response is reported, and the response stands', async () => {
  const warnings = silenceWarnings();
  const listener = vi.fn(async (request, response) => {
    response.end(await bodyOf(request));
    throw new Error('The audit log is full.');
  });
  const { url } = await serve((await inboxIn()).node(listener));
  expect([(await post(url, keyed('k'))).text, (await post(url, keyed('k'))).text]).toEqual([
    'order',
    'order',
  ]);
  expect(listener).toHaveBeenCalledOnce();
  expect(warnings.mock.calls).toEqual([['The audit log is full.', 'LastwordWarning']]);
});

test('fetch passes on its other arguments, and an endless response to a request without a key', async () => {
  const response = new Response(new ReadableStream());
  const wrapped = (await inboxIn()).fetch((_, context) => context.response);
  expect(await wrapped(new Request('http://127.0.0.1/events'), { response })).toBe(response);
});
