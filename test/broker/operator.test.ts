import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { handler, http, reject } from '../../src/index.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { DAY, failed, HOUR, hang, openTimed, sendAndSettle, sendNumbers } from '../support/steps.js';

/** Rejects everything, with the body as its code, until it is mended. */
async function broken() {
  const service = { mended: false };
  const run = ({ body }) => service.mended || reject('no', { code: body });
  return { ...(await openTimed({ crm: handler(run), erp: handler(run) })), service };
}

describe('cancel', () => {
  test('a delayed or retrying message that is cancelled is never sent again', async () => {
    const crm = await receiver(() => 503);
    const { broker, advance } = await openTimed({ crm: http({ url: crm.url }) });
    const delayed = await broker.send('crm', 'x', { delayMs: HOUR });
    const retrying = await failed(broker, (await broker.send('crm', 'x')).id);
    for (const { id } of [delayed, retrying]) await broker.cancel(id);
    await advance(DAY);
    expect((await broker.list()).items).toMatchObject([
      { state: 'cancelled', attempts: { length: 1 } },
      { state: 'cancelled', attempts: [] },
    ]);
  });

  test('a request in flight is dropped, traced as unknown, and frees its slot', async () => {
    const crm = await receiver(hang);
    const broker = await open({ crm: http({ url: crm.url, concurrency: 1 }) });
    const [id] = await sendNumbers(broker, 'crm', 2);
    await Promise.all([once((await crm.request()).response, 'close'), broker.cancel(id)]);
    expect(await broker.get(id)).toMatchObject({ state: 'cancelled', attempts: [{ outcome: 'unknown' }] });
    expect((await crm.request(2)).body).toBe('1');
  });

  test('cancelling twice is harmless', async () => {
    const { broker } = await broken();
    const { id } = await sendAndSettle(broker, 'crm');
    await Promise.all([broker.cancel(id), broker.cancel(id)]);
    expect((await broker.stats()).crm).toMatchObject({ cancelled: 1, faulted: 0 });
  });

  test.each([
    ['no state', { destination: 'crm' }, { faulted: 0, pending: 1 }, 1],
    ['state: undefined', { destination: 'crm', state: undefined }, { faulted: 0, pending: 1 }, 1],
    ["state: 'pending'", { state: 'pending' }, { faulted: 1, pending: 0 }, undefined],
  ])('a filter with %s cancels only what it should', async (_, filter, left, leftOut) => {
    const { broker } = await broken();
    await sendAndSettle(broker, 'crm');
    await broker.send('crm', 'x', { delayMs: HOUR });
    const tally = await broker.cancel(filter);
    expect((await broker.stats()).crm).toMatchObject(left);
    expect(tally).toEqual({ count: 1, refused: 0, leftOut });
  });
});

describe('redrive', () => {
  test('it gives a fresh set of attempts, and keeps the trace', async () => {
    const crm = await receiver(() => (crm.requests.length < 4 ? 503 : 200));
    const broker = await open({ crm: http({ url: crm.url, retry: { attempts: 2, delayMs: 0 } }) });
    const { id } = await sendAndSettle(broker, 'crm');
    await broker.redrive(id);
    const { state, fault, attempts } = await broker.settled(id);
    expect([state, fault]).toEqual(['delivered', undefined]);
    expect(attempts.map(({ status }) => status)).toEqual([503, 503, 503, 200]);
  });

  test('an expired message is delivered', async () => {
    const { broker, clock, service } = await broken();
    const { id, fault } = await sendAndSettle(broker, 'crm', 'x', { expiresAt: clock.now() });
    expect(fault.kind).toBe('expired');
    service.mended = true;
    await broker.redrive(id);
    expect((await broker.settled(id)).state).toBe('delivered');
  });

  test.each([
    [{}, ['E1', 'E2', 'E3']],
    [{ destination: 'crm' }, ['E1', 'E2']],
    [{ entity: 'b' }, ['E2']],
    [{ code: 'E3' }, ['E3']],
    [{ kind: 'exhausted' }, []],
  ])('the filter %j takes %j', async (filter, expected) => {
    const { broker, service } = await broken();
    const messages = [
      await sendAndSettle(broker, 'crm', 'E1', { entity: 'a' }),
      await sendAndSettle(broker, 'crm', 'E2', { entity: 'b' }),
      await sendAndSettle(broker, 'erp', 'E3'),
    ];
    service.mended = true;
    expect(await broker.redrive(filter)).toEqual({ count: expected.length, refused: 0 });
    const settled = await Promise.all(messages.map(({ id }) => broker.settled(id)));
    expect(settled.filter(({ state }) => state === 'delivered').map(({ body }) => body)).toEqual(expected);
  });

  test('a filter takes each of many messages once, though they fault again meanwhile', async () => {
    const { broker } = await broken();
    await sendNumbers(broker, 'crm', 600);
    await broker.idle();
    expect(await broker.redrive({})).toEqual({ count: 600, refused: 0 });
    await broker.idle();
    const { items } = await broker.list({ limit: 1000 });
    expect(items.map(({ attempts }) => attempts.length)).toEqual(Array(600).fill(2));
  });

  test('a filter counts a stale message as refused, and carries on', async () => {
    const { broker, service } = await broken();
    service.mended = true;
    await broker.call('crm', 'x', { entity: 'a', version: 2, partial: true });
    await sendAndSettle(broker, 'crm', 'x', { entity: 'a', version: 1, partial: true });
    service.mended = false;
    await sendAndSettle(broker, 'crm');
    expect(await broker.redrive({})).toEqual({ count: 1, refused: 1 });
  });
});

test.each(['cancel', 'redrive'])(
  '%s refuses a delivered message, an unknown id and no target',
  async (command) => {
    const broker = await open({ crm: handler(() => {}) });
    const { id } = await sendAndSettle(broker, 'crm');
    await expect(broker[command](id)).rejects.toMatchObject({ code: 'invalid_state' });
    await expect(broker[command]('nonsense')).rejects.toMatchObject({ code: 'unknown_message' });
    await expect(broker[command](undefined)).rejects.toMatchObject({ code: 'invalid_option' });
    expect((await broker.get(id)).state).toBe('delivered');
  },
);
