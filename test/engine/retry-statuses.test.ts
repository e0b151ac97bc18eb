import { expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { failed, inTurn, openTimed, reset, SECOND, sendAndSettle } from '../support/steps.js';

async function settle(answers, retry = {}) {
  const crm = await receiver(inTurn(...answers));
  const broker = await open({ crm: http({ url: crm.url, retry: { delayMs: 0, ...retry } }) });
  const message = await sendAndSettle(broker, 'crm');
  return { ...message, outcomes: message.attempts.map(({ outcome }) => outcome) };
}

test.each([200, 201, 202, 204])('%i is a success', async (status) => {
  expect(await settle([status])).toMatchObject({
    state: 'delivered',
    outcomes: ['success'],
    reply: { status },
  });
});

test.each([
  [408, 'transient'],
  [425, 'transient'],
  [429, 'transient'],
  [503, 'transient'],
  [500, 'unknown'],
  [502, 'unknown'],
  [504, 'unknown'],
])('%i is retried as %s', async (status, outcome) => {
  expect(await settle([status, 200])).toMatchObject({ state: 'delivered', outcomes: [outcome, 'success'] });
});

test.each([301, 304, 400, 404, 409, 422, 501, 505])('%i faults at once', async (status) => {
  expect(await settle([status, 200])).toMatchObject({
    state: 'faulted',
    outcomes: ['rejected'],
    fault: { kind: 'rejected', code: `HTTP ${status}` },
    reply: { status },
  });
});

test('a 409 after an unknown outcome is retried, since the first request may still be running', async () => {
  expect(await settle([504, 409, 409, 200])).toMatchObject({ state: 'delivered', attempts: { length: 4 } });
});

test('a 409 after a transient failure is a rejection', async () => {
  expect(await settle([503, 409, 200])).toMatchObject({ outcomes: ['transient', 'rejected'] });
});

test('a 409 with Retry-After is retried', async () => {
  const crm = await receiver(inTurn({ status: 409, headers: { 'retry-after': '5' } }, 200));
  const { broker, advance } = await openTimed({ crm: http({ url: crm.url }) });
  const { id } = await broker.send('crm', 'x');
  await failed(broker, id);
  await advance(5 * SECOND);
  expect((await broker.settled(id)).state).toBe('delivered');
});

test('retry.statuses replaces the default list', async () => {
  expect(await settle([404, 503, 200], { statuses: [404] })).toMatchObject({
    state: 'faulted',
    attempts: [{ status: 404 }, { status: 503 }],
  });
});

test('retry.errors retries the errors that it lists', async () => {
  expect(await settle([reset, 200], { errors: ['ECONNRESET'] })).toMatchObject({ state: 'delivered' });
});

test('a lost connection that retry.errors leaves out faults as unknown, not as a rejection', async () => {
  expect(await settle([reset, 200], { errors: ['ECONNREFUSED'] })).toMatchObject({
    outcomes: ['unknown'],
    fault: { kind: 'outcome_unknown', code: 'ECONNRESET' },
  });
});

test.each([
  ['huge', Buffer.alloc(4 * 1024 * 1024, 'e')],
  ['non-UTF-8', Buffer.alloc(100_000, Buffer.from([0xc3, 0x28, 0xff, 0x00, 0xed, 0xa0, 0x80]))],
])('when every reply is a %s error, the limit holds and excerpts are bounded', async (_, body) => {
  const { fault, attempts } = await settle([{ status: 500, body }], { attempts: 3 });
  expect(fault.kind).toBe('exhausted');
  expect(attempts).toHaveLength(3);
  for (const { excerpt } of attempts) {
    expect(excerpt.length).toBeGreaterThan(0);
    expect(excerpt.length).toBeLessThanOrEqual(1024);
  }
});
