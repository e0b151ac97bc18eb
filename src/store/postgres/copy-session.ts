import { beyondJitter } from '../../time/steady-clock.js';
import type { Connection, Connections } from './connections.js';

// What reading and writing a copy have in common.

export const READ_SNAPSHOT = 'isolation level repeatable read, read only';

/** A copy is one transaction, which also keeps it on one server connection behind a pooler. */
export function inTransaction<Result>(
  connections: Connections,
  mode: string,
  work: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  return connections.borrow(async (connection) => {
    await connection.query(`begin ${mode}`);
    // The transaction is idle while the other store is busy.
    await connection.query('set local idle_in_transaction_session_timeout = 0');
    const result = await work(connection);
    await connection.query('commit');
    return result;
  });
}

/** How far the store's steady time is ahead of this machine's wall clock. */
export async function aheadMsOf(connection: Connection, schema: string): Promise<number> {
  const before = Date.now();
  const [row] = await connection.query<{ now: number }>(
    `select greatest(steady, extract(epoch from clock_timestamp())::float8 * 1000) as now from ${schema}.counters`,
  );
  const now = Math.round(row?.now ?? before);
  // The query takes time, so any reading between its start and its end counts as no difference.
  const nearest = Math.min(Math.max(now, before), Date.now());
  return beyondJitter(now - nearest);
}
