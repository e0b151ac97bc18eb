import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { handler } from '../../src/index.js';
import { range, sendAndSettle, take } from '../support/steps.js';
import { openReplica } from './open-replica.js';
import { connect, databaseUrl, freshSchema, pooledUrl, sql } from './support.js';

describe.each([
  ['directly', databaseUrl],
  ['through PgBouncer', pooledUrl],
])('%s', (_, url) => {
  /** `broker` only sends and looks, so all that it learns has come through the database. */
  async function stage() {
    const [schema, received] = [freshSchema(), []];
    const record = ({ body }) => void received.push(body);
    const destinations = {
      crm: handler(record, { entity: 'id', version: 'revision' }),
      log: handler(record, { entity: 'id', ordering: 'fifo', partitions: 4 }),
    };
    await openReplica(destinations, { url: url(), schema });
    const broker = await openReplica(destinations, { url: url(), schema }, { deliver: false });
    async function begin(mode = '') {
      const client = await connect(url());
      await client.query(`begin ${mode}`);
      return client;
    }
    return { schema, received, broker, begin };
  }

  test('a send that is rolled back, wholly or to a savepoint, is never seen', async () => {
    const { broker, received, begin } = await stage();
    const [lost, transaction] = [await begin(), await begin()];
    const first = await broker.send('log', { id: 1, text: 'rolled back' }, { transaction: lost });
    await transaction.query('savepoint before');
    const second = await broker.send('log', { id: 1, text: 'undone' }, { transaction });
    await transaction.query('rollback to before');
    const kept = await broker.send('log', { id: 1, text: 'kept' }, { transaction });
    await lost.query('rollback');
    await transaction.query('commit');
    await broker.idle();

    expect(received).toEqual([{ id: 1, text: 'kept' }]);
    expect([await broker.get(first.id), await broker.get(second.id)]).toEqual([undefined, undefined]);
    expect((await broker.list()).items.map(({ id }) => id)).toEqual([kept.id]);
    expect(await take(broker.transitions({ after: 0 }), 1)).toMatchObject([{ id: kept.id }]);
  });

  test('a send that commits late is delivered, and holds up none of the later ones', async () => {
    const { broker, received, begin } = await stage();
    const [slow, quick] = [await begin(), await begin()];
    const late = await broker.send('log', { id: 1, text: 'late' }, { transaction: slow });
    await broker.send('log', { id: 1, text: 'quick' }, { transaction: quick });
    await quick.query('commit');
    await sendAndSettle(broker, 'log', { id: 1, text: 'plain' });
    expect(await broker.get(late.id)).toBeUndefined();

    await slow.query('commit');
    await sendAndSettle(broker, 'log', { id: 1, text: 'after' });
    expect(received.map(({ text }) => text)).toEqual(['quick', 'plain', 'late', 'after']);
  });

  test('an old version that commits late does not follow the newer one', async () => {
    const { broker, received, begin } = await stage();
    const transaction = await begin();
    const { id } = await broker.send('crm', { id: 1, revision: 1 }, { transaction });
    await sendAndSettle(broker, 'crm', { id: 1, revision: 2 });
    await transaction.query('commit');

    expect((await broker.settled(id)).state).toBe('superseded');
    expect(received).toEqual([{ id: 1, revision: 2 }]);
  });

  test('get and settled know a message as soon as its transaction has committed', async () => {
    const { broker } = await stage();
    const transaction = await connect(url());
    for (const number of range(1, 20)) {
      await transaction.query('begin');
      const receipt = await broker.send('log', { id: number }, { transaction });
      await transaction.query('commit');
      const [found, settled] = await Promise.all([broker.get(receipt.id), broker.settled(receipt.id)]);
      expect([receipt.state, found?.body, settled.state]).toEqual(['pending', { id: number }, 'delivered']);
    }
  });

  test('open transactions never wait for each other, even with one entity and one idempotency key', async () => {
    const { broker, received, begin, schema } = await stage();
    const transactions = [await begin(), await begin(), await begin()];
    const ids = [];
    for (const transaction of transactions) {
      await transaction.query("set local lock_timeout = '1ms'");
      ids.push((await broker.send('log', { id: 1 }, { idempotencyKey: 'once', transaction })).id);
      await transaction.query(`select ${schema}.send('log', '{"id":2}', idempotency_key => 'from SQL')`);
    }
    for (const transaction of transactions.toReversed()) {
      await transaction.query('commit');
      await broker.idle();
    }

    const repeat = { state: 'superseded', supersededBy: ids[2] };
    expect(await Promise.all(ids.map((id) => broker.get(id)))).toMatchObject([
      repeat,
      repeat,
      { state: 'delivered' },
    ]);
    expect(received.map(({ id }) => id).sort()).toEqual([1, 2]);
  });

  test('an idempotency key that was used for another body makes a dead letter', async () => {
    const { broker, begin } = await stage();
    await broker.send('log', { id: 1, text: 'first' }, { idempotencyKey: 'once' });
    const transaction = await begin();
    const { id } = await broker.send(
      'log',
      { id: 1, text: 'other' },
      { idempotencyKey: 'once', transaction },
    );
    await transaction.query('commit');

    expect((await broker.settled(id)).fault).toMatchObject({ kind: 'refused', code: 'idempotency_conflict' });
  });

  test('serializable transactions that send side by side all commit', async () => {
    const { broker, received, begin, schema } = await stage();
    const transactions = await Promise.all(range(0, 3).map(() => begin('isolation level serializable')));
    for (const [id, transaction] of transactions.entries()) {
      const batch = ['crm', 'log'].map((destination) => ({ destination, body: { id, revision: 1 } }));
      await broker.sendMany(batch, { transaction });
      // The owner commits, and so changes its tables, after each transaction's snapshot.
      await sendAndSettle(broker, 'log', { id });
    }
    for (const transaction of transactions)
      await transaction.query(`select ${schema}.send('log', '{"id":0}')`);
    for (const transaction of transactions) await transaction.query('commit');
    await broker.idle();

    expect(received).toHaveLength(16);
  });

  test('a trigger sends the rows that commit', async () => {
    const { broker, received, begin, schema } = await stage();
    await sql(`set search_path = ${schema};
      create table orders (id integer, revision integer, note text);
      create function tell() returns trigger language plpgsql as $$
        begin perform ${schema}.send('crm', to_jsonb(new)); return null; end $$;
      create trigger tell after insert or update on orders for each row execute function tell()`);
    const client = await begin();
    await client.query(`insert into ${schema}.orders values (2, 1, 'never'); rollback`);
    await client.query(`insert into ${schema}.orders values (1, 1, $1)`, ['Zoë’s "注文" \\']);
    await broker.idle();
    await client.query(`update ${schema}.orders set revision = 2, note = 'paid'`);
    await broker.idle();

    expect(received).toEqual([
      { id: 1, revision: 1, note: 'Zoë’s "注文" \\' },
      { id: 1, revision: 2, note: 'paid' },
    ]);
  });

  test.each([
    ['a bad version', `'crm', '{"id":1}', version => ''`, 'invalid_version'],
    ['a version of another kind', `'crm', '{"id":1,"revision":"2027-01-02T09:00:00Z"}'`, 'version_mismatch'],
    ['JSON that does not parse', `'crm', '{"id":1,'`, 'invalid_body'],
    ['an unknown destination', `'nobody', '{"id":1}'`, 'unknown_destination'],
    ['an empty entity', `'crm', '{"revision":2}', entity => ''`, 'invalid_entity'],
    ['no field for a selector', `'log', '{"name":1}'`, 'selector_failed'],
  ])('a row from SQL with %s becomes a dead letter, and holds up nothing', async (_, bad, code) => {
    const { broker, received, schema } = await stage();
    await sendAndSettle(broker, 'crm', { id: 1, revision: 1 });
    const client = await connect(url());
    const { rows } = await client.query(`select ${schema}.send(${bad}) as bad,
      ${schema}.send('crm', '{"id":1,"revision":3}'), ${schema}.send('log', '{"id":1}')`);

    expect(await broker.settled(rows[0].bad)).toMatchObject({
      state: 'faulted',
      fault: { kind: 'refused', code },
    });
    await broker.idle();
    expect(received.map(({ revision }) => revision).sort()).toEqual([1, 3, undefined]);
    expect(await broker.faults()).toMatchObject([{ kind: 'refused', code, count: 1 }]);
    expect(await broker.blocked()).toEqual([]);
  });
});

test('while the app’s transactions hold every other client of its pool, they can send, and the lease is kept', async () => {
  const pool = new pg.Pool({ connectionString: databaseUrl(), max: 4 });
  const schema = freshSchema();
  onTestFinished(() => pool.end());
  const broker = await openReplica({ crm: handler(() => {}) }, { pool, schema });
  const troubles = [];
  broker.on('error', (error) => troubles.push(error)).on('warning', (warning) => troubles.push(warning));
  await broker.call('crm', 'first');

  const transactions = await Promise.all(range(1, 3).map(() => pool.connect()));
  const receipts = [];
  for (const transaction of transactions) {
    await transaction.query('begin');
    receipts.push(await broker.send('crm', 'in a transaction', { transaction }));
  }
  const plain = broker.send('crm', 'plain');
  const outlastsALease = `select renewed_at > $1::timestamptz + '8 s' as yes from ${schema}.replicas`;
  const [{ now }] = await sql('select now()');
  await expect
    .poll(() => sql(outlastsALease, [now]), { timeout: 30_000, interval: 500 })
    .toEqual([{ yes: true }]);
  for (const transaction of transactions) await transaction.query('commit').then(() => transaction.release());

  for (const { id } of [...receipts, await plain]) expect((await broker.settled(id)).state).toBe('delivered');
  expect(troubles).toEqual([]);
  await broker.close();
  expect((await pool.query('select 1 as one')).rows).toEqual([{ one: 1 }]);
});
