import { expect, test, vi } from 'vitest';
import { tempFolder } from '../support/broker.js';
import { inboxIn, slowEffect } from '../support/inbox.js';

test.each([[{ id: 7, lines: ['a'] }], [0], [null], [undefined]])(
  'a repeat gets the saved result %j, after a restart too',
  async (result) => {
    const path = tempFolder();
    const effect = vi.fn(async () => result);
    const inbox = await inboxIn({ path });
    expect([await inbox.once('k', effect), await inbox.once('k', effect)]).toEqual([result, result]);
    await inbox.close();
    expect(await (await inboxIn({ path })).once('k', effect)).toEqual(result);
    expect(effect).toHaveBeenCalledOnce();
  },
);

test('the first caller gets what a repeat gets, and cannot change it', async () => {
  const inbox = await inboxIn();
  const first = await inbox.once('k', () => ({ at: new Date(0) }));
  expect(first).toEqual({ at: '1970-01-01T00:00:00.000Z' });
  first.at = 'changed';
  expect(await inbox.once('k', () => {})).toEqual({ at: '1970-01-01T00:00:00.000Z' });
});

test('a concurrent repeat waits for the first result, and another key does not wait', async () => {
  const inbox = await inboxIn();
  const slow = slowEffect();
  const calls = [inbox.once('k', slow.run), inbox.once('k', () => 'second')];
  expect(await inbox.once('other', () => 'other')).toBe('other');
  slow.end.open('first');
  expect(await Promise.all(calls)).toEqual(['first', 'first']);
});

test('another payload under the same key is refused, during the first call and after it', async () => {
  const inbox = await inboxIn();
  const call = (payload) => inbox.once('k', () => payload, { payload }).catch(({ code }) => code);
  expect(await Promise.all([call({ n: 1 }), call({ n: 2 })])).toEqual([{ n: 1 }, 'idempotency_conflict']);
  expect([await call({ n: 2 }), await call({ n: 1 })]).toEqual(['idempotency_conflict', { n: 1 }]);
});

test('no key in one scope can pass for a key in another', async () => {
  const inbox = await inboxIn();
  const names = [['bc', 'a'], ['c', 'ab'], ['bc', 'b'], ['bc'], ['1:abc'], ['1:a:bc']];
  const results = names.map(([key, scope], index) => inbox.once(key, () => index, { scope }));
  expect(await Promise.all(results)).toEqual([0, 1, 2, 3, 4, 5]);
});

test('a throw reaches its caller and saves nothing, so the waiting repeat runs', async () => {
  const inbox = await inboxIn();
  const error = new Error('No stock.');
  const [first, second] = [inbox.once('k', () => Promise.reject(error)), inbox.once('k', () => 'second')];
  await expect(first).rejects.toBe(error);
  expect(await second).toBe('second');
});

test('a throw is not taken for a crash after a restart', async () => {
  const path = tempFolder();
  const inbox = await inboxIn({ path });
  await expect(inbox.once('k', () => Promise.reject(new Error('No stock.')))).rejects.toThrow('No stock.');
  await inbox.close();
  expect(await (await inboxIn({ path })).once('k', () => 'second')).toBe('second');
});

test.each([
  ['no key', undefined, {}, 'invalid_option'],
  ['an empty key', '', {}, 'invalid_option'],
  ['a key over 1 KiB', 'k'.repeat(1025), {}, 'limit_exceeded'],
  ['an unknown option', 'k', { body: 1 }, 'invalid_option'],
  ['an inexact sequence', 'k', { fence: { entity: 'x', sequence: 2 ** 53 } }, 'invalid_option'],
])('%s is refused before the effect', async (_, key, options, code) => {
  const effect = vi.fn();
  await expect((await inboxIn()).once(key, effect, options)).rejects.toMatchObject({ code });
  expect(effect).not.toHaveBeenCalled();
});

test('close waits for a running effect and saves its result, but takes no new call', async () => {
  const path = tempFolder();
  const inbox = await inboxIn({ path });
  const slow = slowEffect();
  const running = inbox.once('k', slow.run);
  await slow.started;
  const closing = inbox.close();
  await expect(inbox.once('new', () => {})).rejects.toMatchObject({ code: 'broker_closed' });
  slow.end.open('saved');
  await closing;
  expect([await running, await (await inboxIn({ path })).once('k', () => 'again')]).toEqual([
    'saved',
    'saved',
  ]);
});
