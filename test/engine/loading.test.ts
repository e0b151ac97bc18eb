import { describe, expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { explain } from '../../src/store/failures.js';
import { LevelStore } from '../../src/store/level/level-store.js';
import { open, tempFolder } from '../support/broker.js';
import { lateStore } from '../support/late-store.js';
import { quiet } from '../support/quiet.js';
import { manual, openTimed, range, SECOND } from '../support/steps.js';

/** A broker with no cache, on a store whose reads arrive late. Each load is shown to `onLoad` first. */
async function distant({ seed = 1, path = tempFolder(), onLoad = (_wanted) => {}, run = undefined } = {}) {
  const seen = [];
  async function openStore(folder) {
    const store = lateStore(await LevelStore.open(folder), { seed });
    async function load(wanted) {
      onLoad(wanted);
      return store.load(wanted);
    }
    return { ...store, load };
  }
  // A database is at a distance by itself, and needs only the hook.
  openStore.hooks = { load: onLoad };
  const destinations = { crm: handler(run ?? (({ body }) => void seen.push(body))) };
  const { broker, clock, age } = await openTimed(destinations, { path, openStore, cacheBytes: 0 });
  return { broker, crm: broker.destination('crm'), seen, clock, age, path };
}

/** Every second message needs its marks and its key loaded, and the others need nothing. */
const sendMixed = (broker, body) =>
  broker.send('crm', body, body % 2 === 0 ? { entity: body, idempotencyKey: `key ${body}` } : {});

describe.each(range(1, 3))('with reads that arrive late, seed %i', (seed) => {
  test('sends keep their call order, whether or not they need a load', async () => {
    const { broker } = await distant({ seed });
    const sends = [];
    for (const body of range(1, 30)) {
      sends.push(sendMixed(broker, body));
      if (body % 7 === 0) await new Promise(setImmediate);
    }
    const ids = (await Promise.all(sends)).map(({ id }) => id);
    expect((await broker.list({ order: 'oldest' })).items.map(({ id }) => id)).toEqual(ids);
  });

  test('a command acts on the sends before it, and on none after it', async () => {
    const { broker, crm } = await distant({ seed });
    await crm.pause();
    const [before, tally, after, , low] = await Promise.all([
      broker.send('crm', 'before', { entity: 'a', version: 1 }),
      broker.cancel({ destination: 'crm', state: 'pending' }),
      broker.send('crm', 'after', { entity: 'b', version: 9 }),
      broker.forget('crm', 'b'),
      broker.send('crm', 'low', { entity: 'b', version: 1 }),
    ]);
    const states = await Promise.all(
      [before, after, low].map(async ({ id }) => (await broker.get(id)).state),
    );
    expect([tally.count, ...states]).toEqual([1, 'cancelled', 'superseded', 'pending']);
  });

  test('stats counts the sends that were called before it', async () => {
    const { broker, crm } = await distant({ seed });
    await crm.pause();
    for (const body of range(1, 10)) void sendMixed(broker, body);
    expect((await broker.stats()).crm.pending).toBe(10);
  });

  test('close stores the sends that were called before it, and refuses those after it', async () => {
    const { broker, path } = await distant({ seed });
    const sends = Promise.all(range(1, 10).map((body) => sendMixed(broker, body)));
    const closing = broker.close();
    await expect(sendMixed(broker, 12)).rejects.toMatchObject({ code: 'broker_closed' });
    const [receipts] = await Promise.all([sends, closing]);

    const { items } = await (await open({}, { path })).list({ order: 'oldest' });
    expect(items.map(({ id }) => id)).toEqual(receipts.map(({ id }) => id));
  });

  test('resume and then pause ends paused, and the other way round running', async () => {
    const { broker, crm, seen } = await distant({ seed });
    await crm.pause();
    await Promise.all([sendMixed(broker, 2), crm.resume(), crm.pause()]);
    await quiet(broker);
    expect([crm.state, seen]).toEqual(['paused', []]);

    await Promise.all([sendMixed(broker, 4), crm.pause(), crm.resume()]);
    await broker.idle();
    expect([crm.state, seen]).toEqual(['healthy', [2, 4]]);
  });
});

test.each([
  ['a send', 'marks', (broker) => broker.send('crm', 'refused', { entity: 'b' })],
  ['a round', 'messages', (broker) => broker.destination('crm').resume()],
  ['a request', 'bodies', (broker) => broker.destination('crm').resume()],
])(
  'a load that fails for %s stops the broker, which recovers as after a failed write',
  async (_, kind, act) => {
    let isBroken = false;
    const onLoad = (wanted) => {
      if (isBroken && wanted[kind]?.length > 0) throw explain('the store', 'read', new Error('Bad sector'));
    };
    const { broker, crm, seen, clock } = await distant({ onLoad });
    const recovered = new Promise((resolve) => broker.on('recovered', resolve));
    const errors = [];
    broker.on('error', (error) => errors.push(error));
    await crm.pause();
    const { id } = await broker.send('crm', 'accepted', { entity: 'a' });
    await quiet(broker);

    isBroken = true;
    const failure = { code: 'store_failed', message: expect.stringContaining('Bad sector') };
    await expect(act(broker)).rejects.toMatchObject(failure);
    await expect(broker.send('crm', 'meanwhile')).rejects.toMatchObject(failure);
    expect([errors, seen]).toMatchObject([[failure], []]);

    isBroken = false;
    clock.advance(SECOND);
    await recovered;
    await crm.resume();
    await crm.retryNow();
    expect((await broker.settled(id)).state).toBe('delivered');
    expect([seen, (await broker.list()).items.length]).toEqual([['accepted'], 1]);
  },
);

test('the sends of one tick share one load', async () => {
  const loads = [];
  const { broker, crm } = await distant({ onLoad: (wanted) => loads.push(wanted) });
  await crm.pause();
  loads.length = 0;
  await Promise.all(range(1, 100).map((body) => sendMixed(broker, body)));
  expect(loads).toMatchObject([{ marks: { length: 50 }, keys: { length: 50 } }]);
});

test('a load that fails while the broker recovers ends that try, and the next one is made later', async () => {
  let [failures, isBroken] = [0, false];
  const onLoad = ({ marks }) => {
    if (isBroken && marks && ++failures < 100) throw explain('the store', 'read', new Error('Bad sector'));
  };
  const run = () => new Promise(() => {});
  const { broker, age } = await distant({ onLoad, run });
  broker.on('error', () => {});
  const { id } = await broker.send('crm', 'under way', { entity: 'a' });
  isBroken = true;
  await expect(broker.send('crm', 'x', { entity: 'b' })).rejects.toThrow('Bad sector');

  await age(SECOND);
  expect(failures).toBe(2);
  await expect(broker.stats()).rejects.toThrow('Bad sector');
  isBroken = false;
  await age(2 * SECOND);
  await quiet(broker);
  expect(await broker.get(id)).toMatchObject({ state: 'retrying' });
});

describe.each(range(1, 3))('closing takes no result from a caller, seed %i', (seed) => {
  test('of a call that is delivered within the grace period', async () => {
    const crm = manual();
    const { broker } = await distant({ seed, run: crm.run });
    const calling = broker.call('crm', 'x'.repeat(1_000_000));
    const { resolve } = await crm.call();
    const closing = broker.close();
    resolve('done');
    expect((await calling).text()).toBe('done');
    await closing;
  });

  test('of a call that repeats a delivered one', async () => {
    const { broker } = await distant({ seed, run: () => 'done' });
    const call = () => broker.call('crm', 'x', { idempotencyKey: 'k' });
    await call();
    const [reply] = await Promise.all([call(), broker.close()]);
    expect(reply.text()).toBe('done');
  });
});
