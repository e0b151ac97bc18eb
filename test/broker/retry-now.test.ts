import { describe, expect, test } from 'vitest';
import { forBad, MINUTE, withService } from '../support/service.js';

const wait = (status) => () => [status, { 'retry-after': '86400' }];

describe.each([
  ['of a destination', (broker) => broker.destination('crm').retryNow()],
  ['with a filter', (broker) => broker.retryNow({ destination: 'crm' })],
])('retryNow %s', (_, retryNow) => {
  async function mended(s) {
    s.service.answer = () => 200;
    await retryNow(s.bed.broker);
    await s.advance(0);
    return s.stats();
  }

  test('ends backoffs and the wait of an open breaker', async () => {
    const s = await withService(() => 'unreachable');
    await s.sendMany(100);
    await s.advance(5 * MINUTE);
    expect(await mended(s)).toMatchObject({ delivered: 100, state: 'healthy' });
  });

  test.each([429, 500])('ends a Retry-After that came with %i, also for a newer version', async (status) => {
    const s = await withService(wait(status));
    await s.send('x', { version: 1 }).then(() => s.advance(0));
    await s.send('x', { version: 2 });
    expect(await mended(s)).toMatchObject({ delivered: 1, health: 'ok' });
  });

  test('ends no settleMs wait, no delay and no pause', async () => {
    const s = await withService(() => 504);
    await s.send('x', { version: 1 }).then(() => s.advance(0));
    await Promise.all([s.send('x', { version: 2 }), s.send('y', { delayMs: MINUTE })]);
    expect(await mended(s)).toMatchObject({ delivered: 0, pending: 2 });
    await s.bed.broker.destination('crm').pause();
    await s.advance(MINUTE);
    expect(await mended(s)).toMatchObject({ delivered: 0, state: 'paused' });
  });

  test('counts after a restart, and a later Retry-After holds again', async () => {
    const s = await withService(wait(500));
    await s.send('x', { version: 1 }).then(() => s.advance(0));
    await s.bed.broker.destination('crm').pause();
    await retryNow(s.bed.broker);
    await s.bed.restart();
    await s.bed.broker.destination('crm').resume();
    await s.advance(0);
    await s.send('x', { version: 2 });
    await s.advance(MINUTE);
    expect(s.service.requests.map(({ version }) => version)).toEqual(['1', '1']);
  });
});

test('that of a destination also frees an entity that has nothing waiting', async () => {
  const s = await withService(wait(500));
  const id = await s.send('x');
  await s.advance(0);
  await s.bed.broker.cancel(id);
  await s.bed.broker.destination('crm').retryNow();
  expect((await s.bed.broker.send('crm', 'x', { entity: 'x' })).state).toBe('sending');
});

test('with an id, that message is the probe, and the others keep their backoff', async () => {
  const s = await withService(() => 'unreachable');
  const [, , , { id }] = await s.sendMany(50, 'bad');
  await s.advance(5 * MINUTE);
  s.service.requests.length = 0;
  expect(await s.bed.broker.retryNow(id)).toEqual({ count: 1, refused: 0 });
  await s.advance(0);
  expect(s.service.requests.map((request) => request.id)).toEqual([id]);
});

test('a dead letter is refused, with the remedy', async () => {
  const s = await withService(forBad(400));
  const { id } = await s.bed.broker.settled(await s.send('bad'));
  await expect(s.bed.broker.retryNow(id)).rejects.toMatchObject({
    code: 'invalid_state',
    message: expect.stringContaining('Redrive'),
  });
});
