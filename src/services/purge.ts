import type { Engine } from '../engine/engine.js';
import type { Criteria } from '../input/filters.js';
import type { Tally } from '../model/api.js';
import { invalidOption } from '../model/errors.js';
import { arrivalOf } from '../model/id.js';
import { isFinal, isSettled } from '../model/message.js';
import { Vacancy } from '../store/vacancy.js';
import { BulkCommand } from './bulk.js';
import { find } from './find.js';
import { cancel, invalidState } from './operator.js';

/** Removes settled messages now, from the store's files too. Their idempotency keys and marks stay. */
export async function purge(engine: Engine, criteria: Criteria): Promise<Tally> {
  const { state = ['delivered', 'superseded', 'cancelled'] } = criteria;
  const unsettled = state.find((each) => !isSettled(each));
  if (unsettled) throw invalidOption('purge()', `${unsettled} messages are not settled. Cancel them first`);

  const bulk = new BulkCommand(engine, { ...criteria, state });
  // LevelDB rewrites a file only when a deletion sinks onto it, so what is to go must be in a file of its own first.
  await engine.read(() => Vacancy.flush(engine.ledger.store));
  const vacancy = new Vacancy();
  const tally = await bulk.run((id) => {
    const [present] = find(engine, id);
    if (!isSettled(present.state)) throw invalidState(present, 'purged');
    if (!isFinal(present.state)) cancel(engine, id);
    const [record] = find(engine, id);
    const { destination, idempotencyKey } = record;
    if (idempotencyKey !== undefined)
      engine.ledger.orphanIdempotency(arrivalOf(id), destination, idempotencyKey, record.state);
    engine.ledger.erase(record);
    engine.destination(destination).countFinal(record.state, -1);
    vacancy.add(record);
  });
  await engine.read(() => vacancy.reclaim(engine.ledger.store));
  return tally;
}
