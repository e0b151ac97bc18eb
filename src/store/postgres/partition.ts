import { type FaultKind, messageStates } from '../../../machines/message.js';
import { isFinal } from '../../model/message.js';
import type { MessageRecord, ScheduleRecord, TroubleRecord } from '../records.js';
import type { BacklogGroup, Partition, PartitionStore, SharedCommit } from '../shared.js';
import type { Head, ListQuery, Loaded, Wanted } from '../store.js';
import { toArray } from './arrays.js';
import { decodeBytes, decodeRecord, encodeSubject, memberColumn } from './codec.js';
import type { Connections } from './connections.js';
import { find, type ListedRow, list } from './list.js';
import { fromColumn, placeholdersFor, toColumn } from './text.js';

const PAGE_SIZE = 2000;
const LIVE_STATES = messageStates.filter((state) => !isFinal(state));

/** The replica's store, as its partitions see it. */
export interface PartitionHost {
  readonly connections: Connections;
  commit(partition: Partition, commit: SharedCommit): Promise<number>;
  arrivalAfter(last: number): number;
}

const decoders: { [Kind in keyof Loaded]: (value: string) => Loaded[Kind][number] } = {
  messages: decodeRecord,
  ids: (json) => (json.startsWith('{"purgedKey"') ? JSON.parse(json) : decodeRecord(json)),
  marks: JSON.parse,
  keys: JSON.parse,
  troubles: JSON.parse,
  members: JSON.parse,
  bodies: decodeBytes,
  replies: decodeBytes,
};

/** The JSON of all schedules, for `toSchedules`. */
export const schedulesSql = (schema: string): string =>
  `(select json_agg(array[name, record]) from ${schema}.schedules)`;

export function toSchedules(json: string | null): Map<string, ScheduleRecord> {
  const rows: [string, string][] = JSON.parse(json ?? '[]');
  return new Map(rows.map(([name, record]) => [fromColumn(name), JSON.parse(record)]));
}

/** A destination's messages that are not final, as `count` partitions would share them. */
export async function backlogOf(
  connections: Connections,
  destination: string,
  count: number,
): Promise<BacklogGroup[]> {
  const rows = await connections.read<
    Omit<BacklogGroup, 'fault'> & { kind: FaultKind | null; code: string; reason: string }
  >(
    `select bucket % $2 as index, state, fault_kind as kind, fault_code as code, fault_pattern as reason, count(*)
    from ${connections.schema}.records where destination = $1 and state = any($3) group by 1, 2, 3, 4, 5`,
    [toColumn(destination), count, LIVE_STATES],
  );
  return rows.map(({ kind, code, reason, ...group }) =>
    kind ? { ...group, fault: { kind, code: fromColumn(code), reason } } : group,
  );
}

/** One partition of a store in PostgreSQL, in one epoch. */
export class PostgresPartition implements PartitionStore {
  readonly #host: PartitionHost;
  readonly #connections: Connections;
  readonly #partition: Partition;
  /** The first three arguments of a statement that is about this partition alone. */
  readonly #share: unknown[];
  #failure: unknown;

  constructor(host: PartitionHost, partition: Partition) {
    this.#host = host;
    this.#connections = host.connections;
    this.#partition = partition;
    this.#share = [toColumn(partition.destination), partition.index, partition.count];
  }

  async head(): Promise<Head> {
    type Row = Record<'arrival' | 'seq' | 'trimmed', number> &
      Record<'record' | 'clock' | 'schedules', string | null>;
    const { schema } = this.#connections;
    const [row] = await this.#connections.read<Row>(
      `select arrival, seq, trimmed, record, clock, ${schedulesSql(schema)} as schedules
      from ${schema}.counters left join ${schema}.partitions as p on p.id = $1`,
      [this.#partition.id],
    );
    const { record, clock, schedules, ...counters } = row as Row;
    return {
      counters: { ...counters, clock: clock === null ? undefined : JSON.parse(clock) },
      destinations: record === null ? [] : [JSON.parse(record)],
      schedules: toSchedules(schedules),
      restores: [],
      isRestoredCopy: false,
    };
  }

  async *backlog(): AsyncIterable<MessageRecord[]> {
    const query = { state: LIVE_STATES, order: 'oldest', limit: PAGE_SIZE } as const;
    const pageAfter = (after: number) => find(this.#connections, { ...query, after }, this.#partition, false);
    for (let next: Promise<ListedRow[]> | undefined = pageAfter(0); next; ) {
      const rows: ListedRow[] = await next;
      const lastOfFullPage = rows[PAGE_SIZE - 1];
      // The server reads the next page while this one is decoded and taken up.
      next = lastOfFullPage && pageAfter(decodeRecord(lastOfFullPage.record).arrival);
      next?.catch(() => {});
      if (rows.length > 0) yield rows.map(({ record }) => decodeRecord(record));
    }
  }

  async *troubles(): AsyncIterable<TroubleRecord[]> {
    for (let after: string | undefined = ''; after !== undefined; ) {
      const rows: { subject: string; record: string }[] = await this.#connections.read(
        `select * from ${this.#connections.schema}.troubles_after($1, $2, $3, $4, ${PAGE_SIZE})`,
        [...this.#share, after],
      );
      if (rows.length > 0) yield rows.map(({ record }) => JSON.parse(record));
      after = rows[PAGE_SIZE - 1]?.subject;
    }
  }

  async load(wanted: Partial<Wanted>): Promise<Loaded> {
    const { messages, ids, marks, keys, troubles, members, bodies, replies } = wanted;
    const { destination: home, isGroup } = this.#partition;
    const numbers = (given: number[] = []) => (given.length > 0 ? toArray('bigint', given) : null);
    const texts = (given: (string | undefined)[] = []) => (given.length > 0 ? toArray('text', given) : null);
    const membersOf = (given: { destination: string }[] = []) =>
      isGroup ? texts(given.map((each) => memberColumn(home, each))) : null;
    const values = [
      ...this.#share,
      numbers(messages),
      texts(ids?.map(toColumn)),
      ...[texts(marks?.map(({ entity }) => toColumn(entity))), membersOf(marks)],
      ...[texts(keys?.map(({ key }) => toColumn(key))), membersOf(keys)],
      texts(troubles?.map((subject) => encodeSubject(home, subject))),
      texts(members?.map(toColumn)),
      numbers(bodies),
      numbers(replies),
    ];
    const rows = await this.#connections.read<{ kind: keyof Loaded; place: number; value: string | null }>(
      `select * from ${this.#connections.schema}.load(${placeholdersFor(values)})`,
      values,
    );
    const kinds = Object.keys(decoders) as (keyof Loaded)[];
    const loaded = Object.fromEntries(
      kinds.map((kind) => [kind, Array(wanted[kind]?.length ?? 0).fill(undefined)]),
    );
    for (const { kind, place, value } of rows)
      if (value !== null) (loaded[kind] as unknown[])[place - 1] = decoders[kind](value);
    return loaded as unknown as Loaded;
  }

  list(query: ListQuery): ReturnType<PartitionStore['list']> {
    return list(this.#connections, query, this.#partition);
  }

  arrivalAfter(last: number): number {
    return this.#host.arrivalAfter(last);
  }

  async commit(commit: SharedCommit): Promise<number> {
    if (this.#failure) throw this.#failure;
    try {
      return await this.#host.commit(this.#partition, commit);
    } catch (error) {
      this.#failure = error;
      throw error;
    }
  }
}
