import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { open, tempFolder, transition } from '../support/broker.js';
import { crashImage } from '../support/crash-image.js';
import { hookedStore } from '../support/hooked-store.js';
import { DAY, HOUR, openTimed, range, sendAndSettle, sendNumbers } from '../support/steps.js';
import { inFiles, secret, withLevel } from './files.js';

const sink = { crm: handler(() => {}, { concurrency: 100 }) };

test('errors of earlier attempts, replies and the details of a fault go with the body', async () => {
  const path = tempFolder();
  const secrets = range(1, 6).map(() => secret());
  const [body, header, error, reason, detail, reply] = secrets;
  const crm = handler(
    ({ attempt, entity }) => {
      if (attempt === 1) throw new Error(error);
      return entity === 'good' ? reply : reject(reason, { detail });
    },
    { retry: { delayMs: 0 } },
  );
  const broker = await open({ crm }, { path });
  for (const entity of ['good', 'bad'])
    await sendAndSettle(broker, 'crm', body, { entity, headers: { 'x-note': header } });
  expect(inFiles(path, secrets)).toEqual(secrets);
  await broker.purge({ state: ['delivered', 'faulted'] });
  expect(inFiles(path, secrets)).toEqual([]);
});

/** Each entity's handler throws the body, so that the last failures quote it. */
const quoting = (options) =>
  handler(({ body }) => Promise.reject(new Error(body)), { retry: false, ...options });

test('the reason of a last failure goes with its message, also where a later one has replaced it', async () => {
  const path = tempFolder();
  const bodies = range(0, 2).map(() => secret());
  // As in a large store, the records of destinations and troubles lie deep, and in other tables than the messages.
  // With less than 20 MB between them, LevelDB would rewrite all of those tables together.
  await (await LevelDatabase.open(path)).close();
  await withLevel(path, async (db) => {
    for (const kind of 'bfux') for (const n of range(1, 24)) await db.put(kind + n, secret(800_000));
    await db.compactRange('', '~');
  });
  const first = await open({ crm: quoting() }, { path });
  for (const [entity, body] of bodies.entries()) await sendAndSettle(first, 'crm', body, { entity });
  await first.close();
  await withLevel(path, (db) => db.compactRange('', '~'));

  const broker = await open({ crm: quoting() }, { path });
  const lastFailure = async () => (await broker.stats()).crm.lastFailure;
  const before = await lastFailure();
  await broker.purge({ entity: 0, state: 'faulted' });
  expect([inFiles(path, bodies), await lastFailure()]).toEqual([bodies.slice(1), before]);
  await broker.purge({ entity: 2, state: 'faulted' });
  expect([inFiles(path, bodies), await lastFailure()]).toEqual([[bodies[1]], { ...before, reason: '' }]);
});

test("an entity that is still stuck loses the reason of a purged version's failure, and so does the all-clear", async () => {
  const [path, old, newest] = [tempFolder(), secret(), secret()];
  const { broker, advance } = await openTimed({ crm: quoting() }, { path });
  const ended = [];
  broker.on('unstuck', (alert) => ended.push(alert));
  await sendAndSettle(broker, 'crm', old, { entity: 'a' });
  await advance(HOUR);
  await broker.destination('crm').pause();
  const { id } = await broker.send('crm', newest, { entity: 'a' });
  expect(await broker.stuck()).toMatchObject([{ entity: 'a', lastFailure: { reason: old } }]);

  await broker.purge({ entity: 'a' });
  expect(await broker.stuck()).toMatchObject([{ entity: 'a', lastFailure: { reason: '' } }]);
  expect(inFiles(path, [old])).toEqual([]);

  await broker.destination('crm').resume();
  await broker.settled(id);
  await broker.purge({ state: 'faulted' });
  expect(ended).toMatchObject([{ entity: 'a', lastFailure: { reason: '' } }]);
  expect(inFiles(path, [newest])).toEqual([]);
});

test("the reason of a callback's refusal goes with its message", async () => {
  const [path, reason] = [tempFolder(), secret()];
  const broker = await open({ job: handler(() => {}, { callback: { timeoutMs: HOUR } }) }, { path });
  const { id } = await broker.send('job', 'x', { entity: 'a' });
  await transition(broker, { state: 'awaiting' });
  await broker.fail(id, reason);
  await broker.purge({ state: 'faulted' });
  expect(inFiles(path, [reason])).toEqual([]);
});

test('a purge in a later run removes the reason of a message that retention took', async () => {
  const [path, body] = [tempFolder(), secret()];
  const first = await openTimed({ crm: quoting() }, { path, retentionMs: HOUR });
  await sendAndSettle(first.broker, 'crm', body);
  await first.broker.cancel({});
  await first.age(2 * HOUR);
  await first.broker.close();
  const { broker } = await openTimed(sink, { path, clock: first.clock });
  expect(await broker.purge({})).toEqual({ count: 0, refused: 0 });
  expect(inFiles(path, [body])).toEqual([]);
});

test.each([
  ['in the same run', () => {}],
  ['in an earlier run', (broker) => broker.close()],
])('a purge that matches nothing removes what retention took %s', async (_, end) => {
  const [path, body] = [tempFolder(), secret()];
  const first = await openTimed(sink, { path, retentionMs: HOUR });
  await first.broker.call('crm', body, { entity: 'a' });
  await first.age(2 * HOUR);
  const isClosed = end(first.broker) !== undefined;
  if (isClosed) await first.broker.close();
  const { broker } = isClosed ? await openTimed(sink, { path, clock: first.clock }) : first;
  expect(inFiles(path, [body])).toEqual([body]);
  expect(await broker.purge({ entity: 'a' })).toEqual({ count: 0, refused: 0 });
  expect(inFiles(path, [body])).toEqual([]);
});

test('after a crash at any commit or compaction of a purge, the next one finishes it', async () => {
  const [path, images] = [tempFolder(), []];
  let isPurging = false;
  const step = async (run) => {
    await run();
    if (isPurging) images.push(crashImage(path));
  };
  const broker = await open(sink, { path, openStore: hookedStore({ commit: step, compact: step }) });
  const bodies = range(0, 299).map(() => secret());
  const ids = await sendNumbers(broker, 'crm', 300, (n) => ({
    body: bodies[n],
    entity: n % 2,
    partial: true,
  }));
  await broker.idle();
  isPurging = true;
  await broker.purge({ entity: 0 });

  expect(images.length).toBeGreaterThanOrEqual(5);
  for (const image of images) {
    const { broker: next } = await openTimed(sink, { path: image });
    await next.purge({ entity: 0 });
    expect(inFiles(image, bodies)).toEqual(bodies.filter((_, n) => n % 2 === 1));
    expect((await next.get(ids[1])).body).toBe(bodies[1]);
    await next.close();
    expect(await checkStore(image)).toEqual({ messages: 150, problems: [] });
  }
});

test('a purge whose compaction fails is rejected, and the next run finishes it unasked', async () => {
  const [path, body] = [tempFolder(), secret()];
  const openStore = hookedStore({ compact: () => Promise.reject(new Error('no room')) });
  const first = await openTimed(sink, { path, openStore });
  await first.broker.call('crm', body);
  await expect(first.broker.purge({})).rejects.toThrow('no room');
  await first.broker.close();
  expect(inFiles(path, [body])).toEqual([body]);
  await (await openTimed(sink, { path })).age(0);
  expect(inFiles(path, [body])).toEqual([]);
});

test('each of two purges at once resolves only when the bodies are gone', async () => {
  const path = tempFolder();
  const broker = await open(sink, { path });
  const bodies = range(0, 199).map(() => secret());
  await sendNumbers(broker, 'crm', 200, (n) => ({ body: bodies[n] }));
  await broker.idle();
  const purge = () => broker.purge({}).then((tally) => ({ ...tally, left: inFiles(path, bodies) }));
  const [a, b] = await Promise.all([purge(), purge()]);
  expect([a.count + b.count, a.refused + b.refused, a.left, b.left]).toEqual([200, 0, [], []]);
});

test('a purge outlasts a backup that can still see the message, and the backup is whole', async () => {
  const [path, copy, body] = [tempFolder(), tempFolder(), secret()];
  const [reading, compacting, goOn] = range(1, 3).map(signal);
  const openStore = hookedStore({
    compact: (run) => Promise.all([run(), compacting.give()]),
    snapshotPage: () => Promise.all([reading.give(), goOn.given]),
  });
  const broker = await open(sink, { path, openStore });
  await broker.call('crm', body);
  const backup = broker.backup(copy);
  await reading.given;
  const left = broker.purge({}).then(() => inFiles(path, [body]));
  await compacting.given;
  for (const _ of range(1, 50)) await broker.call('crm', 'x');
  goOn.give();
  await backup;
  expect(await left).toEqual([]);
  expect(await checkStore(copy)).toEqual({ messages: 1, problems: [] });
});

test('purges beside readers and senders leave nothing, however scattered their messages are', async () => {
  const path = tempFolder();
  const broker = await open(sink, { path });
  const bodies = range(0, 1999).map(() => secret(3000));
  await sendNumbers(broker, 'crm', 2000, (n) => ({ body: bodies[n], entity: n % 100, partial: true }));
  await broker.idle();
  let isBusy = true;
  const busy = async (work) => {
    while (isBusy) await work().then(() => setImmediate());
  };
  const others = [busy(() => broker.list({ limit: 200 })), busy(() => broker.call('crm', 'x'))];
  for (const entity of [3, 50, 99]) await broker.purge({ entity });
  isBusy = false;
  await Promise.all(others);
  await broker.close();
  const of = (...entities) => bodies.filter((_, n) => entities.includes(n % 100));
  expect(inFiles(path, of(3, 4, 50, 99))).toEqual(of(4));
  expect((await checkStore(path)).problems).toEqual([]);
});

test('compacting reaches a value that shares a table of the deepest level with its deletion', async () => {
  const path = tempFolder();
  await (await LevelDatabase.open(path)).close();
  const values = range(0, 39).map(() => secret(200_000));
  await withLevel(path, async (db) => {
    for (const [n, value] of values.entries()) await db.put(`z${100 + n}`, value);
    const snapshot = db.snapshot();
    for (const n of values.keys()) await db.del(`z${100 + n}`);
    await db.compactRange('', '~');
    await snapshot.close();
    await db.compactRange('', '~');
  });
  expect(inFiles(path, values)).toEqual(values);
  const store = await LevelDatabase.open(path);
  await store.compact({ gt: 'z', lt: 'z~' });
  expect(inFiles(path, values)).toEqual([]);
  await store.close();
});

test('what retention took leaves the files within a week, however little it is', async () => {
  const [path, body] = [tempFolder(), secret()];
  const { broker, age } = await openTimed(sink, { path });
  await broker.call('crm', body);
  await age(8 * DAY);
  await age(7 * DAY);
  expect(inFiles(path, [body])).toEqual([]);
});

function signal() {
  let give = () => {};
  const given = new Promise((resolve) => {
    give = resolve;
  });
  return { give, given };
}
