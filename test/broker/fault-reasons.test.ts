import fc from 'fast-check';
import { expect, test } from 'vitest';
import { group, handler, http, reject } from '../../src/index.js';
import { covers, patternOf } from '../../src/model/fault-reason.js';
import { FaultCounts } from '../../src/store/fault-counts.js';
import { open, tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { range, sendAndSettle } from '../support/steps.js';

const refusing = (options = {}) =>
  handler(({ body }) => reject(body.reason, { code: 'soap:Server' }), options);
const reasonsIn = (groups) => Object.fromEntries(groups.map(({ reason, count }) => [reason, count]));
/** A different word for each number, with no digit in it. */
const nameOf = (number) => `X${String(number).replace(/\d/g, (digit) => 'abcdefghij'[digit])}`;

async function fault(broker, reasons, destinationOf = (_index) => 'crm') {
  await broker.sendMany(
    reasons.map((reason, index) => ({ destination: destinationOf(index), body: { reason } })),
  );
  await broker.idle();
}

async function expectGroupsToBeFilters(broker) {
  for (const { count, ...filter } of await broker.faults())
    expect((await broker.list({ ...filter, state: 'faulted', limit: 1000 })).items).toHaveLength(count);
}

test.each([
  ['Order 4711 is locked', 'Order # is locked'],
  ["Order 'SO-4711/10' is locked.", "Order '#' is locked."],
  ['Request 0f8fad5b-d9cb-469f-a165-abcdefabcdef failed', 'Request # failed'],
  ['1,200.50 is over the limit since 2027-01-04T10:00:00.000+01:00', '# is over the limit since #'],
  ['订单4711不存在', '订单#不存在'],
  ['  Two\n\tlines\0and a cut…', 'Two lines and a cut...'],
  [`${'a'.repeat(239)}😀 and more`, `${'a'.repeat(239)}\uFFFD…`],
])('the pattern of reason %# leaves out what differs between messages', (reason, pattern) => {
  expect(patternOf(reason)).toBe(pattern);
});

test('two causes with one code are two groups, and a command for one leaves the other', async () => {
  const path = tempFolder();
  const before = await open({ crm: refusing() }, { path });
  await fault(before, ['Order 1 is locked', 'Credit limit exceeded', 'Order 22 is locked', '']);
  const all = { 'Order # is locked': 2, 'Credit limit exceeded': 1 };
  expect(reasonsIn(await before.faults())).toMatchObject(all);
  await before.close();

  const broker = await open({ crm: refusing() }, { path });
  expect(reasonsIn(await broker.faults())).toMatchObject(all);
  await expectGroupsToBeFilters(broker);
  expect((await broker.list({ reason: 'Credit …' })).items).toHaveLength(1);
  expect((await broker.list({ reason: 'Credit' })).items).toEqual([]);
  expect(await broker.cancel({ reason: 'Order # is locked' })).toEqual({ count: 2, refused: 0 });
  expect(await broker.purge({ reason: 'Order …' })).toEqual({ count: 2, refused: 0 });
  expect(await broker.faults()).toHaveLength(2);
  expect(await broker.redrive({ reason: 'Credit limit exceeded' })).toEqual({ count: 1, refused: 0 });
});

test("a filter with one order's reason is refused, since it would take every order", async () => {
  const broker = await open({ crm: refusing() });
  await expect(broker.cancel({ reason: 'Order 1 is locked' })).rejects.toMatchObject({
    code: 'invalid_option',
    message: expect.stringContaining('"Order # is locked"'),
  });
});

test('replies with one HTTP status are told apart by what they say', async () => {
  const bodies = ['No customer 7', 'No customer 8', 'Bad currency'];
  const crm = await receiver(() => ({ status: 422, body: bodies.shift() }));
  const broker = await open({ crm: http({ url: crm.url }) });
  for (let sent = 0; sent < 3; sent++) await sendAndSettle(broker, 'crm', {});
  expect(reasonsIn(await broker.faults())).toEqual({ 'No customer #': 2, 'Bad currency': 1 });
  await expectGroupsToBeFilters(broker);
  await broker.cancel({ reason: 'No customer #' });
  expect(reasonsIn(await broker.faults())).toEqual({ 'Bad currency': 1 });
});

test.each([
  ['a destination', { crm: refusing() }, () => 'crm'],
  ['partitions', { crm: refusing({ partitions: 3 }) }, () => 'crm'],
  ["a group's members", { crm: group({ resolve: () => refusing() }) }, (index) => `crm/${index % 3}`],
])('reasons that differ by a name are merged once there are many, over %s', async (_, destinations, to) => {
  const broker = await open(destinations);
  const named = Array.from({ length: 90 }, (_, index) => `Customer ${nameOf(index)} is unknown`);
  await fault(broker, ['Credit limit exceeded', ...named], to);
  expect(reasonsIn(await broker.faults())).toEqual({ 'Customer …': 90, 'Credit limit exceeded': 1 });
  await expectGroupsToBeFilters(broker);

  await broker.cancel({ reason: named[0] });
  await expectGroupsToBeFilters(broker);
  expect(await broker.cancel({ reason: 'Customer …' })).toMatchObject({ count: 89 });
  expect(reasonsIn(await broker.faults())).toEqual({ 'Credit limit exceeded': 1 });
});

test.each([
  ['a destination', (crm) => crm(), () => 'crm'],
  ['partitions', (crm) => crm({ partitions: 3 }), () => 'crm'],
  ["a group's members", (crm) => group({ resolve: () => crm() }), (index) => `crm/${index % 3}`],
])('codes that differ by a number are merged once there are many, over %s', async (_, make, to) => {
  const crm = make((options) => handler(({ body }) => reject('No.', { code: body.reason }), options));
  const broker = await open({ crm });
  await fault(broker, ['LOCKED', ...range(1, 150).map((order) => `ORDER_${order}`)], to);
  expect(await broker.faults()).toMatchObject([
    { code: 'ORDER_…', reason: 'No.', count: 150 },
    { code: 'LOCKED', reason: 'No.', count: 1 },
  ]);
  await expectGroupsToBeFilters(broker);
  expect(await broker.cancel({ code: 'ORDER_7' })).toMatchObject({ count: 1 });
  expect(await broker.cancel({ code: 'ORDER_…' })).toMatchObject({ count: 149 });
  expect(await broker.faults()).toMatchObject([{ code: 'LOCKED', count: 1 }]);
});

test('whatever the codes and reasons, the groups stay few, count each fault once, and empty again', () => {
  const texts = fc.string({ unit: fc.constantFrom('a', 'B', ' ', '-', '7', '/', '字'), maxLength: 5 });
  const cause = fc.record({ kind: fc.constant('rejected'), code: texts, reason: texts });
  fc.assert(
    fc.property(fc.array(cause, { minLength: 1500, maxLength: 1500 }), (causes) => {
      const parts = [new FaultCounts(), new FaultCounts()];
      for (const [index, each] of causes.entries()) parts[index % 2].add(each, 1);
      const groups = FaultCounts.sum(parts.flatMap((part) => part.groups));
      expect(groups.length).toBeLessThanOrEqual(300);
      const countOf = ({ code, reason }) =>
        causes.filter((each) => covers(code, each.code) && covers(reason, each.reason)).length;
      expect(groups.map(({ count }) => count)).toEqual(groups.map(countOf));
      expect(groups.reduce((sum, { count }) => sum + count, 0)).toBe(causes.length);
      for (const [index, each] of causes.entries()) parts[index % 2].add(each, -1);
      expect(parts.flatMap((part) => part.groups)).toEqual([]);
    }),
    { numRuns: 10, endOnFailure: true },
  );
});

test.each([
  [(name) => `Customer ${name} is unknown`, { 'Customer …': 100_000, 'Too late': 1 }],
  [(name) => `${name} is unknown`, { '…': 100_001 }],
])('100,000 different reasons make few groups, which empty again (%#)', (reasonFor, expected) => {
  const counts = new FaultCounts();
  const reasons = ['Too late', ...Array.from({ length: 100_000 }, (_, index) => reasonFor(nameOf(index)))];
  for (const reason of reasons) counts.add({ kind: 'rejected', code: '', reason }, 1);
  expect(reasonsIn(counts.groups)).toEqual(expected);
  for (const reason of reasons) counts.add({ kind: 'rejected', code: '', reason }, -1);
  expect(counts.groups).toEqual([]);
});
