import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { handler } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { contentsOf } from '../store/files.js';
import { audience } from '../support/topics.js';
import { moved, newFolder, newSchema, openAt } from './copy-support.js';
import { connect, sql } from './support.js';

const { names, destinations, topics } = audience(6);
const body = randomBytes(3000);

/** The holders of each shared body, and how many rows have bytes of their own. */
async function bodiesIn({ schema }) {
  const [row] = await sql(`select array(select holders from ${schema}.shared_bodies) as shared,
    ((select count(body) from ${schema}.bodies) + (select count(body) from ${schema}.intake))::integer as own`);
  return row;
}

test('a body is stored once in the intake and across replicas, and goes with its last message', async () => {
  const place = newSchema();
  const sender = await openAt(place, destinations, { topics, deliver: false });
  const receipts = await sender.publish('all', body);
  expect(await bodiesIn(place)).toEqual({ shared: [6], own: 0 });

  await Promise.all([openAt(place, destinations), openAt(place, destinations)]);
  await sender.idle();
  expect(await bodiesIn(place)).toEqual({ shared: [6], own: 0 });
  await Promise.all(names.slice(0, -1).map((destination) => sender.purge({ destination })));
  expect(await bodiesIn(place)).toEqual({ shared: [1], own: 0 });
  expect(await sender.get(receipts.d5.id)).toMatchObject({ state: 'delivered', body });
  expect(await sql(`select body from ${place.schema}.messages`)).toEqual([{ body }]);
  await sender.purge({});
  expect(await bodiesIn(place)).toEqual({ shared: [], own: 0 });
});

test('a publish commits or rolls back with its transaction, and a repeat in one delivers nothing', async () => {
  const place = newSchema();
  const [broker, transaction] = [await openAt(place, destinations, { topics }), await connect()];
  for (const end of ['rollback', 'commit', 'commit']) {
    await transaction.query('begin');
    const receipts = await broker.publish('all', body, { transaction, idempotencyKey: 'k' });
    expect(Object.keys(receipts)).toEqual(names);
    await transaction.query(end);
    await broker.idle();
  }
  expect(await bodiesIn(place)).toEqual({ shared: [6, 6], own: 0 });
  for (const stats of Object.values(await broker.stats()))
    expect(stats).toMatchObject({ delivered: 1, superseded: 1 });
  await broker.purge({});
  expect(await bodiesIn(place)).toEqual({ shared: [], own: 0 });
});

test('a backup and a copy keep the body once, in both directions', async () => {
  const [place, backup, copy] = [newSchema(), newFolder(), newSchema()];
  const broker = await openAt(place, destinations, { topics });
  // It fills several pages of a copy.
  const large = randomBytes(2 ** 21);
  const receipts = await broker.publish('all', large);
  await broker.idle();
  await broker.backup(backup.path);

  expect(await checkStore(backup.path)).toEqual({ messages: 6, problems: [] });
  expect(Object.values(contentsOf(backup.path)).join('').length).toBeLessThan(1.5 * large.length);
  await moved(backup, copy);
  expect(await bodiesIn(copy)).toEqual({ shared: [6], own: 0 });
  const restored = await openAt(copy, destinations);
  await restored.purge({ destination: 'd0' });
  expect((await restored.get(receipts.d3.id)).body.equals(large)).toBe(true);
});

test("from SQL, a topic's name and a body that the schema refuses make dead letters that say so", async () => {
  const place = newSchema();
  const crm = handler(() => {}, { schema: z.object({ id: z.string() }).refine(async () => true) });
  const broker = await openAt(place, { crm }, { topics: { orders: { to: { crm: {} } } } });
  const fateOf = async (name, text) => {
    const [{ id }] = await sql(`select ${place.schema}.send(destination => $1, body => $2::text) as id`, [
      name,
      text,
    ]);
    return broker.settled(id);
  };
  expect((await fateOf('crm', '{"id":"a"}')).state).toBe('delivered');
  expect((await fateOf('crm', '{"id":1}')).fault.reason).toContain(
    'does not match the schema of "crm": id: ',
  );
  expect((await fateOf('orders', '{}')).fault.reason).toContain('"orders" is a topic');
});
