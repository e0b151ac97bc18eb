import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { open } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { hookedStore } from '../support/hooked-store.js';
import { DAY, HOUR } from '../support/steps.js';
import { stage, time } from './stage.js';

const FAR_AHEAD = '2037-06-01T15:10Z';
const FAR_BACK = '2001-01-01T20:30Z';

describe.each([
  [
    'while the broker runs',
    async (s, at) => {
      s.setClock(at);
      await s.reach(new Date(time(at) + 60_000).toISOString());
    },
  ],
  ['across a restart', (s, at) => s.restart(at)],
])('a clock that is set %s', (_, set) => {
  test.each(['once', 'skip'])(
    'far ahead and then right lets ticks resume, with missed: %s',
    async (missed) => {
      const s = await stage({ missed }, { retentionMs: Number.POSITIVE_INFINITY });
      await s.reach('01:00');
      await set(s, FAR_AHEAD);
      await set(s, '01:20');
      const before = await s.sent();
      expect((await s.status()).nextAt).toBe(time('02:00'));
      await s.reach('02:00', '03:00');
      expect(await s.sent()).toEqual([...before, '02:00', '03:00']);
    },
  );

  test('right after a jump ahead still catches up on ticks that are missed later', async () => {
    const s = await stage();
    await set(s, FAR_AHEAD);
    await set(s, '00:20');
    await s.restart('05:30');
    expect(await s.sent()).toEqual(['15:00', '05:00']);
  });

  test('back by three hours repeats nothing', async () => {
    const s = await stage({}, { start: '04:30' });
    await s.reach('05:00');
    await set(s, '02:00');
    await s.reach('03:00', '04:00', '05:00', '06:00');
    expect(await s.sent()).toEqual(['05:00', '06:00']);
  });

  test.each(['once', 'all'])('far back and then right replays nothing, with missed: %s', async (missed) => {
    const s = await stage({ missed });
    await s.reach('01:00');
    await set(s, FAR_BACK);
    await set(s, '01:20');
    await s.reach('02:00');
    expect(await s.sent()).toEqual(['01:00', '02:00']);
    expect(s.skips).toEqual([]);
  });

  test('far back twice and then right replays nothing', async () => {
    const s = await stage({ missed: 'all' });
    await s.reach('01:00');
    await set(s, '2026-12-28T05:30Z');
    await set(s, '2026-12-28T01:30Z');
    await set(s, '01:20');
    await s.reach('02:00');
    expect(await s.sent()).toEqual(['01:00', '02:00']);
  });
});

test('a tick that falls due before the correction is noticed is sent', async () => {
  const s = await stage({ missed: 'skip' });
  await s.restart(FAR_AHEAD);
  s.setClock('00:59:30');
  await s.reach('01:00:30');
  expect(await s.sent()).toEqual(['01:00']);
});

test('a clock that is set back while the store is being reopened starts no second commit', async () => {
  const clock = new FakeClock();
  let [writing, mostWriting, isFull] = [0, 0, false];
  const openStore = hookedStore({
    async commit(write) {
      if (isFull) throw new Error('The disk is full.');
      mostWriting = Math.max(mostWriting, ++writing);
      await setImmediate();
      await write();
      writing--;
    },
  });
  const schedules = { report: { cron: '0 * * * *', destination: 'job', body: 'x' } };
  const broker = await open({ job: handler(() => {}) }, { clock, openStore, schedules });
  await broker.stats();
  const recovered = new Promise((resolve) => broker.on('error', () => {}).on('recovered', resolve));
  isFull = true;
  await expect(broker.send('job', 'x')).rejects.toMatchObject({ code: 'store_failed' });
  isFull = false;
  clock.jump(-DAY);
  for (const { fire } of [...clock.timers]) fire();
  await recovered;
  expect((await broker.schedules())[0].nextAt).toBeLessThanOrEqual(clock.time + HOUR);
  expect(mostWriting).toBe(1);
});
