import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderInbox } from '../../src/inbox/open.js';
import { LastwordError } from '../../src/index.js';
import { scan } from '../../src/store/level/key-value.js';
import { tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { hookedDatabase } from '../support/hooked-store.js';
import { slowEffect } from '../support/inbox.js';
import { DAY, HOUR, range } from '../support/steps.js';

async function timedInbox({ path = tempFolder(), clock = new FakeClock(), ...hooks } = {}) {
  const store = await hookedDatabase(hooks)(path);
  const inbox = folderInbox(store, clock, { retentionMs: HOUR, onInterrupted: () => 'refuse' });
  onTestFinished(() => inbox.close());
  return {
    inbox,
    clock,
    /** Also waits for the sweep, whose timer returns its promise. */
    async age(ms) {
      await vi.waitUntil(() => clock.timers.size > 0, { timeout: 10_000, interval: 5 });
      clock.time += ms;
      const due = [...clock.timers].filter((timer) => timer.at <= clock.time && clock.timers.delete(timer));
      await Promise.all(due.map((timer) => timer.fire()));
    },
    async storedKeys() {
      const keys = [];
      for await (const page of scan(store, { gt: '"', lt: '~' })) keys.push(...page.map(([key]) => key));
      return keys.filter((key) => /^[KX]/.test(key));
    },
  };
}

test('a result lasts retentionMs from the end of its effect, and the key is then free', async () => {
  const { inbox, clock } = await timedInbox();
  const halfAnHour = () => {
    clock.time += HOUR / 2;
    return 'first';
  };
  await inbox.once('k', halfAnHour, { payload: 1 });
  clock.time += HOUR - 1;
  expect(await inbox.once('k', () => 'second', { payload: 1 })).toBe('first');
  clock.time += 1;
  expect(await inbox.once('k', () => 'third', { payload: 2 })).toBe('third');
});

test('the sweep removes every expired record from the disk, and no other', async () => {
  const { inbox, age, storedKeys } = await timedInbox();
  await Promise.all(range(1, 2500).map((number) => inbox.once(`old-${number}`, () => number)));
  await age(HOUR / 2);
  await inbox.once('young', () => 'kept');
  await age(HOUR / 2 + 1);
  expect((await storedKeys()).filter((key) => !key.endsWith('young'))).toEqual([]);
  expect(await inbox.once('young', () => 'again')).toBe('kept');
  await age(HOUR);
  expect(await storedKeys()).toEqual([]);
});

test('the sweep spares a key that was used again, and an effect that is still running', async () => {
  const { inbox, clock, age } = await timedInbox();
  await age(0);
  const slow = slowEffect();
  const running = inbox.once('slow', slow.run);
  await inbox.once('reused', () => 'first');
  clock.time += 2 * HOUR;
  await inbox.once('reused', () => 'second');
  await age(0);
  const repeats = ['slow', 'reused'].map((key) => inbox.once(key, () => 'again'));
  slow.end.open('slow');
  expect(await Promise.all([running, ...repeats])).toEqual(['slow', 'slow', 'second']);
});

test('of results that were saved together, the sweep spares the one whose key was used again', async () => {
  const { inbox, clock, age, storedKeys } = await timedInbox();
  await age(0);
  await Promise.all(['a', 'b', 'c'].map((key) => inbox.once(key, () => 'first')));
  clock.time += HOUR + 1;
  await inbox.once('b', () => 'second');
  await age(0);
  expect(await storedKeys()).toEqual(['K0:b', expect.stringMatching(/^X\d+0:b$/)]);
  expect(await inbox.once('b', () => 'third')).toBe('second');
});

test('a fence outlives the records', async () => {
  const { inbox, age } = await timedInbox();
  await inbox.once('new', () => {}, { fence: { entity: 'x', sequence: 2 } });
  await age(2 * HOUR);
  const old = inbox.once('old', () => {}, { fence: { entity: 'x', sequence: 1 } });
  await expect(old).rejects.toMatchObject({ code: 'stale_request' });
});

test('after a failed write no effect runs, and no unsaved result is handed out', async () => {
  let full = false;
  const commit = (write) =>
    full ? Promise.reject(new LastwordError('store_failed', 'Disk full.')) : write();
  const { inbox } = await timedInbox({ commit });
  const effect = vi.fn(() => {
    full = true;
  });
  for (const key of ['k', 'k', 'other'])
    await expect(inbox.once(key, effect)).rejects.toMatchObject({ code: 'store_failed' });
  expect(effect).toHaveBeenCalledOnce();
});

test.each([365 * DAY, -365 * DAY])(
  'a result lasts retentionMs though the wall clock jumps by %i ms',
  async (ms) => {
    const { inbox, clock, age, storedKeys } = await timedInbox();
    await inbox.once('before', () => 'first');
    clock.jump(ms);
    await inbox.once('during', () => 'first');
    const repeats = () => Promise.all(['before', 'during'].map((key) => inbox.once(key, () => 'again')));
    await age(HOUR / 2);
    expect(await repeats()).toEqual(['first', 'first']);
    clock.jump(-ms);
    await age(HOUR / 4);
    expect(await repeats()).toEqual(['first', 'first']);
    await age(HOUR / 2);
    expect(await storedKeys()).toEqual([]);
  },
);

test.each([365 * DAY, -365 * DAY])(
  'a jump by %i ms before closing does not count as time spent closed',
  async (ms) => {
    const place = { path: tempFolder(), clock: new FakeClock() };
    const first = await timedInbox(place);
    await first.inbox.once('k', () => 'first');
    await first.age(0);
    place.clock.jump(ms);
    await first.inbox.close();
    const { inbox, age } = await timedInbox(place);
    expect(await inbox.once('k', () => 'again')).toBe('first');
    await age(HOUR);
    expect(await inbox.once('k', () => 'again')).toBe('again');
  },
);

test('a process that only opens and closes removes what has expired, and gives its space back', async () => {
  const place = { path: tempFolder(), clock: new FakeClock() };
  const bytesOnDisk = () =>
    readdirSync(place.path, { recursive: true }).reduce(
      (sum, name) => sum + statSync(join(place.path, name)).size,
      0,
    );
  const { inbox } = await timedInbox(place);
  await Promise.all(
    range(1, 2500).map((key) => inbox.once(String(key), () => randomBytes(1000).toString('hex'))),
  );
  await inbox.close();
  expect(bytesOnDisk()).toBeGreaterThan(4_000_000);
  place.clock.advance(DAY);
  await (await timedInbox(place)).inbox.close();
  expect(bytesOnDisk()).toBeLessThan(200_000);
});

test('an interrupted call outlives retentionMs, so its key never runs again unasked', async () => {
  const { inbox, age } = await timedInbox();
  await expect(inbox.once('k', () => 1n)).rejects.toMatchObject({ code: 'invalid_body' });
  await age(DAY);
  await expect(inbox.once('k', () => 'again')).rejects.toMatchObject({ code: 'outcome_unknown' });
});
