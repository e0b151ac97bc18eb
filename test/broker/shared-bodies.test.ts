import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { retryAfter } from '../../src/index.js';
import { open } from '../support/broker.js';
import { audience } from '../support/topics.js';

test("a handler that changes its bytes changes neither another's nor those of its own retry", async () => {
  const seen = [];
  const { destinations, topics } = audience(3, ({ body, attempt }) => {
    seen.push([...body]);
    body.fill(0);
    return attempt === 1 ? retryAfter(0) : undefined;
  });
  const broker = await open(destinations, { topics });
  const receipts = await broker.publish('all', Uint8Array.of(1, 2));
  await broker.idle();
  expect(seen).toEqual(Array(6).fill([1, 2]));
  expect([...(await broker.get(receipts.d0.id)).body]).toEqual([1, 2]);
});

test('purging some messages leaves the body whole for the others', async () => {
  const { names, destinations, topics } = audience(4);
  const broker = await open(destinations, { topics });
  const body = randomBytes(30_000).toString('hex');
  const receipts = await broker.publish('all', body);
  await broker.idle();
  for (const name of names) {
    expect((await broker.get(receipts[name].id)).body).toBe(body);
    expect(await broker.purge({ destination: name })).toMatchObject({ count: 1 });
  }
});

test('a shared body counts once against the bytes that may wait for the disk', async () => {
  const { names, destinations, topics } = audience(40);
  const broker = await open(destinations, { topics });
  const body = Buffer.alloc(15 * 2 ** 20, 1);
  const receipts = await broker.publish('all', body, { delayMs: 3_600_000, idempotencyKey: 'k' });
  expect(Object.keys(receipts)).toEqual(names);
  expect((await broker.get(receipts.d39.id)).body.equals(body)).toBe(true);
});
