import { isDeepStrictEqual } from 'node:util';
import type { Attempt } from '../../model/message.js';
import { missing } from '../failures.js';
import type { MessageRecord } from '../records.js';
import { inlineBytes } from '../replies.js';
import type { ListedMessage, WholeMessage } from '../store.js';
import { readBodies, readReply } from './contents.js';
import { idFinder } from './id-index.js';
import { type KeyValueStore, readJson } from './key-value.js';
import { keys } from './keys.js';
import { storedPages } from './record-page.js';

// Reads single messages for queries, straight from the disk. A commit can land between any two reads.

export function findRecord(
  store: KeyValueStore,
  id: string,
  pageWith = storedPages(store),
): MessageRecord | undefined {
  const arrival = idFinder(store, pageWith)(id);
  return arrival === undefined ? undefined : pageWith(arrival).get(arrival);
}

/** `undefined` if the message has been erased since its record was read. */
export function withAttempts(store: KeyValueStore, record: MessageRecord): ListedMessage | undefined {
  const { id, arrival, attempt: latest } = record;
  const attempts: Attempt[] = [];
  for (let number = 1; number < (latest?.number ?? 0); number++) {
    const attempt = readJson<Attempt>(store, keys.attempt(arrival, number));
    if (!attempt) return findRecord(store, id) && missing('an attempt', id);
    attempts.push(attempt);
  }
  return { record, attempts: latest ? [...attempts, latest] : attempts };
}

export async function findMessage(store: KeyValueStore, id: string): Promise<WholeMessage | undefined> {
  const pageWith = storedPages(store);
  const record = findRecord(store, id, pageWith);
  const listed = record && withAttempts(store, record);
  if (!listed) return undefined;
  const { arrival, reply } = record;
  const [[body], replyBytes] = await Promise.all([
    readBodies(store, [pageWith(arrival).bodyPlace(arrival)]),
    reply && (inlineBytes(reply) ?? readReply(store, arrival, reply)),
  ]);
  // A redrive or an erasure may have been committed between the reads.
  if (!isDeepStrictEqual(storedPages(store)(arrival).get(arrival), record)) return findMessage(store, id);
  return {
    ...listed,
    body: body ?? missing('the body', id),
    replyBytes: reply && (replyBytes ?? missing('the reply', id)),
  };
}
