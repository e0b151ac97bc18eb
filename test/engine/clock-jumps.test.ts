import { describe, expect, test } from 'vitest';
import { handler, http } from '../../src/index.js';
import { BACKOFF_MS, handlerStage, httpStage, SETTLE_MS, TIMEOUT_MS } from '../support/ordering.js';
import { receiver } from '../support/receiver.js';
import { DAY, failed, HOUR, inTurn, openTimed, reset, SECOND, sendNumbers } from '../support/steps.js';

const YEAR = 365 * DAY;

describe.each([
  ['ahead', YEAR],
  ['back', -YEAR],
])('with the wall clock set a year %s', (_, byMs) => {
  /** The wait ends after exactly `ms`, though the clock is set meanwhile. */
  async function expectWait(s, ms, hasEnded) {
    await s.step(s.clock.jump(byMs));
    await s.advance(ms - 1);
    expect(await hasEnded()).toBe(false);
    await s.advance(1);
    expect(await hasEnded()).toBe(true);
  }

  test('a timeout lasts timeoutMs', async () => {
    const s = await handlerStage();
    await s.complete(1);
    await expectWait(s, TIMEOUT_MS, () => s.call('v1').signal.aborted);
    expect((await s.get('v1')).attempts).toMatchObject([{ code: 'timeout', durationMs: TIMEOUT_MS }]);
  });

  test('a backoff keeps its length, and dueAt follows the clock', async () => {
    const s = await handlerStage();
    await s.complete(1);
    await s.fail('v1');
    s.clock.jump(byMs);
    expect((await s.get('v1')).dueAt).toBe(s.clock.now() + BACKOFF_MS);
    await expectWait(s, BACKOFF_MS, () => s.seen.length === 2);
  });

  test('a delay keeps its length', async () => {
    const s = await handlerStage();
    await s.complete(1, { delayMs: HOUR });
    await expectWait(s, HOUR, () => s.seen.length === 1);
  });

  test('the next version waits settleMs for a request that may be running', async () => {
    const s = await httpStage();
    await s.complete(1);
    await s.complete(2);
    await s.answer(1, 'cut');
    await expectWait(s, SETTLE_MS, async () => (await s.state('v2')) === 'sending');
  });

  test('a Retry-After holds the destination for as long as it says', async () => {
    const s = await httpStage();
    await s.complete(1);
    await s.answer(1, 429, { 'retry-after': '90' });
    await s.send('other', { entity: 'y' });
    await expectWait(s, 90 * SECOND, async () => (await s.state('other')) === 'sending');
  });

  test('a callback is awaited for its timeoutMs', async () => {
    const s = await handlerStage({ callback: { timeoutMs: HOUR } });
    await s.complete(1);
    await s.succeed('v1');
    await expectWait(s, HOUR, async () => (await s.state('v1')) === 'faulted');
  });

  test('the rate limit neither opens early nor stays shut', async () => {
    const s = await handlerStage({ rateLimit: { max: 1, perMs: 2 * SECOND } });
    await s.send('a');
    await s.send('b', { entity: 'y' });
    await expectWait(s, 2 * SECOND, () => s.seen.length === 2);
  });

  test('an open breaker probes on time', async () => {
    const down = handler(() => Promise.reject(new Error('down')), { breaker: { failures: 1 } });
    const { broker, clock, advance } = await openTimed({ crm: down });
    const [id] = await sendNumbers(broker, 'crm', 1);
    await failed(broker, id);
    clock.jump(byMs);
    await advance(SECOND - 1);
    expect(broker.destination('crm').state).toBe('open');
    await advance(1);
    await failed(broker, id, 2);
  });

  test('what was scheduled meanwhile is on time once the clock is right, also after a restart', async () => {
    const s = await handlerStage();
    s.clock.jump(byMs);
    await s.complete(1);
    await s.fail('v1');
    s.clock.jump(-byMs);
    await s.restart();
    await s.advance(BACKOFF_MS);
    expect(s.seen).toEqual(['v1', 'v1']);
  });

  test('retention neither stops nor takes a message early', async () => {
    const { broker, clock, age } = await openTimed({ crm: handler(() => {}) }, { retentionMs: DAY });
    const { id } = await broker.settled((await broker.send('crm', 'x')).id);
    clock.jump(byMs);
    await age(DAY - HOUR);
    expect(await broker.get(id)).toBeDefined();
    await age(2 * HOUR);
    expect(await broker.get(id)).toBeUndefined();
  });
});

test('at and expiresAt are dates, and follow the wall clock', async () => {
  const s = await handlerStage();
  await s.send('due', { at: s.clock.now() + DAY });
  await s.send('expired', { entity: 'y', delayMs: HOUR, expiresAt: s.clock.now() + DAY });
  s.clock.jump(DAY);
  // The engine notices in its next round, which a look-up brings on.
  await s.step(s.entity());
  expect([await s.state('due'), await s.state('expired')]).toEqual(['sending', 'faulted']);
});

test('a run with the clock in 1970 does not make decades pass once it is right', async () => {
  const s = await handlerStage();
  const back = s.clock.now();
  await s.complete(1, { delayMs: HOUR });
  s.clock.jump(-back);
  await s.restart();
  await s.send('meanwhile', { entity: 'y', delayMs: DAY });
  s.clock.jump(back);
  await s.restart();
  await s.advance(HOUR - 1);
  expect(s.seen).toEqual([]);
  await s.advance(1);
  expect(s.seen).toEqual(['v1']);
});

test('runs that have nothing to do still count the time after a run that was a year ahead', async () => {
  const s = await handlerStage();
  s.clock.jump(YEAR);
  await s.complete(1, { delayMs: HOUR });
  await s.broker.close();
  s.clock.jump(-YEAR);
  for (let run = 0; run < 2; run++) {
    await s.restart();
    await s.broker.close();
    s.clock.advance(HOUR / 2);
  }
  await s.restart();
  expect(s.seen).toEqual(['v1']);
});

test('a clock that is set back does not stretch dedupeWindowMs', async () => {
  const erp = await receiver(inTurn(reset, 200));
  const options = { url: erp.url, dedupeWindowMs: HOUR };
  const { broker, clock, advance } = await openTimed({ erp: http(options) });
  const { id } = await failed(broker, (await broker.send('erp', 'x')).id);
  clock.jump(-DAY);
  await advance(2 * HOUR);
  expect((await broker.settled(id)).fault.kind).toBe('outcome_unknown');
});
