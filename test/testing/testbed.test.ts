import { existsSync, readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { handler, http, retryAfter } from '../../src/index.js';
import { openTestbed } from '../../src/testing/index.js';
import { tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { DAY, HOUR, hang, inTurn, manual, SECOND } from '../support/steps.js';

const START = Date.UTC(2027, 0, 1);
const never = () => new Promise(() => {});
const failing = () => Promise.reject(new Error('The CRM is down.'));

async function open(crm, options = {}) {
  const testbed = await openTestbed({ destinations: { crm }, now: START, ...options });
  onTestFinished(testbed.close);
  return testbed;
}

const startsOf = ({ attempts }) => attempts.map(({ startedAt }) => startedAt - START);

describe('advance', () => {
  test('runs forty attempts, each at its own time', async () => {
    const { broker, advance, now } = await open(handler(failing, { retry: { attempts: 40 } }));
    const { id } = await broker.send('crm', 'x');
    await advance(6 * HOUR);

    const message = await broker.get(id);
    const starts = startsOf(message);
    expect(message.fault.kind).toBe('exhausted');
    expect(starts.slice(1).map((start, index) => start - starts[index])).toEqual(
      Array.from({ length: 39 }, (_, index) => Math.min(SECOND * 2 ** index, 600 * SECOND)),
    );
    expect(now()).toBe(START + 6 * HOUR);
  });

  test('waits for the functions of a topic that a schedule publishes to', async () => {
    const to = () => readFile(new URL(import.meta.url)).then(() => ['crm']);
    const schedules = { hourly: { cron: '0 * * * *', topic: 'news', body: 'x' } };
    const { broker, advance } = await open(
      handler(() => {}),
      { topics: { news: { to } }, schedules },
    );
    await advance(3 * HOUR + SECOND);
    expect((await broker.stats()).crm.delivered).toBe(3);
  });

  test('includes what falls due at its end, and nothing later', async () => {
    const { broker, advance } = await open(handler(() => {}));
    const { id } = await broker.send('crm', 'x', { delayMs: HOUR });
    await advance(HOUR - 1);
    expect((await broker.get(id)).state).toBe('pending');
    await advance(1);
    expect((await broker.get(id)).state).toBe('delivered');
  });

  test('waits for real requests, so none times out', async () => {
    const crm = await receiver(inTurn(503, 500, 200));
    const { broker, advance } = await open(http({ url: crm.url }), { patienceMs: 20_000 });
    const { id } = await broker.send('crm', 'x');
    await advance(HOUR);
    expect((await broker.get(id)).attempts.map(({ status }) => status)).toEqual([503, 500, 200]);
  });

  test('by 0 finishes a line of messages whose handler does I/O and sends another', async () => {
    const seen = [];
    const run = async ({ body }) => {
      await readFile(import.meta.filename);
      seen.push(body);
      if (body < 3) await testbed.broker.send('crm', body + 10, { entity: 'x' });
    };
    const testbed = await open(handler(run, { ordering: 'fifo' }));
    await testbed.broker.sendMany([0, 1, 2].map((body) => ({ destination: 'crm', body, entity: 'x' })));
    await testbed.advance(0);
    expect(seen).toEqual([0, 1, 2, 10, 11, 12]);
  });

  test('settles a call that waits for retries', async () => {
    const { broker, advance } = await open(handler(inTurn(retryAfter(HOUR), 'done')));
    const [reply] = await Promise.all([broker.call('crm', 'x'), advance(HOUR)]);
    expect(reply.text()).toBe('done');
  });

  test('sends every tick of a schedule whose body takes I/O', async () => {
    const seen = [];
    const body = ({ at }) => readFile(import.meta.filename).then(() => at.getUTCHours());
    const { advance } = await open(
      handler((message) => void seen.push(message.body)),
      { schedules: { hourly: { cron: '0 * * * *', destination: 'crm', body } } },
    );
    await advance(3 * HOUR);
    expect(seen).toEqual([1, 2, 3]);
  });

  test('lets retention remove what is past it', async () => {
    const { broker, advance } = await open(
      handler(() => {}),
      { retentionMs: HOUR },
    );
    const { id } = await broker.send('crm', 'x');
    await advance(HOUR - 1);
    expect(await broker.get(id)).toBeDefined();
    await advance(1);
    expect(await broker.get(id)).toBeUndefined();
  });

  test('calls that overlap add up', async () => {
    const { advance, now } = await open(handler(failing));
    await Promise.all([advance(HOUR), advance(HOUR)]);
    expect(now()).toBe(START + 2 * HOUR);
  });

  test("works beside the test runner's fake timers", async () => {
    const { broker, advance } = await open(handler(never, { retry: false }), { patienceMs: 1 });
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const { id } = await broker.send('crm', 'x');
    await advance(HOUR);
    expect((await broker.get(id)).state).toBe('faulted');
  });

  test.each([-1, Number.NaN, '5h', undefined])('refuses %s, and works afterwards', async (ms) => {
    const { advance, now } = await open(handler(failing));
    await expect(advance(ms)).rejects.toThrow(/^advance\(\): /);
    await advance(1);
    expect(now()).toBe(START + 1);
  });
});

describe('an attempt that does not answer', () => {
  test('times out forty times within the time of a test', async () => {
    const { broker, advance } = await open(handler(never, { retry: { attempts: 40 } }));
    const { id } = await broker.send('crm', 'x');
    await advance(6 * HOUR);
    const { attempts } = await broker.get(id);
    expect(attempts.map(({ code, durationMs }) => [code, durationMs])).toEqual(
      Array(40).fill(['timeout', 30 * SECOND]),
    );
  });

  test('over HTTP is followed by one that does', async () => {
    const crm = await receiver(inTurn(hang, 200));
    const { broker, advance } = await open(http({ url: crm.url }), { patienceMs: 2000 });
    const { id } = await broker.send('crm', 'x');
    await crm.request();
    await advance(HOUR);
    expect((await broker.get(id)).attempts.map(({ outcome }) => outcome)).toEqual(['unknown', 'success']);
  });

  test('can still be answered by the test before its timeout', async () => {
    const { run, call } = manual();
    const { broker, advance } = await open(handler(run), { patienceMs: 0 });
    const { id } = await broker.send('crm', 'x');
    await advance(10 * SECOND);
    (await call()).resolve();
    await advance(0);
    expect((await broker.get(id)).attempts).toMatchObject([{ outcome: 'success', durationMs: 10 * SECOND }]);
  });

  test("does not hold up the app's own close", async () => {
    const testbed = await open(handler(never), { patienceMs: 0 });
    const { id } = await testbed.broker.send('crm', 'x');
    await testbed.broker.close();
    const broker = await testbed.restart();
    expect((await broker.get(id)).attempts[0].code).toBe('closed');
  });
});

describe('restart', () => {
  test('keeps the store and the clock, and replaces the broker', async () => {
    const testbed = await open(handler(inTurn(retryAfter(HOUR), 'done')));
    const before = testbed.broker;
    const { id } = await before.send('crm', 'x');
    await testbed.advance(SECOND);

    expect(await testbed.restart()).toBe(testbed.broker);
    await testbed.advance(HOUR);
    expect(startsOf(await testbed.broker.get(id))).toEqual([0, HOUR]);
    await expect(before.get(id)).rejects.toMatchObject({ code: 'broker_closed' });
  });

  test('delivers nothing while the broker is down', async () => {
    const testbed = await open(handler(() => {}));
    const { id } = await testbed.broker.send('crm', 'x', { delayMs: HOUR });
    await testbed.restart({ downMs: DAY });
    await testbed.advance(0);
    expect(startsOf(await testbed.broker.get(id))).toEqual([DAY]);
  });
});

describe('the store', () => {
  test('is removed by close, after which nothing can be done', async () => {
    const testbed = await open(handler(never));
    await testbed.broker.send('crm', 'x');
    expect(existsSync(testbed.path)).toBe(true);
    await testbed.close();
    await expect(testbed.advance(1)).rejects.toMatchObject({ code: 'broker_closed' });
    await expect(testbed.restart()).rejects.toMatchObject({ code: 'broker_closed' });
    expect(existsSync(testbed.path)).toBe(false);
  });

  test('is removed by a close that cuts a long advance short', async () => {
    const testbed = await open(handler(failing));
    const advancing = expect(testbed.advance(10_000 * DAY)).rejects.toMatchObject({ code: 'broker_closed' });
    await testbed.close();
    await advancing;
    expect(existsSync(testbed.path)).toBe(false);
  });

  test('is removed by await using', async () => {
    const use = async () => {
      await using testbed = await openTestbed({ destinations: {} });
      return testbed.path;
    };
    expect(existsSync(await use())).toBe(false);
  });

  test("is never the one that the app's options name", async () => {
    const path = join(tempFolder(), 'data');
    const { broker } = await open(
      handler(() => {}),
      { path },
    );
    await broker.send('crm', 'x');
    expect(existsSync(path)).toBe(false);
  });

  test.each([
    [{ destinations: { crm: 'https://crm.example' } }, /destinations\.crm: expected what http\(\)/],
    [{}, /destinations: /],
    [{ destinations: {}, retention: 1 }, /unknown option "retention"/],
    [{ destinations: {}, now: 'noon' }, /^openTestbed\(\): now: /],
  ])('is not left behind by the refusal of %j', async (options, refusal) => {
    const folder = tempFolder();
    for (const name of ['TMPDIR', 'TEMP']) vi.stubEnv(name, folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(openTestbed(options)).rejects.toThrow(refusal);
    expect(readdirSync(folder)).toEqual([]);
  });
});

test('a wait that only advance could end says so', async () => {
  const { broker, advance } = await open(handler(failing, { retry: { attempts: 3 } }));
  const warned = new Promise((resolve) => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(resolve);
    onTestFinished(() => warn.mockRestore());
  });
  await broker.send('crm', 'x');
  const idle = broker.idle();
  expect(await warned).toMatch(/^idle\(\) is still waiting.*advance\(\)/);
  await advance(DAY);
  await idle;
});
