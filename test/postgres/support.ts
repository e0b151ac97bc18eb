import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { inject, onTestFinished } from 'vitest';
import { execute } from './servers.js';

const clients = new Set<pg.Client>();

/** The database that all tests share. A test that stops a server starts its own, with `startPostgres`. */
export const databaseUrl = () => inject('databaseUrl');

/** The same database, through PgBouncer in transaction mode. */
export const pooledUrl = () => inject('pooledUrl');

/** Runs one statement on a connection of its own, and returns the rows. */
export const sql = (text: string, values?: unknown[]): Promise<pg.QueryResultRow[]> =>
  execute(databaseUrl(), text, values);

/** The name of a schema that does not exist yet. It is dropped after the test. */
export function freshSchema(): string {
  const schema = `test_${randomUUID().replaceAll('-', '')}`;
  onTestFinished(async () => {
    // A transaction that the test left open would block the drop.
    await closeClients();
    await sql(`drop schema if exists ${schema} cascade`);
  });
  return schema;
}

/** A connected client, which is closed after the test. */
export async function connect(url = databaseUrl()): Promise<pg.Client> {
  const client = new pg.Client(url);
  // Tests cut connections on purpose, and the next query reports it.
  client.on('error', () => {});
  await client.connect();
  clients.add(client);
  onTestFinished(closeClients);
  return client;
}

async function closeClients() {
  const open = [...clients];
  clients.clear();
  await Promise.all(open.map((client) => client.end()));
}
