// A broker in a folder cannot join your database's transaction. So write the message to an outbox table in that
// transaction, and relay the table to the broker.
// PGlite is PostgreSQL in this process; the SQL is the same on a server.
import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { handler, openBroker } from 'lastword';

const db = await PGlite.create();
await db.exec(`
  create table orders (id integer primary key, revision integer not null, status text not null);
  create table outbox (
    position bigint generated always as identity primary key,
    -- Unlike the position, it is never used again after the database is restored or made anew.
    key uuid not null default gen_random_uuid(),
    destination text not null,
    -- Text, since a repeat must have the same bytes.
    body text not null,
    -- Why the broker refused the row. Mend the row and set this to null, and it is sent again.
    refusal text
  );
  create index on outbox (position) where refusal is null;
`);

/** The order and its message are committed together, or not at all. */
async function saveOrder(transaction, id, status) {
  const { rows } = await transaction.query(
    `insert into orders values ($1, 1, $2)
     on conflict (id) do update set revision = orders.revision + 1, status = $2 returning *`,
    [id, status],
  );
  await transaction.query(`insert into outbox (destination, body) values ('crm', $1)`, [
    JSON.stringify(rows[0]),
  ]);
}

/** These say that the row is wrong. Any other error, such as `backlog_full` or `store_failed`, may pass. */
const REFUSALS =
  /^(invalid_\w+|version_mismatch|selector_failed|limit_exceeded|idempotency_conflict|unknown_destination)$/;

/**
 * Call it after each commit, and on a timer for what a crash or a passing failure left behind. Rows are deleted only
 * once the broker has them on disk. If the process dies in between, they are sent again and their keys mark them as
 * duplicates.
 */
async function relay(broker, beforeDelete = () => {}) {
  const receipts = [];
  for (;;) {
    const { rows } = await db.query('select * from outbox where refusal is null order by position limit 500');
    if (rows.length === 0) return receipts;
    receipts.push(...(await send(broker, rows, beforeDelete)));
  }
}

async function send(broker, rows, beforeDelete) {
  const batch = rows.map(({ key, destination, body }) => ({ destination, body, idempotencyKey: key }));
  let receipts;
  try {
    receipts = await broker.sendMany(batch);
  } catch (error) {
    // A batch is taken whole or not at all. Halving it finds the refused row, or a size that the broker has room for.
    if (rows.length > 1) {
      const half = Math.ceil(rows.length / 2);
      const first = await send(broker, rows.slice(0, half), beforeDelete);
      return [...first, ...(await send(broker, rows.slice(half), beforeDelete))];
    }
    if (!REFUSALS.test(error.code)) throw error;
    const reason = `${error.code}: ${error.message}`;
    await db.query('update outbox set refusal = $1 where position = $2', [reason, rows[0].position]);
    return [];
  }
  beforeDelete();
  // Not "up to the last position": a slow transaction can commit a lower one meanwhile.
  await db.query('delete from outbox where position = any($1)', [rows.map(({ position }) => position)]);
  return receipts;
}

const received = [];
const options = {
  path: await mkdtemp(join(tmpdir(), 'lastword-')),
  destinations: {
    crm: handler(({ body }) => void received.push(JSON.parse(body)), { entity: 'id', version: 'revision' }),
  },
};

console.log('Orders 1 and 2 are committed, and order 3 is rolled back.');
await db.transaction((transaction) => saveOrder(transaction, 1, 'paid'));
await db.transaction((transaction) => saveOrder(transaction, 2, 'paid'));
await db.transaction(async (transaction) => {
  await saveOrder(transaction, 3, 'paid');
  await transaction.rollback();
});

console.log('The relay dies after sending, and before deleting.');
let broker = await openBroker(options);
await assert.rejects(
  relay(broker, () => {
    throw new Error('power cut');
  }),
  /power cut/,
);
await broker.close();

console.log('After a restart order 1 ships, and the relay sends all three rows.');
broker = await openBroker(options);
await db.transaction((transaction) => saveOrder(transaction, 1, 'shipped'));
const receipts = await relay(broker);
await broker.idle();

console.log('Two rows that the broker refuses are set aside, and order 4 behind them is delivered.');
const outbox = async () => (await db.query('select refusal from outbox order by position')).rows;
await db.exec(
  `insert into outbox (destination, body) values ('cmr', '{"id":5,"revision":1,"status":"paid"}'), ('crm', '{}')`,
);
await db.transaction((transaction) => saveOrder(transaction, 4, 'paid'));
await relay(broker);
await broker.idle();
assert.equal(received.at(-1).id, 4);
assert.deepEqual(
  (await outbox()).map(({ refusal }) => refusal.split(':')[0]),
  ['unknown_destination', 'selector_failed'],
);
await broker.close();

console.log(
  'The misspelt row is mended. It meets a full backlog, stays in line, and goes out with the next relay.',
);
broker = await openBroker({ ...options, maxBacklog: 1 });
await broker.destination('crm').pause();
await db.transaction((transaction) => saveOrder(transaction, 6, 'paid'));
await relay(broker);
await db.exec(`update outbox set destination = 'crm', refusal = null where destination = 'cmr'`);
await assert.rejects(relay(broker), { code: 'backlog_full' });
assert.equal((await outbox())[0].refusal, null);
await broker.destination('crm').resume();
await broker.idle();
await relay(broker);
await broker.idle();
assert.equal((await outbox()).length, 1);

await broker.close();
await db.close();
await rm(options.path, { recursive: true });

assert.deepEqual(
  receipts.map(({ duplicate }) => duplicate),
  [true, true, false],
);
assert.deepEqual(received.map(({ id, status }) => `${id} ${status}`).sort(), [
  '1 paid',
  '1 shipped',
  '2 paid',
  '4 paid',
  '5 paid',
  '6 paid',
]);
console.log('Checked: each committed change reached the CRM once, and the rolled-back one never.');
