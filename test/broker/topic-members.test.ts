import { expect, test } from 'vitest';
import { z } from 'zod';
import { group, handler } from '../../src/index.js';
import { open, transition } from '../support/broker.js';
import { HOUR, openTimed } from '../support/steps.js';

/** A group whose members keep their bodies in `got`. There is no member "gone". */
function members(options = {}, memberOptions = {}) {
  const got = {};
  const keep = (key, body) => {
    got[key] = [...(got[key] ?? []), body];
  };
  const resolve = async (key) =>
    key === 'gone' ? undefined : handler(({ body }) => keep(key, body), memberOptions);
  return { got, hooks: group({ resolve, ...options }) };
}

const topics = { events: { to: async ({ body }) => body.for.map((key) => `hooks/${key}`) } };

test.each([1, 3])('members get what is published in order, in %i partitions', async (partitions) => {
  const { got, hooks } = members({ partitions });
  const broker = await open({ hooks }, { topics });
  const [keys, options] = [['a', 'b', 'c', 'd'], { entity: 'e', partial: true }];
  const [receipts] = await Promise.all([
    broker.publish('events', { for: keys, n: 1 }, options),
    broker.send('hooks/a', { n: 2 }, options),
    broker.publish('events', { for: keys, n: 3 }, options),
  ]);
  await broker.idle();
  expect(Object.keys(receipts)).toEqual(keys.map((key) => `hooks/${key}`));
  expect(keys.map((key) => got[key].map(({ n }) => n))).toEqual([
    [1, 2, 3],
    [1, 3],
    [1, 3],
    [1, 3],
  ]);
  await broker.purge({ destination: 'hooks/a' });
  expect((await broker.get(receipts['hooks/d'].id)).body).toEqual({ for: keys, n: 1 });
});

test.each([
  ['gone', 'unknown_destination'],
  ['full', 'backlog_full'],
])('a member that is %s refuses the message for all', async (key, code) => {
  const { hooks } = members({ maxBacklog: 1 });
  const broker = await open({ hooks }, { topics });
  await broker.send('hooks/full', 'x', { delayMs: HOUR });
  await expect(broker.publish('events', { for: ['a', key] })).rejects.toMatchObject({
    code,
    message: expect.stringContaining(`hooks/${key}`),
  });
  expect((await broker.list()).items).toHaveLength(1);
});

test("a member's own schema checks what it is sent or published", async () => {
  const { got, hooks } = members({}, { schema: z.object({ n: z.number() }).refine(async () => true) });
  const broker = await open({ hooks }, { topics });
  await expect(broker.send('hooks/a', {})).rejects.toThrow('the schema of "hooks/a": n: ');
  await expect(broker.publish('events', { for: ['b'] })).rejects.toThrow('the schema of "hooks/b": n: ');
  await broker.publish('events', { for: ['a', 'c'], n: 1 });
  await broker.idle();
  expect(got).toEqual({ a: [{ n: 1 }], c: [{ n: 1 }] });
});

test('a body of 1 MB is accepted for 1,000 members', async () => {
  const broker = await open({ hooks: members().hooks }, { topics });
  const body = { for: Array.from({ length: 1000 }, (_, index) => index), text: 'x'.repeat(2 ** 20) };
  const receipts = await broker.publish('events', body, { delayMs: HOUR, idempotencyKey: 'k' });
  expect(Object.keys(receipts)).toHaveLength(1000);
  expect((await broker.get(receipts['hooks/999'].id)).body).toEqual(body);
});

test('a schedule publishes to members', async () => {
  const { got, hooks } = members({ partitions: 2 });
  const body = { for: ['a', 'b', 'c'] };
  const schedules = { s: { cron: '0 * * * *', topic: 'events', body } };
  const { broker, advance } = await openTimed({ hooks }, { topics, schedules });
  await advance(HOUR);
  await transition(broker, { state: 'delivered' }, 3);
  expect(got).toEqual({ a: [body], b: [body], c: [body] });
});
