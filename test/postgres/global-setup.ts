import type { TestProject } from 'vitest/node';
import { startPgBouncer, startPostgres } from './servers.js';

declare module 'vitest' {
  interface ProvidedContext {
    databaseUrl: string;
    pooledUrl: string;
  }
}

/** No test crashes the shared server, and thousands make a schema in it. */
const SETTINGS = { max_connections: 300, fsync: 'off' };

/** Starts the servers that the tests share. LASTWORD_TEST_POSTGRES_URL names a database to use instead of a new one. */
export default async function setup(project: TestProject) {
  const url = process.env.LASTWORD_TEST_POSTGRES_URL;
  const database = url ? { url, stop() {} } : await startPostgres({ settings: SETTINGS });
  const pooler = await startPgBouncer(database.url).catch(async (error) => {
    await database.stop();
    throw error;
  });
  project.provide('databaseUrl', database.url);
  project.provide('pooledUrl', pooler.url);
  return async () => {
    await pooler.stop();
    await database.stop();
  };
}
