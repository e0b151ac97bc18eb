import { inspect } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { handler, openBroker, reject } from '../../src/index.js';
import { postgres } from '../../src/postgres/index.js';
import { SCHEMA_VERSION, schemaSql } from '../../src/store/postgres/schema.js';
import { toIdentifier } from '../../src/store/postgres/text.js';
import { databaseUrl, freshSchema, sql } from './support.js';

async function open(schema, { url = databaseUrl(), run = () => 'ok' } = {}) {
  const broker = await openBroker({ store: postgres({ url, schema }), destinations: { crm: handler(run) } });
  onTestFinished(() => broker.close());
  return broker;
}

const withSetting = (setting: string) => `${databaseUrl()}?options=${encodeURIComponent(`-c ${setting}`)}`;

test('a schema that a newer release has migrated is refused, and left as it is', async () => {
  const schema = freshSchema();
  await sql(schemaSql(schema));
  await sql(`update ${schema}.meta set version = version + 1`);
  await expect(open(schema)).rejects.toMatchObject({
    code: 'store_too_new',
    message: expect.stringContaining(`has version ${SCHEMA_VERSION + 1}`),
  });
  expect(await sql(`select from ${schema}.replicas`)).toEqual([]);
});

test('the printed SQL can be run twice, and keeps what is stored', async () => {
  const schema = freshSchema();
  await sql(schemaSql(schema));
  const broker = await open(schema);
  const { id } = await broker.send('crm', 1);
  await sql(schemaSql(schema));
  expect((await broker.settled(id)).state).toBe('delivered');
});

test('a schema can have any name', async () => {
  const schema = 'Заказы "$$ ?';
  onTestFinished(async () => void (await sql(`drop schema ${toIdentifier(schema)} cascade`)));
  const broker = await open(schema);
  const [{ id }] = await sql(`select ${toIdentifier(schema)}.send('crm', 'x') as id`);
  expect(await broker.settled(id)).toMatchObject({ state: 'delivered', body: 'x' });
  expect(id).toMatch(/^[\da-z]{22}$/);
  expect(Math.abs(Number.parseInt(id.slice(0, 8), 36) - Date.now())).toBeLessThan(60_000);
});

test.each([
  ['default_transaction_isolation=serializable', 'ALTER ROLE'],
  ['default_transaction_read_only=on', 'Connect to the primary'],
])('a role with %s is refused with the remedy', async (setting, remedy) => {
  await expect(open(freshSchema(), { url: withSetting(setting) })).rejects.toThrow(remedy);
});

test('writes are synchronous where the role has that off', async () => {
  const schema = freshSchema();
  const broker = await open(schema, { url: withSetting('synchronous_commit=off') });
  await sql(`create table ${schema}.seen (setting text);
    create function ${schema}.see() returns trigger language plpgsql as $$ begin
      insert into ${schema}.seen values (current_setting('synchronous_commit')); return null; end $$;
    create constraint trigger see after insert on ${schema}.bodies initially deferred
      for each row execute function ${schema}.see()`);
  await broker.send('crm', 1);
  expect(await sql(`select * from ${schema}.seen`)).toEqual([{ setting: 'on' }]);
});

test('the views show messages and entities, whatever text they hold', async () => {
  const schema = freshSchema();
  const reason = 'No\0 \ud800 \\u0000 注文.';
  const broker = await open(schema, {
    run: ({ version }) => (version === '2' ? reject(reason, { code: 'E1' }) : 'ok'),
  });
  const first = await broker.settled(
    (await broker.send('crm', { a: 1 }, { entity: '注文', version: 1, idempotencyKey: 'k' })).id,
  );
  const second = await broker.settled((await broker.send('crm', 'x', { entity: '注文', version: 2 })).id);
  expect(await sql(`select * from ${schema}.messages order by accepted_at, version`)).toEqual([
    {
      ...{ id: first.id, destination: 'crm', entity: '注文', version: '1', state: 'delivered', attempts: 1 },
      ...{ accepted_at: new Date(first.acceptedAt), updated_at: new Date(first.updatedAt) },
      ...{ fault_kind: null, fault_code: null, fault_reason: null, idempotency_key: 'k' },
      ...{ content_type: 'application/json', body: Buffer.from('{"a":1}') },
    },
    expect.objectContaining({
      id: second.id,
      fault_kind: 'rejected',
      fault_code: 'E1',
      fault_reason: 'No\ufffd \ufffd \\u0000 注文.',
    }),
  ]);
  expect(await sql(`select * from ${schema}.entities`)).toEqual([
    {
      destination: 'crm',
      entity: '注文',
      sent_id: first.id,
      sent_version: '1',
      complete_id: first.id,
      complete_version: '1',
    },
  ]);
});

test('send takes an entity and a version of any type, by name or by position, and as parameters', async () => {
  const schema = freshSchema();
  const broker = await open(schema);
  const uuid = '0e4f7c1a-8a55-4a52-9d57-3f4f5ab1c001';
  for (const [args, entity, version, values] of [
    [`destination => 'crm', body => '{"id":1}', entity => 'a', version => '3'`, 'a', '3'],
    [`'crm', to_jsonb(1), entity => 4711, version => 5::bigint`, '4711', '5'],
    [
      `'crm', '{}'::json, '${uuid}'::uuid, '2027-01-01 00:00:00.123456'::timestamp at time zone 'UTC'`,
      uuid,
      expect.stringMatching(/^202\d-.*T.*\.123456[+-]/),
    ],
    [`'crm', 'x', 'b', 1.50`, 'b', '1.50'],
    [`'crm', 'x', 7, '8'`, '7', '8'],
    [`'crm', 'x', entity => 'c'::varchar, version => '9'::varchar`, 'c', '9'],
    [`'crm', 'x', entity => 9`, '9', undefined],
    [`'crm', 'x', null, null`, undefined, undefined],
    ['$1, $2, $3, $4', 'd', '2', ['crm', 'x', 'd', 2]],
  ]) {
    const [{ id }] = await sql(`select ${schema}.send(${args}) as id`, values);
    expect(await broker.settled(id), args).toMatchObject({ state: 'delivered', entity, version });
  }
});

test('the longest names, with NUL in them, and the largest body reach another replica whole', async () => {
  const name = '\0a'.repeat(512);
  const body = Buffer.alloc(16 * 1024 * 1024, 'body');
  const options = {
    store: postgres({ url: databaseUrl(), schema: freshSchema() }),
    destinations: { [name]: handler((message) => `${message.entity === name} ${body.equals(message.body)}`) },
  };
  const brokers = [await openBroker(options), await openBroker({ ...options, deliver: false })];
  for (const broker of brokers) onTestFinished(() => broker.close());
  const reply = await brokers[1].call(name, body, { entity: name, idempotencyKey: name });
  expect(reply.text()).toBe('true true');
  expect((await brokers[1].list({ destination: name, entity: name })).items).toHaveLength(1);
});

test('the password shows neither in the store nor in its errors', async () => {
  const wrong = Object.assign(new URL(databaseUrl()), { password: 'hunter2-secret' }).href;
  const error = await open(freshSchema(), { url: wrong }).catch((thrown) => thrown);
  expect(error.message).toContain('Check the user and the password.');
  expect(inspect([error, postgres({ url: wrong })], { depth: 9, showHidden: true })).not.toContain('hunter2');
});
