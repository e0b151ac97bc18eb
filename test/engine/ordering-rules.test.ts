import { describe, expect, test } from 'vitest';
import { BACKOFF_MS, handlerStage, httpStage } from '../support/ordering.js';

describe('order', () => {
  test('messages without an entity go side by side, and none replaces another', async () => {
    const s = await handlerStage();
    for (const body of ['A', 'B', 'C']) await s.send(body, { entity: undefined });
    expect(s.seen).toEqual(['A', 'B', 'C']);
  });

  test('patches go one at a time, by version and not by arrival', async () => {
    const s = await handlerStage();
    for (const version of [1, 10, 2, 9]) await s.patch(version);
    expect(s.seen).toEqual(['p1']);
    for (const body of ['p1', 'p2', 'p9', 'p10']) await s.succeed(body);
    expect(s.seen).toEqual(['p1', 'p2', 'p9', 'p10']);
  });

  test('without versions the later arrival is newer', async () => {
    const s = await handlerStage();
    await s.pause();
    for (const body of ['A', 'B', 'C']) await s.send(body);
    await s.resume();
    expect(s.seen).toEqual(['C']);
  });

  test('of equal versions the later arrival is newer, waiting or delivered', async () => {
    const s = await handlerStage();
    await s.pause();
    await s.send('A', { version: 7 });
    await s.send('B', { version: '7.0' });
    await s.resume();
    await s.succeed('B');
    await s.send('C', { version: 7n });
    expect(await s.state('A')).toBe('superseded');
    expect(s.seen).toEqual(['B', 'C']);
  });

  test('a FIFO destination delivers every message, even one that is said to be complete', async () => {
    const s = await handlerStage({ ordering: 'fifo' });
    for (const body of ['A', 'B', 'C']) await s.send(body, { partial: false });
    for (const body of ['A', 'B', 'C']) await s.succeed(body);
    expect(s.seen).toEqual(['A', 'B', 'C']);
  });

  test('a retry keeps its place', async () => {
    const s = await handlerStage();
    await s.complete(1);
    await s.patch(2);
    await s.defer('v1');
    await s.advance(BACKOFF_MS);
    await s.succeed('v1');
    expect(s.seen).toEqual(['v1', 'v1', 'p2']);
  });

  test('a destination whose slots are all taken does not delay another', async () => {
    const s = await handlerStage({ concurrency: 1 }, { names: ['crm', 'erp'] });
    await s.send('A');
    await s.send('B', { entity: 'y' });
    await s.send('C', { destination: 'erp' });
    expect(s.seen).toEqual(['A', 'C']);
  });
});

describe('older than the complete mark', () => {
  test('a patch is superseded too', async () => {
    const s = await handlerStage();
    await s.complete(5);
    expect((await s.patch(4)).state).toBe('superseded');
  });

  test.each(['defer', 'fail', 'reject'])(
    'is superseded after a failure of the holder (%s)',
    async (ending) => {
      const s = await handlerStage();
      await s.complete(5);
      await s[ending]('v5');
      expect((await s.complete(4)).state).toBe('superseded');
      await s.restart();
      expect((await s.complete(3)).state).toBe('superseded');
    },
  );

  test('comes before being older than the sent mark', async () => {
    const s = await handlerStage();
    await s.complete(5);
    await s.succeed('v5');
    await s.patch(7);
    expect((await s.complete(4)).state).toBe('superseded');
    expect((await s.complete(6)).state).toBe('faulted');
  });
});

describe('older than the sent mark', () => {
  test.each([
    ['in flight', undefined],
    ['delivered', 'succeed'],
    ['of unknown outcome', 'fail'],
  ])('faults as out_of_order behind a patch that is %s', async (_, ending) => {
    const s = await handlerStage();
    await s.patch(5);
    if (ending) await s[ending]('p5');
    await s.patch(3);
    await s.complete(4);
    for (const body of ['p3', 'v4']) {
      expect(await s.get(body)).toMatchObject({
        state: 'faulted',
        fault: { kind: 'out_of_order' },
        attempts: [],
      });
    }
  });

  test.each(['defer', 'reject'])(
    'goes ahead of a patch that was certainly not applied (%s)',
    async (ending) => {
      const s = await handlerStage();
      await s.patch(5);
      await s[ending]('p5');
      expect((await s.patch(4)).state).toBe('sending');
    },
  );

  test('an unknown outcome keeps the mark, even if the retry is rejected and then cancelled', async () => {
    const s = await handlerStage();
    await s.patch(5);
    await s.fail('p5');
    await s.advance(BACKOFF_MS);
    await s.reject('p5');
    await s.cancel('p5');
    expect((await s.patch(4)).state).toBe('faulted');
  });

  test('a crash in flight keeps the mark', async () => {
    const s = await handlerStage();
    await s.patch(5);
    await s.crash();
    expect((await s.patch(4)).state).toBe('faulted');
  });

  test('holds nothing and moves no mark, across a restart too', async () => {
    const s = await handlerStage();
    await s.patch(5);
    await s.succeed('p5');
    await s.complete(4);
    await s.restart();

    const { complete, sent } = await s.entity();
    expect({ complete, sent }).toMatchObject({ complete: undefined, sent: { version: '5' } });
    expect((await s.patch(3)).state).toBe('faulted');
    expect((await s.patch(6)).state).toBe('sending');
  });

  test('cannot be redriven over the newer message', async () => {
    const s = await handlerStage();
    await s.patch(5);
    await s.succeed('p5');
    await s.patch(4);
    await expect(s.redrive('p4')).rejects.toMatchObject({ code: 'stale_message' });
    expect(await s.state('p4')).toBe('faulted');
  });

  test('can be redriven once the newer message turns out not to have been applied', async () => {
    const s = await handlerStage();
    await s.patch(5);
    await s.patch(4);
    await s.defer('p5');
    await s.redrive('p4');
    await s.succeed('p4');
    await s.advance(BACKOFF_MS);
    expect(s.seen).toEqual(['p5', 'p4', 'p5']);
  });
});

describe('a complete message in its place', () => {
  test.each([
    ['retrying', 'fail'],
    ['faulted', 'reject'],
  ])('supersedes what is %s, pending or out of order before it, and goes at once', async (_, ending) => {
    const s = await handlerStage();
    await s.patch(2);
    for (const version of [1, 3, 5]) await s.patch(version);
    await s[ending]('p2');

    expect((await s.complete(4)).state).toBe('sending');
    for (const body of ['p1', 'p2', 'p3']) {
      expect(await s.get(body)).toMatchObject({ state: 'superseded', supersededBy: s.id('v4') });
    }
    await s.succeed('v4');
    expect(s.seen).toEqual(['p2', 'v4', 'p5']);
  });

  test('supersedes one that was in flight at a crash', async () => {
    const s = await handlerStage({ settleMs: 0 });
    await s.complete(1);
    await s.complete(2);
    await s.crash();
    expect(await s.state('v1')).toBe('superseded');
    expect(s.seen).toEqual(['v1', 'v2']);
  });

  test('does not bypass the wait that the receiver asked for', async () => {
    const s = await httpStage();
    await s.complete(1);
    await s.answer(1, 500, { 'retry-after': '60' });
    await s.complete(2);
    await s.advance(59_999);
    expect(await s.state('v2')).toBe('pending');
    await s.advance(1);
    expect((await s.server.request(2)).body).toBe('v2');
  });
});

describe('a faulted message', () => {
  async function blocked() {
    const s = await handlerStage();
    await s.send('A', { partial: true });
    await s.send('B', { partial: true });
    await s.reject('A');
    return s;
  }

  test('holds the patches behind it, across a restart too, and no other entity', async () => {
    const s = await blocked();
    await s.restart();
    await s.advance(3_600_000);
    await s.broker.idle();
    await s.send('other', { entity: 'y' });
    expect(await s.entity()).toMatchObject({ state: 'blocked', head: s.id('A'), backlog: 2 });
    expect(s.seen).toEqual(['A', 'other']);
  });

  test('keeps its first arrival when it is redriven', async () => {
    const s = await blocked();
    await s.redrive('A');
    await s.succeed('A');
    expect(s.seen).toEqual(['A', 'A', 'B']);
  });

  test('lets them go when it is cancelled', async () => {
    const s = await blocked();
    await s.cancel('A');
    expect(s.seen).toEqual(['A', 'B']);
  });

  test('does not supersede the patches behind it when it is complete and redriven', async () => {
    const s = await handlerStage();
    await s.send('A');
    await s.send('B', { partial: true });
    await s.reject('A');
    await s.redrive('A');
    await s.succeed('A');
    expect(s.seen).toEqual(['A', 'A', 'B']);
  });
});
