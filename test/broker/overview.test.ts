import { expect, test } from 'vitest';
import { handler, http, reject } from '../../src/index.js';
import { serve, subscriber } from '../server/serve.js';
import { open, tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { receiver } from '../support/receiver.js';
import { failed, inTurn, openTimed, SECOND, sendAndSettle } from '../support/steps.js';

const answer = ({ body: { ok, code } }) => (ok ? 'done' : reject('No.', { code }));
const destinations = { crm: handler(answer), erp: handler(answer) };
const group = (destination, code, count) => ({ destination, kind: 'rejected', code, reason: 'No.', count });

test('faults() groups dead letters by destination and cause, the largest group first', async () => {
  const broker = await open(destinations);
  expect(await broker.faults()).toEqual([]);
  for (const code of ['E1', undefined, undefined]) await sendAndSettle(broker, 'crm', { code });
  for (const code of ['E1', 'E1', 'E1']) await sendAndSettle(broker, 'erp', { code });
  expect(await broker.faults()).toEqual([group('erp', 'E1', 3), group('crm', '', 2), group('crm', 'E1', 1)]);
});

test('a group with no code, used as a filter, takes only its own', async () => {
  const broker = await open(destinations);
  for (const code of ['E1', undefined]) await sendAndSettle(broker, 'crm', { code });
  await broker.cancel({ destination: 'crm', kind: 'rejected', code: '' });
  expect(await broker.faults()).toEqual([group('crm', 'E1', 1)]);
});

test('a dead letter leaves its group and frees its entity when it is cancelled, superseded or redriven', async () => {
  const broker = await open(destinations);
  const ids = [];
  for (const entity of 'abc') ids.push((await sendAndSettle(broker, 'crm', { code: 'E1' }, { entity })).id);
  const overview = async () => [await broker.faults(), (await broker.blocked()).map(({ key }) => key)];

  await broker.cancel(ids[0]);
  expect(await overview()).toEqual([[group('crm', 'E1', 2)], ['b', 'c']]);
  await broker.call('crm', { ok: true }, { entity: 'b' });
  expect(await overview()).toEqual([[group('crm', 'E1', 1)], ['c']]);
  await broker.destination('crm').pause();
  await broker.redrive(ids[2]);
  expect(await overview()).toEqual([[], []]);
  expect((await broker.stats()).crm.blockedEntities).toBe(0);
});

test('blocked() gives what holds each entity, up to the limit for each destination', async () => {
  const broker = await open(destinations);
  const { id } = await sendAndSettle(broker, 'crm', {}, { entity: 'a' });
  await broker.send('crm', { ok: true }, { entity: 'a', partial: true });
  await sendAndSettle(broker, 'crm', {}, { entity: 'b' });
  await sendAndSettle(broker, 'erp', {}, { entity: 'c' });
  await sendAndSettle(broker, 'erp', {});

  expect(await broker.blocked({ limit: 1 })).toMatchObject([
    { destination: 'crm', key: 'a', state: 'blocked', head: id, backlog: 2 },
    { destination: 'erp', key: 'c' },
  ]);
  expect(await broker.stats()).toMatchObject({
    crm: { blockedEntities: 2 },
    erp: { faulted: 2, blockedEntities: 1 },
  });
  await expect(broker.blocked({ limit: 0 })).rejects.toMatchObject({ code: 'invalid_option' });
});

test('groups, blocked entities, counts and paths are right straight after a restart', async () => {
  const path = tempFolder();
  const before = await open(destinations, { path });
  const { id } = await sendAndSettle(before, 'crm', { code: 'E1' }, { entity: 'a' });
  await sendAndSettle(before, 'crm', { code: 'E1' });
  await before.destination('erp').pause();
  await before.send('erp', {}, { entity: 'b' });
  await before.close();

  const { broker, url } = await serve(destinations, { path });
  expect(await broker.faults()).toEqual([group('crm', 'E1', 2)]);
  expect(await broker.blocked()).toMatchObject([{ key: 'a', head: id }]);
  expect((await broker.stats()).crm.blockedEntities).toBe(1);
  expect((await broker.get(id)).path).toEqual(['pending', 'sending', 'faulted']);
  const { counts } = await (await subscriber(url, '?machines=only')).frame(2);
  expect(counts.sequencer).toMatchObject({ blocked: 1, ready: 1 });

  await broker.cancel({ destination: 'crm' });
  expect([await broker.faults(), await broker.blocked()]).toEqual([[], []]);
});

test('path has every state that a message was in, across retries and a redrive', async () => {
  const crm = await receiver(inTurn(503, 400, 200));
  const { broker, advance } = await openTimed({ crm: http({ url: crm.url }) });
  const { id } = await broker.send('crm', 'x');
  await failed(broker, id);
  await advance(SECOND);
  await broker.settled(id);
  await broker.redrive(id);
  expect((await broker.settled(id)).path.join(' ')).toBe(
    'pending sending retrying sending faulted pending sending delivered',
  );
});

test('path keeps the latest 200 states', async () => {
  const broker = await open(destinations);
  const { id } = await sendAndSettle(broker, 'crm', {});
  for (let round = 0; round < 70; round++) await broker.redrive(id).then(() => broker.settled(id));
  await broker.cancel(id);
  const { path } = await broker.get(id);
  expect([path.length, ...path.slice(-2)]).toEqual([200, 'faulted', 'cancelled']);
});

test('activity counts outcomes in steps of five seconds, and forgets them after ten minutes', async () => {
  const clock = new FakeClock();
  const { broker, get } = await serve(destinations, { clock });
  const activity = async () => (await get('/activity')).json;
  const series = (...last) => [...Array(120 - last.length).fill(0), ...last];
  for (const ok of [true, true, false]) await sendAndSettle(broker, 'crm', { ok });
  // A replica that does not own the message hears of the outcome before the owner has counted it.
  await broker.stats();
  clock.advance(5 * SECOND);
  await sendAndSettle(broker, 'crm', { ok: true });

  const none = { succeeded: series(), failed: series() };
  expect(await activity()).toEqual({
    stepMs: 5000,
    destinations: { crm: { succeeded: series(2, 1), failed: series(1, 0) }, erp: none },
  });
  clock.advance(600 * SECOND);
  expect((await activity()).destinations.crm).toEqual(none);
});
