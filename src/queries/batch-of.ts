import type { Engine } from '../engine/engine.js';
import { unknownMessage } from '../model/errors.js';
import { limits } from '../model/limits.js';
import type { MessageSummary } from '../model/message.js';
import type { ListedMessage, ListQuery } from '../store/store.js';
import { summarise } from './views.js';

/** How many of the destination's messages are looked at, before the message and after it. */
const REACH = 5000;

/**
 * The messages that left in one batch with this one, itself included, in the order of their arrival. No index is kept
 * of batches, which would cost every delivery. Their messages mostly arrived together, so the search goes outward.
 */
export async function batchOf(engine: Engine, id: string, number?: number): Promise<MessageSummary[]> {
  await engine.flush();
  const own = await engine.readEvenIfClosing((store) => store.message(id));
  if (!own) throw unknownMessage(id);
  const batch = own.attempts.findLast((attempt) => (number ?? attempt.number) === attempt.number)?.batch;
  if (!batch) return [];
  // A batch keeps its id when it is repeated, also without a message that has been cancelled since.
  const wasInIt = ({ attempts }: ListedMessage): boolean =>
    attempts.some((each) => each.batch?.id === batch.id && each.batch.size === batch.size);

  const { arrival, destination } = own.record;
  const criteria = engine.withGroup({ destination });
  const found: ListedMessage[] = [own];
  const sides: (Pick<ListQuery, 'order' | 'before' | 'after'> & { seen: number })[] = [
    { order: 'oldest', after: arrival, seen: 0 },
    { order: 'newest', before: arrival, seen: 0 },
  ];
  for (let side = sides.shift(); side && found.length < batch.size; side = sides.shift()) {
    const { seen, ...bounds } = side;
    const limit = Math.min(batch.size + seen, limits.pageSize);
    const { items, hasMore } = await engine.read((store) => store.list({ ...criteria, ...bounds, limit }));
    found.push(...items.filter(wasInIt));
    const bound = { [side.order === 'oldest' ? 'after' : 'before']: items.at(-1)?.record.arrival };
    if (hasMore && seen + limit < REACH) sides.push({ ...side, ...bound, seen: seen + limit });
  }
  return found.sort((a, b) => a.record.arrival - b.record.arrival).map((each) => summarise(engine, each));
}
