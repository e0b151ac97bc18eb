import { expect, test, vi } from 'vitest';
import { handler } from '../../src/index.js';
import { LevelStore } from '../../src/store/level/level-store.js';
import { tempFolder } from '../support/broker.js';
import { quiet } from '../support/quiet.js';
import { manual, openTimed, range, sendNumbers } from '../support/steps.js';

test('a round publishes the statuses of busy destinations only', async () => {
  const store = { publish: undefined, commit: undefined };
  async function openStore(path) {
    const opened = await LevelStore.open(path);
    store.publish = vi.spyOn(opened, 'publish');
    store.commit = vi.spyOn(opened, 'commit');
    return opened;
  }
  const destinations = Object.fromEntries(range(1, 50).map((number) => [`d${number}`, handler(() => {})]));
  const { broker } = await openTimed({ ...destinations, slow: handler(manual().run) }, { openStore });
  // To have a backlog is not to be busy.
  await broker.destination('d1').pause();
  await Promise.all(['d1', 'slow'].map((name) => sendNumbers(broker, name, 100)));
  await quiet(broker);

  store.publish.mockClear();
  store.commit.mockClear();
  await broker.call('d7', 'x');
  const stats = await broker.stats();
  const committed = store.commit.mock.calls.flatMap(([{ statuses }]) => statuses);
  const published = [...committed, ...store.publish.mock.calls.flat(2)].map(({ record }) => record.name);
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

test('stats keeps the order of the options, whichever destinations were busy on opening', async () => {
  const [path, destinations] = [
    tempFolder(),
    { a: handler(() => {}), b: handler(() => {}), c: handler(() => {}) },
  ];
  const first = await openTimed(destinations, { path });
  await Promise.all([sendNumbers(first.broker, 'a', 100), first.broker.close()]);
  const { broker } = await openTimed(destinations, { path });
  expect(Object.keys(await broker.stats())).toEqual(['a', 'b', 'c']);
});

test('handlers that never wait share each turn of the event loop with the host', async () => {
  const callsInTurn = [];
  let turn = 0;
  const run = ({ body }) => {
    callsInTurn[turn] = (callsInTurn[turn] ?? 0) + (body >= 3000 ? 1 : 0);
    // The first are so quick that hundreds are noted. The others take a millisecond each.
    if (body >= 3000) clock.time++;
  };
  const { broker, clock } = await openTimed({ crm: handler(run) });
  const { nextTurn } = clock;
  clock.nextTurn = () => nextTurn().then(() => void turn++);
  await sendNumbers(broker, 'crm', 4000);
  await broker.idle();
  expect(Math.max(...Object.values(callsInTurn))).toBeLessThanOrEqual(3 * 16);
});

test('under load a handler finds its own message sending, although that may not be on disk yet', async () => {
  const looks = [];
  const run = ({ id }) => {
    const look = broker.get(id);
    looks.push(look);
    return look.then(() => {});
  };
  const { broker } = await openTimed({ crm: handler(run) });
  await sendNumbers(broker, 'crm', 500);
  await broker.idle();
  expect(await Promise.all(looks)).toMatchObject(
    Array(500).fill({ state: 'sending', attempts: [{ number: 1 }] }),
  );
});
