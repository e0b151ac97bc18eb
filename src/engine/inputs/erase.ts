import type { Failure } from '../../model/health.js';
import { type MessageRecord, mayHaveFailed } from '../../store/records.js';
import type { Engine } from '../engine.js';

// Purge and retention remove a message in the same two steps: a commit erases it, and a reclaim takes it out of the files.

/** A decision. It removes a final message, and leaves its idempotency key to the caller. */
export function erase(engine: Engine, record: MessageRecord): void {
  eraseFailure(engine, record);
  engine.ledger.erase(record);
  engine.destination(record.destination).countFinal(record.state, -1);
}

/** A decision. A failure's reason can quote the body, and is copied into the last failure of its destination and entity. */
export function eraseFailure(engine: Engine, record: MessageRecord): void {
  if (!mayHaveFailed(record)) return;
  const { ledger } = engine;
  const destination = engine.destination(record.destination);
  if (destination.record.failedId === record.id)
    Object.assign(destination.update(), withoutReason(destination.record));
  const trouble = ledger.trouble(record);
  if (trouble?.failedId === record.id) ledger.putTrouble(record, { ...trouble, ...withoutReason(trouble) });
  // Where a later failure has taken its place, the files still have the earlier one.
  ledger.garbage.addFailures();
}

function withoutReason({ lastFailure }: { readonly lastFailure?: Failure }) {
  return { lastFailure: lastFailure && { ...lastFailure, reason: '' }, failedId: undefined };
}

/** Resolves once nothing that has been erased so far, by anyone and in any run, is in the files, unless `isTimeUp`. */
export function reclaim(engine: Engine, isTimeUp?: () => boolean): Promise<void> {
  const { garbage, store } = engine.ledger;
  return engine.finishRead(() => garbage.reclaim(store, () => engine.committed(), isTimeUp));
}
