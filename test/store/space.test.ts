import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { tempFolder } from '../support/broker.js';
import { hookedStore } from '../support/hooked-store.js';
import { DAY, HOUR, openTimed, range, sendNumbers } from '../support/steps.js';

const MIB = 1024 * 1024;
const destinations = { crm: handler(() => {}, { concurrency: 200 }) };

const sizeOf = (path) =>
  readdirSync(path, { recursive: true }).reduce(
    (sum, file) => sum + (statSync(join(path, file), { throwIfNoEntry: false })?.size ?? 0),
    0,
  );

async function deliver(broker, count, bytes) {
  await sendNumbers(broker, 'crm', count, () => ({ body: randomBytes(bytes) }));
  await broker.idle();
}

test('filling, delivering and purging many times over does not grow the store', async () => {
  const path = tempFolder();
  const { broker, age } = await openTimed(destinations, { path, retentionMs: HOUR });
  const sizes = [];
  for (const _ of range(1, 20)) {
    await deliver(broker, 300, 2000);
    await broker.purge({});
    sizes.push(sizeOf(path));
    await age(2 * HOUR);
  }
  // One round's bodies alone are 600,000 bytes.
  expect(Math.max(...sizes)).toBeLessThan(200_000);
});

test('retention gives the space back to the disk', async () => {
  const path = tempFolder();
  const { broker, age } = await openTimed(destinations, { path });
  await deliver(broker, 70, MIB);
  expect(sizeOf(path)).toBeGreaterThan(70 * MIB);
  await age(8 * DAY);
  expect(sizeOf(path)).toBeLessThan(MIB);
});

test('retention removes a long history a step at a time, and delivery goes on between the steps', async () => {
  let onCommit = () => {};
  const commit = (write) => write().then(onCommit);
  const { broker, age } = await openTimed(destinations, { openStore: hookedStore({ commit }) });
  await deliver(broker, 4000, 10);
  const stepping = new Promise((resolve) => {
    onCommit = resolve;
  });
  const sweep = age(8 * DAY);
  await stepping;
  await broker.call('crm', 'x');
  const left = [(await broker.stats()).crm.delivered];
  while (left.at(-1) > 1) left.push((await broker.stats()).crm.delivered);
  await sweep;
  expect(left[0]).toBeGreaterThan(2000);
  expect(Math.max(...left.slice(1).map((count, index) => left[index] - count))).toBeLessThanOrEqual(1000);
});
