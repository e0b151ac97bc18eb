import { describe, expect, test, vi } from 'vitest';
import { group, handler, http, reject } from '../../src/index.js';
import { open, tempFolder, transition } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { DAY, failed, manual, openTimed, range, SECOND, sendAndSettle, take } from '../support/steps.js';

const ok = () => {};
const handlers = (run = ok, member = {}, options = {}) =>
  group({ resolve: () => handler(run, member), ...options });
const endpoints = (url, member = {}, options = {}) =>
  group({ resolve: (key) => http({ url: `${url}/${key}`, ...member }), network: 'any', ...options });
const toEach = (keys, body = 'x') => keys.map((key) => ({ destination: `hooks/${key}`, body }));

describe('resolve', () => {
  test('is asked once for each member, whose messages then go where it says', async () => {
    const crm = await receiver();
    const resolve = vi.fn(async (key) =>
      http({ url: `${crm.url}/${encodeURIComponent(key)}`, headers: { 'x-api-key': 'hush' } }),
    );
    const broker = await open({ hooks: group({ resolve, network: 'any' }) });
    const keys = ['acme', '4711', 'Ünï/çødé 株式会社', '..'.repeat(400)];
    await Promise.all([...keys, ...keys].map((key) => broker.send(`hooks/${key}`, key)));
    await broker.idle();

    expect(crm.requests.map(({ url }) => decodeURIComponent(url.slice(1))).sort()).toEqual(
      [...keys, ...keys].sort(),
    );
    expect(crm.requests.every(({ url, body }) => decodeURIComponent(url) === `/${body}`)).toBe(true);
    expect(resolve.mock.calls.length).toBeLessThanOrEqual(2 * keys.length);
    expect(Object.keys(await broker.stats())).toEqual(['hooks']);
    expect((await broker.stats()).hooks).toMatchObject({ delivered: 8, health: 'ok', configured: true });
  });

  test('that gives nothing refuses the send, and is asked again for the next', async () => {
    const customers = new Set();
    const broker = await open({
      hooks: group({ resolve: (key) => (customers.has(key) ? handler(ok) : undefined) }),
    });
    await expect(broker.send('hooks/acme', 'x')).rejects.toMatchObject({
      code: 'unknown_destination',
      message: expect.stringContaining('"hooks/acme"'),
    });
    customers.add('acme');
    await expect(broker.sendMany(toEach(['acme', 'nobody']))).rejects.toMatchObject({ index: 1 });
    expect((await broker.list()).items).toEqual([]);
    expect((await sendAndSettle(broker, 'hooks/acme')).state).toBe('delivered');
  });

  test('that throws is tried again for a send, which keeps its turn and its body', async () => {
    const bodies = [];
    const resolve = vi.fn(() =>
      handler(({ body }) => void bodies.push(body), { ordering: 'fifo', entity: 'id' }),
    );
    resolve.mockImplementationOnce(() => Promise.reject(new Error('the database is away')));
    const broker = await open({ hooks: group({ resolve }) });
    const body = { id: 'A', at: new Date(0), lines: [1] };
    const sends = [broker.send('hooks/acme', body)];
    body.lines.push(2);
    sends.push(broker.send('hooks/acme', body));
    await Promise.all(sends);
    await broker.idle();
    expect(bodies).toEqual(
      [[1], [1, 2]].map((lines) => ({ id: 'A', at: '1970-01-01T00:00:00.000Z', lines })),
    );
  });

  test.each([
    ['the database is away', () => Promise.reject(new Error('the database is away'))],
    ['resolve must give what http()', (url) => ({ url })],
    ['deadLetter: "nowhere" is not another destination', () => handler(ok, { deadLetter: 'nowhere' })],
  ])('that goes on failing with "%s" refuses the send, and holds up no other member', async (cause, bad) => {
    const broker = await open({
      hooks: group({ resolve: (key) => (key === 'bad' ? bad(key) : handler(ok)) }),
    });
    let hasEnded = false;
    const refused = broker.send('hooks/bad', 'x').catch((error) => {
      hasEnded = true;
      return error;
    });
    await broker.send('hooks/good', 'x');
    expect(hasEnded).toBe(false);
    expect(await refused).toMatchObject({ code: 'resolve_failed', message: expect.stringContaining(cause) });
  });

  test('that hangs holds up no command about another destination, nor the sends behind that', async () => {
    const { run, call } = manual();
    const { broker } = await openTimed({
      crm: handler(ok),
      hooks: group({ resolve: (key) => run({ body: key }, {}) }),
    });
    const hung = broker.send('hooks/acme', 'x');
    const ofGroup = broker.cancel({ destination: 'hooks' });
    await Promise.all([broker.cancel({ destination: 'crm' }), broker.list({ destination: 'crm' })]);
    expect((await sendAndSettle(broker, 'crm')).state).toBe('delivered');
    expect(await Promise.race([hung, ofGroup, 'waiting'])).toBe('waiting');
    (await call()).resolve(handler(ok));
    await Promise.all([hung, ofGroup]);
  });

  test("keeps a command to the group in its place among the members' sends", async () => {
    const broker = await open({ hooks: group({ resolve: async () => handler(ok) }) });
    const later = { delayMs: DAY };
    await broker.send('hooks/known', 'x', later);
    const [first, , last] = await Promise.all([
      broker.send('hooks/new', 'x', later),
      broker.cancel({ destination: 'hooks', state: 'pending' }),
      broker.send('hooks/known', 'x', later),
    ]);
    expect((await broker.get(first.id)).state).toBe('cancelled');
    expect((await broker.get(last.id)).state).toBe('pending');
  });

  test('that has not answered when the broker closes refuses the send as closed', async () => {
    const broker = await open({ hooks: group({ resolve: () => new Promise(ok) }) });
    const closing = broker.close();
    const sent = (async () => broker.send('hooks/acme', 'x'))();
    await expect(sent).rejects.toMatchObject({ code: 'broker_closed' });
    await closing;
  });

  test('is asked again after reload, and what waits then goes by the new answer', async () => {
    const [before, after] = [await receiver(), await receiver()];
    let { url } = before;
    const broker = await open({ hooks: group({ resolve: () => http({ url }), network: 'any' }) });
    await broker.sendMany(toEach(['a', 'b']));
    await broker.idle();
    await broker.destination('hooks').pause();
    await broker.sendMany(toEach(['a', 'b']));
    url = after.url;
    await broker.destination('hooks/a').reload();
    await broker.destination('hooks').resume();
    await broker.idle();
    expect([before.requests.length, after.requests.length]).toEqual([3, 1]);

    await broker.destination('hooks').reload();
    await sendAndSettle(broker, 'hooks/b');
    expect(after.requests).toHaveLength(2);
  });

  test('is asked again after idling', async () => {
    let tag = 'old';
    const resolve = () => {
      const answer = tag;
      return handler(() => answer);
    };
    const { broker, advance } = await openTimed({ hooks: group({ resolve }) });
    await broker.call('hooks/acme', 'x');
    tag = 'new';
    await advance(10 * SECOND);
    expect((await broker.call('hooks/acme', 'x')).text()).toBe('old');
    await broker.stats();
    await advance(40 * SECOND);
    expect((await broker.call('hooks/acme', 'x')).text()).toBe('new');
  });

  test.each([
    ['gives nothing', () => undefined, { health: 'held', configured: false }],
    [
      'throws',
      () => Promise.reject(new Error('away')),
      { health: 'failing', lastFailure: { code: 'resolve_failed' } },
    ],
  ])(
    'that %s after a restart leaves stored messages waiting, with no attempt spent',
    async (_, bad, shown) => {
      const path = tempFolder();
      const first = await open({ hooks: handlers() }, { path });
      await first.destination('hooks').pause();
      const [{ id }, other] = await first.sendMany(toEach(['acme', 'other']));
      await first.close();

      let isBack = false;
      const resolve = (key) => (isBack || key === 'other' ? handler(ok) : bad());
      const { broker, advance } = await openTimed({ hooks: group({ resolve }) }, { path });
      await broker.destination('hooks').resume();
      await broker.settled(other.id);
      await expect
        .poll(() => broker.destination('hooks/acme').stats())
        .toMatchObject({ ...shown, pending: 1 });
      isBack = true;
      await advance(2 * SECOND);
      expect(await broker.settled(id)).toMatchObject({ state: 'delivered', attempts: [{ number: 1 }] });
    },
  );
});

describe('each member', () => {
  test('has its own order and keys, by its own selectors and format, also before it is resolved again', async () => {
    const [path, seen] = [tempFolder(), []];
    const member = { entity: 'id', version: 'v', versionFormat: 'dotted' };
    const hooks = handlers(({ destination, body }) => void seen.push(`${destination} ${body.v}`), member);
    const first = await open({ hooks }, { path });
    await first.destination('hooks').pause();
    await first.send('hooks/a', { id: 1, v: '1.10' }, { partial: true, idempotencyKey: 'k' });
    await first.send('hooks/a', { id: 1, v: '1.9' }, { partial: true });
    await first.send('hooks/b', { id: 1, v: '1.2' }, { idempotencyKey: 'k' });
    await first.close();

    const broker = await open({ hooks }, { path });
    await broker.destination('hooks').resume();
    await broker.idle();
    expect(seen.filter((each) => each.startsWith('hooks/a'))).toEqual(['hooks/a 1.9', 'hooks/a 1.10']);
    expect((await broker.send('hooks/b', { id: 1, v: '1.1' })).state).toBe('superseded');
    expect((await broker.send('hooks/b', { id: 1, v: '1.2' }, { idempotencyKey: 'k' })).duplicate).toBe(true);
    expect(await broker.entity('hooks/b', 1)).toMatchObject({ sent: { version: '1.2' } });
    await broker.forget('hooks/b', 1);
    expect((await sendAndSettle(broker, 'hooks/b', { id: 1, v: '1.1' })).state).toBe('delivered');
  });

  test('keeps its versionFormat for as long as messages wait that were put in order by it', async () => {
    let versionFormat = 'decimal';
    const broker = await open({ hooks: group({ resolve: () => handler(ok, { versionFormat }) }) });
    const send = (version) => broker.send('hooks/a', 'x', { entity: 1, version });
    await broker.destination('hooks/a').pause();
    await send('1.9');
    versionFormat = 'dotted';
    await broker.destination('hooks/a').reload();
    await expect(send('1.10')).rejects.toMatchObject({ code: 'version_mismatch' });
    await broker.destination('hooks/a').resume();
    await broker.idle();
    expect((await broker.settled((await send('1.10')).id)).state).toBe('delivered');
  });

  test('has its own Retry-After, until retryNow on its group', async () => {
    let isThrottling = true;
    const crm = await receiver(({ url }) =>
      url === '/busy' && isThrottling ? { status: 429, headers: { 'retry-after': '3600' } } : 200,
    );
    const { broker } = await openTimed({ hooks: endpoints(crm.url) });
    await failed(broker, (await broker.send('hooks/busy', 'x')).id);
    expect((await sendAndSettle(broker, 'hooks/calm')).state).toBe('delivered');
    expect((await broker.members('hooks', { health: 'held' })).items).toMatchObject([{ name: 'hooks/busy' }]);
    expect((await broker.stats()).hooks.members).toEqual({ waiting: 1, failing: 1, paused: 0, stuck: 0 });
    isThrottling = false;
    await broker.destination('hooks').retryNow();
    await broker.idle();
  });

  test('has its own breaker', async () => {
    const crm = await receiver(({ url }) => (url === '/down' ? 503 : 200));
    const { broker } = await openTimed({ hooks: endpoints(crm.url, { breaker: { failures: 2 } }) });
    await broker.sendMany(toEach(['down', 'down', 'down']));
    await transition(broker, { destination: 'hooks/down', state: 'retrying' }, 2);
    expect(await broker.destination('hooks/down').stats()).toMatchObject({ state: 'open', pending: 1 });
    expect((await broker.stats()).hooks).toMatchObject({
      state: 'healthy',
      lastFailure: { code: 'HTTP 503' },
    });
    expect((await sendAndSettle(broker, 'hooks/up')).state).toBe('delivered');
  });

  test('has its own pause, which outlasts idling and a restart', async () => {
    const path = tempFolder();
    const first = await openTimed({ hooks: handlers() }, { path });
    await first.broker.destination('hooks/a').pause();
    for (const _ of range(1, 4)) await first.advance(60 * SECOND);
    expect(first.broker.destination('hooks/a').state).toBeUndefined();
    await first.broker.close();

    const broker = await open({ hooks: handlers() }, { path });
    expect(await broker.destination('hooks/a').stats()).toMatchObject({ state: 'paused' });
    const [held, free] = await broker.sendMany(toEach(['a', 'b']));
    await broker.settled(free.id);
    expect((await broker.get(held.id)).state).toBe('pending');
    await broker.destination('hooks/a').resume();
    expect((await broker.settled(held.id)).state).toBe('delivered');
  });

  test('has its own maxBacklog', async () => {
    const broker = await open({ hooks: handlers(ok, {}, { maxBacklog: 2 }) });
    await broker.destination('hooks').pause();
    await expect(broker.sendMany(toEach(['a', 'a', 'a']))).rejects.toMatchObject({ code: 'backlog_full' });
    await broker.sendMany(toEach(['a', 'a', 'b']));
    await expect(broker.send('hooks/a', 'x')).rejects.toThrow(
      'The backlog of "hooks/a" would pass its limit of 2',
    );
    await broker.send('hooks/b', 'x');
  });

  test('keeps its rate limit while it is out of memory', async () => {
    const { broker, advance } = await openTimed({
      hooks: handlers(ok, { rateLimit: { max: 1, perMs: DAY } }),
    });
    await sendAndSettle(broker, 'hooks/a');
    for (const _ of range(1, 4)) await advance(60 * SECOND);
    const { id } = await broker.send('hooks/a', 'x');
    await advance(SECOND);
    expect((await broker.get(id)).state).toBe('pending');
    await advance(DAY);
    await broker.settled(id);
  });

  test('is paused by a 410, which alerts at once and loses nothing', async () => {
    let status = 410;
    const [crm, alerts] = [await receiver(({ url }) => (url === '/gone' ? status : 200)), manual()];
    const { broker, advance } = await openTimed({
      hooks: endpoints(crm.url, {}, { alerts: 'pager' }),
      pager: handler((...call) => void alerts.run(...call)),
    });
    const receipts = await broker.sendMany(toEach(['gone', 'gone', 'here']));
    const alert = { destination: 'hooks/gone', lastFailure: { code: 'HTTP 410' } };
    expect((await alerts.call()).message.body).toMatchObject({ type: 'stuck', ...alert });
    await broker.settled(receipts[2].id);
    await advance(60 * SECOND);
    expect(await broker.stuck()).toMatchObject([alert]);
    expect((await broker.members('hooks', { health: 'paused' })).items).toMatchObject([
      { name: 'hooks/gone', retrying: 1, pending: 1, faulted: 0 },
    ]);
    expect((await broker.members('hooks', { stuck: true })).items).toMatchObject([{ name: 'hooks/gone' }]);
    expect((await broker.members('hooks', { stuck: false })).items).toMatchObject([{ name: 'hooks/here' }]);
    expect(crm.requests).toHaveLength(2);

    status = 200;
    await broker.destination('hooks/gone').resume();
    expect((await alerts.call(2)).message.body).toMatchObject({ type: 'unstuck' });
    await broker.idle();
    expect((await broker.stats()).hooks).toMatchObject({ delivered: 3, members: { stuck: 0 } });
  });

  test('is alerted as stuck by itself, but not while its group is paused', async () => {
    const { broker, advance } = await openTimed({ hooks: handlers(() => Promise.reject(new Error('no'))) });
    await broker.destination('hooks').pause();
    const { id } = await broker.send('hooks/a', 'x');
    await advance(DAY);
    await broker.destination('hooks').resume();
    await failed(broker, id);
    expect(await broker.stuck()).toEqual([]);
    await advance(16 * 60 * SECOND);
    expect(await broker.stuck()).toMatchObject([{ destination: 'hooks/a' }]);
  });

  test('connects only to public addresses, unless its group allows any', async () => {
    const crm = await receiver();
    const hooks = group({ resolve: () => http({ url: crm.url, network: 'any', retry: false }) });
    expect((await sendAndSettle(await open({ hooks }), 'hooks/a')).state).toBe('faulted');
    expect(crm.requests).toEqual([]);
  });

  test('keeps 64 KiB of a reply', async () => {
    const crm = await receiver(() => ({ body: 'x'.repeat(100_000) }));
    const reply = await (await open({ hooks: endpoints(crm.url) })).call('hooks/a', 'x');
    expect([reply.text().length, reply.truncated]).toEqual([65_536, true]);
  });

  test('can be called back', async () => {
    const broker = await open({ hooks: handlers(ok, { callback: { timeoutMs: DAY } }) });
    const { id } = await broker.send('hooks/a', 'x');
    await transition(broker, { id, state: 'awaiting' });
    expect(await broker.complete(id, 'done')).toEqual({ state: 'delivered', applied: true });
  });
});

test("a callback is cut to the group's limit for a member that has not been resolved since a restart", async () => {
  const path = tempFolder();
  const destinations = { hooks: handlers(ok, { callback: { timeoutMs: DAY } }, { maxReplyBytes: 4 }) };
  const first = await open(destinations, { path });
  const { id } = await first.send('hooks/a', 'x');
  await transition(first, { id, state: 'awaiting' });
  await first.destination('hooks').pause();
  await first.close();
  const broker = await open(destinations, { path });
  await broker.complete(id, 'much too long');
  expect((await broker.get(id)).reply.text()).toBe('much');
});

test('a cancel is passed on for a member that has not been resolved since a restart', async () => {
  const [path, cancels] = [tempFolder(), manual()];
  const destinations = {
    hooks: handlers(ok, { callback: { timeoutMs: DAY, cancel: { destination: 'cancels' } } }),
    cancels: handler(cancels.run),
  };
  const first = await open(destinations, { path });
  const { id } = await first.send('hooks/a', 'x');
  await transition(first, { id, state: 'awaiting' });
  await first.destination('hooks').pause();
  await first.close();
  await (await open(destinations, { path })).cancel(id);
  expect((await cancels.call()).message.body).toMatchObject({ id });
});

describe("a group's slots", () => {
  const sendingOf = async (broker, key) => (await broker.destination(`hooks/${key}`).stats()).sending;

  test('go to a member one at first, one more with each success, and half as many after a failure', async () => {
    const crm = manual();
    const { broker } = await openTimed({ hooks: handlers(crm.run, { concurrency: 4 }) });
    await broker.sendMany(toEach(Array(20).fill('a')));
    const after = async (count, end) => {
      const call = await crm.call(count);
      end(call);
      await transition(broker, { id: call.message.id, state: ['delivered', 'retrying'] });
      return sendingOf(broker, 'a');
    };
    await crm.call();
    expect(await sendingOf(broker, 'a')).toBe(1);
    const seen = [];
    for (const count of range(1, 4)) seen.push(await after(count, ({ resolve }) => resolve()));
    for (const count of range(5, 7)) seen.push(await after(count, ({ reject }) => reject(new Error('no'))));
    expect(seen).toEqual([2, 3, 4, 4, 3, 2, 1]);
  });

  test('are taken in turns, so a long backlog does not keep a newcomer waiting', async () => {
    const order = [];
    const broker = await open({
      hooks: handlers(({ destination }) => void order.push(destination.slice(6)), {}, { concurrency: 1 }),
    });
    await broker.destination('hooks').pause();
    await broker.sendMany(toEach([...Array(10).fill('a'), 'b', 'b', 'c']));
    await broker.destination('hooks').resume();
    await broker.idle();
    expect(order.slice(0, 6).sort().join('')).toBe('aaabbc');
  });

  test('are never all taken by members that have earned many and then hang', async () => {
    const hanging = manual();
    const run = (message, context) => (message.body === 'hang' ? hanging.run(message, context) : undefined);
    const { broker } = await openTimed({ hooks: handlers(run, {}, { concurrency: 8 }) });
    const keys = ['a', 'b'].flatMap((key) => Array(20).fill(key));
    await broker.sendMany(toEach(keys));
    await broker.idle();
    await broker.sendMany(toEach(keys, 'hang'));
    await hanging.call(6);
    expect((await sendAndSettle(broker, 'hooks/c')).state).toBe('delivered');
    expect(hanging.calls).toHaveLength(6);
  });

  test('are no more than its concurrency, which configure can raise', async () => {
    const crm = manual();
    const broker = await open({ hooks: handlers(crm.run, {}, { concurrency: 3 }) });
    await broker.sendMany(toEach(range(1, 20)));
    await crm.call(3);
    expect((await broker.stats()).hooks).toMatchObject({ sending: 3, pending: 17, members: { waiting: 20 } });
    broker.destination('hooks').configure({ concurrency: 5 });
    await crm.call(5);
    expect((await broker.stats()).hooks).toMatchObject({ sending: 5 });
    expect(() => broker.destination('hooks').configure({ timeoutMs: 1 })).toThrow('reload()');
    expect(() => broker.destination('hooks/1').configure({ concurrency: 1 })).toThrow('reload()');
  });
});

describe("a group's name", () => {
  async function withFaults() {
    const run = ({ body }) => (body === 'bad' ? reject('no', { code: 'E1' }) : undefined);
    const timed = await openTimed({ hooks: handlers(run, {}, { partitions: 3 }), hooksmith: handler(run) });
    const names = ['hooks/a', 'hooks/b', 'hooks/bb', 'hooksmith'];
    for (const body of ['good', 'bad'])
      await timed.broker.sendMany(names.map((destination) => ({ destination, body, entity: body })));
    await timed.broker.idle();
    return timed;
  }
  const namesIn = (items) => items.map(({ destination, name }) => destination ?? name).sort();

  test('stands for all of its members in list, the stream, faults and blocked', async () => {
    const { broker } = await withFaults();
    const list = async (filter) => namesIn((await broker.list(filter)).items);
    const all = ['hooks/a', 'hooks/b', 'hooks/bb'];
    expect(await list({ destination: 'hooks', state: 'delivered' })).toEqual(all);
    expect(await list({ destination: 'hooks', state: 'faulted' })).toEqual(all);
    expect(await list({ destination: 'hooks', entity: 'good' })).toEqual(all);
    expect(await list({ destination: 'hooks/b' })).toEqual(['hooks/b', 'hooks/b']);
    expect(await list({ destination: 'hooks/b', entity: 'bad' })).toEqual(['hooks/b']);
    expect(await list({ destination: 'hooks/nobody' })).toEqual([]);
    expect(
      namesIn(await take(broker.transitions({ after: 0, destination: 'hooks', state: 'faulted' }), 3)),
    ).toEqual(all);
    expect(await broker.faults()).toContainEqual({
      destination: 'hooks',
      kind: 'rejected',
      code: 'E1',
      reason: expect.any(String),
      count: 3,
    });
    expect(namesIn(await broker.blocked())).toEqual([...all, 'hooksmith']);
    expect(await broker.blocked({ limit: 2 })).toHaveLength(3);
  });

  test('does so in commands, also for members that are out of memory', async () => {
    const { broker, advance } = await withFaults();
    expect(await broker.redrive({ destination: 'hooks/b' })).toMatchObject({ count: 1 });
    await broker.idle();
    expect(await broker.cancel({ destination: 'hooks' })).toMatchObject({ count: 3 });
    for (const _ of range(1, 4)) await advance(60 * SECOND);
    expect(await broker.purge({ destination: 'hooks/a' })).toMatchObject({ count: 2 });
    expect(await broker.purge({ destination: 'hooks', state: 'delivered' })).toMatchObject({ count: 2 });
    expect(await broker.stats()).toMatchObject({
      hooks: { delivered: 0, cancelled: 2, faulted: 0 },
      hooksmith: { delivered: 1, faulted: 1 },
    });
    expect(namesIn((await broker.members('hooks')).items)).toEqual(['hooks/b', 'hooks/bb']);
  });

  test('fails only once no member has succeeded for a minute', async () => {
    const crm = await receiver(({ url }) => (url === '/down' ? 503 : 200));
    const { broker, advance } = await openTimed({ hooks: endpoints(crm.url) });
    await sendAndSettle(broker, 'hooks/up');
    await advance(SECOND);
    const { id } = await broker.send('hooks/down', 'x');
    await failed(broker, id);
    expect((await broker.stats()).hooks).toMatchObject({ health: 'ok', members: { failing: 1 } });
    const again = take(broker.transitions({ id, state: 'retrying', after: 0 }), 2);
    await advance(61 * SECOND);
    await again;
    expect((await broker.stats()).hooks.health).toBe('failing');
  });

  test('is suggested by way of a member, and retryNow lists no member that was only looked up', async () => {
    const broker = await open({ hooks: handlers() });
    await expect(broker.send('hook/c1', 'x')).rejects.toThrow('Did you mean "hooks/c1"?');
    await broker.entity('hooks/nobody', 'A');
    await broker.destination('hooks').retryNow();
    expect((await broker.members('hooks')).items).toEqual([]);
  });

  test("gives one member's dead letters by cause, or one destination's", async () => {
    const { broker } = await withFaults();
    const cause = { kind: 'rejected', code: 'E1', reason: 'no' };
    for (const [destination, count] of Object.entries({ hooks: 3, 'hooks/b': 1, hooksmith: 1 }))
      expect(await broker.faults({ destination })).toEqual([{ destination, ...cause, count }]);
    expect(await broker.faults({ destination: 'hooks/nobody' })).toEqual([]);
    await expect(broker.faults({ destination: 'hook' })).rejects.toMatchObject({
      code: 'unknown_destination',
    });
  });

  test('pauses the health of all its members, and not their state', async () => {
    const { broker } = await withFaults();
    const having = async (health) => namesIn((await broker.members('hooks', { health })).items);
    await broker.destination('hooks').pause();
    expect([await having('paused'), await having('ok')]).toEqual([['hooks/a', 'hooks/b', 'hooks/bb'], []]);
    expect(await broker.destination('hooks/a').stats()).toMatchObject({ health: 'paused', state: 'healthy' });
    await broker.destination('hooks').resume();
    expect(await having('paused')).toEqual([]);
  });

  test("has the reason of a failed resolve, but never that of a message's failure", async () => {
    let isDown = false;
    const member = handler(({ body }) => Promise.reject(new Error(body)));
    const resolve = () => (isDown ? Promise.reject(new Error('db down')) : member);
    const { broker, advance } = await openTimed({ hooks: group({ resolve }) });
    const reason = async () => (await broker.stats()).hooks.lastFailure.reason;
    await failed(broker, (await broker.send('hooks/globex', 'secret')).id);
    expect(await reason()).toBe('At "hooks/globex", whose own last failure has the reason.');
    isDown = true;
    await broker.destination('hooks/globex').reload();
    await advance(10 * SECOND);
    await broker.destination('hooks/globex').reload();
    await expect.poll(reason).toBe('"hooks/globex" could not be resolved: db down.');
  });

  test('lists its members by prefix and in pages', async () => {
    const { broker } = await withFaults();
    const first = await broker.members('hooks', { limit: 2 });
    expect(first).toMatchObject({
      items: [{ name: 'hooks/a', delivered: 1, faulted: 1 }, { name: 'hooks/b' }],
    });
    expect(await broker.members('hooks', { cursor: first.cursor })).toEqual({
      items: [expect.objectContaining({ name: 'hooks/bb' })],
    });
    expect(namesIn((await broker.members('hooks', { prefix: 'b' })).items)).toEqual(['hooks/b', 'hooks/bb']);
    await expect(broker.members('hooksmith')).rejects.toThrow('"hooksmith" is not a group');
  });

  test('takes no message itself, and a name that could not be stored is refused', async () => {
    const broker = await open({ hooks: handlers() });
    await expect(broker.send('hooks', 'x')).rejects.toThrow('"hooks" is a group. Name one of its members');
    await expect(broker.send('hooks/', 'x')).rejects.toMatchObject({ code: 'unknown_destination' });
    await expect(broker.send(`hooks/${'k'.repeat(1024)}`, 'x')).rejects.toMatchObject({
      code: 'limit_exceeded',
    });
    for (const key of ['a\0b', '\ud800'])
      await expect(broker.send(`hooks/${key}`, 'x')).rejects.toMatchObject({ code: 'invalid_option' });
  });

  test('cannot clash with a destination, in the options or in the store', async () => {
    await expect(open({ 'a/b': handlers() })).rejects.toThrow("a group's name cannot have a slash");
    await expect(open({ a: handlers(), 'a/b': handler(ok) })).rejects.toThrow('are the group');
    const path = tempFolder();
    const first = await open({ hooks: handlers(), 'sap/orders': handler(ok) }, { path });
    await Promise.all([first.call('hooks/a', 'x'), first.call('sap/orders', 'x')]);
    await first.close();
    await expect(open({ sap: handlers() }, { path })).rejects.toThrow(
      'the store has the destination "sap/orders"',
    );
    await expect(open({ 'hooks/a': handler(ok) }, { path })).rejects.toThrow(
      'the store has the group "hooks"',
    );
  });

  test('that is no longer configured keeps its messages, which can be seen and cancelled', async () => {
    const path = tempFolder();
    const first = await open({ hooks: handlers() }, { path });
    await first.destination('hooks/a').pause();
    await first.sendMany(toEach(['a', 'a']));
    await first.close();
    const broker = await open({}, { path });
    expect(await broker.stats()).toMatchObject({ hooks: { pending: 2, configured: false } });
    await expect(broker.send('hooks/a', 'x')).rejects.toMatchObject({ code: 'unknown_destination' });
    expect(await broker.cancel({ destination: 'hooks', state: 'pending' })).toMatchObject({ count: 2 });
  });
});

test('a member that has left memory keeps its marks, and retention then leaves nothing of it but those', async () => {
  const { broker, advance, age } = await openTimed({ hooks: handlers(ok, {}, { partitions: 2 }) });
  const keys = range(1, 20);
  await broker.sendMany(toEach(keys).map((each) => ({ ...each, entity: 'e', version: 2 })));
  await broker.idle();
  for (const _ of range(1, 4)) await advance(60 * SECOND);
  expect(keys.map((key) => broker.destination(`hooks/${key}`).state)).toEqual(keys.map(() => undefined));
  expect((await broker.members('hooks')).items).toHaveLength(20);
  await age(8 * DAY);
  expect((await broker.stats()).hooks).toMatchObject({ delivered: 0 });
  expect((await broker.members('hooks')).items).toEqual([]);
  expect((await broker.send('hooks/7', 'x', { entity: 'e', version: 1 })).state).toBe('superseded');
});
