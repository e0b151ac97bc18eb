import { expect, onTestFinished, test, vi } from 'vitest';
import { Feed } from '../../src/stream/feed.js';
import { range } from '../support/steps.js';
import { accept, expectEverySeq, serve, subscriber } from './serve.js';

/** A feed with no disk behind it, on a time that stands still. Each of `runs` is what one reader has been given. */
async function stage(readers, options = { paced: true }) {
  const now = vi.spyOn(performance, 'now').mockReturnValue(0);
  const stop = new AbortController();
  onTestFinished(() => {
    now.mockRestore();
    stop.abort();
  });
  const engine = { seq: 0, restores: [] };
  const feed = new Feed(engine);
  const runs = range(1, readers).map(() => []);
  let onRun = () => {};
  const ended = runs.map(async (own) => {
    for await (const run of feed.read(0, stop.signal, options)) {
      own.push(run);
      onRun();
    }
  });
  // No timer can fire among microtasks, so a pause outlasts this however slow the machine is.
  const settle = async () => {
    for (const _ of range(1, 50)) await undefined;
  };
  async function commit(...counts) {
    for (const count of counts) {
      engine.seq += count;
      feed.committed(range(engine.seq - count + 1, engine.seq).map((seq) => ({ seq })));
      await settle();
    }
    return runs[0].map((run) => run.length);
  }
  const nextRun = () =>
    new Promise((resolve) => {
      onRun = resolve;
    }).then(settle);
  await settle();
  return { feed, now, runs, ended, commit, nextRun };
}

test('a few commits go out at once, and those that follow fast go together, as one array for all', async () => {
  const { runs, commit, nextRun } = await stage(100);
  expect(await commit(1, 1, 1, 1, 1, 2, 3)).toEqual([1, 1, 1, 1]);
  await nextRun();
  expect(runs[0][4].map(({ seq }) => seq)).toEqual(range(5, 10));
  expect(new Set(runs.map((own) => own[4])).size).toBe(1);
});

test('after a quiet spell commits go out at once again', async () => {
  const { now, commit, nextRun } = await stage(100);
  await commit(1, 1, 1, 1, 1);
  await nextRun();
  now.mockReturnValue(200);
  expect(await commit(2, 2, 2)).toEqual([1, 1, 1, 1, 1, 2, 2, 2]);
});

test.each([
  ['one subscriber', 1, { paced: true }],
  ['readers in the process', 100, {}],
])('there is no pause for %s', async (_, readers, options) => {
  const { commit } = await stage(readers, options);
  expect(await commit(...Array(20).fill(1))).toHaveLength(20);
});

test('a pause ends before what it holds back has left memory', async () => {
  const { commit } = await stage(100);
  expect(await commit(1, 1, 1, 1, 4000, 9000)).toEqual([1, 1, 1, 1, 13_000]);
});

test('a broker that closes during a pause gives out the rest first', async () => {
  const { feed, runs, ended, commit } = await stage(100);
  await commit(1, 1, 1, 1, 1, 1);
  feed.stopped({ code: 'broker_closed' });
  await Promise.all(ended);
  for (const own of runs) expect(own.flat()).toHaveLength(6);
});

test('100 sockets each get every transition of many small commits', async () => {
  const { broker, url } = await serve();
  const subscribers = await Promise.all(range(1, 100).map(() => subscriber(url)));
  for (const _ of range(1, 50)) await accept(broker, 2);
  for (const { upTo } of subscribers) expectEverySeq(await upTo(100), 100);
});
