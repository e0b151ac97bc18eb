// Runs the docs' examples that are marked ```js postgres. They use the default schema and make tables of their own,
// so they get a server to themselves.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { examplesOf, pages } from '../docs/pages.js';
import { testExamples } from '../docs/run-examples.js';
import { execute, startPostgres } from './servers.js';

const examples = pages.flatMap(examplesOf).filter(({ needsPostgres }) => needsPostgres);
let server: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server?.stop());

test('the scan finds examples that need PostgreSQL', () => {
  expect(examples).not.toEqual([]);
});

testExamples(examples, async () => {
  const database = `example_${randomUUID().slice(0, 8)}`;
  await execute(server.adminUrl, `create database ${database} owner app`);
  return { DATABASE_URL: new URL(`/${database}`, server.url).href };
});
