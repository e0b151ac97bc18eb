import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { expectRefusal } from '../input/submit.js';
import { open, tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { quiet } from '../support/quiet.js';

/** One store, which `under` opens again with another `versionFormat`. `seen` is the versions delivered. */
function store() {
  const [path, clock, seen] = [tempFolder(), new FakeClock(), []];
  const s = {
    seen,
    broker: undefined,
    async under(versionFormat) {
      await s.broker?.close();
      const crm = handler(({ version }) => void seen.push(version), { versionFormat });
      s.broker = await open({ crm }, { path, clock });
    },
    async step(work) {
      const result = await work;
      await quiet(s.broker);
      return result;
    },
    send: (version, options = {}) =>
      s.step(s.broker.send('crm', 'body', { entity: 'x', version, ...options })),
    pause: () => s.broker.destination('crm').pause(),
    resume: () => s.step(s.broker.destination('crm').resume()),
  };
  return s;
}

test.each([
  ['dotted', '1.9', '1.10', '1.8'],
  ['decimal', '1.9', '1.91', '1.10'],
  ['hex', '12E3', '1300', '12DF'],
  ['text', '20260403090000', '20260404', '20260403'],
])('following the advice to set %s keeps the marks', async (format, mark, newer, older) => {
  const s = store();
  await s.under(undefined);
  await s.send(mark);
  await s.under(format);
  expect((await s.send(older)).state).toBe('superseded');
  await s.send(newer);
  expect(s.seen).toEqual([mark, newer]);
});

test.each([
  ['dotted', '1.2.3', undefined, '1'],
  ['text', '01ARZ3NDEKTSV4RRFFQ69G5FAV', undefined, undefined],
  ['hex', '0x7D1', 'decimal', '5'],
  [undefined, '5', 'timestamp', '20260403090000'],
  [undefined, '2026-04-03T09:00:00Z', 'hex', 'FF'],
  [undefined, '2026-04-03T09:00:00Z', 'dotted', '1.2.3'],
  [undefined, '17', 'text', '01ARZ3NDEKTSV4RRFFQ69G5FAV'],
])('after %s version %s, under %s, %s is refused until forget', async (before, old, after, version) => {
  for (const isWaiting of [false, true]) {
    const s = store();
    await s.under(before);
    if (isWaiting) await s.pause();
    await s.send(old);
    await s.under(after);
    await expectRefusal(s.send(version), 'version_mismatch', /forget\(\)/);
    await s.broker.forget('crm', 'x');
    await s.resume();
    await s.send(version);
    expect(s.seen).toEqual([old, version]);
  }
});

test('waiting numbers that the new format cannot read are still delivered in their order', async () => {
  const s = store();
  await s.under(undefined);
  await s.send(8);
  await s.pause();
  for (const version of [11, 9, 10]) await s.send(version, { partial: true });
  await s.under('timestamp');
  await s.resume();
  expect(s.seen).toEqual(['8', '9', '10', '11']);
});

test('pairs that were accepted before they were in doubt keep their order', async () => {
  const s = store();
  await s.under('decimal');
  await s.pause();
  for (const version of ['1.50', '1.9', '1.5', '1.25']) await s.send(version, { partial: true });
  await s.under(undefined);
  await s.resume();
  await s.send('2.0');
  expect(s.seen).toEqual(['1.25', '1.50', '1.5', '1.9', '2.0']);
});

test('a waiting message that the new format makes older than the mark is not sent', async () => {
  const s = store();
  await s.under('decimal');
  await s.send('1.10');
  await s.pause();
  const { id } = await s.send('1.9');
  await s.under('dotted');
  await s.resume();
  expect([s.seen, (await s.broker.get(id)).state]).toEqual([['1.10'], 'superseded']);
});

test.each([
  ['1.9.1', '2.0'],
  ['1.9', '1.9.1'],
  ['1.9.1', '1.9.2'],
])('where %s was sent and %s can no longer be compared with it, that faults', async (sent, waiting) => {
  const s = store();
  await s.under('dotted');
  await s.send(sent);
  await s.pause();
  const { id } = await s.send(waiting);
  await s.under(undefined);
  await s.resume();
  expect([s.seen, (await s.broker.get(id)).fault?.kind]).toEqual([[sent], 'out_of_order']);

  await s.under('dotted');
  await s.step(s.broker.redrive(id));
  expect(s.seen).toEqual([sent, waiting]);
});
