import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { limits } from '../../src/model/limits.js';
import { MemoryStore } from '../../src/store/memory/memory-store.js';
import { open } from '../support/broker.js';
import { manual, range, sendNumbers } from '../support/steps.js';

// These waits come of the engine's own limits. A store that never waits puts a question and the rounds in a fixed order.

const openSlow = (crm) => open({ crm }, { openStore: async () => new MemoryStore(), stepsPerRound: 4 });

test('a message waits for large bodies while slots are free', async () => {
  const work = manual();
  const broker = await openSlow(handler(work.run, { concurrency: 100 }));
  const body = Buffer.alloc(limits.bodyBytes);
  const count = limits.sendingBytes / 2 / body.length;
  for (const sent of range(1, count)) {
    await broker.send('crm', body);
    await work.call(sent);
  }
  const { id } = await broker.send('crm', body);
  expect(await broker.whyWaiting(id)).toEqual([{ reason: 'bytes' }]);
  work.calls[0].resolve();
  expect((await work.call(count + 1)).message.id).toBe(id);
});

test('a message waits while a long line is superseded, and then leaves', async () => {
  const broker = await openSlow(handler(() => {}));
  await broker.destination('crm').pause();
  await sendNumbers(broker, 'crm', 400, (version) => ({ entity: 'a', version, partial: true }));
  const [{ id }] = await Promise.all([
    broker.send('crm', 'whole', { entity: 'a', version: 400 }),
    broker.destination('crm').resume(),
  ]);
  expect(await broker.whyWaiting(id)).toEqual([{ reason: 'superseding' }]);
  expect((await broker.settled(id)).state).toBe('delivered');
});

test('a message that the rounds have not reached waits only for its turn', async () => {
  const work = manual();
  const broker = await openSlow(handler(work.run, { concurrency: 400 }));
  const id = (await sendNumbers(broker, 'crm', 400)).at(-1);
  expect(await broker.whyWaiting(id)).toEqual([{ reason: 'turn' }]);
  expect((await work.call(400)).message.id).toBe(id);
});
