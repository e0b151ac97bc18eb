import { beyondJitter } from '../../time/steady-clock.js';
import { LEASE_MS } from '../shared.js';
import type { Connection, Connections } from './connections.js';

// What reading and writing a copy have in common.

export const READ_SNAPSHOT = 'isolation level repeatable read, read only';

/** A copy is one transaction, which also keeps it on one server connection behind a pooler. */
export async function inTransaction<Result>(
  connections: Connections,
  mode: string,
  work: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const connection = await connections.take();
  try {
    await connection.query(`begin ${mode}`);
    // The transaction is idle while the other store is busy.
    await connection.query('set local idle_in_transaction_session_timeout = 0');
    const result = await work(connection);
    await connection.query('commit');
    return result;
  } catch (error) {
    // Ending the connection rolls back, whatever state it is in.
    connection.release(true);
    throw error;
  } finally {
    connection.release();
  }
}

/** How far the store's steady time is ahead of this machine's wall clock. */
export async function aheadMsOf(connection: Connection, schema: string): Promise<number> {
  const before = Date.now();
  const [row] = await connection.query<{ now: number }>(
    `select greatest(steady, extract(epoch from clock_timestamp())::float8 * 1000) as now from ${schema}.counters`,
  );
  const now = Math.round(row?.now ?? before);
  const nearest = Math.min(Math.max(now, before), Date.now());
  return beyondJitter(now - nearest);
}

/** SQL for the number of replicas whose leases have not run out. */
export const liveReplicas = (schema: string): string =>
  `(select count(*) from ${schema}.replicas where renewed_at > clock_timestamp() - interval '${LEASE_MS} ms')`;
