import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { handler, reject } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { READ_TOKEN, serve, TOKEN } from '../server/serve.js';
import { open, tempFolder } from '../support/broker.js';
import { DAY, HOUR, openTimed, range, sendAndSettle, sendNumbers, take } from '../support/steps.js';

const answer = ({ body }) => (body === 'bad' ? reject('no') : 'ok');
const destinations = { crm: handler(answer), erp: handler(answer) };
const tally = (count) => ({ count, refused: 0 });
const statesOf = async (broker) => (await broker.list({ order: 'oldest' })).items.map(({ state }) => state);

test('it takes delivered, superseded and cancelled messages, and faulted ones only when they are named', async () => {
  const broker = await open(destinations);
  const { id } = await sendAndSettle(broker, 'crm', 'x', { entity: 'a', version: 2 });
  await broker.send('crm', 'x', { entity: 'a', version: 1 });
  await broker.cancel((await sendAndSettle(broker, 'crm', 'bad')).id);
  await sendAndSettle(broker, 'crm', 'bad');
  await broker.send('crm', 'x', { delayMs: HOUR });

  expect(await broker.purge({})).toEqual(tally(3));
  expect(await statesOf(broker)).toEqual(['faulted', 'pending']);
  expect(await broker.get(id)).toBeUndefined();
  expect(await broker.purge({ state: 'faulted' })).toEqual(tally(1));
  expect(await statesOf(broker)).toEqual(['pending']);
  expect((await broker.stats()).crm).toMatchObject({
    pending: 1,
    delivered: 0,
    superseded: 0,
    cancelled: 0,
    faulted: 0,
  });
  expect(await broker.faults()).toEqual([]);
});

test('it takes only what its filter matches', async () => {
  const { broker, clock } = await openTimed(destinations);
  await broker.call('crm', 'x', { entity: 'old' });
  clock.advance(HOUR);
  for (const name of ['crm', 'erp'])
    for (const entity of ['a', 'b']) await broker.call(name, 'x', { entity });
  expect(await broker.purge({ until: clock.now() })).toEqual(tally(1));
  expect(await broker.purge({ destination: 'crm', entity: 'a' })).toEqual(tally(1));
  expect(await broker.purge({ destination: 'erp' })).toEqual(tally(2));
  expect((await broker.list()).items).toMatchObject([{ destination: 'crm', entity: 'b' }]);
});

test.each([
  [undefined],
  ['1-abc'],
  [{ entity: undefined }],
  [{ entty: 'a' }],
  [{ state: ['delivered', 'pending'] }],
])('the filter %j is refused, and nothing goes', async (filter) => {
  const broker = await open(destinations);
  await broker.call('crm', 'x');
  await expect(broker.purge(filter)).rejects.toMatchObject({ code: 'invalid_option' });
  expect(await statesOf(broker)).toEqual(['delivered']);
});

test('bodies and replies are gone from the files, and those that were stored with them are intact', async () => {
  const path = tempFolder();
  // Random bytes are not compressed, so they can be found in the files.
  const [small, large, reply, kept, waiting] = [500, 50_000, 500, 500, 500].map((size) => randomBytes(size));
  const crm = handler(({ entity }) => (entity === 'secret' ? reply : undefined), { ordering: 'fifo' });
  const broker = await open({ crm }, { path });
  const receipts = await broker.sendMany([
    { destination: 'crm', body: kept },
    { destination: 'crm', body: small, entity: 'secret' },
    { destination: 'crm', body: waiting, delayMs: HOUR },
    { destination: 'crm', body: large, entity: 'secret' },
  ]);
  await broker.settled(receipts[3].id);
  const files = () => readdirSync(path, { recursive: true }).filter((file) => /\.(log|ldb)$/.test(file));
  const inFiles = (bytes) =>
    files().some((file) => readFileSync(join(path, file)).includes(bytes.subarray(100, 132)));
  expect([small, large, reply].map(inFiles)).toEqual([true, true, true]);

  expect(await broker.purge({ entity: 'secret' })).toEqual(tally(2));
  expect([small, large, reply, kept].map(inFiles)).toEqual([false, false, false, true]);
  await broker.close();
  const reopened = await open({}, { path });
  expect(kept.equals((await reopened.get(receipts[0].id)).body)).toBe(true);
  expect(waiting.equals((await reopened.get(receipts[2].id)).body)).toBe(true);
});

test.each([
  ['delivered', 'x', 'delivered'],
  ['faulted', 'bad', 'cancelled'],
])(
  'the idempotency key of a %s message survives it, and expires with retention',
  async (state, body, last) => {
    const { broker, age } = await openTimed(destinations);
    const options = { idempotencyKey: 'k' };
    const { id } = await sendAndSettle(broker, 'crm', body, options);
    await broker.purge({ state });
    await age(6 * DAY);
    expect(await broker.send('crm', body, options)).toEqual({ id, state: last, duplicate: true });
    await expect(broker.send('crm', 'other', options)).rejects.toMatchObject({
      code: 'idempotency_conflict',
    });
    await expect(broker.call('crm', body, options)).rejects.toMatchObject({ code: 'unknown_message' });
    await age(2 * DAY);
    expect(await broker.send('crm', 'other', options)).toMatchObject({ duplicate: false });
  },
);

test('marks and transitions stay', async () => {
  const broker = await open(destinations);
  await broker.call('crm', 'x', { entity: 'a', version: 2 });
  await broker.purge({});
  expect((await broker.send('crm', 'x', { entity: 'a', version: 1 })).state).toBe('superseded');
  expect((await take(broker.transitions({ after: 0 }), 5)).map(({ seq }) => seq)).toEqual(range(1, 5));
});

test('purging a faulted message frees the patches behind it', async () => {
  const broker = await open(destinations);
  await sendAndSettle(broker, 'crm', 'bad', { entity: 'a', partial: true });
  const { id } = await broker.send('crm', 'x', { entity: 'a', partial: true });
  await broker.purge({ state: 'faulted' });
  expect((await broker.settled(id)).state).toBe('delivered');
});

test('purges beside delivery and each other count every message once, and leave a sound store', async () => {
  const path = tempFolder();
  const bodies = [];
  const broker = await open({ crm: handler(({ body }) => void bodies.push(body)) }, { path });
  await sendNumbers(broker, 'crm', 1500, (body) => ({ idempotencyKey: `k${body}` }));
  let purged = 0;
  async function purgeAll() {
    while (purged < 1500) await broker.purge({}).then(({ count }) => (purged += count));
  }
  await Promise.all([purgeAll(), purgeAll()]);
  expect([purged, (await broker.stats()).crm.delivered]).toEqual([1500, 0]);
  expect(bodies.toSorted((a, b) => a - b)).toEqual(range(0, 1499));
  await broker.close();
  expect(await checkStore(path)).toEqual({ messages: 0, problems: [] });
});

test('the client purges, but not with a token that only reads', async () => {
  const { broker, url } = await serve();
  for (const entity of [1, 2]) await broker.call('crm', 'x', { entity });
  await expect(connect({ url, token: READ_TOKEN }).purge({})).rejects.toMatchObject({ code: 'forbidden' });
  const client = connect({ url, token: TOKEN });
  await expect(client.purge({ entity: undefined })).rejects.toMatchObject({ code: 'invalid_option' });
  expect(await client.purge({ entity: 1 })).toEqual(tally(1));
  expect(await client.purge({ until: new Date(Date.now() + HOUR) })).toEqual(tally(1));
});
