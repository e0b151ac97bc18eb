import { isFinal } from '../../model/message.js';
import { bucketOf } from '../bucket.js';
import { FirstStatuses } from '../copy/first-statuses.js';
import { arrivalsNamedIn } from '../copy/renumber.js';
import { shiftTimes } from '../copy/shift-times.js';
import type { CopiedChunk, Snapshot } from '../copy/snapshot.js';
import type { ClockRecord } from '../records.js';
import type { DestinationStatus } from '../store.js';
import { toArray } from './arrays.js';
import type { Connection } from './connections.js';
import { insertPage } from './copy-rows.js';
import { aheadMsOf } from './copy-session.js';
import { toColumn } from './text.js';

/** Fills an empty schema, within a transaction. Each destination gets one partition, which its replicas divide later. */
export async function writeSnapshot(
  connection: Connection,
  schema: string,
  { head, pages }: Snapshot,
): Promise<void> {
  // What replicas have left that never stored a message.
  for (const table of ['replicas', 'partitions', 'schedules', 'requests', 'answers'])
    await connection.query(`delete from ${schema}.${table}`);

  const shiftMs = (await aheadMsOf(connection, schema)) - head.aheadMs;
  const statuses = new FirstStatuses();
  let hasPurgedKeys = false;
  let lastArrival = 0;
  for await (const page of pages('whole')) {
    if (shiftMs !== 0) shiftTimes(page, shiftMs);
    statuses.add(page);
    lastArrival = arrivalsNamedIn(page).reduce((last, each) => Math.max(last, each), lastArrival);
    hasPurgedKeys ||= page.keys?.some(([, { purgedAs }]) => purgedAs) === true;
    await insertPage(connection, schema, page);
    if (hasPurgedKeys && page.chunks) await placePurgedKeys(connection, schema, page.chunks);
  }
  await placeTroubles(connection, schema);

  const last = { wall: head.committedAt - head.aheadMs, steady: head.committedAt + shiftMs };
  for (const status of statuses.all(head.isRestoredCopy))
    await addPartition(connection, schema, status, { last });
  await connection.query(`update ${schema}.meta set restores = $1`, [JSON.stringify(head.restores)]);
  await connection.query(
    `update ${schema}.counters
      set seq = $1, trimmed = $2, arrival = $3, steady = greatest(steady, $4), revision = revision + 1`,
    [head.seq, head.trimmed, lastArrival, last.steady],
  );
  // The user may remove the source as soon as this has been committed.
  await connection.query(
    `select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`,
  );
}

/** Retention looks for a purged key in the partition of its message's entity, which only the journal still names. */
async function placePurgedKeys(connection: Connection, schema: string, chunks: CopiedChunk[]): Promise<void> {
  const finals = chunks
    .flatMap(({ transitions }) => transitions)
    .filter(({ to, entity }) => isFinal(to) && entity !== undefined);
  await connection.query(
    `update ${schema}.purged_keys purged set bucket = final.bucket
      from unnest($1::text[], $2::integer[]) final (id, bucket) where purged.id = final.id`,
    [
      toArray(
        'text',
        finals.map(({ id }) => toColumn(id)),
      ),
      toArray('integer', finals.map(bucketOf)),
    ],
  );
}

/** The trouble of a message without an entity belongs where that message is. */
async function placeTroubles(connection: Connection, schema: string): Promise<void> {
  await connection.query(
    `update ${schema}.troubles set bucket = records.bucket
      from ${schema}.bodies join ${schema}.records using (arrival) where subject like 'm%' and bodies.id = substr(subject, 2)`,
  );
}

async function addPartition(
  connection: Connection,
  schema: string,
  status: DestinationStatus,
  clock: ClockRecord,
): Promise<void> {
  const { record, state, isIdle } = status;
  const published = { ...status, record: { ...record, mayLeave: undefined } };
  await connection.query(
    `insert into ${schema}.partitions (destination, index, count, was_configured, state, is_stuck, is_idle, record, status, clock)
      values ($1, 0, 1, true, $2, $3, $4, $5, $6, $7)`,
    [
      toColumn(record.name),
      state,
      record.stuckSince !== undefined,
      isIdle,
      ...[record, published, clock].map((each) => JSON.stringify(each)),
    ],
  );
}
