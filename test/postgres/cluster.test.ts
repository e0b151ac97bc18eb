import { hostname } from 'node:os';
import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { openReplica } from './open-replica.js';
import { freshSchema } from './support.js';

test('each replica tells who is there and who owns what, and that nobody delivers once they have left', async () => {
  const place = { schema: freshSchema() };
  const join = (options) => openReplica({ crm: handler(() => {}, { partitions: 2 }) }, place, options);
  const [first, second, visitor] = [await join(), await join(), await join({ deliver: false })];
  const owners = async () => (await visitor.cluster()).partitions.map(({ owner }) => owner).sort();

  const { replicas } = await second.cluster();
  const here = { host: hostname(), pid: process.pid };
  expect(replicas).toMatchObject([
    { ...here, isSelf: false, delivers: ['crm'] },
    { ...here, isSelf: true, delivers: ['crm'] },
    { ...here, isSelf: false, delivers: [] },
  ]);
  await expect.poll(owners, { timeout: 30_000 }).toEqual([replicas[0].id, replicas[1].id].sort());

  await Promise.all([first.close(), second.close()]);
  expect((await visitor.cluster()).partitions).toEqual(
    [0, 1].map((index) => ({ destination: 'crm', index, count: 2, state: 'healthy', isStuck: false })),
  );
});
