import { BulkCommand } from '../commands/bulk.js';
import type { Engine } from '../engine/engine.js';
import { erase, eraseFailure, reclaim } from '../engine/inputs/erase.js';
import { find, findRecord } from '../engine/inputs/find.js';
import { cancel, invalidState } from '../engine/inputs/operator.js';
import type { Criteria } from '../input/filters.js';
import type { Tally } from '../model/api.js';
import { invalidOption } from '../model/errors.js';
import { arrivalOf } from '../model/id.js';
import { isFinal, isSettled } from '../model/message.js';

/** Removes settled messages now, from the store's files too. Their idempotency keys and marks stay. */
export async function purge(engine: Engine, criteria: Criteria): Promise<Tally> {
  const { state = ['delivered', 'superseded', 'cancelled'] } = criteria;
  const unsettled = state.find((each) => !isSettled(each));
  if (unsettled) throw invalidOption('purge()', `${unsettled} messages are not settled. Cancel them first`);

  const bulk = new BulkCommand(engine, { ...criteria, state });
  // A damaged table could hide a message that matches.
  while (await engine.read(() => engine.ledger.store.verifyMore?.()));
  let takenByOthers = 0;
  const { count, refused } = await bulk.run((id) => {
    if (findRecord(engine.ledger, id)) purgeMessage(engine, id);
    else takenByOthers++;
  });
  // Also if nothing matched: retention, or a purge that was cut short, may have erased what would have.
  await reclaim(engine);
  return { count: count - takenByOthers, refused };
}

function purgeMessage(engine: Engine, id: string): void {
  const [present] = find(engine, id);
  if (!isSettled(present.state)) throw invalidState(present, 'purged');
  if (!isFinal(present.state)) {
    // The cancel can end an alert, and the `unstuck` message would carry the reason off.
    eraseFailure(engine, present);
    cancel(engine, id);
  }
  const [record] = find(engine, id);
  const { destination, idempotencyKey } = record;
  if (idempotencyKey !== undefined)
    engine.ledger.orphanIdempotency(arrivalOf(id), destination, idempotencyKey, record.state);
  erase(engine, record);
  // If this purge is cut short, the next sweep finishes it.
  engine.ledger.garbage.reclaimBy(0);
}
