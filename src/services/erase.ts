import type { Engine } from '../engine/engine.js';
import type { MessageRecord } from '../store/records.js';

// Purge and retention remove a message in the same two steps: a commit erases it, and a reclaim takes it out of the files.

/** A decision. It removes a final message, and leaves its idempotency key to the caller. */
export function erase(engine: Engine, record: MessageRecord): void {
  engine.ledger.erase(record);
  engine.destination(record.destination).countFinal(record.state, -1);
}

/** Resolves once nothing that has been erased so far, by anyone and in any run, is in the files, unless `isTimeUp`. */
export function reclaim(engine: Engine, isTimeUp?: () => boolean): Promise<void> {
  const { garbage, store } = engine.ledger;
  return engine.finishRead(() => garbage.reclaim(store, () => engine.committed(), isTimeUp));
}
