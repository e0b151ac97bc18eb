import { describe, expect, test } from 'vitest';
import { BACKOFF_MS, handlerStage, httpStage, SETTLE_MS, TIMEOUT_MS } from '../support/ordering.js';

/** `sending` is on disk before a request leaves, so a message that is pending has not left. */
async function expectHeld(s, body, ms) {
  await s.advance(ms - 1);
  expect(await s.state(body)).toBe('pending');
  await s.advance(1);
  expect(await s.state(body)).toBe('sending');
}

async function inFlight() {
  const s = await httpStage();
  await s.complete(1);
  await s.server.request(1);
  return s;
}

describe('settleMs', () => {
  test.each([
    ['a timeout', (s) => s.advance(TIMEOUT_MS)],
    ['a lost connection', (s) => s.answer(1, 'cut')],
    ['a 502', (s) => s.answer(1, 502)],
    ['a 504', (s) => s.answer(1, 504)],
    ['a cancel in flight', (s) => s.cancel('v1')],
    ['a crash', (s) => s.crash()],
    ['a close without grace', (s) => s.restart()],
  ])('holds the next message after %s', async (_, end) => {
    const s = await inFlight();
    await end(s);
    await s.complete(2);
    await expectHeld(s, 'v2', SETTLE_MS);
    expect((await s.server.request(2)).body).toBe('v2');
  });

  test.each([200, 400, 429, 500, 503])('holds nothing after a %i, which ends the request', async (status) => {
    const s = await inFlight();
    await s.answer(1, status);
    expect((await s.complete(2)).state).toBe('sending');
  });

  test('does not hold the retry, and stands even if that succeeds', async () => {
    const s = await inFlight();
    await s.answer(1, 504);
    await s.advance(BACKOFF_MS);
    await s.answer(2, 200);
    expect(await s.state('v1')).toBe('delivered');
    await s.complete(2);
    await expectHeld(s, 'v2', SETTLE_MS - BACKOFF_MS);
  });

  test('counts from the last attempt that may still be running', async () => {
    const s = await inFlight();
    await s.answer(1, 504);
    await s.advance(BACKOFF_MS);
    await s.answer(2, 504);
    await s.complete(2);
    await expectHeld(s, 'v2', SETTLE_MS);
  });

  test('is stored with the marks, so it outlasts a restart with no message waiting', async () => {
    const s = await inFlight();
    await s.cancel('v1');
    await s.advance(3000);
    await s.restart();
    await s.complete(2);
    await expectHeld(s, 'v2', SETTLE_MS - 3000);
  });

  test('passes, neither shorter nor longer, to a message that supersedes the one it holds', async () => {
    const s = await inFlight();
    await s.answer(1, 504);
    await s.complete(2);
    await s.advance(3000);
    await s.complete(3);
    await expectHeld(s, 'v3', SETTLE_MS - 3000);
  });

  test('holds no other entity, and takes no slot', async () => {
    const s = await httpStage({ concurrency: 1 });
    await s.complete(1);
    await s.answer(1, 504);
    await s.complete(2);
    expect((await s.send('other', { entity: 'y' })).state).toBe('sending');
  });
});

describe('a handler that outlives its timeout', () => {
  async function overrunning() {
    const s = await handlerStage();
    await s.complete(1);
    await s.advance(TIMEOUT_MS);
    return s;
  }

  test.each(['succeed', 'fail'])('holds its entity until its promise settles (%s)', async (ending) => {
    const s = await overrunning();
    expect(s.call('v1').signal.aborted).toBe(true);
    await s.complete(2);
    await s.advance(10 * SETTLE_MS);
    expect(s.seen).toEqual(['v1']);
    await s[ending]('v1');
    expect(s.seen).toEqual(['v1', 'v2']);
  });

  test('holds its own retry too', async () => {
    const s = await overrunning();
    await s.advance(10 * SETTLE_MS);
    expect(s.seen).toEqual(['v1']);
    await s.fail('v1');
    expect(s.seen).toEqual(['v1', 'v1']);
  });

  test('still leaves settleMs to pass if it ends soon', async () => {
    const s = await overrunning();
    await s.complete(2);
    await s.succeed('v1');
    await expectHeld(s, 'v2', SETTLE_MS);
  });

  test.each(['patch', 'complete'])('lets go of a waiting %s message when it is cancelled', async (kind) => {
    const s = await overrunning();
    await s[kind](2);
    await s.advance(10 * SETTLE_MS);
    expect(s.seen).toHaveLength(1);
    await s.cancel('v1');
    expect(s.seen).toHaveLength(2);
  });

  test('does not release a later attempt by ending after it was cancelled', async () => {
    const s = await overrunning();
    await s.cancel('v1');
    await s.advance(SETTLE_MS);
    await s.complete(2);
    await s.complete(3);
    await s.succeed('v1');
    expect(await s.state('v1')).toBe('cancelled');
    expect(s.seen).toEqual(['v1', 'v2']);
  });

  test('holds no other entity', async () => {
    const s = await overrunning();
    expect((await s.send('other', { entity: 'y' })).state).toBe('sending');
  });
});

test('a callback during a repeat holds the next message, though the entity was forgotten in between', async () => {
  const s = await handlerStage({ callback: { timeoutMs: 10 * SETTLE_MS } });
  await s.complete(1);
  await s.fail('v1');
  await s.forget();
  await s.advance(BACKOFF_MS);
  await s.complete(2);
  await s.step(s.broker.complete(s.id('v1')));
  await s.succeed('v1');
  expect(await s.state('v2')).toBe('pending');
  await s.advance(SETTLE_MS);
  expect(await s.state('v2')).toBe('sending');
});
