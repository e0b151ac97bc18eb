import { describe, expect, test } from 'vitest';
import { BACKOFF_MS, handlerStage, SETTLE_MS } from '../support/ordering.js';

// Ways in which other queues have been reported to lose their order.

test('a FIFO entity keeps its order through two failures and a restart during the backoff', async () => {
  const s = await handlerStage({ ordering: 'fifo' });
  for (const body of ['A', 'B', 'C']) await s.send(body);
  await s.fail('A');
  await s.advance(BACKOFF_MS);
  await s.fail('A');
  await s.restart();
  expect(s.seen).toEqual(['A', 'A']);

  await s.advance(BACKOFF_MS);
  for (const body of ['A', 'B', 'C']) await s.succeed(body);
  expect(s.seen).toEqual(['A', 'A', 'A', 'B', 'C']);
});

test.each([
  ['succeed', 'delivered'],
  ['fail', 'superseded'],
  ['defer', 'superseded'],
  ['reject', 'superseded'],
])('of two versions behind one in flight only the newer is sent (%s: %s)', async (ending, state) => {
  const s = await handlerStage();
  for (const version of [1, 2, 3]) await s.complete(version);
  expect(await s.get('v2')).toMatchObject({ state: 'superseded', supersededBy: s.id('v3') });
  expect(s.call('v1').signal.aborted).toBe(false);
  expect(s.seen).toEqual(['v1']);

  await s[ending]('v1');
  await s.succeed('v3');
  await s.advance(10 * BACKOFF_MS);
  expect(await s.state('v1')).toBe(state);
  expect(s.seen).toEqual(['v1', 'v3']);
});

describe('v4 after v5 is never sent, and its receipt says so', () => {
  async function expectDropped(s, receipt) {
    expect(receipt.state).toBe('superseded');
    expect(await s.get('v4')).toMatchObject({ supersededBy: s.id('v5'), attempts: [] });
    await s.resume();
    await s.succeed('v5');
    expect(s.seen).toEqual(['v5']);
  }

  test('while v5 waits for the same commit', async () => {
    const s = await handlerStage();
    const [, receipt] = await Promise.all([s.complete(5), s.complete(4)]);
    await expectDropped(s, receipt);
  });

  test('while v5 is being committed', async () => {
    const s = await handlerStage();
    await s.step();
    const sending = s.complete(5);
    // The commit starts on the next turn, and cannot end in that same turn.
    await s.clock.nextTurn();
    expect(s.id('v5')).toBeUndefined();
    const [receipt] = await Promise.all([s.complete(4), sending]);
    await expectDropped(s, receipt);
  });

  test('while v5 is queued', async () => {
    const s = await handlerStage();
    await s.pause();
    await s.complete(5);
    await expectDropped(s, await s.complete(4));
  });

  test('while v5 is in flight', async () => {
    const s = await handlerStage();
    await s.complete(5);
    await expectDropped(s, await s.complete(4));
  });

  test('once v5 is delivered', async () => {
    const s = await handlerStage();
    await s.complete(5);
    await s.succeed('v5');
    await expectDropped(s, await s.complete(4));
  });

  test('once v5 is purged, and the broker restarted', async () => {
    const s = await handlerStage({}, { retentionMs: 1000 });
    await s.complete(5);
    await s.succeed('v5');
    while (await s.get('v5')) await s.advance(1000);
    await s.restart();
    await expectDropped(s, await s.complete(4));
  });
});

test('1,000 messages behind a failing head do not delay another entity', async () => {
  const s = await handlerStage({ ordering: 'fifo', concurrency: 1 });
  await s.send('head');
  await s.broker.sendMany(
    Array.from({ length: 1000 }, (_, body) => ({ destination: 'crm', body, entity: 'x' })),
  );
  await s.fail('head');

  expect((await s.send('other', { entity: 'y' })).state).toBe('sending');
  expect(s.seen).toEqual(['head', 'other']);
});

describe('a complete message is delivered, and nothing is left holding the entity', () => {
  async function expectFree(s) {
    await s.succeed('v2');
    expect(await s.state('v2')).toBe('delivered');
    const { state, backlog, head, heldUntil } = await s.entity();
    expect([state, backlog, head, heldUntil]).toEqual(['idle', 0, undefined, undefined]);
    expect((await s.complete(3)).state).toBe('sending');
  }

  test('after the head is cancelled in its backoff', async () => {
    const s = await handlerStage();
    await s.complete(1);
    await s.fail('v1');
    await s.cancel('v1');
    await s.complete(2);
    await expectFree(s);
  });

  test('after the head is cancelled in flight, though its handler never ends', async () => {
    const s = await handlerStage();
    await s.complete(1);
    await s.cancel('v1');
    await s.complete(2);
    await s.advance(SETTLE_MS);
    await expectFree(s);
  });

  test('after the head expires', async () => {
    const s = await handlerStage();
    await s.complete(1, { expiresAt: s.clock.now() + 10 });
    await s.fail('v1');
    await s.advance(10);
    expect((await s.get('v1')).fault.kind).toBe('expired');
    await s.complete(2);
    await expectFree(s);
  });

  test('after a crash during the last attempt of the head', async () => {
    const s = await handlerStage({ retry: false });
    await s.complete(1);
    await s.crash();
    expect(await s.state('v1')).toBe('faulted');
    await s.complete(2);
    await s.advance(SETTLE_MS);
    await expectFree(s);
  });
});

test.each([
  ['crm', '1', 'erp', '1'],
  ['a:b', 'c', 'a', 'b:c'],
  ['a\0b', 'c', 'a', 'b\0c'],
  ['a","b', 'c', 'a', 'b","c'],
  ['crm', 'x', 'crm', 'X'],
  ['crm', '1', 'crm', '01'],
])('(%j, %j) and (%j, %j) are independent', async (destination, entity, otherDestination, otherEntity) => {
  const s = await handlerStage({}, { names: [destination, otherDestination] });
  const other = { destination: otherDestination, entity: otherEntity };
  await s.complete(5, { destination, entity });
  expect((await s.complete(1, other)).state).toBe('sending');
  await s.succeed('v1');
  await s.succeed('v5');

  await s.restart();
  expect((await s.complete(2, other)).state).toBe('sending');
  expect((await s.complete(3, { destination, entity })).state).toBe('superseded');
});

test('a faulted version cannot be redriven over a newer one that was delivered', async () => {
  const s = await handlerStage();
  await s.complete(1);
  await s.reject('v1');
  await s.complete(2);
  await s.succeed('v2');

  await expect(s.redrive('v1')).rejects.toMatchObject({ code: 'stale_message' });
  await s.step();
  expect(s.seen).toEqual(['v1', 'v2']);
});

test('a message that fails after a redrive can be redriven again', async () => {
  const s = await handlerStage();
  await s.complete(1);
  await s.reject('v1');
  await s.redrive('v1');
  await s.reject('v1');
  await s.redrive('v1');
  await s.succeed('v1');

  expect(s.seen).toEqual(['v1', 'v1', 'v1']);
  expect(await s.state('v1')).toBe('delivered');
});
