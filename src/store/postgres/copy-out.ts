import type { CopiedMessage, Page, Snapshot } from '../copy/snapshot.js';
import { missing } from '../failures.js';
import type { ClockRecord, DestinationRecord, MessageRecord } from '../records.js';
import { mergeRecords } from '../statuses.js';
import { decodeBytes, decodeRecord, decodeTransitions } from './codec.js';
import type { Connection } from './connections.js';
import { rowsInPages, type Selection } from './copy-cursor.js';
import { aheadMsOf } from './copy-session.js';
import { bodyOf } from './sql/common.js';
import { fromColumn } from './text.js';

interface PartitionRow {
  destination: string;
  is_group: boolean;
  record: string | null;
  clock: string | null;
}

/** The store as a transaction sees it that has one snapshot. It leaves out the intake. */
export async function readSnapshot(connection: Connection, schema: string): Promise<Snapshot> {
  const aheadMs = await aheadMsOf(connection, schema);
  const [row] = await connection.query<{ seq: number; trimmed: number; restores: string }>(
    `select seq, trimmed, restores from ${schema}.counters, ${schema}.meta`,
  );
  const { seq, trimmed, restores } = row as NonNullable<typeof row>;
  const partitions = await connection.query<PartitionRow>(
    `select destination, is_group, record, clock from ${schema}.partitions order by id`,
  );
  const groups = [
    ...new Set(partitions.flatMap((each) => (each.is_group ? fromColumn(each.destination) : []))),
  ];
  const committedAt = Math.min(Date.now() + aheadMs, ...partitions.flatMap(timeOfNotes));
  return {
    head: {
      seq,
      trimmed,
      restores: JSON.parse(restores),
      groups,
      aheadMs,
      committedAt,
      isRestoredCopy: false,
    },
    async *pages(detail) {
      yield* detail === 'whole' ? messages(connection, schema) : records(connection, schema);
      yield* otherRecords(connection, schema);
      yield { destinations: destinationsOf(partitions) };
      if (detail === 'whole') yield* journal(connection, schema);
    },
  };
}

/** The time of a partition's last commit, if that has left notes in `mayLeave`. */
function timeOfNotes({ record, clock }: PartitionRow): number[] {
  const hasNotes = record !== null && (JSON.parse(record) as DestinationRecord).mayLeave !== undefined;
  return hasNotes && clock !== null ? [(JSON.parse(clock) as ClockRecord).last.steady] : [];
}

function destinationsOf(partitions: PartitionRow[]): DestinationRecord[] {
  const records = new Map(
    partitions.map(({ destination }): [string, DestinationRecord[]] => [destination, []]),
  );
  for (const { destination, record } of partitions)
    if (record !== null) records.get(destination)?.push(JSON.parse(record));
  return [...records].map(
    ([name, all]) => (all.length === 1 && all[0]) || mergeRecords(fromColumn(name), all),
  );
}

const recordsOf = (table: string, order: string): Selection => ({
  columns: '*',
  size: 'octet_length(record)',
  from: `${table} order by ${order}`,
});

async function* records(connection: Connection, schema: string): AsyncGenerator<Page> {
  const selection = { ...recordsOf(`${schema}.records`, 'arrival'), columns: 'record' };
  for await (const rows of rowsInPages<{ record: string }>(connection, selection))
    yield { messages: rows.map(({ record }) => ({ record: decodeRecord(record) })) };
}

type MessageRow = { record: string } & Record<'body' | 'reply' | 'attempts', string | null>;

async function* messages(connection: Connection, schema: string): AsyncGenerator<Page> {
  const of = (table: string, value: string): string =>
    `(select ${value} from ${schema}.${table} where arrival = message.arrival)`;
  const selection = {
    columns: `record,
      ${of('bodies', "encode(body, 'base64')")} as body,
      ${of('replies', "encode(bytes, 'base64')")} as reply,
      ${of('attempts', "string_agg(record, ',' order by number)")} as attempts`,
    size: `octet_length(record)
      + coalesce(${of('bodies', `octet_length(${bodyOf('bodies', `${schema}.`)})`)}, 0)
      + coalesce(${of('replies', 'octet_length(bytes)')}, 0)
      + coalesce(${of('attempts', 'sum(octet_length(record))')}, 0)`,
    from: `${schema}.records message order by arrival`,
  };
  /** Those of the last page. The messages of a shared body arrive close together, so it is mostly fetched once. */
  let shared: SharedBodies = new Map();
  for await (const rows of rowsInPages<MessageRow>(connection, selection)) {
    const records = rows.map(({ record }) => decodeRecord(record));
    shared = await fetchSharedBodies(records, shared, connection, schema);
    yield { messages: rows.map((row, index) => toMessage(row, records[index] as MessageRecord, shared)) };
  }
}

type SharedBodies = Map<string | undefined, Uint8Array>;

async function fetchSharedBodies(
  records: MessageRecord[],
  known: SharedBodies,
  connection: Connection,
  schema: string,
): Promise<SharedBodies> {
  const ids = new Set(records.map(({ sharedBody }) => sharedBody));
  const bodies = new Map([...known].filter(([id]) => ids.has(id)));
  const wanted = [...ids].filter((id) => id !== undefined && !bodies.has(id));
  if (wanted.length === 0) return bodies;
  const rows = await connection.query<{ id: string; body: string }>(
    `select id, encode(body, 'base64') as body from ${schema}.shared_bodies where id = any($1)`,
    [wanted],
  );
  for (const { id, body } of rows) bodies.set(id, decodeBytes(body));
  return bodies;
}

function toMessage(
  { body, reply, attempts }: MessageRow,
  record: MessageRecord,
  shared: SharedBodies,
): CopiedMessage {
  const isApart = record.reply !== undefined && record.reply.inline === undefined;
  const contents = {
    body: shared.get(record.sharedBody) ?? decodeBytes(body ?? missing('the body', record.id)),
    reply: isApart ? decodeBytes(reply ?? missing('the reply', record.id)) : undefined,
    attempts: JSON.parse(`[${attempts ?? ''}]`),
  };
  return { record, contents };
}

async function* otherRecords(connection: Connection, schema: string): AsyncGenerator<Page> {
  /** Gives each row's record, after the names that are its primary key. */
  async function* read<Name extends string>(table: string, ...names: Name[]) {
    const selection = recordsOf(`${schema}.${table}`, names.join(', '));
    for await (const rows of rowsInPages<Record<Name | 'record', string>>(connection, selection)) {
      yield rows.map((row): [Record<Name, string>, ReturnType<typeof JSON.parse>] => [
        Object.fromEntries(names.map((name) => [name, fromColumn(row[name])])) as Record<Name, string>,
        JSON.parse(row.record),
      ]);
    }
  }
  for await (const marks of read('marks', 'destination', 'entity')) yield { marks };
  for await (const keys of read('keys', 'destination', 'key')) yield { keys };
  for await (const rows of read('troubles', 'destination', 'subject'))
    yield { troubles: rows.map(([, record]) => record) };
  for await (const rows of read('members', 'name')) yield { members: rows.map(([, record]) => record) };
  for await (const rows of read('schedules', 'name'))
    yield { schedules: rows.map(([{ name }, record]) => [name, record]) };
}

async function* journal(connection: Connection, schema: string): AsyncGenerator<Page> {
  type Row = { last: number; steady: number; transitions: string };
  const selection = {
    columns: 'last_seq as last, steady, transitions',
    size: 'octet_length(transitions)',
    from: `${schema}.journal order by last_seq`,
  };
  for await (const rows of rowsInPages<Row>(connection, selection))
    yield {
      chunks: rows.map(({ last, steady, transitions }) => ({
        transitions: decodeTransitions(transitions, last),
        steadyAt: steady,
      })),
    };
}
