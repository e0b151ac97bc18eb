import { expect, test } from 'vitest';
import { MemoryDisk } from '../../src/store/memory/memory-disk.js';
import { MemoryStore } from '../../src/store/memory/memory-store.js';
import { storeContract } from './contract.js';
import { Model } from './contract-model.js';

storeContract('a store in memory', () => {
  const disk = new MemoryDisk();
  return () => new MemoryStore(disk, { maxAnswers: 50 });
});

const newModel = () => new Model((arrival) => `id-${arrival}`);

test('maxAnswers cuts messages and ids short, and nothing else', async () => {
  const [store, model] = [new MemoryStore(new MemoryDisk(), { maxAnswers: 1 }), newModel()];
  const [{ record }] = [model.add(), model.add()];
  await store.commit(model.seal());
  const { messages, ids, bodies } = await store.load({
    messages: [1, 2],
    ids: ['id-1', 'id-2'],
    bodies: [1, 2],
  });
  expect([messages, ids, bodies.length]).toEqual([[record], [record], 2]);
});

test('a commit that fails stores nothing, and those after it fail too', async () => {
  const [disk, model] = [new MemoryDisk(), newModel()];
  const store = new MemoryStore(disk);
  model.add();
  const sound = model.seal();
  const failure = { code: 'store_failed', message: expect.stringContaining('message number 9') };
  await expect(store.commit({ ...sound, replies: [[9, undefined]] })).rejects.toMatchObject(failure);
  await expect(store.commit(sound)).rejects.toMatchObject(failure);
  expect(await new MemoryStore(disk).record('id-1')).toBeUndefined();
});

test('a backup is refused', async () => {
  await expect(new MemoryStore().backUp()).rejects.toThrow('A store in memory cannot be backed up.');
});
