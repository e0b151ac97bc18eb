import { expect, test } from 'vitest';
import { connect as connectClient } from '../../src/client/index.js';
import { group, handler } from '../../src/index.js';
import { HOUR } from '../support/steps.js';
import { openReplica } from './open-replica.js';
import { connect, databaseUrl, freshSchema } from './support.js';

test('a message from a transaction waits in the intake while the backlog is full', async () => {
  const store = { url: databaseUrl(), schema: freshSchema() };
  const broker = await openReplica({ crm: handler(() => {}) }, store, { maxBacklog: 1 });
  await broker.send('crm', 1, { delayMs: HOUR });
  const { id } = await broker.send('crm', 2, { transaction: await connect(databaseUrl()) });
  expect(await broker.whyWaiting(id)).toEqual([{ reason: 'intake' }]);
  const { url, token } = await broker.listen({ port: 0 });
  const client = connectClient({ url, token });
  expect(await client.summary(id)).toMatchObject({ id, state: 'pending', attempts: [] });
});

test('a replica that does not deliver has the answer of the owner, or says that there is none', async () => {
  const store = { schema: freshSchema() };
  const destinations = {
    crm: handler(() => {}, { partitions: 3 }),
    hooks: group({ resolve: () => handler(() => {}) }),
  };
  const visitor = await openReplica(destinations, store, { deliver: false });
  const ids = [];
  for (const name of ['crm', 'hooks/a']) ids.push((await visitor.send(name, 1, { delayMs: HOUR })).id);
  const reasonsAt = async (broker) =>
    (await Promise.all(ids.map((id) => broker.whyWaiting(id)))).flat().map(({ reason }) => reason);
  expect(await reasonsAt(visitor)).toEqual(['no_owner', 'no_owner']);

  await openReplica(destinations, store);
  const stranger = await openReplica({ erp: handler(() => {}) }, store);
  for (const broker of [visitor, stranger])
    await expect.poll(() => reasonsAt(broker), { timeout: 30_000 }).toEqual(['delayed', 'delayed']);
});
