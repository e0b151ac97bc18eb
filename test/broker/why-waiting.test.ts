import { describe, expect, test } from 'vitest';
import { batchHandler, group, handler, http, reject } from '../../src/index.js';
import { explain } from '../../src/model/explain.js';
import { open, tempFolder, transition } from '../support/broker.js';
import { crashImage } from '../support/crash-image.js';
import { receiver } from '../support/receiver.js';
import {
  failed,
  HOUR,
  hang,
  manual,
  openTimed,
  SECOND,
  sendAndSettle,
  sendNumbers,
} from '../support/steps.js';

const slowRetry = { retry: { delayMs: 600 * SECOND, maxDelayMs: 600 * SECOND, jitter: 0 } };

async function stage(destinations, settings) {
  const timed = await openTimed(destinations, settings);
  const { broker, clock } = timed;
  return {
    ...timed,
    send: async (options, to = 'crm') => (await broker.send(to, {}, options)).id,
    why: (id) => broker.whyWaiting(id),
    words: async (id) => explain(await broker.get(id), await broker.whyWaiting(id), clock.now()),
  };
}

async function stageAnswering(answer, options) {
  const { url } = await receiver(typeof answer === 'function' ? answer : () => answer);
  return stage({ crm: http({ url, ...slowRetry, ...options }) });
}

test('a message that does not wait has no reason, and an unknown id is refused', async () => {
  const { broker, why } = await stage({ crm: handler(() => {}) });
  expect(await why((await sendAndSettle(broker, 'crm')).id)).toEqual([]);
  await expect(why('nothing')).rejects.toMatchObject({ code: 'unknown_message' });
});

test('a delay and a date end when they were asked to, and a pause is named before them', async () => {
  const { broker, clock, send, why } = await stage({ crm: handler(() => {}) });
  const delayed = { reason: 'delayed', until: clock.now() + HOUR };
  const ids = [await send({ delayMs: HOUR }), await send({ at: delayed.until })];
  for (const id of ids) expect(await why(id)).toEqual([delayed]);
  await broker.destination('crm').pause();
  expect(await why(ids[0])).toEqual([{ reason: 'paused' }, delayed]);
});

describe('after a failure', () => {
  test('the next attempt is promised only if nothing else holds the message', async () => {
    const { broker, send, words } = await stageAnswering(503);
    const { id } = await failed(broker, await send());
    expect(await words(id)).toBe('Attempt 1 failed (HTTP 503). The next attempt is in 10m 0s.');
    await broker.destination('crm').pause();
    expect(await words(id)).toBe(
      'Attempt 1 failed (HTTP 503). Its destination is paused. Its backoff ends in 10m 0s.',
    );
  });

  test('no attempt is promised after the expiry, and none is made', async () => {
    const { broker, clock, advance, send, why, words } = await stageAnswering(503);
    const { id, dueAt } = await failed(broker, await send({ expiresAt: clock.now() + 60 * SECOND }));
    expect(await why(id)).toEqual([{ reason: 'backoff', until: dueAt, expiresFirst: true }]);
    expect(await words(id)).toMatch(
      /Its backoff ends in 10m 0s. It expires in 1m 0s, before it can be sent.$/,
    );
    await advance(60 * SECOND);
    expect(await broker.settled(id)).toMatchObject({ fault: { kind: 'expired' }, attempts: [{ number: 1 }] });
  });

  test('no attempt is promised before the rate limit allows one', async () => {
    const { broker, clock, send, why } = await stageAnswering(503, { rateLimit: { max: 1, perMs: HOUR } });
    const { id } = await failed(broker, await send());
    expect(await why(id)).toEqual([{ reason: 'rate_limit', until: clock.now() + HOUR }]);
  });

  test.each([
    [429, 'throttled'],
    [409, 'retry_after'],
  ])('a Retry-After on a %i holds it and its next version as %s', async (status, reason) => {
    const { broker, clock, send, why } = await stageAnswering({ status, headers: { 'retry-after': '3600' } });
    const waits = [{ reason, until: clock.now() + HOUR }];
    expect(await why((await failed(broker, await send({ entity: 'a' }))).id)).toEqual(waits);
    expect(await why(await send({ entity: 'a' }))).toEqual(waits);
  });

  test('the next version waits for a request that may still be running', async () => {
    const { broker, clock, send, why } = await stageAnswering(504, { settleMs: HOUR });
    await failed(broker, await send({ entity: 'a' }));
    expect(await why(await send({ entity: 'a' }))).toEqual([
      { reason: 'settling', until: clock.now() + HOUR },
    ]);
  });

  test('an open breaker holds a new message until its probe', async () => {
    const { broker, clock, send, why } = await stageAnswering(503, {
      breaker: { failures: 1, maxDelayMs: 30 * SECOND },
    });
    await failed(broker, await send());
    expect(await why(await send())).toEqual([{ reason: 'breaker', until: clock.now() + 30 * SECOND }]);
  });
});

describe('in its entity', () => {
  test('it is behind a message in flight, and then behind a handler that overran', async () => {
    const work = manual();
    const { advance, send, why } = await stage({ crm: handler(work.run, { timeoutMs: SECOND }) });
    const id = await send({ entity: 'a', version: 1 });
    await work.call();
    const next = await send({ entity: 'a', version: 2 });
    expect(await why(next)).toEqual([{ reason: 'behind', behind: { id, version: '1', state: 'sending' } }]);
    await advance(SECOND);
    expect(await why(next)).toEqual([{ reason: 'overrunning' }]);
    work.calls[0].resolve();
  });

  test('a patch is behind a dead letter', async () => {
    const { broker, send, words } = await stage({ crm: handler(() => reject('No.')) });
    await broker.settled(await send({ entity: 'a', version: 1 }));
    expect(await words(await send({ entity: 'a', version: 2, partial: true }))).toBe(
      'Not sent yet. Version 1 is faulted, and holds the entity.',
    );
  });
});

describe('at a destination that works', () => {
  test('it waits for a slot only if they are all in use', async () => {
    const { send, why } = await stageAnswering(hang, { concurrency: 1 });
    await send();
    expect(await why(await send())).toEqual([{ reason: 'slots', limit: 1 }]);
  });

  test('it waits for the rate limit while slots are free', async () => {
    const { broker, clock, send, why } = await stageAnswering(200, { rateLimit: { max: 1, perMs: HOUR } });
    await broker.settled(await send());
    expect(await why(await send())).toEqual([{ reason: 'rate_limit', until: clock.now() + HOUR }]);
  });

  test('after a crash it waits while another message that may have caused it is tried', async () => {
    const [path, before, after] = [tempFolder(), manual(), manual()];
    const retry = { attempts: 2, delayMs: 0 };
    const crashing = await open({ crm: handler(before.run, { retry }) }, { path });
    const ids = await sendNumbers(crashing, 'crm', 2);
    await before.call(2);
    const broker = await open({ crm: handler(after.run, { retry }) }, { path: await crashImage(path) });
    const { message } = await after.call();
    expect(await broker.whyWaiting(ids.find((id) => id !== message.id))).toEqual([{ reason: 'suspect' }]);
  });

  test.each(['crm', 'hooks/a'])(
    'it waits for a batch of %s, which may fill before it expires',
    async (to) => {
      const crm = batchHandler(() => {}, { max: 2, waitMs: 10 * SECOND });
      const { broker, clock, send, why } = await stage({ crm, hooks: group({ resolve: () => crm }) });
      const id = await send({ expiresAt: clock.now() + SECOND }, to);
      await expect
        .poll(() => why(id), { timeout: 30_000 })
        .toEqual([{ reason: 'batch', until: clock.now() + 10 * SECOND }]);
      await send({}, to);
      expect((await broker.settled(id)).state).toBe('delivered');
    },
  );
});

describe('in a group', () => {
  test('it waits for resolve, and says what came of that', async () => {
    const path = tempFolder();
    const before = await open({ hooks: group({ resolve: () => handler(() => {}) }) }, { path });
    await before.destination('hooks').pause();
    const ids = [];
    for (const key of ['slow', 'broken', 'unknown']) ids.push((await before.send(`hooks/${key}`, 1)).id);
    expect(await before.whyWaiting(ids[0])).toEqual([{ reason: 'group_paused' }]);
    await before.close();

    const resolve = (key) => {
      if (key === 'broken') throw new Error('The directory is down.');
      return key === 'slow' ? new Promise(() => {}) : undefined;
    };
    const { broker, why } = await stage({ hooks: group({ resolve }) }, { path });
    await broker.destination('hooks').resume();
    const failure = { reason: expect.stringContaining('The directory is down.') };
    await expect
      .poll(() => Promise.all(ids.map(why)), { timeout: 30_000 })
      .toMatchObject([
        [{ reason: 'resolving' }],
        [{ reason: 'resolve_failed', failure }],
        [{ reason: 'unknown_member' }],
      ]);
  });

  test('a failure of resolve is not mixed up with that of a request', async () => {
    const work = manual();
    let isDown = false;
    const resolve = () => {
      if (isDown) throw new Error('The directory is down.');
      return handler(work.run);
    };
    const { broker, send, why } = await stage({ hooks: group({ resolve }) });
    const [first, second] = [await send({}, 'hooks/a'), await send({}, 'hooks/a')];
    const call = await work.call();
    isDown = true;
    await broker.destination('hooks/a').reload();
    await expect.poll(() => why(second), { timeout: 30_000 }).toMatchObject([{ reason: 'resolve_failed' }]);
    call.reject(new Error('The receiver is down.'));
    await failed(broker, first);
    expect((await why(second))[0].failure.reason).toContain('The directory is down.');
  });

  test("it waits for its member's slots, or for its group's", async () => {
    const crm = await receiver(hang);
    const hooks = group({ resolve: () => http({ url: crm.url }), network: 'any', concurrency: 1 });
    const { send, why } = await stage({ hooks });
    await send({}, 'hooks/a');
    await crm.request();
    expect(await why(await send({}, 'hooks/a'))).toEqual([{ reason: 'member_slots', limit: 1 }]);
    const other = await send({}, 'hooks/b');
    await expect.poll(() => why(other), { timeout: 30_000 }).toEqual([{ reason: 'group_slots' }]);
  });

  test('behind a dead letter it does not wait for resolve, which nobody has asked', async () => {
    const { broker, send, why } = await stage({
      hooks: group({ resolve: () => handler(() => reject('No.')) }),
    });
    await broker.settled(await send({ entity: 'a' }, 'hooks/a'));
    expect(await why(await send({ entity: 'a', partial: true }, 'hooks/a'))).toMatchObject([
      { reason: 'behind' },
    ]);
  });

  test('a 410 is told from a pause', async () => {
    const { url } = await receiver(() => 410);
    const { broker, send, why } = await stage({
      hooks: group({ resolve: () => http({ url }), network: 'any' }),
    });
    const { id } = await failed(broker, await send({}, 'hooks/a'));
    expect((await why(id))[0]).toEqual({ reason: 'gone' });
  });
});

test('a callback endpoint that is not served is named as the cause', async () => {
  const { url } = await receiver();
  const destinations = { crm: http({ url, callback: { timeoutMs: HOUR } }) };
  const { send, why } = await stage(destinations, { callbackUrl: 'https://public.example' });
  expect(await why(await send())).toEqual([{ reason: 'no_endpoint' }]);
});

test('a destination that is no longer configured is named as the cause', async () => {
  const path = tempFolder();
  const before = await open({ crm: handler(() => {}) }, { path });
  const { id } = await before.send('crm', 1, { delayMs: HOUR });
  await before.close();
  const broker = await open({ erp: handler(() => {}) }, { path });
  expect(await broker.whyWaiting(id)).toEqual([{ reason: 'not_configured' }]);
});

test('a rejection is laid to the receiver only if the request left', async () => {
  const { url } = await receiver(() => 400);
  const { broker, send, words } = await stage({ crm: http({ url: `${url}/{entity}` }) });
  const [unsent, sent] = [
    await broker.settled(await send()),
    await broker.settled(await send({ entity: 1 })),
  ];
  expect([unsent.fault.unsent, sent.fault.unsent]).toEqual([true, undefined]);
  expect(await words(unsent.id)).toMatch(/^It could not be sent just now \(invalid_url\)/);
  expect(await words(sent.id)).toMatch(/^The receiver rejected it just now \(HTTP 400\)/);
});

test.each([
  ['handler', handler(() => reject('No.'))],
  ['batchHandler', batchHandler(() => reject('No.'))],
])("a %s's rejection is the receiver's", async (_, crm) => {
  const { broker, send, words } = await stage({ crm });
  expect(await words((await broker.settled(await send())).id)).toMatch(/^The receiver rejected it/);
});

test('a refused connection that the policy does not retry is not called a rejection by the receiver', async () => {
  const { url, server } = await receiver();
  await new Promise((resolve) => server.close(resolve));
  const { broker, send, words } = await stage({ crm: http({ url, retry: { errors: [] } }) });
  expect(await words((await broker.settled(await send())).id)).toMatch(
    /^It could not be sent .*ECONNREFUSED/,
  );
});

describe("an entity's newest message", () => {
  test('is not the one that arrived last', async () => {
    const broker = await open({ crm: handler(() => {}) });
    const { id } = await sendAndSettle(broker, 'crm', 1, { entity: 'a', version: 10 });
    await sendAndSettle(broker, 'crm', 1, { entity: 'a', version: 9, partial: true });
    expect((await broker.entity('crm', 'a')).newest).toEqual({ id, version: '10' });
  });

  test('may be delayed or cancelled, and after a forget it is what came since', async () => {
    const broker = await open({ crm: handler(() => {}) });
    const newest = async () => (await broker.entity('crm', 'a')).newest.version;
    const { id } = await broker.send('crm', 1, { entity: 'a', version: 5, delayMs: HOUR });
    await sendAndSettle(broker, 'crm', 1, { entity: 'a', version: 4 });
    expect(await newest()).toBe('5');
    await broker.cancel(id);
    expect(await newest()).toBe('5');
    await broker.forget('crm', 'a');
    await sendAndSettle(broker, 'crm', 1, { entity: 'a', version: 1 });
    expect(await newest()).toBe('1');
  });
});

describe("an attempt's batch", () => {
  test('has the messages that left together, also after it was split', async () => {
    const crm = await receiver(({ body }) => (JSON.parse(body).includes(3) ? 400 : 200));
    const broker = await open({ crm: http({ url: crm.url, batch: { max: 4 } }) });
    const ids = await sendNumbers(broker, 'crm', 8);
    await broker.idle();
    const idsIn = async (id, options) => (await broker.batchOf(id, options)).map((each) => each.id);
    expect((await broker.get(ids[3])).attempts.map(({ batch }) => batch.size)).toEqual([4, 2, 1]);
    expect(await idsIn(ids[1], { attempt: 1 })).toEqual(ids.slice(0, 4));
    expect(await idsIn(ids[3], { attempt: 2 })).toEqual(ids.slice(2, 4));
    expect(await idsIn(ids[3])).toEqual([ids[3]]);
    expect(await idsIn(ids[7])).toEqual(ids.slice(4));
  });

  test('is found across the messages that arrived in between', async () => {
    const broker = await open({ crm: batchHandler(() => {}) });
    const ids = await sendNumbers(broker, 'crm', 40, (body) => (body % 39 === 0 ? {} : { delayMs: HOUR }));
    await transition(broker, { state: 'delivered' }, 2);
    for (const id of [ids[0], ids[39]])
      expect((await broker.batchOf(id)).map((each) => each.id)).toEqual([ids[0], ids[39]]);
  });
});

test("an attempt keeps its fault's code, text and detail through a redrive", async () => {
  const broker = await open({
    crm: handler(() => reject('No credit.', { code: 'E7', detail: { limit: 5 } })),
  });
  const { id } = await sendAndSettle(broker, 'crm');
  await broker.redrive(id);
  expect((await broker.settled(id)).attempts[0]).toMatchObject({
    code: 'E7',
    error: 'No credit.',
    detail: '{"limit":5}',
  });
});
