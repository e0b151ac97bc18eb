import { describe, expect, test } from 'vitest';
import { batchHandler, group, http, reject, retryAfter } from '../../src/index.js';
import { allSettled, batchesAt, keyOf, manualBatches, sendEntities } from '../support/batches.js';
import { open, tempFolder, transition } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { openTimed, range, SECOND } from '../support/steps.js';

async function openIndex(answer, batch = {}, options = {}) {
  const index = await receiver(answer);
  const broker = await open({ index: http({ url: index.url, batch, concurrency: 1, ...options }) });
  return { index, broker };
}

describe('what goes into a batch', () => {
  test('a JSON array of at most `max` bodies, in the order of their arrival', async () => {
    const { index, broker } = await openIndex(undefined, { max: 3 });
    const messages = await allSettled(broker, await sendEntities(broker, 7));
    expect(batchesAt(index)).toEqual([[0, 1, 2], [3, 4, 5], [6]]);
    expect(index.requests[0].headers['content-type']).toBe('application/json');
    expect(new Set(index.requests.map(keyOf)).size).toBe(3);
    expect(keyOf(index.requests[0])).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
    expect(messages.map(({ path }) => path)).toEqual(Array(7).fill(['pending', 'sending', 'delivered']));
  });

  test('only the first in line of each entity', async () => {
    const { index, broker } = await openIndex(undefined, {}, { ordering: 'fifo', concurrency: 4 });
    await allSettled(broker, await sendEntities(broker, 5, (body) => ({ entity: body % 2 })));
    expect(batchesAt(index)).toEqual([[0, 1], [2, 3], [4]]);
  });

  test('no more than `maxBytes`, and a larger body goes alone', async () => {
    const { index, broker } = await openIndex(undefined, { maxBytes: 11 });
    const bodies = [1111, 2222, 3, 4444444444444, 5];
    await broker.sendMany(bodies.map((body) => ({ destination: 'index', body })));
    await broker.idle();
    expect(batchesAt(index)).toEqual([[1111, 2222], [3], [4444444444444], [5]]);
  });

  test("the bodies' bytes, unchanged", async () => {
    const { index, broker } = await openIndex();
    const bodies = ['{ "id": 12345678901234567 }', Buffer.from('[1.10, "Grüße"]'), { a: null }];
    await broker.sendMany(bodies.map((body) => ({ destination: 'index', body })));
    await broker.idle();
    expect(index.requests[0].body).toBe('[{ "id": 12345678901234567 },[1.10, "Grüße"],{"a":null}]');
  });

  test.each([['plain text'], ['1,2'], ['<a/>'], ['\uFEFF{}'], [''], [Buffer.from([34, 255, 34])]])(
    'a body that cannot stand in the array is refused at send: %j',
    async (body) => {
      const { broker } = await openIndex();
      await expect(broker.send('index', body)).rejects.toMatchObject({
        code: 'invalid_body',
        message: expect.stringContaining('Send JSON, or give it batch.encode'),
      });
    },
  );

  test('such a body from before the destination had batches faults alone', async () => {
    const [index, path] = [await receiver(), tempFolder()];
    const before = await open({ index: http({ url: index.url }) }, { path });
    await before.destination('index').pause();
    const sent = await before.sendMany(['1,2', 3].map((body) => ({ destination: 'index', body })));
    await before.close();
    const broker = await open({ index: http({ url: index.url, batch: {} }) }, { path });
    await broker.destination('index').resume();
    expect((await broker.settled(sent[0].id)).fault.code).toBe('encode_failed');
    await broker.settled(sent[1].id);
    expect(batchesAt(index)).toEqual([[3]]);
  });

  test('only messages with the same headers, whatever their content types', async () => {
    const { index, broker } = await openIndex();
    const headers = (body) => ({ tenant: 'ab'[body % 2], 'content-type': `application/v${body}+json` });
    await allSettled(broker, await sendEntities(broker, 4, (body) => ({ headers: headers(body) })));
    expect(
      index.requests.map(({ headers, body }) => [headers.tenant, headers['content-type'], body]),
    ).toEqual([
      ['a', 'application/json', '[0,2]'],
      ['b', 'application/json', '[1,3]'],
    ]);
  });

  test('what an async encode gives, and not the message that makes it reject', async () => {
    const encode = async (messages) => messages.map(({ body }) => (body === 1 ? body.no.field : body));
    const { index, broker } = await openIndex(undefined, { encode });
    const settled = await allSettled(broker, await sendEntities(broker, 4));
    expect(settled.map(({ fault }) => fault?.code)).toEqual([
      undefined,
      'encode_failed',
      undefined,
      undefined,
    ]);
    expect(batchesAt(index).flat().sort()).toEqual([0, 2, 3]);
  });

  test('nothing that has expired', async () => {
    const index = await receiver();
    const { broker, clock, advance } = await openTimed({ index: http({ url: index.url, batch: {} }) });
    await broker.destination('index').pause();
    const ids = await sendEntities(broker, 3, (body) => (body === 1 ? { expiresAt: clock.now() + 10 } : {}));
    await advance(10);
    await broker.destination('index').resume();
    expect((await allSettled(broker, ids))[1].fault.kind).toBe('expired');
    expect(batchesAt(index)).toEqual([[0, 2]]);
  });

  test('what `encode` makes of the messages, each with its own key, sequence and bytes', async () => {
    const line = ({ key, sequence, bytes }) => `${key} ${typeof sequence} ${Buffer.from(bytes)}`;
    const encode = (messages) => messages.map(line).join('\n');
    const headers = async () => ({ 'content-type': 'application/x-ndjson' });
    const { index, broker } = await openIndex(undefined, { encode }, { fence: true, headers });
    const sent = await broker.sendMany(
      ['a', 'b'].map((body) => ({ destination: 'index', body, entity: body })),
    );
    const [a, b] = await allSettled(
      broker,
      sent.map(({ id }) => id),
    );
    expect(index.requests[0].body).toBe(`${a.key} number a\n${b.key} number b`);
    expect(index.requests[0].headers['content-type']).toBe('application/x-ndjson');
    expect(index.requests[0].headers).not.toHaveProperty('lastword-entity');
  });

  test.each([
    [{ url: 'http://127.0.0.1/{entity}' }, 'a placeholder in the url'],
    [{ url: ({ entity }) => entity }, 'a url function that takes the message'],
    [{ method: ({ body }) => body }, 'a method function that takes the message'],
    [{ headers: ({ headers }) => headers }, 'a headers function that takes the message'],
    [{ classify: (_, { body }) => body }, 'a classify function that takes the message'],
    [{ method: 'GET' }, 'GET'],
    [{ fence: true }, 'fence, unless batch.encode'],
    [{ callback: { timeoutMs: 1 } }, 'callback, unless batch.encode'],
  ])('what cannot go with batches is refused: %#', (options, words) => {
    expect(() => http({ url: 'http://127.0.0.1', batch: {}, ...options })).toThrow(
      `batch cannot be combined with ${words}`,
    );
  });
});

describe('when a batch leaves', () => {
  test('once its first message has waited `waitMs`, with the newest versions', async () => {
    const { run, call, calls } = manualBatches();
    const { broker, advance } = await openTimed({ index: batchHandler(run, { waitMs: 50 }) });
    await sendEntities(broker, 2);
    await advance(49);
    await broker.send('index', 'newer', { entity: 'e0' });
    expect(calls).toEqual([]);
    await advance(1);
    expect((await call()).bodies).toEqual([1, 'newer']);
  });

  test.each([[{ max: 2 }], [{ maxBytes: 5 }]])('at once if it is full: %j', async (size) => {
    const { run, call } = manualBatches();
    const { broker } = await openTimed({ index: batchHandler(run, { waitMs: SECOND, ...size }) });
    await sendEntities(broker, 3);
    expect((await call()).bodies).toEqual([0, 1]);
    expect((await broker.stats()).index).toMatchObject({ sending: 2, pending: 1 });
  });

  test('as the concurrency allows, which counts requests', async () => {
    const { run, call } = manualBatches();
    const broker = await open({ index: batchHandler(run, { max: 10, concurrency: 2 }) });
    await sendEntities(broker, 30);
    await call(2);
    expect((await broker.stats()).index).toMatchObject({ sending: 20, pending: 10 });
    (await call(1)).resolve();
    expect((await call(3)).bodies).toEqual(range(20, 29));
  });

  test('as the rate limit allows, which counts requests', async () => {
    const { broker, advance } = await openTimed({
      index: batchHandler(() => {}, { max: 10, rateLimit: { max: 2 } }),
    });
    await sendEntities(broker, 50);
    await transition(broker, { state: 'delivered' }, 20);
    await advance(SECOND - 1);
    expect((await broker.stats()).index).toMatchObject({ delivered: 20, pending: 30 });
    await advance(1);
    await transition(broker, { state: 'delivered' }, 40);
    expect((await broker.stats()).index).toMatchObject({ delivered: 40, pending: 10 });
  });
});

test("a group's members each have batches of their own, and a replay reaches one or all", async () => {
  const batches = [];
  const run = (messages) =>
    void batches.push(messages.map(({ destination, body }) => `${destination} ${body}`));
  const broker = await open({
    hooks: group({ resolve: () => batchHandler(run, { max: 2, waitMs: 60 * SECOND }) }),
  });
  await broker.sendMany(range(0, 3).map((body) => ({ destination: `hooks/${'ab'[body % 2]}`, body })));
  await broker.idle();
  expect(batches.splice(0).sort()).toEqual([
    ['hooks/a 0', 'hooks/a 2'],
    ['hooks/b 1', 'hooks/b 3'],
  ]);
  expect(await broker.replay({ destination: 'hooks/b' })).toEqual({ count: 2, refused: 0 });
  await broker.idle();
  expect(batches).toEqual([['hooks/b 1', 'hooks/b 3']]);
  expect(await broker.replay({ destination: 'hooks' })).toEqual({ count: 4, refused: 2 });
});

describe("each message's outcome", () => {
  test('is what `results` says', async () => {
    const said = [
      { outcome: 'success', reply: { id: 7 } },
      { outcome: 'rejected', code: 'mapping', reason: 'No such field.' },
      'transient',
      undefined,
    ];
    const results = (reply, messages) =>
      messages.map(({ body }) => (reply.json().isFirst ? said[body] : 'success'));
    let count = 0;
    const answer = () => ({ body: JSON.stringify({ isFirst: ++count === 1 }) });
    const { index, broker } = await openIndex(answer, { results }, { retry: { delayMs: 0 } });
    const messages = await allSettled(broker, await sendEntities(broker, 4));
    expect(messages.map(({ state }) => state)).toEqual(['delivered', 'faulted', 'delivered', 'delivered']);
    expect(messages[0].reply.json()).toEqual({ id: 7 });
    expect(messages[1].fault).toMatchObject({ kind: 'rejected', code: 'mapping', reason: 'No such field.' });
    expect(batchesAt(index)).toEqual([[0, 1, 2, 3], [2]]);
  });

  test('is not for `results` to say if the status is a failure', async () => {
    const results = (_reply, messages) => messages.map(() => 'success');
    const { broker } = await openIndex(() => 503, { results }, { retry: false });
    const messages = await allSettled(broker, await sendEntities(broker, 2));
    expect(messages.map(({ fault }) => fault.code)).toEqual(['HTTP 503', 'HTTP 503']);
  });

  test('is tried again under a new key after `results`, or the receiver would repeat its answer', async () => {
    const options = { retry: { delayMs: 0, attempts: 2 } };
    const { index, broker } = await openIndex(undefined, { results: () => ['transient'] }, options);
    await allSettled(broker, await sendEntities(broker, 1));
    expect(new Set(index.requests.map(keyOf)).size).toBe(2);
  });

  test.each([
    [(reply) => reply.json(), 'JSON'],
    [() => ['success'], 'there are 1 for 2 messages'],
    [() => undefined, 'expected an array'],
    [async () => ['success', 'success'], 'expected an array'],
    [() => ['success', 'ok'], 'result 1'],
  ])('is unknown if `results` fails: %#', async (results, words) => {
    const { broker } = await openIndex(undefined, { results }, { idempotent: false });
    for (const { fault } of await allSettled(broker, await sendEntities(broker, 2))) {
      expect(fault).toMatchObject({ kind: 'outcome_unknown', code: 'results_failed' });
      expect(fault.reason).toContain(words);
    }
  });

  test('keeps a shared reply only if that is short, and the whole of a reply that is its own', async () => {
    const replies = ['x'.repeat(100_000), 'ok', 'y'.repeat(1000)];
    const { broker } = await openIndex(() => ({ headers: { etag: 'a' }, body: replies.shift() }), { max: 2 });
    const messages = await allSettled(broker, await sendEntities(broker, 5));
    const kept = messages.map(({ reply }) => [
      reply.status,
      reply.bytes.length,
      reply.truncated,
      reply.headers.etag,
    ]);
    expect([kept[0], kept[2], kept[4]]).toEqual([
      [200, 0, true, undefined],
      [200, 2, false, undefined],
      [200, 1000, false, 'a'],
    ]);
  });

  test("is an element of a batch handler's array", async () => {
    const run = () => [
      undefined,
      reject('No.', { code: 'bad' }),
      retryAfter(SECOND),
      { outcome: 'success', reply: 4 },
    ];
    const { broker } = await openTimed({ index: batchHandler(run) });
    const ids = await sendEntities(broker, 4);
    expect((await broker.settled(ids[3])).reply.json()).toBe(4);
    const messages = await Promise.all(ids.map((id) => broker.get(id)));
    expect(messages.map(({ state }) => state)).toEqual(['delivered', 'faulted', 'retrying', 'delivered']);
  });

  test('comes with its own callback, if the destination has those', async () => {
    const { run, call } = manualBatches();
    const broker = await open({ index: batchHandler(run, { callback: { timeoutMs: 60 * SECOND } }) });
    const ids = await sendEntities(broker, 3);
    const batch = await call();
    await broker.complete(ids[0]);
    batch.resolve();
    await transition(broker, { state: 'awaiting' }, 2);
    await Promise.all([broker.fail(ids[1], 'No.'), broker.complete(ids[2])]);
    const messages = await allSettled(broker, ids);
    expect(messages.map(({ state }) => state)).toEqual(['delivered', 'faulted', 'delivered']);
  });
});
