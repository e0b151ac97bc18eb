import { describe, expect, test } from 'vitest';
import { handler, reject, retryAfter } from '../../src/index.js';
import { open } from '../support/broker.js';
import { failed, inTurn, manual, openTimed, SECOND, sendAndSettle } from '../support/steps.js';

async function settle(run, options = {}, ...message) {
  const broker = await open({ mail: handler(run, { retry: { delayMs: 0 }, ...options }) });
  return sendAndSettle(broker, 'mail', ...message);
}

const throwing = (thrown) => () => {
  throw thrown;
};

describe('the message', () => {
  test('it has the id, entity, version, headers, key and attempt number', async () => {
    const seen = [];
    const run = (message) => seen.push(message) > 1 || Promise.reject(new Error('once'));
    const { id, key } = await settle(run, {}, 'x', { entity: 7, version: 3, headers: { 'X-Trace': 't' } });
    const common = { id, key, destination: 'mail', entity: '7', version: '3', headers: { 'x-trace': 't' } };
    expect(seen).toMatchObject([
      { ...common, attempt: 1 },
      { ...common, attempt: 2 },
    ]);
  });

  test.each([
    ['a JSON value', { lines: [1, null] }],
    ['text that looks like JSON', '{"a":1}'],
    ['bytes', Buffer.from([0, 255])],
    ['null', null],
  ])('%s comes as it was sent, from memory and from disk', async (_, body) => {
    const seen = [];
    await settle((message) => seen.push(message.body) > 1 || retryAfter(0), {}, body);
    expect(seen).toEqual([body, body]);
  });

  test('what one attempt does to it, the next does not see', async () => {
    const spoil = ({ body, headers }) => {
      body.fill(0);
      headers.tag = 'spoilt';
      throw new Error('once');
    };
    const echo = ({ body, headers }) => [...body, headers.tag];
    const { reply } = await settle(inTurn(spoil, echo), {}, Buffer.from([1, 2]), { headers: { tag: 't' } });
    expect(reply.json()).toEqual([1, 2, 't']);
  });
});

describe('the reply', () => {
  test.each([
    ['a JSON value', { ok: true }, '{"ok":true}'],
    ['text', 'sent', 'sent'],
    ['bytes', Buffer.from('raw'), 'raw'],
    ['false', false, 'false'],
    ['nothing', undefined, ''],
  ])('returning %s is a success with that reply', async (_, result, text) => {
    const { state, reply } = await settle(async () => result);
    expect([state, reply.status, reply.text()]).toEqual(['delivered', 200, text]);
  });

  test('a result that cannot be stored does not make the work run twice', async () => {
    const circle = {};
    circle.self = circle;
    expect(await settle(() => circle)).toMatchObject({
      state: 'delivered',
      attempts: [{ code: 'reply_not_kept' }],
    });
  });

  test('a result past 16 MiB is cut and marked', async () => {
    const { reply } = await settle(() => Buffer.alloc(16 * 1024 * 1024 + 1));
    expect([reply.bytes.length, reply.truncated]).toEqual([16 * 1024 * 1024, true]);
  });
});

describe('failure', () => {
  test.each([
    ['an error', Object.assign(new Error('SMTP is down'), { code: 'ESMTP' }), 'ESMTP', 'SMTP is down'],
    ['text', 'oops', 'handler_error', 'oops'],
    ['undefined', undefined, 'handler_error', 'undefined'],
    ['a bare object', Object.create(null), 'handler_error', expect.any(String)],
  ])('throwing %s is recorded and retried', async (_, thrown, code, error) => {
    expect((await settle(inTurn(throwing(thrown), 'ok'))).attempts).toMatchObject([
      { outcome: 'unknown', code, error },
      { outcome: 'success' },
    ]);
  });

  test('a throw is not retried with idempotent: false, since part of the work may be done', async () => {
    const { fault } = await settle(inTurn(throwing(new Error('half')), 'ok'), { idempotent: false });
    expect(fault.kind).toBe('outcome_unknown');
  });

  const refusal = reject('No such mailbox.', { code: '550', detail: { to: 'a' } });

  test.each([
    ['returned', () => refusal],
    ['thrown', throwing(refusal)],
  ])('reject() faults at once when %s', async (_, run) => {
    expect(await settle(run)).toMatchObject({
      attempts: [{ outcome: 'rejected' }],
      fault: { kind: 'rejected', code: '550', reason: 'No such mailbox.', detail: { to: 'a' } },
    });
  });

  test('retryAfter() sets the exact wait, and is safe with idempotent: false', async () => {
    const mail = handler(inTurn(retryAfter(250), 'ok'), { idempotent: false });
    const { broker, clock, advance } = await openTimed({ mail });
    clock.chance = 0.9;
    const { id, dueAt } = await failed(broker, (await broker.send('mail', 'x')).id);
    expect(dueAt).toBe(clock.now() + 250);
    await advance(250);
    expect((await broker.settled(id)).state).toBe('delivered');
  });

  test('retryAfter() spends no attempt, and a failure still does', async () => {
    const run = ({ attempt }) => (attempt <= 5 ? retryAfter(0) : Promise.reject(new Error('down')));
    expect(await settle(run, { retry: { attempts: 3, delayMs: 0 } })).toMatchObject({
      fault: { kind: 'exhausted', reason: expect.stringContaining('after 3.') },
      attempts: { length: 8 },
    });
  });

  test.each([-1, Number.NaN, '5'])('retryAfter(%o) is refused', (delayMs) => {
    expect(() => retryAfter(delayMs)).toThrow(expect.objectContaining({ code: 'invalid_option' }));
  });
});

describe('the signal', () => {
  async function running() {
    const mail = manual();
    const timed = await openTimed({ mail: handler(mail.run, { timeoutMs: 5 * SECOND }) });
    const { id } = await timed.broker.send('mail', 'x');
    return { ...timed, id, call: await mail.call() };
  }

  test('it aborts at timeoutMs, and a result that comes later does not count', async () => {
    const { broker, advance, id, call } = await running();
    await advance(5 * SECOND - 1);
    expect(call.signal.aborted).toBe(false);
    await advance(1);
    expect(call.signal.reason.name).toBe('TimeoutError');
    call.resolve('late');
    await advance(0);
    expect(await broker.get(id)).toMatchObject({ state: 'retrying', attempts: [{ code: 'timeout' }] });
  });

  test('it aborts on cancel', async () => {
    const { broker, id, call } = await running();
    await broker.cancel(id);
    expect(call.signal.reason.name).toBe('AbortError');
  });

  test('it aborts when close runs out of grace, and not before', async () => {
    const { broker, clock, call } = await running();
    const closing = broker.close({ graceMs: SECOND });
    await clock.nextTurn();
    expect(call.signal.aborted).toBe(false);
    clock.advance(SECOND);
    await closing;
    expect(call.signal.aborted).toBe(true);
  });

  test('it never aborts after a success', async () => {
    const { broker, advance, id, call } = await running();
    call.resolve();
    await broker.settled(id);
    await advance(5 * SECOND);
    await broker.close();
    expect(call.signal.aborted).toBe(false);
  });
});

test('a handler can call the broker', async () => {
  const broker = await open({
    outer: handler(async ({ body }) => (await broker.call('inner', body)).json() + 1),
    inner: handler(({ body }) => body * 2),
  });
  expect((await broker.call('outer', 20)).json()).toBe(41);
});
