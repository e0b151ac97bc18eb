import { messageStates } from '../../../machines/message.js';
import { prefixOf } from '../../model/fault-reason.js';
import type { Share } from '../shared.js';
import type { ListedMessage, ListQuery } from '../store.js';
import { decodeRecord } from './codec.js';
import type { Connections } from './connections.js';
import { placeholdersFor, toOptionalColumn } from './text.js';

export interface ListedRow {
  record: string;
  /** The JSON of the attempts before the latest, joined by commas. */
  attempts: string | null;
}

export function toListed(row: ListedRow): ListedMessage {
  const record = decodeRecord(row.record);
  return {
    record,
    attempts: record.attempt ? [...JSON.parse(`[${row.attempts ?? ''}]`), { ...record.attempt }] : [],
  };
}

export async function list(
  connections: Connections,
  query: ListQuery,
  share?: Share,
): Promise<{ items: ListedMessage[]; hasMore: boolean }> {
  const isElsewhere = share && (query.group ?? query.destination ?? share.destination) !== share.destination;
  const rows = isElsewhere ? [] : await find(connections, { ...query, limit: query.limit + 1 }, share, true);
  return { items: rows.slice(0, query.limit).map(toListed), hasMore: rows.length > query.limit };
}

export function find(
  connections: Connections,
  query: ListQuery,
  share: Share | undefined,
  hasAttempts: boolean,
): Promise<ListedRow[]> {
  const { schema } = connections;
  const { destination, group, entity, topic, state, kind, code, reason, limit, order } = query;
  const { since = '-infinity', until = 'infinity', after = 0, before = Number.POSITIVE_INFINITY } = query;
  const home = share?.destination ?? group ?? destination;
  const member = group && destination;
  // In the order of the parameters of `find_messages`.
  const values = [
    ...[toOptionalColumn(home), share?.index ?? 0, share?.count ?? 1],
    ...[member, entity].map(toOptionalColumn),
    ...[[...new Set(state ?? messageStates)], state !== undefined, kind],
    ...[code, prefixOf(code ?? ''), reason, prefixOf(reason ?? '')].map(toOptionalColumn),
    ...[since, until, after, Math.min(before, Number.MAX_SAFE_INTEGER)],
    ...[limit, order === 'newest', toOptionalColumn(topic)],
  ];
  return connections.read<ListedRow>(
    `select (select record from ${schema}.records where arrival = found) as record,
      ${hasAttempts ? `${schema}.attempts_of(found)` : 'null'} as attempts
    from ${schema}.find_messages(${placeholdersFor(values)}) as found`,
    values,
  );
}
