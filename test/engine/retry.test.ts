import { expect, test } from 'vitest';
import { backoffMs } from '../../src/engine/message/retry.js';
import { handler, http, sapRetry } from '../../src/index.js';
import { defaultSettings } from '../../src/model/settings.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { DAY, failed, HOUR, inTurn, openTimed, SECOND, sendAndSettle } from '../support/steps.js';

function fail() {
  throw new Error('down');
}

/** Runs a message that always fails through all its attempts, and returns the waits between them. */
async function waitsOf(retry, chance = 0) {
  const { broker, clock, advance } = await openTimed({ crm: handler(fail, { retry }) });
  clock.chance = chance;
  const { id } = await broker.send('crm', 'x');
  for await (const { to } of broker.transitions({ after: 0, state: ['retrying', 'faulted'] })) {
    if (to === 'faulted') break;
    await advance((await broker.get(id)).dueAt - clock.now());
  }
  const { attempts } = await broker.get(id);
  return attempts.slice(1).map(({ startedAt }, index) => startedAt - attempts[index].startedAt);
}

test('waits grow by the factor up to maxDelayMs, and attempts counts the first request too', async () => {
  expect(await waitsOf({ attempts: 6, delayMs: 100, factor: 3, maxDelayMs: 1000 })).toEqual([
    100, 300, 900, 1000, 1000,
  ]);
});

test('the default waits add up to about five hours in 40 attempts', async () => {
  const waits = await waitsOf({ attempts: defaultSettings.retry.attempts });
  expect(waits).toHaveLength(39);
  expect(waits.slice(0, 3)).toEqual([1000, 2000, 4000]);
  expect(waits.at(-1)).toBe(600_000);
  expect(Math.round(waits.reduce((sum, wait) => sum + wait) / HOUR)).toBe(5);
});

test('sapRetry makes five requests 30 s apart, whatever chance says', async () => {
  expect(await waitsOf(sapRetry, 0.9)).toEqual([30_000, 30_000, 30_000, 30_000]);
});

test('jitter varies a wait without passing maxDelayMs', async () => {
  expect(await waitsOf({ attempts: 4, maxDelayMs: 2000, jitter: 0.5 }, 0.5)).toEqual([750, 1500, 1500]);
});

test('a retry leaves at its due time and not a millisecond before', async () => {
  const { broker, advance } = await openTimed({ crm: handler(inTurn(fail, 'ok')) });
  const { id } = await broker.send('crm', 'x');
  await failed(broker, id);
  await advance(SECOND - 1);
  expect(await broker.get(id)).toMatchObject({ state: 'retrying', attempts: [{ number: 1 }] });
  await advance(1);
  expect((await broker.settled(id)).state).toBe('delivered');
});

test('retry: false is one attempt', async () => {
  const crm = await receiver(() => 503);
  const broker = await open({ crm: http({ url: crm.url, retry: false }) });
  expect(await sendAndSettle(broker, 'crm')).toMatchObject({
    state: 'faulted',
    fault: { kind: 'exhausted', code: 'HTTP 503' },
  });
  expect(crm.requests).toHaveLength(1);
});

test('each attempt is traced with its start, duration, outcome, status, excerpt and next due time', async () => {
  const slowRefusal = () => {
    clock.advance(250);
    return { status: 503, body: 'maintenance' };
  };
  const crm = await receiver(inTurn(slowRefusal, 201));
  const { broker, clock, advance } = await openTimed({ crm: http({ url: crm.url }) });
  const start = clock.now();
  const { id } = await broker.send('crm', 'x');
  await failed(broker, id);
  await advance(SECOND);
  expect((await broker.settled(id)).attempts).toMatchObject([
    {
      number: 1,
      startedAt: start,
      durationMs: 250,
      outcome: 'transient',
      status: 503,
      excerpt: 'maintenance',
      nextAt: start + 1250,
    },
    { number: 2, startedAt: start + 1250, durationMs: 0, outcome: 'success', status: 201 },
  ]);
});

test('a message that expires during its backoff faults then, and is not sent again', async () => {
  const { broker, clock, advance } = await openTimed({ crm: handler(fail) });
  const { id } = await broker.send('crm', 'x', { expiresAt: clock.now() + 400 });
  await failed(broker, id);
  await advance(400);
  expect(await broker.get(id)).toMatchObject({ fault: { kind: 'expired' }, attempts: [{ number: 1 }] });
});

test('a 30-day delay, backoff or timeout does not fire early on real timers', async () => {
  const broker = await open({
    delayed: handler(() => {}),
    failing: handler(fail, { retry: { delayMs: 30 * DAY } }),
    slow: handler(() => new Promise(() => {}), { timeoutMs: 30 * DAY }),
  });
  await broker.send('delayed', 'x', { delayMs: 30 * DAY });
  await broker.send('slow', 'x');
  await failed(broker, (await broker.send('failing', 'x')).id);
  // Node fires an overlong timer after 1 ms, so it would come before this one.
  await broker.call('delayed', 'x', { delayMs: 20 });
  expect((await broker.list({ order: 'oldest' })).items).toMatchObject([
    { state: 'pending', attempts: [] },
    { state: 'sending', attempts: [{ number: 1 }] },
    { state: 'retrying', attempts: [{ number: 1 }] },
    { state: 'delivered' },
  ]);
});

test.each([
  [1000, 600_000],
  [0, 0],
])('the wait after attempt 2,000 is finite with delayMs %i', (delayMs, expected) => {
  expect(backoffMs({ delayMs, factor: 2, maxDelayMs: 600_000, jitter: 0.2 }, 2000, 0)).toBe(expected);
});
