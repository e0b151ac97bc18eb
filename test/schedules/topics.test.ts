import { expect, test } from 'vitest';
import { z } from 'zod';
import { open, transition } from '../support/broker.js';
import { HOUR, openTimed } from '../support/steps.js';
import { inboxes } from '../support/topics.js';

const cron = '0 * * * *';

test('each tick and each manual run reaches every subscriber, though one of them is paused', async () => {
  const { destinations, got } = inboxes('a', 'b');
  let runs = 0;
  const topics = { t: { to: async () => ['a', 'b'] } };
  const schedules = { s: { cron, topic: 't', body: () => ++runs } };
  const { broker, advance } = await openTimed(destinations, { topics, schedules });
  await broker.destination('a').pause();
  for (const count of [1, 2]) {
    await advance(HOUR);
    await transition(broker, { destination: 'b', state: 'delivered' }, count);
  }
  const { id } = await broker.runSchedule('s');
  expect(await broker.schedules()).toMatchObject([{ destination: 't', lastRun: { id }, skipped: 0 }]);
  await broker.destination('a').resume();
  await broker.idle();
  expect({ a: got.a.toSorted(), b: got.b }).toEqual({ a: [1, 2, 3], b: [1, 2, 3] });
});

test.each([
  [{ destination: 't' }, 'Write topic: "t"'],
  [{ topic: 'a' }, 'schedules.s.topic: "a" is not a topic'],
  [{ topic: 't', destination: 'a' }, 'not both'],
  [{}, 'schedules.s.destination: is required'],
  [{ topic: 't', overlap: 'skip' }, 'one slow subscriber'],
  [{ topic: 't', body: 'text' }, 'schedules.s.body: The body does not match the schema of "t"'],
])('a wrong schedule is refused on opening (%#)', async (options, message) => {
  const topics = { t: { schema: z.number(), to: { a: {} } } };
  const schedules = { s: { cron, body: 1, ...options } };
  await expect(open(inboxes('a').destinations, { topics, schedules })).rejects.toThrow(message);
});
