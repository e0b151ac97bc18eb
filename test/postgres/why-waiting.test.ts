import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { HOUR } from '../support/steps.js';
import { openReplica } from './open-replica.js';
import { connect, databaseUrl, freshSchema } from './support.js';

test('a message from a transaction waits in the intake while the backlog is full', async () => {
  const store = { url: databaseUrl(), schema: freshSchema() };
  const broker = await openReplica({ crm: handler(() => {}) }, store, { maxBacklog: 1 });
  await broker.send('crm', 1, { delayMs: HOUR });
  const { id } = await broker.send('crm', 2, { transaction: await connect(databaseUrl()) });
  expect(await broker.whyWaiting(id)).toEqual([{ reason: 'intake' }]);
});
