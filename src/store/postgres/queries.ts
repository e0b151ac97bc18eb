import pLimit from 'p-limit';
import type { Transition } from '../../model/message.js';
import type { DestinationRecord, MessageRecord, ScheduleRecord } from '../records.js';
import { inlineBytes } from '../replies.js';
import type { IntakeEntry, SharedQueries } from '../shared.js';
import type { JournalChunk, ListQuery, MemberQuery, WholeMessage } from '../store.js';
import { takeWhile } from '../take.js';
import { decodeBytes, decodeRecord, decodeTransitions } from './codec.js';
import type { Connections } from './connections.js';
import { type ListedRow, list, toListed } from './list.js';
import { gaplessAfter } from './news.js';
import { schedulesSql, toSchedules } from './partition.js';
import { bodyOf } from './sql/common.js';
import { fromColumn, toColumn } from './text.js';

/** The other connections are for commits and loads, which must not wait behind a burst of look-ups. */
const MAX_AT_ONCE = 4;

/** What can be read of all partitions of a store in PostgreSQL. */
export class PostgresQueries implements Omit<SharedQueries, 'trim' | 'backUp'> {
  readonly connections: Connections;
  readonly #schema: string;
  readonly #limit = pLimit(MAX_AT_ONCE);

  constructor(connections: Connections) {
    this.connections = connections;
    this.#schema = connections.schema;
  }

  async record(id: string): Promise<MessageRecord | undefined> {
    const [row] = await this.#read<ListedRow>(
      `select * from ${this.#schema}.whole_message($1, false)`,
      toColumn(id),
    );
    return row && decodeRecord(row.record);
  }

  async message(id: string): Promise<WholeMessage | undefined> {
    type Row = ListedRow & { body: string; reply: string | null };
    const [row] = await this.#read<Row>(
      `select * from ${this.#schema}.whole_message($1, true)`,
      toColumn(id),
    );
    if (!row) return undefined;
    const listed = toListed(row);
    const { reply } = listed.record;
    const apart = row.reply === null ? undefined : decodeBytes(row.reply);
    return { ...listed, body: decodeBytes(row.body), replyBytes: reply && (inlineBytes(reply) ?? apart) };
  }

  list(query: ListQuery): ReturnType<SharedQueries['list']> {
    return this.#limit(() => list(this.connections, query));
  }

  async members({ group, prefix, after, limit }: MemberQuery): Promise<DestinationRecord[]> {
    const rows = await this.#read<{ record: string }>(
      `select record from ${this.#schema}.members
      where name >= $1 and name < $1 || repeat(chr(1114111), 2) and name > $2 order by name limit $3`,
      toColumn(`${group}/${prefix}`),
      toColumn(`${group}/${after ?? ''}`),
      limit,
    );
    return rows.map(({ record }) => JSON.parse(record));
  }

  async locate(id: string): ReturnType<SharedQueries['locate']> {
    const schema = this.#schema;
    const [row] = await this.#read<{ destination: string; bucket: number; isInIntake: boolean }>(
      `select destination, bucket, false as "isInIntake" from ${schema}.records
      where arrival = (select arrival from ${schema}.bodies where id = $1)
      union all select destination, bucket, true from ${schema}.intake where id = $1`,
      toColumn(id),
    );
    return row && { ...row, destination: fromColumn(row.destination) };
  }

  async entry(id: string): Promise<IntakeEntry | undefined> {
    const [row] = await this.#read<Omit<IntakeEntry, 'body'> & { body: string }>(
      `select position, id, destination, bucket, is_raw as "isRaw", fields,
        encode(${bodyOf('entry', `${this.#schema}.`)}, 'base64') as body
      from ${this.#schema}.intake as entry where id = $1`,
      toColumn(id),
    );
    return row && { ...row, destination: fromColumn(row.destination), body: decodeBytes(row.body) };
  }

  async overview(): ReturnType<SharedQueries['overview']> {
    type Row = { destination: string; status: string | null; count: number | null; since: number };
    const rows = await this.#read<Row>(
      `(select destination, status, null as count, null as since from ${this.#schema}.partitions order by id)
      union all select destination, null, count(*), floor(extract(epoch from min(added_at)) * 1000)::float8
      from ${this.#schema}.intake group by destination`,
    );
    const overview: Awaited<ReturnType<SharedQueries['overview']>> = { partitions: [], intake: [] };
    for (const { status, count, since, ...row } of rows) {
      const destination = fromColumn(row.destination);
      if (count !== null) overview.intake.push({ destination, count, since });
      else
        overview.partitions.push({ destination, status: status === null ? undefined : JSON.parse(status) });
    }
    return overview;
  }

  async isIdle(): Promise<boolean> {
    const schema = this.#schema;
    const rows = await this.#read(
      `select where exists (select from ${schema}.partitions where not is_idle)
      or exists (select from ${schema}.intake_destinations())`,
    );
    return rows.length === 0;
  }

  async schedules(): Promise<Map<string, ScheduleRecord>> {
    const [row] = await this.#read<{ json: string | null }>(`select ${schedulesSql(this.#schema)} as json`);
    return toSchedules(row?.json ?? null);
  }

  async transitionsAfter(seq: number): Promise<Transition[]> {
    const rows = await this.#chunksAfter(seq);
    return gaplessAfter(rows.map(decodeChunk), seq);
  }

  async expiredChunks(cutOff: number): Promise<JournalChunk[]> {
    const expired = takeWhile(await this.#chunksAfter(0), ({ steady }) => steady <= cutOff);
    return expired.map((row) => ({ transitions: decodeChunk(row) }));
  }

  async strays(): Promise<string[]> {
    const rows = await this.#read<{ name: string }>(
      `select name from ${this.#schema}.intake_destinations() as name
      where not exists (select from ${this.#schema}.partitions where destination = name and was_configured)`,
    );
    return rows.map(({ name }) => fromColumn(name));
  }

  #chunksAfter(seq: number): Promise<ChunkRow[]> {
    return this.#read(`select * from ${this.#schema}.chunks_after($1)`, seq);
  }

  #read<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    return this.#limit(() => this.connections.read<Row>(text, values));
  }
}

interface ChunkRow {
  last_seq: number;
  steady: number;
  transitions: string;
}

const decodeChunk = (row: ChunkRow): Transition[] => decodeTransitions(row.transitions, row.last_seq);
