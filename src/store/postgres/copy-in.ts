import { beyondJitter } from '../../time/steady-clock.js';
import { FirstStatuses } from '../copy/first-statuses.js';
import { shiftTimes } from '../copy/shift-times.js';
import type { Snapshot } from '../copy/snapshot.js';
import type { Connection } from './connections.js';
import { PageWriter } from './copy-rows.js';
import { aheadMsOf } from './copy-session.js';

/** Fills an empty schema, within a transaction. */
export async function writeSnapshot(
  connection: Connection,
  schema: string,
  { head, pages }: Snapshot,
): Promise<void> {
  // Replicas leave these behind even if they have never stored a message.
  for (const table of ['replicas', 'partitions', 'members', 'schedules', 'requests', 'answers'])
    await connection.query(`delete from ${schema}.${table}`);

  // The steady time here is the database's clock, so deadlines move by as much as the source's was off from that.
  const shiftMs = beyondJitter((await aheadMsOf(connection, schema)) - head.aheadMs);
  const last = { wall: head.committedAt - head.aheadMs, steady: head.committedAt + shiftMs };
  const groups = new Set(head.groups);
  const writer = new PageWriter(connection, schema, { last }, groups);
  const statuses = new FirstStatuses(groups);
  await writer.join();
  for await (const page of pages('whole')) {
    if (shiftMs !== 0) shiftTimes(page, shiftMs);
    statuses.add(page);
    await writer.write(page);
  }
  await writer.leave(statuses.all(head.isRestoredCopy));

  await connection.query(`update ${schema}.meta set restores = $1`, [JSON.stringify(head.restores)]);
  await connection.query(`update ${schema}.counters set seq = $1, trimmed = $2`, [head.seq, head.trimmed]);
  // The user may remove the source as soon as this has been committed.
  await connection.query(`select ${schema}.make_durable()`);
}
