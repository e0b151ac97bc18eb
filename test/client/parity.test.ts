import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { handler, http, reject, retryAfter } from '../../src/index.js';
import { serve, TOKEN } from '../server/serve.js';
import { FakeClock } from '../support/clock.js';
import { quiet } from '../support/quiet.js';
import { receiver } from '../support/receiver.js';
import { take } from '../support/steps.js';

const later = { delayMs: 60_000 };
const settle = async (api, ...message) => api.settled((await api.send(...message)).id);
/** The id of a message that awaits its callback. */
async function awaiting(api) {
  const accepted = api.transitions({ after: 0, state: 'awaiting' });
  const { id } = await api.send('job', 'x');
  await accepted.next();
  return id;
}
/** The id of a message that has been put off for an hour, and that its next attempt delivers. */
async function putOff(api, entity) {
  const retrying = api.transitions({ after: 0, state: 'retrying', entity });
  const { id } = await api.send('busy', 'x', { entity });
  await retrying.next();
  return id;
}
const bodies = {
  text: '\uFEFF<a>Müller</a>\r\n',
  'text that is JSON': '{ "n": 12345678901234567 }',
  'empty text': '',
  'an object': { a: [1, null, 'ü'] },
  'a number': 1.5,
  null: null,
  'a Date': new Date(0),
  bytes: new Uint8Array([0, 255, 1, 2]).subarray(1, 3),
  'an ArrayBuffer': new Uint8Array([60, 97, 47, 62]).buffer,
};

const results = {
  ...Object.fromEntries(
    Object.entries(bodies).map(([name, body]) => [`sending ${name}`, (api) => settle(api, 'echo', body)]),
  ),
  ...Object.fromEntries(
    Object.entries({ ...bodies, nothing: undefined }).map(([name, reply]) => [
      `completing with ${name}`,
      async (api) => {
        const id = await awaiting(api);
        return [await api.complete(id, reply), await api.fail(id, 'Too late.'), await api.get(id)];
      },
    ]),
  ),
  fail: async (api) => {
    const id = await awaiting(api);
    return [await api.fail(id, { reason: 'No stock.', code: 'E7', detail: [1] }), await api.get(id)];
  },
  'a JSON value under a content type of its own': (api) =>
    settle(api, 'echo', { a: 'ü' }, { headers: { 'Content-Type': 'text/plain; charset=iso-8859-1' } }),
  selectors: (api) => settle(api, 'orders', { id: '007', at: 3 }),
  'selectors in text, whose digits are exact': (api) =>
    settle(api, 'orders', '{"id":12345678901234567890,"at":1}'),
  'every option of send': async (api) => {
    const { id } = await api.send('echo', 'x', {
      entity: 12345678901234567n,
      version: new Date(5),
      partial: true,
      idempotencyKey: 'ü',
      at: new Date('2027-02-01'),
      expiresAt: '2027-03-01T00:00:00+01:00',
      headers: { 'X-Tenant': '7' },
    });
    return api.get(id);
  },
  'a repeated key': async (api) => [
    await settle(api, 'echo', { a: 1 }, { idempotencyKey: 'k' }),
    await api.send('echo', { a: 1 }, { idempotencyKey: 'k' }),
  ],
  sendMany: async (api) => [
    await api.sendMany([]),
    await api.sendMany([2, 1].map((at) => ({ destination: 'orders', body: { id: 'a', at } }))),
  ],
  call: async (api) => {
    const reply = await api.call('echo', { a: 1 });
    return [reply.status, reply.text(), reply.json(), reply.bytes];
  },
  'a call that is rejected': (api) =>
    api.call('refuses', 'x').catch((error) => ({ ...error, text: error.message })),
  'looking up what is unknown': async (api) => [await api.get('nothing'), await api.entity('echo', 'a')],
  'list and its pages': async (api) => {
    for (const entity of [1n, 'a&b=c+d', 1]) await api.send('echo', 'x', { entity, ...later });
    const first = await api.list({ limit: 2, order: 'oldest' });
    return [
      first,
      await api.list({ cursor: first.cursor, order: 'oldest' }),
      await api.list({ entity: 'a&b=c+d', destination: 'echo' }),
      await api.list({ entity: 1n, state: ['pending', 'faulted'], since: new Date(0) }),
      await api.list({ until: '2020-01-01T00:00:00+01:00' }),
    ];
  },
  ...Object.fromEntries(
    ['a/b?c%20ü&d+e', '.', '..', '\uFFFD'].map((entity) => [
      `looking up and forgetting the entity ${entity}`,
      async (api) => {
        await api.call('echo', 'x', { entity, version: 2 });
        return [
          await api.entity('echo', entity),
          await api.forget('echo', entity),
          await api.entity('echo', entity),
        ];
      },
    ]),
  ),
  'idle and stats': async (api) => {
    await api.send('echo', 'x');
    await api.send('refuses', 'x');
    return [await api.idle(), await api.stats()];
  },
  cancel: async (api) => {
    const { id } = await api.send('echo', 'x', later);
    await api.send('echo', 'x', { entity: 7, ...later });
    return [await api.cancel(id), await api.cancel({ entity: 7n, state: 'pending', since: new Date(0) })];
  },
  redrive: async (api) => {
    const { id } = await settle(api, 'refuses', 'x');
    return [
      await api.redrive(id, { newKey: true }),
      await api.settled(id),
      await api.redrive({ kind: 'rejected' }),
    ];
  },
  replay: async (api) => {
    const { id } = await settle(api, 'echo', 'x', { entity: 7 });
    const first = await api.replay(id);
    await api.idle();
    return [first, await api.replay({ entity: 7n, since: new Date(0) })];
  },
  retryNow: async (api) => {
    const [a, b, c] = [await putOff(api, 1), await putOff(api, 2), await putOff(api, 3)];
    return [
      await api.retryNow(a),
      await api.settled(a),
      await api.retryNow({ entity: 2n, since: new Date(0) }),
      await api.settled(b),
      await api.destination('busy').retryNow(),
      await api.settled(c),
    ];
  },
  stuck: async (api, clock) => {
    await api.destination('refuses').configure({ stuckAfterMs: 1000 });
    await settle(api, 'refuses', 'x', { entity: 'a/ü' });
    clock.advance(1000);
    await quiet(api);
    const alerts = await api.stuck({ limit: 1 });
    expect(alerts).toMatchObject([{ entity: 'a/ü', lastFailure: { reason: 'no' } }]);
    return [alerts, await api.stats()];
  },
  destination: async (api) => {
    const echo = api.destination('echo');
    const tuned = await echo.configure({ concurrency: 2, retry: { attempts: 3 }, rateLimit: { max: 5 } });
    return [
      tuned,
      await echo.settings,
      await echo.pause(),
      await echo.state,
      await echo.resume(),
      await echo.state,
    ];
  },
  'attempts without a limit': async (api) => {
    const echo = api.destination('echo');
    return [await echo.configure({ retry: { attempts: Number.POSITIVE_INFINITY } }), await echo.settings];
  },
  transitions: async (api) => {
    await api.call('echo', 'x');
    const streams = [{}, { after: 1 }, { entity: 7n, state: ['pending', 'delivered'] }].map((filter) =>
      api.transitions(filter),
    );
    await api.call('echo', 'x', { entity: 7 });
    return Promise.all(streams.map((stream) => take(stream, 2)));
  },
};

const refusals = {
  'an unknown destination': (api) => api.send('crn', 'x'),
  'an unknown option of send': (api) => api.send('echo', 'x', { entitty: 1 }),
  'a Map as the body': (api) => api.send('echo', new Map()),
  'no body': (api) => api.send('echo'),
  'half of a surrogate pair': (api) => api.send('echo', '\uD800'),
  'a version that has lost digits': (api) => api.send('echo', 'x', { entity: 1, version: 2 ** 60 }),
  'an entity in the body that has lost digits': (api) => api.send('orders', { id: 2 ** 60, at: 1 }),
  'a version in the body that has lost digits': (api) =>
    api.send('orders', { id: 1, at: 20260304101500.125 }),
  'a number as a release': (api) => api.send('releases', 'x', { entity: 1, version: 1.1 }),
  'a delay that is not a number': (api) => api.send('echo', 'x', { delayMs: Number.NaN }),
  'an expiry that is not a date': (api) => api.send('echo', 'x', { expiresAt: new Date('soon') }),
  'a credential header': (api) => api.send('echo', 'x', { headers: { authorization: 'a' } }),
  'a selector that finds nothing': (api) => api.send('orders', {}),
  'one bad message of a batch': (api) =>
    api.sendMany(['echo', 'crn'].map((destination) => ({ destination, body: 1 }))),
  'a batch that is not a list': (api) => api.sendMany({ destination: 'echo', body: 1 }),
  'waiting for an unknown id': (api) => api.settled('nothing'),
  'an unknown option of settled': async (api) =>
    api.settled((await api.send('echo', 'x')).id, { timeoutMs: 1 }),
  'an unknown option of idle': (api) => api.idle({ timeoutMs: 1 }),
  'a receipt instead of an id': (api) => api.get({ id: 'a' }),
  'completing what asked for no callback': async (api) => api.complete((await settle(api, 'echo', 'x')).id),
  'completing without an id': (api) => api.complete(undefined),
  'a Map as the reply': async (api) => api.complete(await awaiting(api), new Map()),
  'half of a surrogate pair as the reply': async (api) => api.complete(await awaiting(api), '\uD800'),
  'a fault without a reason': async (api) => api.fail(await awaiting(api), {}),
  'cancelling without an id': (api) => api.cancel(undefined),
  'cancelling what is delivered': async (api) => api.cancel((await settle(api, 'echo', 'x')).id),
  'an unknown filter of cancel': (api) => api.cancel({ destinaton: 'echo' }),
  'retrying without an id': (api) => api.retryNow(undefined),
  'retrying what is delivered': async (api) => api.retryNow((await settle(api, 'echo', 'x')).id),
  'an unknown filter of retryNow': (api) => api.retryNow({ destinaton: 'echo' }),
  'an unknown option of stuck': (api) => api.stuck({ limitt: 1 }),
  'an unknown filter of list': (api) => api.list({ destinaton: 'echo' }),
  'an unknown filter of transitions': (api) => api.transitions({ destinaton: 'echo' }),
  'a cursor beyond the stream': (api) => api.transitions({ after: 9 }).next(),
  'following an unknown destination': (api) => api.transitions({ destination: 'crn' }).next(),
  'NaN attempts': (api) => api.destination('echo').configure({ retry: { attempts: Number.NaN } }),
  'a setting out of range': (api) => api.destination('echo').configure({ concurrency: 0 }),
};

/** What a scenario gives on an embedded broker and on a remote one, each fresh and at the same time of day. */
async function onBoth(scenario) {
  const { url } = await receiver(({ bytes, headers }, response) => {
    response.sendDate = false;
    return { body: bytes, headers: { 'content-type': headers['content-type'] } };
  });
  const destinations = () => ({
    echo: http({ url }),
    orders: handler(({ body }) => body, { entity: 'id', version: 'at' }),
    releases: handler(() => {}, { versionFormat: 'dotted' }),
    job: handler(() => {}, { callback: { timeoutMs: 60_000 } }),
    busy: handler(({ attempt }) => (attempt === 1 ? retryAfter(3_600_000) : 'ok')),
    refuses: handler(() => {
      throw reject('no');
    }),
  });
  const clocks = [new FakeClock(), new FakeClock()];
  const [local, remote] = await Promise.all(clocks.map((clock) => serve(destinations(), { clock })));
  const client = connect({ url: remote.url, token: TOKEN });
  onTestFinished(() => client.close());
  return [await scenario(local.broker, clocks[0]), await scenario(client, clocks[1])];
}

/** Ids and wire keys are random, and Node's bytes are a subclass of the browser's. */
function comparable(value) {
  if (value instanceof Uint8Array) return { bytes: [...value] };
  if (typeof value === 'string') return value.replace(/^[\da-f-]{36}$|\b[\da-z]{22}\b/g, 'random');
  if (Array.isArray(value)) return value.map(comparable);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, comparable(each)]));
}

test.each(Object.entries(results))('the client matches the embedded broker on %s', async (_, scenario) => {
  const [embedded, remote] = await onBoth(scenario);
  expect(comparable(remote)).toEqual(comparable(embedded));
});

test.each(Object.entries(refusals))('both refuse %s, with one code', async (_, scenario) => {
  const [embedded, remote] = await onBoth(async (api) => {
    try {
      await scenario(api);
    } catch ({ name, code, index }) {
      return { name, code, index };
    }
  });
  expect(embedded.name).toBe('LastwordError');
  expect(remote).toEqual(embedded);
});

test('a name that no path can hold rejects the call, and is not thrown from it', async () => {
  const client = connect({ url: (await serve({ echo: handler(() => {}) })).url, token: TOKEN });
  const calls = [client.members(''), client.destination('').stats(), client.destination('..').batches()];
  await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject({ code: 'invalid_option' })));
});
