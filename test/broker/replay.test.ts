import { expect, test } from 'vitest';
import { group, handler, reject } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { manual, openTimed, range, SECOND, sendAndSettle, sendNumbers } from '../support/steps.js';

async function openCrm(options = {}, settings = {}) {
  const seen = [];
  const run = (message) => (message.body === 'bad' ? reject('No.') : void seen.push(message));
  const destinations = { crm: handler(run, options), other: handler(() => {}) };
  const { broker, ...timing } = await openTimed(destinations, settings);
  return {
    ...{ broker, destinations, seen, ...timing },
    deliver: (body, more = {}) => sendAndSettle(broker, 'crm', body, more),
    /** The tally, with the bodies that the receiver then got. */
    async replay(filter = { destination: 'crm' }) {
      const before = seen.length;
      const tally = await broker.replay(filter);
      await broker.idle();
      return { ...tally, bodies: seen.slice(before).map(({ body }) => body) };
    },
  };
}

test('a delivered message goes again as a new one, with a new wire key', async () => {
  const { broker, clock, advance, deliver, replay, seen } = await openCrm();
  const given = { entity: 'order', version: 7, headers: { trace: 'a' } };
  const first = await deliver(
    { n: 1 },
    { ...given, idempotencyKey: 'once', expiresAt: clock.now() + SECOND },
  );
  await advance(2 * SECOND);
  expect(await replay(first.id)).toEqual({ count: 1, refused: 0, bodies: [{ n: 1 }] });
  const copy = await broker.get(seen[1].id);
  expect(copy).toMatchObject({ ...given, version: '7', state: 'delivered', replayOf: first.id });
  expect([copy.id === first.id, copy.key === first.key, copy.idempotencyKey]).toEqual([
    false,
    false,
    undefined,
  ]);
  expect(await broker.get(first.id)).toEqual(first);
});

test('a filter takes what was delivered, by destination, entity and time', async () => {
  const { broker, clock, advance, deliver, replay } = await openCrm();
  await deliver('early', { entity: 'a' });
  await advance(SECOND);
  await deliver('late', { entity: 'b' });
  await deliver('bad');
  await sendAndSettle(broker, 'other');
  expect(await replay({ destination: 'crm', since: clock.now() })).toEqual({
    count: 1,
    refused: 0,
    bodies: ['late'],
  });
  expect((await replay({ entity: 'a' })).bodies).toEqual(['early']);
  expect((await replay({ until: clock.now() })).bodies).toEqual(['early']);
});

test.each([
  ['versions', {}, (version) => ({ version })],
  ['no versions', {}, () => ({})],
  ['equal versions', {}, () => ({ version: 1 })],
  ['patches', {}, (version) => ({ version, partial: version > 1 })],
  ['fifo', { ordering: 'fifo' }, () => ({})],
])('of an entity only the last goes again: %s', async (_name, options, more) => {
  const { broker, deliver, replay } = await openCrm(options);
  const messages = [];
  for (const n of range(1, 3)) messages.push(await deliver(n, { entity: 'order', ...more(n) }));
  await expect(broker.replay(messages[0].id)).rejects.toMatchObject({ code: 'stale_message' });
  expect(await replay()).toEqual({ count: 1, refused: 2, bodies: [3] });
});

test('an old version stays old once the newer has been purged, or its entity forgotten', async () => {
  const { broker, clock, advance, deliver, replay } = await openCrm();
  await deliver('there', { entity: 'purged' });
  await deliver('there', { entity: 'forgotten' });
  await advance(SECOND);
  await deliver('deleted', { entity: 'purged' });
  await broker.purge({ since: clock.now() });
  await broker.forget('crm', 'forgotten');
  expect(await replay()).toEqual({ count: 0, refused: 2, bodies: [] });
});

test('nothing goes again while a newer message is delayed or faulted, and that one stays', async () => {
  const { broker, deliver } = await openCrm();
  for (const entity of ['delayed', 'faulted']) await deliver('old', { entity });
  await broker.send('crm', 'patch', { entity: 'delayed', partial: true, delayMs: SECOND });
  const bad = await deliver('bad', { entity: 'faulted' });
  expect(await broker.replay({})).toEqual({ count: 0, refused: 2 });
  expect((await broker.stats()).crm).toMatchObject({ pending: 1, faulted: 1, superseded: 0 });
  await broker.cancel(bad.id);
  expect(await broker.replay({})).toEqual({ count: 1, refused: 1 });
});

test('nor while a newer one is in flight, nor once that has been cancelled and may have been applied', async () => {
  const { run, call } = manual();
  const broker = await open({ crm: handler(run) });
  const old = await broker.send('crm', 'old', { entity: 'order' });
  (await call()).resolve();
  await broker.settled(old.id);
  const newer = await broker.send('crm', 'newer', { entity: 'order' });
  await call(2);
  expect(await broker.replay({})).toEqual({ count: 0, refused: 1 });
  await broker.cancel(newer.id);
  expect(await broker.replay({})).toEqual({ count: 0, refused: 1 });
});

test('what is sent during a replay has the last word', async () => {
  const { broker, seen } = await openCrm();
  await sendNumbers(broker, 'crm', 200, (body) => ({ entity: body }));
  await broker.idle();
  const replaying = broker.replay({});
  for (const entity of range(0, 19)) await broker.send('crm', 'new', { entity: entity * 10 });
  const { count, refused } = await replaying;
  await broker.idle();
  expect(count + refused).toBe(200);
  const last = new Map(seen.map(({ entity, body }) => [Number(entity), body]));
  expect(range(0, 199).map((n) => last.get(n))).toEqual(range(0, 199).map((n) => (n % 10 === 0 ? 'new' : n)));
});

test('a second replay sends as much as the first, after a restart too', async () => {
  const path = tempFolder();
  const first = await openCrm({}, { path, stepsPerRound: 1 });
  await first.deliver('alone');
  await first.deliver('ordered', { entity: 'order' });
  await first.replay();
  expect((await first.replay()).bodies).toEqual(['alone', 'ordered']);
  await first.broker.close();
  const { replay } = await openCrm({}, { path });
  expect(await replay()).toEqual({ count: 2, refused: 4, bodies: ['alone', 'ordered'] });
});

test('a replay that fills the backlog stops, and says how far it got', async () => {
  const { broker, deliver } = await openCrm({}, { maxBacklog: 2 });
  for (const body of range(1, 3)) await deliver(body);
  await broker.destination('crm').pause();
  await expect(broker.replay({})).rejects.toMatchObject({
    code: 'backlog_full',
    message: expect.stringMatching(/^The replay stopped after 2 messages\. The backlog/),
  });
});

test('a member whose backlog is full does not stop the replay of the others', async () => {
  const broker = await open({ hooks: group({ resolve: () => handler(() => {}), maxBacklog: 2 }) });
  for (const key of ['full', 'full', 'full', 'well']) await sendAndSettle(broker, `hooks/${key}`);
  await broker.destination('hooks').pause();
  await expect(broker.replay({ destination: 'hooks' })).rejects.toMatchObject({
    code: 'backlog_full',
    message: expect.stringMatching(/^The replay stopped after 3 messages\. The backlog of "hooks\/full"/),
  });
  expect((await broker.destination('hooks/well').stats()).pending).toBe(1);
});

test('what cannot be replayed is refused with the reason', async () => {
  const { broker, deliver } = await openCrm();
  await expect(broker.replay((await deliver('bad')).id)).rejects.toThrow('it is faulted. Redrive it instead');
  await expect(broker.replay('nothing')).rejects.toMatchObject({ code: 'unknown_message' });
  for (const filter of [undefined, { state: 'faulted' }, { entity: undefined }])
    await expect(broker.replay(filter)).rejects.toMatchObject({ code: 'invalid_option' });
});
