import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { keys, kinds, under } from '../../src/store/level/keys.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { hookedStore } from '../support/hooked-store.js';
import { DAY, HOUR, openTimed, range, sendNumbers } from '../support/steps.js';
import { contentsOf, withLevel } from './files.js';

const MIB = 1024 * 1024;
const sink = { crm: handler(() => {}, { concurrency: 200 }) };
const sizeOf = (path) => Object.values(contentsOf(path)).reduce((sum, text) => sum + text.length, 0);
const bodiesOf = async (broker) => {
  const { items } = await broker.list({ order: 'oldest' });
  return Promise.all(items.map(async ({ id }) => (await broker.get(id)).body));
};

test('a daily job that closes at once keeps retentionMs and gives space back, and seldom compacts', async () => {
  const [path, clock] = [tempFolder(), new FakeClock()];
  let compactions = 0;
  const openStore = hookedStore({ compact: (run) => run().then(() => compactions++) });
  let retained = 0;
  for (const _ of range(1, 30)) {
    const { broker } = await openTimed(sink, { path, clock, openStore });
    await broker.call('crm', randomBytes(100_000));
    retained = (await broker.stats()).crm.delivered;
    await broker.close({ graceMs: 0 });
    clock.advance(DAY);
  }
  expect([retained, compactions]).toEqual([8, 3]);
  expect(sizeOf(path)).toBeLessThan(1_500_000);
});

/** Opens and closes until `isDone`, on a disk whose every step takes 300 ms. Returns the steps of each run. */
async function slowRuns(path, clock, hook, isDone) {
  const steps = [];
  const slowly = async (run) => {
    await run();
    clock.time += 300;
    steps[steps.length - 1]++;
  };
  for (let done = false; !done; ) {
    steps.push(0);
    const { broker } = await openTimed(sink, { path, clock, openStore: hookedStore({ [hook]: slowly }) });
    done = await isDone(broker);
    await broker.close();
  }
  return steps;
}

test('closing takes only a few steps of a long sweep, and later runs go on with it', async () => {
  const path = tempFolder();
  const { broker, clock } = await openTimed(sink, { path });
  await sendNumbers(broker, 'crm', 1500);
  await broker.idle();
  await broker.close();
  clock.advance(8 * DAY);
  const steps = await slowRuns(path, clock, 'commit', async (each) => (await bodiesOf(each)).length === 0);
  expect(steps.length).toBeGreaterThan(4);
  expect(Math.max(...steps)).toBe(2);
});

test('a large compaction is cut into slices, which later runs go on with', async () => {
  const path = tempFolder();
  const { broker, clock } = await openTimed(sink, { path });
  await sendNumbers(broker, 'crm', 100, () => ({ body: randomBytes(MIB) }));
  await broker.idle();
  await broker.close();
  // Sorts the bodies into small tables, as a week of work would.
  await withLevel(path, (db) => db.compactRange('', '~'));
  clock.advance(8 * DAY);
  const steps = await slowRuns(path, clock, 'compact', () => sizeOf(path) < MIB);
  expect(steps.filter(Boolean).length).toBeGreaterThan(1);
  expect(Math.max(...steps)).toBe(2);
});

test('a step takes fewer messages when their records are large', async () => {
  let onCommit = () => {};
  const commit = (write) => write().then(() => onCommit());
  const detail = 'x'.repeat(60_000);
  const crm = handler(() => reject('no', { detail }), { concurrency: 400 });
  const { broker, age } = await openTimed({ crm }, { openStore: hookedStore({ commit }) });
  await sendNumbers(broker, 'crm', 400, () => ({ headers: { 'x-note': detail.slice(0, 7000) } }));
  await broker.idle();
  await broker.cancel({});
  const left = [400];
  onCommit = () => void left.push(broker.stats().then(({ crm }) => crm.cancelled));
  await age(8 * DAY);
  const counts = await Promise.all(left);
  expect(counts.at(-1)).toBe(0);
  expect(Math.max(...counts.slice(1).map((count, index) => counts[index] - count))).toBeLessThan(200);
});

/** A store with a message for each of these ages, whose runs have only the wall clock's time, as in format 1. */
async function datedByWall(ages) {
  const path = tempFolder();
  const { broker, clock } = await openTimed(sink, { path });
  for (const body of ages.keys()) await broker.call('crm', body);
  await broker.close();
  const store = await LevelDatabase.open(path);
  const batch = store.batch();
  for (const [key, text] of await store.page(under(kinds.journal))) {
    const [seq, , moves, rows] = JSON.parse(text);
    batch.put(key, JSON.stringify([seq, clock.now() - ages[Math.floor((seq - 1) / 3)], moves, rows]));
  }
  batch.put(keys.counters, JSON.stringify({ ...JSON.parse(store.text(keys.counters)), clock: undefined }));
  await batch.commit();
  await store.close();
  return { path, clock };
}

test.each([
  ['a year ahead, among expired ones', [10, -365, 9, 1], [[3], [3], []]],
  ['a year ahead, before a recent one', [10, -365, -365, 5], [[1, 2, 3], [], []]],
  ['a year ahead, and last', [10, -365], [[1], [1], []]],
  ['in 1970', [10, 20_000, 1], [[1, 2], [1, 2], []]],
])('a run of format 1 that is dated %s goes in its turn', async (_, days, expected) => {
  const settings = await datedByWall(days.map((each) => each * DAY));
  const kept = [];
  for (const _run of expected) {
    const { broker, age } = await openTimed(sink, settings);
    await age(HOUR);
    kept.push(await bodiesOf(broker));
    await broker.close();
    settings.clock.advance(4 * DAY);
  }
  expect(kept).toEqual(expected);
});
