import { bucketOf, bucketOfText } from '../bucket.js';
import { changesOf } from '../copy/changes.js';
import type { Page } from '../copy/snapshot.js';
import { type Element, type ElementType, toArray } from './arrays.js';
import { encodeSubject, encodeTransitions } from './codec.js';
import type { Connection } from './connections.js';
import { toColumn, toOptionalColumn } from './text.js';

/** A column's type, and its value for an item. */
type Column<Item> = { [Type in ElementType]: [Type, (item: Item) => Element<Type>] }[ElementType];

/** Adds a page's rows to the tables. Its destinations are left to the caller. */
export async function insertPage(connection: Connection, schema: string, page: Page): Promise<void> {
  async function insert<Item>(
    table: string,
    items: Item[],
    named: Record<string, Column<Item>>,
  ): Promise<void> {
    if (items.length === 0) return;
    const columns = Object.values(named);
    const arrays = columns.map(([type], index) => `$${index + 1}::${type}[]`);
    await connection.query(
      `insert into ${schema}.${table} (${Object.keys(named)}) select * from unnest(${arrays})`,
      columns.map(([type, valueFor]) =>
        toArray(
          type,
          items.map((item) => valueFor(item)),
        ),
      ),
    );
  }

  const { added, updated, attempts, replies, marks, keys, schedules } = changesOf(page);
  await insert('bodies', added, {
    arrival: ['bigint', ({ record }) => record.arrival],
    id: ['text', ({ record }) => toColumn(record.id)],
    entity: ['text', ({ record }) => toOptionalColumn(record.entity)],
    body: ['bytea', ({ body }) => body],
  });
  await insert('records', updated, {
    arrival: ['bigint', ({ arrival }) => arrival],
    accepted_at: ['float8', ({ acceptedAt }) => acceptedAt],
    bucket: ['integer', bucketOf],
    destination: ['text', ({ destination }) => toColumn(destination)],
    state: ['text', ({ state }) => state],
    fault_kind: ['text', ({ fault }) => fault?.kind],
    fault_code: ['text', ({ fault }) => toOptionalColumn(fault?.code)],
    record: ['text', (record) => JSON.stringify(record)],
  });
  await insert('attempts', attempts, {
    arrival: ['bigint', ({ arrival }) => arrival],
    number: ['integer', ({ attempt }) => attempt.number],
    record: ['text', ({ attempt }) => JSON.stringify(attempt)],
  });
  await insert('replies', replies, {
    arrival: ['bigint', ([arrival]) => arrival],
    bytes: ['bytea', ([, bytes]) => bytes],
  });
  await insert('marks', marks, {
    destination: ['text', ([{ destination }]) => toColumn(destination)],
    entity: ['text', ([{ entity }]) => toColumn(entity)],
    record: ['text', ([, record]) => JSON.stringify(record)],
  });
  await insert('keys', keys, {
    destination: ['text', ([{ destination }]) => toColumn(destination)],
    key: ['text', ([{ key }]) => toColumn(key)],
    record: ['text', ([, record]) => JSON.stringify(record)],
  });
  await insert('purged_keys', page.keys?.filter(([, { purgedAs }]) => purgedAs) ?? [], {
    id: ['text', ([, { id }]) => toColumn(id)],
    destination: ['text', ([{ destination }]) => toColumn(destination)],
    bucket: ['integer', ([{ key }]) => bucketOfText(key)],
    record: ['text', ([{ key }]) => JSON.stringify({ purgedKey: key })],
  });
  await insert('troubles', page.troubles ?? [], {
    destination: ['text', ({ destination }) => toColumn(destination)],
    subject: ['text', encodeSubject],
    bucket: ['integer', ({ entity, id = '' }) => bucketOf({ entity, id })],
    record: ['text', (record) => JSON.stringify(record)],
  });
  await insert('schedules', schedules, {
    name: ['text', ([name]) => toColumn(name)],
    record: ['text', ([, record]) => JSON.stringify(record)],
  });
  await insert('journal', page.chunks ?? [], {
    last_seq: ['bigint', ({ transitions }) => transitions.at(-1)?.seq],
    steady: ['float8', ({ steadyAt }) => steadyAt],
    count: ['integer', ({ transitions }) => transitions.length],
    transitions: ['text', ({ transitions }) => encodeTransitions(transitions)],
  });
}
