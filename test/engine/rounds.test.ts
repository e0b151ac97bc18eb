import { expect, test, vi } from 'vitest';
import { handler } from '../../src/index.js';
import { LevelStore } from '../../src/store/level/level-store.js';
import { quiet } from '../support/quiet.js';
import { manual, openTimed, range, sendNumbers } from '../support/steps.js';

test('a round publishes the statuses of busy destinations only', async () => {
  const store = { publish: undefined };
  async function openStore(path) {
    const opened = await LevelStore.open(path);
    store.publish = vi.spyOn(opened, 'publish');
    return opened;
  }
  const destinations = Object.fromEntries(range(1, 50).map((number) => [`d${number}`, handler(() => {})]));
  const { broker } = await openTimed({ ...destinations, slow: handler(manual().run) }, { openStore });
  // To have a backlog is not to be busy.
  await broker.destination('d1').pause();
  await Promise.all(['d1', 'slow'].map((name) => sendNumbers(broker, name, 100)));
  await quiet(broker);

  store.publish.mockClear();
  await broker.call('d7', 'x');
  const stats = await broker.stats();
  const published = store.publish.mock.calls.flat(2).map(({ record }) => record.name);
  expect(new Set(published)).toEqual(new Set(['d7']));
  expect(Object.keys(stats)).toHaveLength(51);
  expect(stats).toMatchObject({ d1: { pending: 100 }, d7: { delivered: 1 } });
});

test('a large destination cannot keep a small one from its turn', async () => {
  const stepsPerRound = 4;
  const [large, small] = [manual(), manual()];
  const { broker } = await openTimed(
    { large: handler(large.run, { concurrency: 1000 }), small: handler(small.run) },
    { stepsPerRound },
  );
  await Promise.all([sendNumbers(broker, 'large', 400), broker.send('small', 'x')]);
  await small.call();
  expect(large.calls.length).toBeLessThanOrEqual(2 * stepsPerRound);

  // It also gets one when it comes in the midst of the other's run.
  await large.call(40);
  const before = large.calls.length;
  void broker.send('small', 'y');
  await small.call(2);
  expect(large.calls.length - before).toBeLessThanOrEqual(3 * stepsPerRound);
  await large.call(400);
});
