import { expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { DAY, failed, inTurn, openTimed, SECOND } from '../support/steps.js';

async function refusedOnce(status, header, { retry, path } = {}) {
  const crm = await receiver(inTurn({ status, headers: { 'retry-after': header } }, 200));
  const other = await receiver();
  const destinations = { crm: http({ url: crm.url, retry }), other: http({ url: other.url }) };
  const timed = await openTimed(destinations, { path });
  timed.clock.chance = 0.5;
  const { id } = await timed.broker.send('crm', 'v1', { entity: 'a', version: 1 });
  const { dueAt } = await failed(timed.broker, id);
  return { ...timed, destinations, crm, id, waitMs: dueAt - timed.clock.now() };
}

// The fake clock starts at midnight on Friday 1 January 2027.
test.each([
  ['120', 120 * SECOND],
  ['2.0', 2 * SECOND],
  ['1.5', 1500],
  ['2, 3', 3 * SECOND],
  ['Fri, 01 Jan 2027 00:05:00 GMT', 300 * SECOND],
  ['Friday, 01-Jan-27 00:05:00 GMT', 300 * SECOND],
  ['Fri Jan  1 00:05:00 2027', 300 * SECOND],
])('Retry-After "%s" is a floor that jitter cannot undercut', async (header, expected) => {
  expect((await refusedOnce(503, header, { retry: { jitter: 1 } })).waitMs).toBe(expected);
});

test.each([
  ['a huge number', '9'.repeat(400)],
  ['a distant date', 'Fri, 31 Dec 9999 23:59:59 GMT'],
])('Retry-After with %s is capped at 24 hours', async (_, header) => {
  expect((await refusedOnce(503, header)).waitMs).toBe(DAY);
});

test.each(['Thu, 31 Dec 2026 23:00:00 GMT', '0', '-3', '1.5.2', '', 'soon', '1e3'])(
  'Retry-After "%s" leaves the backoff as it is',
  async (header) => {
    expect((await refusedOnce(503, header, { retry: { delayMs: 700, jitter: 0 } })).waitMs).toBe(700);
  },
);

test('a backoff that is longer than Retry-After stands', async () => {
  expect((await refusedOnce(503, '2', { retry: { delayMs: 9000, jitter: 0 } })).waitMs).toBe(9000);
});

test('a newer version does not bypass Retry-After', async () => {
  // 408 holds only the entity, so it is not the destination's hold that stops the newer version.
  const { broker, advance, crm } = await refusedOnce(408, '120');
  const { id } = await broker.send('crm', 'v2', { entity: 'a', version: 2 });
  await broker.call('crm', 'another entity', { entity: 'b' });
  await advance(120 * SECOND - 1);
  expect((await broker.get(id)).state).toBe('pending');
  await advance(1);
  await broker.idle();
  expect(crm.requests.map(({ body }) => body)).toEqual(['v1', 'another entity', 'v2']);
});

test.each([429, 503])('Retry-After on a %i holds the whole destination, and no other', async (status) => {
  const { broker, advance } = await refusedOnce(status, '120');
  const { id } = await broker.send('crm', 'x', { entity: 'b' });
  expect((await broker.call('other', 'x')).status).toBe(200);
  await advance(120 * SECOND - 1);
  expect((await broker.get(id)).state).toBe('pending');
  await advance(1);
  expect((await broker.settled(id)).state).toBe('delivered');
});

test("a destination's hold survives a restart", async () => {
  const path = tempFolder();
  const { broker: first, clock, destinations } = await refusedOnce(429, '120', { path });
  await first.close();
  const { broker, advance } = await openTimed(destinations, { path, clock });
  const { id, state } = await broker.send('crm', 'x', { entity: 'b' });
  expect(state).toBe('pending');
  await advance(120 * SECOND);
  expect((await broker.settled(id)).state).toBe('delivered');
});
