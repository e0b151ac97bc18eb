import { setTimeout } from 'node:timers/promises';
import { LastwordError, quote } from '../../model/errors.js';
import { plural } from '../../model/words.js';
import { folderTarget } from '../level/move/write-folder.js';
import { LEASE_MS } from '../shared.js';
import type { Connections } from './connections.js';
import { readSnapshot } from './copy-out.js';
import { inTransaction, READ_SNAPSHOT } from './copy-session.js';
import { fromColumn } from './text.js';

/** How long the intake may stand still. It is enough for a takeover. */
const PATIENCE_MS = 2 * LEASE_MS;
const POLL_MS = 50;

/**
 * Copies the store as of one moment into a new folder, which opens paused. A folder has no intake, so that moment comes
 * once all that was in the intake has arrived.
 */
export async function backUp(
  connections: Connections,
  path: string,
  patienceMs = PATIENCE_MS,
): Promise<void> {
  await intakeTaken(connections, patienceMs);
  await inTransaction(connections, READ_SNAPSHOT, async (connection) => {
    const { head, pages } = await readSnapshot(connection, connections.schema);
    await folderTarget(path)({ head: { ...head, isRestoredCopy: true }, pages });
  });
}

/** Waits for the entries that are there now, and not for later ones, since a busy intake is never empty. */
async function intakeTaken(connections: Connections, patienceMs: number): Promise<void> {
  const intake = `${connections.schema}.intake`;
  const [newest] = await connections.read<{ last: number | null }>(
    `select max(position) as last from ${intake}`,
  );
  let progress = { left: Number.POSITIVE_INFINITY, at: 0 };
  for (;;) {
    const [waiting] = await connections.read<{ left: number; destination: string }>(
      `select count(*) as left, min(destination) as destination from ${intake} where position <= $1`,
      [newest?.last],
    );
    if (!waiting?.left) return;
    if (waiting.left < progress.left) progress = { left: waiting.left, at: performance.now() };
    if (performance.now() - progress.at > patienceMs)
      throw notTaken(waiting.left, fromColumn(waiting.destination));
    await setTimeout(POLL_MS);
  }
}

function notTaken(count: number, destination: string): LastwordError {
  return new LastwordError(
    'copy_failed',
    `No backup was made, since it would lack ${plural(count, 'message')} that no replica takes from the intake. ` +
      `Start one that has ${quote(destination)} among its destinations, or raise maxBacklog if the backlog is full.`,
  );
}
