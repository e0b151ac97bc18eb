import type { Engine } from '../engine/engine.js';
import type { Listing } from '../input/filters.js';
import type { MessageSummary, Page } from '../model/message.js';
import { type StoredMessage, summarise, toStoredMessage } from './views.js';

/** `undefined` for an id that is unknown or past retention. */
export async function getMessage(engine: Engine, id: string): Promise<StoredMessage | undefined> {
  const { isCurrent } = engine;
  let message = await engine.read((store) => store.message(id));
  const state = message?.record.state;
  // Its request may have left ahead of its `sending`, or recovery may just have ended its attempt.
  if (!isCurrent && (state === 'pending' || state === 'sending')) {
    await engine.flushEvenIfClosing();
    message = await engine.readEvenIfClosing((store) => store.message(id));
  }
  return message && toStoredMessage(engine, message);
}

/** The same without reading its body and reply, which can be large. */
export async function getSummary(engine: Engine, id: string): Promise<MessageSummary | undefined> {
  await engine.flush();
  const listed = await engine.readEvenIfClosing(async (store) => {
    const record = await store.record(id);
    if (!record) return undefined;
    const { arrival } = record;
    // A message in the intake has no arrival number yet, and no attempts.
    if (arrival === 0) return { record, attempts: [] };
    return (await store.list({ order: 'oldest', after: arrival - 1, before: arrival + 1, limit: 1 }))
      .items[0];
  });
  return listed && summarise(engine, listed);
}

/** One page of the messages that match. A cursor is the arrival number of a page's last message, in base 36. */
export async function listMessages(
  engine: Engine,
  { cursor, ...query }: Listing,
): Promise<Page<MessageSummary>> {
  await engine.flush();
  const criteria = engine.withGroup(query);
  const last = cursor === undefined ? undefined : Number.parseInt(cursor, 36);
  const bound = query.order === 'newest' ? { before: last } : { after: last };
  const { items, hasMore } = await engine.readEvenIfClosing((store) => store.list({ ...criteria, ...bound }));
  return {
    items: items.map((item) => summarise(engine, item)),
    cursor: hasMore ? items.at(-1)?.record.arrival.toString(36) : undefined,
  };
}
