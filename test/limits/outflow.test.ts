import { expect, test } from 'vitest';
import { batchHandler, group, handler } from '../../src/index.js';
import { limits } from '../../src/model/limits.js';
import { MemoryStore } from '../../src/store/memory/memory-store.js';
import { open, transition } from '../support/broker.js';
import { manual, range } from '../support/steps.js';

// The budget and the bodies are a sixty-fourth of the real ones.
const BUDGET = limits.sendingBytes / 64;
const BODY = Buffer.alloc(limits.bodyBytes / 64);
/** How many of the largest bodies the budget holds. */
const UNITS = BUDGET / BODY.length;
Object.assign(limits, { sendingBytes: BUDGET });

const openInMemory = (destinations) => open(destinations, { openStore: async () => new MemoryStore() });

/** Resolves once all that can leave has left. */
async function send(broker, destination, count, body = BODY) {
  const receipts = await broker.sendMany(range(1, count).map(() => ({ destination, body })));
  await broker.stats();
  return receipts.map(({ id }) => id);
}

/** Counts the bytes that calls hold. Each call lasts for some turns of the event loop. */
function meter() {
  const counted = { held: 0, most: 0, run };
  async function run(bytes) {
    counted.held += bytes;
    counted.most = Math.max(counted.most, counted.held);
    for (const _ of range(1, 20)) await new Promise(setImmediate);
    counted.held -= bytes;
  }
  return counted;
}

test('destinations, batches and members together stay within the budget, and all is delivered', async () => {
  const counted = meter();
  const single = () => handler(({ body }) => counted.run(body.length), { concurrency: 100 });
  const plain = range(1, 20).map((number) => `plain${number}`);
  const broker = await openInMemory({
    ...Object.fromEntries(plain.map((name) => [name, single()])),
    batched: batchHandler((messages) => counted.run(messages.length * BODY.length)),
    // Its members are short of slots too.
    hooks: group({ resolve: single, concurrency: 3 }),
    wide: group({ resolve: single }),
  });
  const members = ['hooks', 'wide'].flatMap((name) => range(1, 20).map((key) => `${name}/${key}`));
  const names = [...plain, ...members, ...Array(5).fill('batched')];
  await Promise.all(names.map((name) => send(broker, name, 4)));
  await transition(broker, { state: 'delivered' }, 4 * names.length);
  expect(counted.most).toBeLessThanOrEqual(BUDGET);
  expect(counted.most).toBeGreaterThan(BUDGET / 2);
});

test('each destination that hangs takes half of what is free, and small bodies always pass', async () => {
  const hanging = range(1, 5).map(() => manual());
  const broker = await openInMemory({
    ...Object.fromEntries(hanging.map(({ run }, index) => [index, handler(run)])),
    well: handler(() => {}),
  });
  const ids = [];
  for (const index of hanging.keys()) {
    if (index <= 3) await broker.call('well', BODY);
    ids.push(await send(broker, String(index), UNITS));
  }
  await broker.call('well', 'small');
  await broker.call('well', BODY.subarray(BODY.length / 2));
  expect(hanging.map(({ calls }) => calls.length)).toEqual([8, 4, 2, 1, 0]);
  expect(await broker.whyWaiting(ids[4][0])).toEqual([{ reason: 'bytes' }]);

  // The one that has had nothing goes before the one that frees the room.
  hanging[0].calls[0].resolve();
  await hanging[4].call();
  expect(hanging[0].calls).toHaveLength(8);
});

test('a group whose members hang takes no more than one destination, and its small messages pass', async () => {
  const work = manual();
  const resolve = (key) => handler(key === 'well' ? () => {} : work.run);
  const broker = await openInMemory({ hooks: group({ resolve, concurrency: 20 }), well: handler(() => {}) });
  await Promise.all(range(1, 40).map((key) => send(broker, `hooks/${key}`, 1)));
  await work.call(UNITS / 2);
  await broker.call('well', BODY);
  await broker.call('hooks/well', 'small');
  expect(work.calls).toHaveLength(UNITS / 2);
});

test('after a large reply, each request counts on another', async () => {
  const counted = meter();
  const broker = await openInMemory({
    verbose: handler(() => counted.run(BODY.length).then(() => BODY), { concurrency: 100 }),
  });
  await broker.call('verbose', 'first');
  await send(broker, 'verbose', 50, 'small');
  await transition(broker, { state: 'delivered' }, 51);
  expect(counted.most).toBeLessThanOrEqual(BUDGET / 2);
});

test('replies that wait for the disk count, so a fast handler cannot pile them up', async () => {
  const store = new MemoryStore();
  const commit = store.commit.bind(store);
  let most = 0;
  store.commit = async (changes) => {
    most = Math.max(most, changes.replies.length);
    await commit(changes);
  };
  const run = ({ body }) => (body === 'large' ? BODY : undefined);
  const broker = await open({ verbose: handler(run, { concurrency: 4 }) }, { openStore: async () => store });
  // The small ones set a rate at which the next messages leave on notes.
  const bodies = [...Array(2000).fill('small'), ...Array(100).fill('large')];
  await broker.sendMany(bodies.map((body) => ({ destination: 'verbose', body })));
  await broker.idle();
  expect(most).toBeGreaterThan(0);
  expect(most).toBeLessThanOrEqual(UNITS / 2 + 4);
});

test('room comes back from messages that are cancelled, whether they had it or were waiting', async () => {
  const work = manual();
  const broker = await openInMemory({
    hooks: group({ resolve: () => handler(work.run) }),
    crm: handler(work.run),
  });
  const names = ['crm', ...range(1, 10).map((key) => `hooks/${key}`)];
  const ids = (await Promise.all(names.map((name) => send(broker, name, 10)))).flat();
  await work.call(UNITS / 2);
  await Promise.all(ids.map((id) => broker.cancel(id)));
  await broker.idle();
  const before = work.calls.length;
  await send(broker, 'crm', UNITS);
  await work.call(before + UNITS / 2);
  expect(work.calls).toHaveLength(before + UNITS / 2);
});
