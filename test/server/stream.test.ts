import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HEARTBEAT_MS } from '../../src/model/wire.js';
import { FakeClock } from '../support/clock.js';
import { DAY, openTimed, range, sendNumbers, take } from '../support/steps.js';
import { accept, expectEverySeq, refusal, refusedUpgrade, serve, sink, subscriber, TOKEN } from './serve.js';

test('hello gives the last seq on disk, and without after the stream starts there', async () => {
  const { broker, url } = await serve();
  await broker.call('crm', 'x');
  const { frames, items, upTo } = await subscriber(url);
  await broker.call('crm', 'a secret body', { entity: 'a', version: 2 });
  expect(await upTo(6)).toEqual([4, 5, 6]);
  expect(frames[0]).toEqual({ type: 'hello', seq: 3, opening: expect.any(String) });
  expect(items).toEqual(await take(broker.transitions({ after: 3 }), 3));
  expect(JSON.stringify(frames)).not.toContain('secret');
});

test.each([
  ['destination=erp', [4, 5, 6, 10, 11, 12]],
  ['entity=M%C3%BCller+%26+Co', [1, 2, 3, 10, 11, 12]],
  ['state=delivered', [3, 6, 9, 12]],
  ['state=pending,delivered&destination=erp', [4, 6, 10, 12]],
  ['state=pending&state=sending&destination=crm', [1, 2, 7, 8]],
  ['id=FIRST', [1, 2, 3]],
])('?%s filters both the replay and the live tail', async (query, expected) => {
  const { broker, url } = await serve();
  const entity = 'Müller & Co';
  await broker.call('crm', 'x', { entity });
  await broker.call('erp', 'x');
  const [{ id }] = (await broker.list({ order: 'oldest' })).items;
  const { upTo } = await subscriber(url, `?after=0&${query.replace('FIRST', id)}`);
  await broker.call('crm', 'x');
  await broker.call('erp', 'x', { entity });
  expect(await upTo(expected.at(-1))).toEqual(expected);
});

test.each([
  ['?after=-1', 400, 'invalid_option', 'after'],
  ['?after=7', 400, 'invalid_option', 'last transition is 0'],
  ['?state=done', 400, 'invalid_option', 'state'],
  ['?destinaton=crm', 400, 'invalid_option', 'destinaton'],
  ['?destination=crn', 404, 'unknown_destination', 'crn'],
])('%s is refused before the upgrade', async (query, ...expected) => {
  const { url } = await serve();
  expect(await refusedUpgrade(url, query)).toMatchObject(refusal(...expected));
});

test('a cursor that retention has passed is told of the gap, and carries on', async () => {
  const { broker, age } = await openTimed(sink());
  const { url } = await broker.listen({ port: 0, token: TOKEN });
  await broker.call('crm', 'x');
  await age(8 * DAY);
  await broker.call('crm', 'x');
  const { frames, upTo } = await subscriber(url, '?after=1');
  expect(await upTo(6)).toEqual([4, 5, 6]);
  expect(frames[1]).toEqual({ type: 'gap', from: 2, to: 3 });
});

test('heartbeats carry the cursor past what was filtered out, for as long as the peer answers', async () => {
  const clock = new FakeClock();
  const { broker, url } = await serve(sink(), { clock });
  const { socket, frame } = await subscriber(url, '?destination=erp');
  await broker.call('crm', 'x');
  await broker.stats();
  for (const number of range(2, 10)) {
    clock.advance(HEARTBEAT_MS);
    expect(await frame(number)).toEqual({ type: 'heartbeat', seq: 3 });
    // The answer to a ping of our own shows that the server has read our pong.
    socket.ping();
    await once(socket, 'pong');
  }
});

test('a peer that answers no pings is dropped, and leaves no timer behind', async () => {
  const clock = new FakeClock();
  const { server, url } = await serve(sink(), { clock });
  const { closed } = await subscriber(url, '', { autoPong: false });
  for (const _ of range(1, 5)) clock.advance(HEARTBEAT_MS);
  expect((await closed).code).toBe(1006);
  await server.close();
  // Retention's timer lies further ahead than any heartbeat's.
  expect([...clock.timers].filter(({ at }) => at <= clock.time + HEARTBEAT_MS)).toEqual([]);
});

test('replays that begin at any moment under load join the live tail with no gap or repeat', async () => {
  const { broker, url } = await serve();
  await accept(broker, 6000);
  const joining = [];
  for (const round of range(1, 40)) {
    if (round % 5 === 1) joining.push(subscriber(url, '?after=0'));
    await sendNumbers(broker, 'erp', 50);
  }
  for (const { upTo } of await Promise.all(joining)) expectEverySeq(await upTo(12_000), 12_000);
});

test.each([10, 5000])(
  'a commit of %i transitions is serialised once for those who share a filter',
  async (count) => {
    const { broker, url } = await serve();
    const queries = ['?state=pending,faulted', '?state=faulted,pending', '?state=faulted&state=pending'];
    const subscribers = await Promise.all(queries.map((query) => subscriber(url, query)));
    const stringify = vi.spyOn(JSON, 'stringify');
    onTestFinished(() => stringify.mockRestore());
    await sendNumbers(broker, 'crm', count, () => ({ delayMs: DAY }));
    for (const { upTo } of subscribers) expectEverySeq(await upTo(count), count);
    const frames = stringify.mock.calls.filter(([value]) => value?.type === 'transitions');
    expect(frames.flatMap(([{ items }]) => items).length).toBe(count);
  },
);

test.each([
  ['a frame that is not masked', ({ response }) => response.socket.write(Buffer.from([0x81, 1, 65])), 1002],
  ['an unknown opcode', ({ response }) => response.socket.write(Buffer.from([0x83, 0x80, 0, 0, 0, 0])), 1002],
  ['text that is not UTF-8', ({ socket }) => socket.send(Buffer.from([0xff]), { binary: false }), 1007],
  ['an oversized frame', ({ socket }) => socket.send(Buffer.alloc(100_000)), 1009],
  ['a frame that nobody asked for', ({ socket }) => socket.send('{'), 1003],
])('%s closes that socket with the reason, and no other', async (_, misbehave, code) => {
  const { broker, url } = await serve();
  const errors = [];
  broker.on('error', (error) => errors.push(error));
  const [good, bad] = [await subscriber(url), await subscriber(url)];
  misbehave(bad);
  expect((await bad.closed).code).toBe(code);
  await broker.call('crm', 'x');
  expect([await good.upTo(3), errors]).toEqual([[1, 2, 3], []]);
});
