import { describe, expect, test } from 'vitest';
import { handlerStage, SETTLE_MS } from '../support/ordering.js';

test('both marks outlive delivery, retention and a restart', async () => {
  const s = await handlerStage({}, { retentionMs: 1000 });
  await s.complete(3);
  await s.patch(5);
  await s.succeed('v3');
  await s.succeed('p5');
  while (await s.get('p5')) await s.advance(1000);
  await s.restart();

  expect(await s.entity()).toMatchObject({
    complete: { id: s.id('v3'), version: '3' },
    sent: { id: s.id('p5'), version: '5' },
  });
  expect((await s.patch(2)).state).toBe('superseded');
  expect((await s.patch(4)).state).toBe('faulted');
});

test('the complete mark rises on acceptance, and the sent mark on departure', async () => {
  const s = await handlerStage();
  await s.pause();
  await s.complete(1);
  const { complete, sent } = await s.entity();
  expect({ complete, sent }).toMatchObject({ complete: { version: '1' }, sent: undefined });
  await s.resume();
  expect(await s.entity()).toMatchObject({ complete: { version: '1' }, sent: { version: '1' } });
});

describe('cancelling the holder of the complete mark', () => {
  test.each([
    ['waiting', undefined],
    ['refused for now', 'defer'],
    ['rejected', 'reject'],
  ])('lowers it to the newest complete message sent, if the holder was %s', async (_, ending) => {
    const s = await handlerStage();
    await s.complete(3);
    await s.succeed('v3');
    if (!ending) await s.pause();
    await s.complete(999);
    if (ending) await s[ending]('v999');
    await s.cancel('v999');
    await s.restart();
    await s.resume();

    expect((await s.entity()).complete).toEqual({ id: s.id('v3'), version: '3' });
    expect((await s.complete(2)).state).toBe('superseded');
    expect((await s.complete(4)).state).toBe('sending');
  });

  test.each([
    ['in flight', undefined],
    ['of unknown outcome', 'fail'],
  ])('leaves it, if the holder was %s', async (_, ending) => {
    const s = await handlerStage();
    await s.complete(5);
    if (ending) await s[ending]('v5');
    await s.cancel('v5');
    expect((await s.complete(4)).state).toBe('superseded');
  });

  test('clears it if none was sent, and does not bring back what it superseded', async () => {
    const s = await handlerStage();
    await s.pause();
    await s.complete(2);
    await s.complete(3);
    await s.cancel('v3');
    await s.resume();
    await s.complete(1);
    expect(await s.state('v2')).toBe('superseded');
    expect(s.seen).toEqual(['v1']);
  });
});

describe('forget', () => {
  test('lets a lower version through, across a restart too, and order starts afresh', async () => {
    const s = await handlerStage();
    await s.complete(999);
    await s.succeed('v999');
    await s.forget();
    await s.restart();
    expect((await s.complete(2)).state).toBe('sending');
    expect((await s.complete(1)).state).toBe('superseded');
  });

  test.each([['2027-01-01T00:00:00Z'], [undefined]])(
    'lets the form of version change to %s',
    async (version) => {
      const s = await handlerStage();
      await s.complete(5);
      await s.succeed('v5');
      await expect(s.send('A', { version })).rejects.toMatchObject({ code: 'version_mismatch' });
      await s.forget();
      expect((await s.send('A', { version })).state).toBe('sending');
    },
  );

  test.each(['succeed', 'defer', 'fail'])('is not undone by an attempt in flight (%s)', async (ending) => {
    const s = await handlerStage();
    await s.complete(999);
    await s.forget();
    await s.complete(1);
    expect(s.seen).toEqual(['v999']);
    await s[ending]('v999');
    await s.succeed('v1');
    await s.complete(2);
    expect(s.seen).toEqual(['v999', 'v1', 'v2']);
  });

  test('leaves the wait for a request that may still be running', async () => {
    const s = await handlerStage();
    await s.complete(5);
    await s.cancel('v5');
    await s.forget();
    expect((await s.complete(1)).state).toBe('pending');
    await s.advance(SETTLE_MS);
    expect(s.seen).toEqual(['v5', 'v1']);
  });

  test('leaves other entities their marks', async () => {
    const s = await handlerStage();
    await s.complete(5, { entity: 'y' });
    await s.succeed('v5');
    await s.forget();
    expect((await s.complete(4, { entity: 'y' })).state).toBe('superseded');
  });
});
