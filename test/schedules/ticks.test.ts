import { describe, expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { open } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { MINUTE, stage, time } from './stage.js';

describe('a tick is sent once', () => {
  test('when it is due, and not before', async () => {
    const s = await stage();
    await s.reach('00:59:59.999');
    expect(await s.sent()).toEqual([]);
    await s.reach('01:00', '01:00:30', '02:00');
    expect(await s.sent()).toEqual(['01:00', '02:00']);
    expect(s.skips).toEqual([]);
  });

  test('across restarts before, at and after its time', async () => {
    const s = await stage();
    for (const at of ['00:59', '01:00', '01:00', '01:00:00.001', '01:30']) await s.restart(at);
    await s.reach('02:00');
    expect(await s.sent()).toEqual(['01:00', '02:00']);
    expect(s.skips).toEqual([]);
  });

  test.each([
    ['is lost', false, 2],
    ['lands unacknowledged', true, 1],
  ])('when its commit %s in a crash', async (_, lands, bodiesMade) => {
    let made = 0;
    const s = await stage({
      async body() {
        if (++made > 1) return 'run';
        // With the round that woke it on disk, the next commit is the tick's own.
        await s.broker.stats();
        s.die(lands);
        return 'run';
      },
    });
    const died = new Promise((resolve) => s.broker.on('error', resolve));
    s.clock.advance(60 * MINUTE);
    await died;
    await s.restart('01:05');
    expect(await s.sent()).toEqual(['run']);
    expect(made).toBe(bodiesMade);
  });

  test('when the clock is set back past it', async () => {
    const s = await stage();
    await s.reach('01:00', '00:30', '01:00', '01:01');
    await s.restart('00:10');
    expect((await s.status()).nextAt).toBe(time('02:00'));
    await s.reach('01:00', '02:00');
    expect(await s.sent()).toEqual(['01:00', '02:00']);
  });

  test('even after retention has removed its message', async () => {
    const s = await stage({ cron: '0 1 1 * *' }, { retentionMs: MINUTE });
    await s.reach('01:00');
    const { id } = (await s.status()).lastRun;
    s.clock.time = time('12:00');
    const due = [...s.clock.timers].filter((timer) => s.clock.timers.delete(timer));
    // Retention's timer returns the promise of its sweep.
    await Promise.all(due.map((timer) => timer.fire()));
    await s.restart('12:00');
    expect(await s.sent()).toEqual([]);
    expect((await s.status()).lastRun).toEqual({ at: time('01:00'), id, state: undefined });
  });
});

describe.each([
  ['while it runs', (s, at) => s.reach(at)],
  ['with a restart at every step', (s, at) => s.restart(at)],
])('daylight saving in Berlin, %s', (_, step) => {
  /** The ticks, in UTC, of a night that is gone through by half hours from 23:00 to 03:00. */
  async function night(cron, eve) {
    const start = `${eve}T23:00Z`;
    const s = await stage({ cron, timeZone: 'Europe/Berlin' }, { start });
    for (let half = 1; half <= 8; half++)
      await step(s, new Date(time(start) + half * 30 * MINUTE).toISOString());
    expect(s.skips).toEqual([]);
    return s.sent();
  }
  // Both changes are at 01:00 UTC.
  const [spring, autumn] = ['2027-03-27', '2027-10-30'];

  test('a time that spring leaves out runs at the change', async () => {
    expect(await night('30 2 * * *', spring)).toEqual(['01:00']);
  });

  test('a time that autumn repeats runs the first time only', async () => {
    expect(await night('30 2 * * *', autumn)).toEqual(['00:30']);
  });

  test.each([spring, autumn])(
    'an hourly schedule runs every real hour of the night after %s',
    async (eve) => {
      expect(await night('0 * * * *', eve)).toEqual(['00:00', '01:00', '02:00', '03:00']);
    },
  );
});

describe('a changed schedule', () => {
  test.each([[{ cron: '30 * * * *' }], [{ timeZone: 'Asia/Kolkata' }]])(
    'starts afresh with %j, and catches nothing up',
    async (change) => {
      const s = await stage({ missed: 'all' });
      await s.reach('01:00');
      await s.restart('05:10', change);
      expect(await s.status()).toMatchObject({ lastRun: { at: time('01:00') }, nextAt: time('05:30') });
      await s.reach('05:30');
      expect(await s.sent()).toEqual(['01:00', '05:30']);
    },
  );

  test('does not repeat a tick that both expressions have, even with the clock set back', async () => {
    const s = await stage();
    await s.reach('01:00');
    await s.restart('00:50', { cron: '*/30 * * * *' });
    await s.reach('01:00', '01:30');
    expect(await s.sent()).toEqual(['01:00', '01:30']);
  });

  test('keeps its place when only the body changes', async () => {
    const s = await stage();
    await s.restart('01:10', { body: 'new' });
    expect(await s.sent()).toEqual(['new']);
  });
});

test('a sixth field gives the seconds', async () => {
  const s = await stage({ cron: '15 * * * * *' });
  expect((await s.status()).nextAt).toBe(time('00:00:15'));
});

test('schedules that fall due together each send, and leave no timer after close', async () => {
  const clock = new FakeClock();
  const every = { cron: '* * * * *', destination: 'job' };
  const schedules = { a: { ...every, body: 'a' }, b: { ...every, body: 'b' } };
  const seen = [];
  const broker = await open({ job: handler(({ body }) => void seen.push(body)) }, { clock, schedules });
  const delivered = broker.transitions({ state: 'delivered' });
  await broker.stats();
  clock.advance(MINUTE);
  await delivered.next();
  await delivered.next();
  await broker.close();
  expect(seen.sort()).toEqual(['a', 'b']);
  expect(clock.timers.size).toBe(0);
});
