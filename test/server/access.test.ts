import { expect, test } from 'vitest';
import { group, handler } from '../../src/index.js';
import { routes } from '../../src/server/routes/index.js';
import { transition } from '../support/broker.js';
import { bearer, READ_TOKEN, refusal, refusedUpgrade, serve, sink, subscriber, TOKEN } from './serve.js';

// By path, so that another route that came to need no token would fail these tests.
const isCallback = ({ path }) => path === '/callbacks/:id/:secret';
const guarded = routes.filter((route) => !isCallback(route));

const offer = (token) => ({
  headers: {},
  protocols: ['lastword', `bearer.${Buffer.from(token).toString('base64url')}`],
});

/** A server with one waiting message, and a way to call every route about it. */
async function everyRoute() {
  const served = await serve({ crm: handler(() => {}), hooks: group({ resolve: () => undefined }) });
  const { broker, ask } = served;
  const { id } = await broker.send('crm', 'x', { entity: 'a', delayMs: 3_600_000 });
  const look = async () => [
    await broker.list(),
    await broker.entity('crm', 'a'),
    broker.destination('crm').state,
    broker.destination('crm').settings,
  ];
  const before = await look();
  return {
    ...served,
    call: ({ method, path }, headers) =>
      ask(
        method,
        path
          .replace(':name', path.endsWith('/members') ? 'hooks' : 'crm')
          .replace(':id', id)
          .replace(/\/entity$/, '$&?key=a'),
        method === 'POST' || method === 'PATCH' ? { state: 'pending' } : undefined,
        headers,
      ),
    expectUntouched: async () => expect(await look()).toEqual(before),
  };
}

test.each([
  ['no token', { authorization: undefined }, 401, 'unauthorized', 'Authorization: Bearer'],
  ['a wrong token', bearer('full-secreT'), 401, 'unauthorized', 'wrong'],
  ['the start of the token', bearer('full'), 401, 'unauthorized', 'wrong'],
  ['a foreign Origin', { origin: 'https://other.example' }, 403, 'forbidden', 'allowedOrigins'],
  ['the Origin of another local port', { origin: 'http://127.0.0.1:1' }, 403, 'forbidden', 'allowedOrigins'],
  ['the Origin of a sandboxed page', { origin: 'null' }, 403, 'forbidden', 'allowedOrigins'],
  ['a foreign Host', { host: 'other.example' }, 403, 'forbidden', 'allowedHosts'],
  ['a Host that begins like ours', { host: '127.0.0.1.other.example' }, 403, 'forbidden', 'allowedHosts'],
])(
  '%s is refused on every guarded route and on the stream, and changes nothing',
  async (_, headers, ...expected) => {
    const { url, call, expectUntouched } = await everyRoute();
    for (const route of guarded.filter(({ path }) => path !== '/health')) {
      const answer = await call(route, headers);
      expect(answer, route.name).toMatchObject(refusal(...expected));
      expect(answer.text).not.toContain('full');
      expect(answer.headers['access-control-allow-origin']).toBeUndefined();
    }
    const given = JSON.parse(JSON.stringify({ ...bearer(TOKEN), ...headers }));
    expect(await refusedUpgrade(url, '', { headers: given })).toMatchObject(refusal(...expected));
    await expectUntouched();
  },
);

test('the read-only token can use every GET and the stream, and nothing else', async () => {
  const { url, call, expectUntouched } = await everyRoute();
  for (const route of guarded) {
    const { status } = await call(route, bearer(READ_TOKEN));
    expect(status, route.name).toBe(route.method !== 'GET' ? 403 : route.path === '/stream' ? 426 : 200);
  }
  expect((await subscriber(url, '', offer(READ_TOKEN))).frames).toEqual([
    { type: 'hello', seq: 1, opening: expect.any(String) },
  ]);
  await expectUntouched();
});

test('/access tells a token what it may do', async () => {
  const { get } = await serve();
  expect((await get('/access')).json).toEqual({ permission: 'write' });
  expect((await get('/access', bearer(READ_TOKEN))).json).toEqual({ permission: 'read' });
});

test.each(routes.filter(isCallback))(
  'a $method callback needs its secret, and no token, Host or Origin of ours',
  async ({ method }) => {
    let path: string;
    const note = ({ callbackUrl }) => {
      path = new URL(callbackUrl).pathname;
    };
    const { broker, ask } = await serve(
      { job: handler(note, { callback: { timeoutMs: 3_600_000 } }) },
      { callbackUrl: 'https://public.example' },
    );
    const { id } = await broker.send('job', 'x');
    await transition(broker, { id, state: 'awaiting' });
    const before = await broker.get(id);

    // Not even the full token stands in for the secret.
    expect(await ask(method, `/callbacks/${id}/wrong`, 'done')).toMatchObject(refusal(404, 'not_found'));
    expect(await broker.get(id)).toEqual(before);

    const stranger = { authorization: undefined, host: 'public.example', origin: 'https://other.example' };
    const answer = await ask(method, path, 'done', stranger);
    expect(answer).toMatchObject({ status: 202, json: { state: 'delivered', applied: true } });
    expect(answer.headers['access-control-allow-origin']).toBeUndefined();
  },
);

test('a browser gives any token as a subprotocol, which is never echoed', async () => {
  const token = 'a/b=c,"d"';
  const { url } = await serve(sink(), { listen: { token } });
  const { response } = await subscriber(url, '', offer(token));
  expect(response.headers['sec-websocket-protocol']).toBe('lastword');
  expect(response.rawHeaders.join()).not.toContain('bearer');
  expect(await refusedUpgrade(url, '', offer('other'))).toMatchObject(refusal(401, 'unauthorized', 'wrong'));
});

test.each(['token', 'access_token'])('?%s= in the URL is neither accepted nor repeated', async (name) => {
  const { url, get } = await serve();
  const query = `?${name}=${TOKEN}`;
  const answers = [
    await refusedUpgrade(url, query, { headers: {} }),
    await get(`/stats${query}`, { authorization: undefined }),
    await get(`/stats${query}`),
    await get(`/nothing${query}`),
  ];
  expect(answers.map(({ status }) => status)).toEqual([401, 401, 400, 404]);
  expect(JSON.stringify(answers)).not.toContain(TOKEN);
});

test("the server's own origin, localhost and the hosts that are listed are let in", async () => {
  const { url, port, get } = await serve(sink(), { listen: { allowedHosts: ['Broker.example'] } });
  for (const headers of [
    { origin: url },
    { host: `localhost:${port}` },
    { host: `[::1]:${port}` },
    { host: 'broker.EXAMPLE', origin: 'https://broker.example' },
  ]) {
    expect((await get('/stats', headers)).status, JSON.stringify(headers)).toBe(200);
  }
});

test('a page of a listed origin passes its preflight, and can read answers and refusals', async () => {
  const origin = 'https://ops.example';
  const { ask, get } = await serve(sink(), { listen: { allowedOrigins: [`${origin}/`] } });
  const anonymous = { origin, authorization: undefined };
  const allowed = { 'access-control-allow-origin': origin };
  expect(
    await ask('OPTIONS', '/messages', undefined, {
      ...anonymous,
      'access-control-request-headers': 'authorization',
    }),
  ).toMatchObject({ status: 200, headers: { ...allowed, 'access-control-allow-headers': 'authorization' } });
  expect(await get('/stats', { origin })).toMatchObject({ status: 200, headers: allowed });
  expect(await get('/stats', anonymous)).toMatchObject({ status: 401, headers: allowed });
});
