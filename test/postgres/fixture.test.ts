import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openInbox } from '../../src/inbox/index.js';
import { handler } from '../../src/index.js';
import { postgres } from '../../src/postgres/index.js';
import { schemaSql } from '../../src/store/postgres/schema.js';
import { fixturesOf, plain } from '../store/fixture.js';
import { take } from '../support/steps.js';
import { newSchema, openAt } from './copy-support.js';
import { freshSchema, sql } from './support.js';

// If these fail, users' databases would not open either. Mend the code, and leave the fixtures as they are.

const written = JSON.parse(readFileSync(fixturesOf(3).CONTENTS, 'utf8'));
const KEEPING = { retentionMs: Number.POSITIVE_INFINITY };

describe.each([1])('schema %i', (version) => {
  async function restored() {
    const place = newSchema();
    const dump = readFileSync(`test/fixtures/postgres-${version}.sql`, 'utf8');
    await sql(dump.replaceAll('the_fixture', place.schema));
    return place;
  }

  test('every message and transition reads as it did to the broker that wrote it', async () => {
    const broker = await openAt(await restored(), {}, { deliver: false });
    for (const { dueAt, ...message } of written.messages)
      expect(plain(await broker.get(message.id))).toMatchObject(message);
    expect(await take(broker.transitions({ after: 0 }), written.transitions.length)).toMatchObject(
      written.transitions,
    );
    expect(await broker.faults()).toContainEqual({
      destination: 'spread',
      kind: 'refused',
      code: 'invalid_body',
      reason: expect.stringMatching(/\w/),
      count: 1,
    });
  });

  test('the intake arrives, and marks and keys still hold, in every partition', async () => {
    const seen = [];
    const run = ({ body }) => void seen.push(body.from);
    const destinations = { spread: handler(run, { partitions: 3, entity: 'id' }), crm: handler(() => {}) };
    const broker = await openAt(await restored(), destinations, KEEPING);
    for (const id of [1, 2, 3, 4, 5, 6])
      expect((await broker.send('spread', { id }, { version: 4 })).state).toBe('superseded');
    await take(broker.transitions({ after: 0, destination: 'spread', state: 'delivered' }), 8);
    expect(seen.sort()).toEqual(['SQL', 'a broker']);
    expect(await broker.send('crm', 'Grüße', { idempotencyKey: 'kept' })).toMatchObject({
      id: written.ids.text,
      duplicate: true,
    });
  });

  test('the inbox keeps its results and its fences', async () => {
    const inbox = await openInbox({ store: postgres(await restored()) });
    onTestFinished(() => inbox.close());
    expect(await inbox.once('done', () => 'again', { fence: { entity: 'order', sequence: 5 } })).toEqual({
      order: 1,
    });
    const stale = inbox.once('late', () => 1, { fence: { entity: 'order', sequence: 4 } });
    await expect(stale).rejects.toMatchObject({ code: 'stale_request' });
  });

  test('once migrated, it is the same as a new schema', async () => {
    const [{ schema: old }, fresh] = [await restored(), freshSchema()];
    const definitionsIn = async (schema) => {
      await sql(schemaSql(schema));
      const rows = await sql(
        `select proname || regexp_replace(prosrc, '\\s+', ' ', 'g') as text from pg_proc where pronamespace = $1::text::regnamespace
        union all select indexdef from pg_indexes where schemaname = $1
        union all select concat_ws(' ', table_name, column_name, data_type) from information_schema.columns where table_schema = $1`,
        [schema],
      );
      return rows.map(({ text }) => text.replaceAll(schema, '')).sort();
    };
    expect(await definitionsIn(old)).toEqual(await definitionsIn(fresh));
  });
});
