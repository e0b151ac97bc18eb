import type { Engine } from '../engine/engine.js';
import type { Criteria } from '../input/filters.js';
import type { Tally } from '../model/api.js';
import { isRefusal } from '../model/errors.js';
import { arrivalOf } from '../model/id.js';
import { findRecord } from './find.js';
import { matches, search } from './search.js';

/** How many messages one commit of a bulk command takes. */
const BULK_STEP = 64;

/** Runs a command on every message that matches, oldest first, a commit at a time. */
export async function forEachMatch(
  engine: Engine,
  criteria: Criteria,
  command: (id: string) => void,
): Promise<Tally> {
  const tally = { count: 0, refused: 0 };
  const newest = engine.ledger.counters.arrival;
  let cursor: string | undefined;
  do {
    const page = await engine.read(() =>
      search(engine, { ...criteria, order: 'oldest', limit: BULK_STEP, cursor }),
    );
    const ids = page.items.map(({ id }) => id).filter((id) => arrivalOf(id) <= newest);
    await engine.decide(() => {
      for (const id of ids) {
        const record = findRecord(engine.ledger, id);
        if (record && matches(record, criteria)) tally[attempt(() => command(id)) ? 'count' : 'refused']++;
      }
    });
    cursor = ids.length === BULK_STEP ? page.cursor : undefined;
  } while (cursor !== undefined);
  return tally;
}

function attempt(command: () => void): boolean {
  try {
    command();
    return true;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}
