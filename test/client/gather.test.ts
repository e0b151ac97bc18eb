import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { group, handler } from '../../src/index.js';
import { open } from '../support/broker.js';
import { startSdk } from '../support/sdk.js';
import { range } from '../support/steps.js';

const [TOKEN, ERP] = ['the-full-token', 'the-token-of-the-erp'];
const later = { delayMs: 86_400_000 };
const EACH = '/messages/each';

/** A broker behind a server that notes each POST. `intercept` may answer one itself, or keep it for later. */
async function stage({ intercept = (_request, _response, pass) => pass(), more = {}, ...settings } = {}) {
  const broker = await open({ crm: handler(() => 'done'), erp: handler(() => {}), ...more }, settings);
  const api = await broker.mount({ prefix: '/lw', token: TOKEN, senders: [{ token: ERP, to: ['crm'] }] });
  const posts = [];
  const server = createServer((request, response) => {
    const pass = () => api.handle(request, response);
    if (request.method !== 'POST') return pass();
    posts.push(request.url.slice('/lw'.length));
    intercept(request, response, pass);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const as = (token) => connect({ url: `http://127.0.0.1:${server.address().port}/lw`, token });
  return { broker, posts, as, client: as(TOKEN) };
}

/** An `intercept` that keeps the first request. `held` resolves with its `response`, and with `pass` to let it go on. */
function holdingFirst() {
  let hold: unknown;
  const held = new Promise((resolve) => {
    hold = resolve;
  });
  const intercept = (_request, response, pass) => {
    if (!hold) return pass();
    hold({ pass, response });
    hold = undefined;
  };
  return { held, intercept };
}

/** What 0.1.0 does with a route that it lacks: 405, or 403 for a sender. */
function olderServer(request, _response, pass) {
  request.url = request.url.replace(EACH, '/messages/unknown');
  pass();
}

function proxyWithLimit(request, response, pass) {
  if (Number(request.headers['content-length']) <= 5000) return pass();
  request.resume().on('end', () => response.writeHead(413, { 'content-type': 'text/html' }).end('Too large'));
}

const outcomeOf = (sent) =>
  sent.then(
    ({ id, ...receipt }) => ({ ...receipt, id: typeof id }),
    ({ name, code, message, index }) => ({
      name,
      code,
      index,
      message: message.replace(/by message \w+/, ''),
    }),
  );

async function idsInOrder(broker) {
  const ids = [];
  let cursor: unknown;
  do {
    const page = await broker.list({ order: 'oldest', limit: 1000, cursor });
    ids.push(...page.items.map(({ id }) => id));
    cursor = page.cursor;
  } while (cursor);
  return ids;
}

const mixture = [
  ['Müller', { entity: 'a', version: 2 }],
  ['older', { entity: 'a', version: 1 }],
  ['of another kind', { entity: 'a', version: new Date(5) }],
  [{ n: 1 }, { idempotencyKey: 'k' }],
  [{ n: 1 }, { idempotencyKey: 'k' }],
  [{ n: 2 }, { idempotencyKey: 'k' }],
  ['x', { entiti: 'a' }],
  ['x', { relatesTo: 'nothing' }],
  ['x', { headers: { 'x-tenant': '7' } }],
  ['x', { at: Number.NaN }],
  [new Uint8Array([255]), {}],
  ['fills the backlog', {}],
  ['fills the backlog', {}],
  ['fills the backlog', {}],
];

describe.each([
  ['the full token', TOKEN],
  ["a sender's token", ERP],
])('with %s', (_, token) => {
  test.each([
    ['this server', undefined],
    ['an older server', olderServer],
  ])('gathered sends to %s get what they would one by one', async (_, intercept) => {
    const [alone, together] = [await stage({ maxBacklog: 5 }), await stage({ maxBacklog: 5, intercept })];
    const sendWith =
      (client) =>
      ([body, options]) =>
        outcomeOf(client.send('crm', body, { ...later, ...options }));
    const expected = [];
    for (const message of mixture) expected.push(await sendWith(alone.as(token))(message));
    expect(expected.map(({ code }) => code)).toEqual(
      expect.arrayContaining([
        undefined,
        'idempotency_conflict',
        'invalid_option',
        'unknown_message',
        'backlog_full',
      ]),
    );
    expect(await Promise.all(mixture.map(sendWith(together.as(token))))).toEqual(expected);
    expect(alone.posts).not.toContain(EACH);
    expect(intercept ? together.posts.slice(0, 1) : together.posts).toEqual([EACH]);
  });
});

test.each([
  ['2,500 small sends', 2500, 1, undefined, [EACH, EACH, EACH]],
  ['5 sends of 1.5 MB', 5, 1_500_000, undefined, [EACH, EACH, '/messages']],
  ['20 sends to an older server', 20, 1, olderServer, [EACH, '/messages']],
])('%s are accepted in call order', async (_, count, length, intercept, requests) => {
  const { broker, client, posts } = await stage({ intercept });
  const receipts = await Promise.all(
    range(1, count).map(() => client.send('crm', 'x'.repeat(length), later)),
  );
  expect(receipts.map(({ id }) => id)).toEqual(await idsInOrder(broker));
  expect(posts).toEqual(requests);
});

test('sends that are made while one is under way share the next request', async () => {
  const { held, intercept } = holdingFirst();
  const { broker, client, posts } = await stage({ intercept });
  const sent = [client.send('crm', 0, later)];
  const { pass } = await held;
  for (const number of range(1, 3)) {
    sent.push(client.send('crm', number, later));
    await client.stats();
  }
  pass();
  expect((await Promise.all(sent)).map(({ id }) => id)).toEqual(await idsInOrder(broker));
  expect(posts).toEqual(['/messages', EACH]);
});

test('a member that is slow to resolve holds up no other', async () => {
  let release: unknown;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const resolve = async (key) => {
    if (key === 'slow') await released;
    return handler(() => {});
  };
  const { client } = await stage({ more: { hooks: group({ resolve }) } });
  const slow = client.send('hooks/slow', 'x');
  expect(await client.send('hooks/quick', 'x')).toMatchObject({ duplicate: false });
  release();
  expect(await slow).toMatchObject({ duplicate: false });
});

test('a request that is never answered holds up the next for five seconds', async () => {
  const { held, intercept } = holdingFirst();
  const { client } = await stage({ intercept });
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const lost = outcomeOf(client.send('crm', 'x'));
  await undefined;
  const [giveUp] = timers.mock.calls.findLast(([, ms]) => ms === 5000);
  const { response } = await held;
  const next = client.send('crm', 'x');
  giveUp();
  expect(await next).toMatchObject({ duplicate: false });
  response.destroy();
  expect(await lost).toMatchObject({ code: 'unreachable' });
});

test('a request that is lost fails its own sends, and is not repeated', async () => {
  const { held, intercept } = holdingFirst();
  const { client, posts } = await stage({ intercept });
  const lost = range(1, 2).map(() => outcomeOf(client.send('crm', 'x')));
  const { response } = await held;
  const next = client.send('crm', 'x');
  response.destroy();
  expect(await Promise.all(lost)).toMatchObject([{ code: 'unreachable' }, { code: 'unreachable' }]);
  expect([(await next).duplicate, posts]).toEqual([false, [EACH, '/messages']]);
});

test('a wrong token fails all in one request', async () => {
  const { as, posts } = await stage();
  const client = as('wrong');
  const outcomes = await Promise.all(range(1, 20).map(() => outcomeOf(client.send('crm', 'x'))));
  expect([new Set(outcomes.map(({ code }) => code)), posts]).toEqual([new Set(['unauthorized']), [EACH]]);
});

test('a body that is nested too deeply to be read fails alone', async () => {
  const { client } = await stage();
  const deep = JSON.parse(`${'['.repeat(1100)}${']'.repeat(1100)}`);
  const alone = await outcomeOf(client.send('crm', deep));
  expect(alone.code).toBe('limit_exceeded');
  const outcomes = await Promise.all([1, deep, 3].map((body) => outcomeOf(client.send('crm', body))));
  expect(outcomes).toMatchObject([{ duplicate: false }, alone, { duplicate: false }]);
});

test("a proxy's limit on requests refuses no send that fits it, and is kept to from then on", async () => {
  const { broker, client, posts } = await stage({ intercept: proxyWithLimit });
  const burst = () => Promise.all(range(1, 20).map(() => client.send('crm', 'x'.repeat(1000), later)));
  const first = await burst();
  posts.length = 0;
  expect([...first, ...(await burst())].map(({ id }) => id)).toEqual(await idsInOrder(broker));
  expect(new Set(posts)).toEqual(new Set([EACH]));
});

test('an aborted call ends at once and alone, and is not sent unless it has left', async () => {
  const { held, intercept } = holdingFirst();
  const { broker, client } = await stage({ intercept });
  const controller = new AbortController();
  const call = (entity) =>
    client.call('crm', 'x', { entity, signal: controller.signal }).catch((error) => error);
  const [left, beside] = [call('left'), client.call('crm', 'x', { entity: 'beside' })];
  const { pass } = await held;
  const [waiting, behind] = [call('waiting'), client.send('crm', 'x', { entity: 'behind' })];
  controller.abort('Enough.');
  expect(await Promise.all([left, waiting, call('late')])).toEqual(['Enough.', 'Enough.', 'Enough.']);
  pass();
  await Promise.all([beside, behind]);
  const { items } = await broker.list({ order: 'oldest' });
  expect(items.map(({ entity }) => entity)).toEqual(['left', 'beside', 'behind']);
});

test('a request is given up once all of its calls are', async () => {
  const { held, intercept } = holdingFirst();
  const { client } = await stage({ intercept });
  const calls = Promise.all(range(1, 2).map(() => outcomeOf(client.call('crm', 'x'))));
  const closed = once((await held).response, 'close');
  client.close();
  expect(await calls).toMatchObject([{ code: 'broker_closed' }, { code: 'broker_closed' }]);
  await closed;
});

test.each([
  ['this server', undefined],
  ['an older server', olderServer],
])(
  "each message to %s stays in its caller's trace, also with an instrumented fetch",
  async (_, intercept) => {
    const sdk = startSdk({ undici: true });
    const { broker, client, posts } = await stage({ intercept });
    const send = () => client.send('crm', 'x', later);
    const [first, untraced, third] = await Promise.all([sdk.inTrace(send), send(), sdk.inTrace(send)]);
    const traceOf = async ({ id }) => (await broker.get(id)).traceId;
    expect([await traceOf(first.result), await traceOf(third.result)]).toEqual([
      first.traceId,
      third.traceId,
    ]);
    expect([first.traceId, third.traceId]).not.toContain(await traceOf(untraced));
    expect(posts[0]).toBe(EACH);
  },
);
