import { Level } from 'level';
import { expect, test } from 'vitest';
import { handler, reject, retryAfter } from '../../src/index.js';
import { subfolderOf } from '../../src/store/level/layout.js';
import { tempFolder } from '../support/broker.js';
import { DAY, HOUR, openTimed, sendAndSettle, sendNumbers } from '../support/steps.js';

const destinations = { crm: handler(({ body }) => (body === 'bad' ? reject('no') : 'ok')) };

test('delivered, superseded and cancelled messages are kept for 7 days', async () => {
  const { broker, age } = await openTimed(destinations);
  const { id } = await sendAndSettle(broker, 'crm', 'x', { entity: 'a', version: 2 });
  await broker.send('crm', 'x', { entity: 'a', version: 1 });
  await broker.cancel((await sendAndSettle(broker, 'crm', 'bad')).id);
  await age(7 * DAY - HOUR);
  expect((await broker.list()).items).toHaveLength(3);
  await age(2 * HOUR);
  expect((await broker.list()).items).toEqual([]);
  expect(await broker.get(id)).toBeUndefined();
  expect((await broker.stats()).crm).toMatchObject({ delivered: 0, superseded: 0, cancelled: 0 });
});

test('faulted and waiting messages stay, and so do marks', async () => {
  const { broker, age } = await openTimed(destinations, { retentionMs: HOUR });
  await broker.call('crm', 'x', { entity: 'a', version: 2 });
  const faulted = await sendAndSettle(broker, 'crm', 'bad');
  const waiting = await broker.send('crm', 'later', { delayMs: 30 * DAY });
  await age(20 * DAY);
  expect(await broker.get(faulted.id)).toEqual(faulted);
  expect(await broker.get(waiting.id)).toMatchObject({ state: 'pending', body: 'later' });
  expect((await broker.entity('crm', 'a')).complete.version).toBe('2');
});

test('what passed retention while the broker was closed goes, though its destination is gone too', async () => {
  const path = tempFolder();
  const { broker: first, clock } = await openTimed(destinations, { path });
  const { id } = await sendAndSettle(first, 'crm');
  await first.close();
  clock.advance(8 * DAY);
  const { broker, age } = await openTimed({ erp: handler(() => {}) }, { path, clock });
  await age(HOUR);
  expect(await broker.get(id)).toBeUndefined();
});

test('nothing of a removed message stays in the store', async () => {
  const crm = handler(({ attempt }) => (attempt === 1 ? retryAfter(0) : 'a reply'), { concurrency: 100 });
  const path = tempFolder();

  async function keysAfter(count) {
    const { broker, age } = await openTimed({ crm }, { path });
    await sendNumbers(broker, 'crm', count, (body) => ({ idempotencyKey: `k${body}` }));
    await broker.call('crm', 'x', { entity: 'a' });
    await broker.idle();
    await age(8 * DAY);
    await broker.close();
    const db = new Level(subfolderOf(path));
    const keys = await db.keys().all();
    await db.close();
    return keys.length;
  }

  const afterOne = await keysAfter(1);
  expect(await keysAfter(700)).toBe(afterOne);
});
