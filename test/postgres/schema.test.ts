import { expect, test } from 'vitest';
import { PostgresDatabase } from '../../src/store/postgres/database.js';
import { databaseUrl, freshSchema } from './support.js';

test('replicas that start together make one schema', async () => {
  const database = new PostgresDatabase({ url: databaseUrl(), schema: freshSchema() });
  const all = Array.from({ length: 5 }, () => database.connect());
  const metas = await Promise.all(all.map((connections) => connections.ensureSchema()));
  await Promise.all(all.map((connections) => connections.close()));
  expect(new Set(metas.map(({ storeId }) => storeId)).size).toBe(1);
});
