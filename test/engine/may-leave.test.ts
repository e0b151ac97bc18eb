import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { open } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { crashImage } from '../support/crash-image.js';
import { quiet } from '../support/quiet.js';
import { receiver } from '../support/receiver.js';
import { HOUR, range, SECOND } from '../support/steps.js';
import { storedNotes } from '../support/stored-notes.js';
import { busyStage, crashed, finishDueRounds, holdRounds, SETTLE_MS, stage } from './may-leave-stage.js';

const NOTED = range(7, 12);

/** A busy stage whose notes are known to be on disk. */
async function noted(settings = {}, options = {}) {
  const s = await busyStage(settings, options);
  expect(await s.notes()).toEqual(NOTED);
  return s;
}

describe('with notes that the next messages may leave', () => {
  test('a freed slot is refilled while a commit is held, as far as the notes go', async () => {
    const s = await noted();
    expect(await s.broker.get(s.id(7))).toMatchObject({ state: 'pending', attempts: [] });
    await s.whileCommitIsHeld(async () => {
      for (const body of range(5, 12)) await s.answer([body]);
      expect(s.left()).toEqual(range(1, 12));
    });
    expect(s.left()).toEqual(range(1, 14));
    expect(await s.broker.get(s.id(7))).toMatchObject({ state: 'delivered', attempts: [{ number: 1 }] });
  });

  test('they are taken back once the receiver has slowed down', async () => {
    const s = await noted();
    s.clock.advance(SECOND);
    await s.finish([5]);
    expect([s.left(), await s.notes()]).toEqual([range(1, 7), []]);
  });

  test('after pause no request starts', async () => {
    const s = await noted();
    let pausing: Promise<void>;
    await s.whileCommitIsHeld(async () => {
      pausing = s.broker.destination('crm').pause();
      await s.answer([5]);
    });
    await pausing;
    await s.finish([6]);
    expect([s.left(), await s.notes()]).toEqual([range(1, 6), []]);

    await s.broker.destination('crm').resume();
    await s.quiet();
    expect(s.left()).toEqual(range(1, 8));
  });

  test('a version that is replaced before it left never leaves', async () => {
    const s = await noted();
    await s.whileCommitIsHeld(async () => {
      const replaced = s.decided({ to: 'superseded' });
      void s.broker.send('crm', 'newer', { entity: 7, version: 6 });
      await replaced;
      await s.answer([5, 6]);
      // The newer version has no note, so it waits for its commit.
      expect(s.left()).toEqual([...range(1, 6), 8]);
    });
    for (const body of ['newer', ...range(8, 20)]) await s.finish([body]);
    expect(s.left()).toEqual([...range(1, 6), 8, 'newer', ...range(9, 20)]);
    expect(await s.broker.get(s.id(7))).toMatchObject({ state: 'superseded', attempts: [] });
  });

  test.each([
    ['its id', (s) => s.id(7), (s) => s.decided({ to: 'cancelled' })],
    // A bulk cancel holds from its call, although it reaches the message only after a commit.
    ['a filter', () => ({ destination: 'crm', entity: '7', state: 'pending' }), () => {}],
  ])('a message that is cancelled by %s before it left never leaves', async (_, target, takesHold) => {
    const s = await noted();
    let cancelling: Promise<unknown>;
    await s.whileCommitIsHeld(async () => {
      const hasTakenHold = takesHold(s);
      cancelling = s.broker.cancel(target(s));
      await hasTakenHold;
      await s.answer([5]);
      expect(s.left()).toEqual([...range(1, 6), 8]);
    });
    await cancelling;
    for (const body of [6, ...range(8, 20)]) await s.finish([body]);
    expect(s.left()).toEqual([...range(1, 6), ...range(8, 20)]);
    expect(await s.broker.get(s.id(7))).toMatchObject({ state: 'cancelled', attempts: [] });
  });

  test('the concurrency is kept, also one that has just been lowered', async () => {
    const s = await noted();
    await s.whileCommitIsHeld(async () => {
      await s.answer([5]);
      expect(s.left()).toEqual(range(1, 7));
      s.broker.destination('crm').configure({ concurrency: 1 });
      await s.answer([6]);
    });
    expect(s.left()).toEqual(range(1, 7));
    await s.whileCommitIsHeld(async () => {
      await s.answer([7]);
      expect(s.left()).toEqual(range(1, 8));
    });
    expect(s.left()).toEqual(range(1, 8));
  });

  test("a 429's hold is kept", async () => {
    const through = async (run, settings) =>
      http({ url: (await receiver(({ body }) => run({ body: Number(body) }, {}))).url, ...settings });
    const s = await noted({}, { through, result: 200 });
    await s.whileCommitIsHeld(async () => {
      await s.answer([5], { status: 429, headers: { 'retry-after': '10' } });
      await s.answer([6], 200);
    });
    const sending = async () => (await s.broker.stats()).crm.sending;
    s.clock.advance(10 * SECOND - 1);
    await s.quiet();
    expect([await sending(), s.left().length, await s.notes()]).toEqual([0, 6, []]);
    s.clock.advance(1);
    await s.quiet();
    expect(await sending()).toBeGreaterThan(0);
  });

  test('the rate limit is kept', async () => {
    const s = await noted({ rateLimit: { max: 7, perMs: SECOND } });
    await s.whileCommitIsHeld(async () => {
      await s.answer([5, 6]);
      await s.answer([7]);
    });
    s.clock.advance(SECOND - 1);
    await s.quiet();
    expect(s.left()).toEqual(range(1, 7));
    s.clock.advance(1);
    await s.quiet();
    expect(s.left()).toEqual(range(1, 9));
  });

  test('a message that expires does not leave, although no round has seen that yet', async () => {
    const expiresAt = new FakeClock().now() + SECOND;
    const s = await noted({}, { optionsFor: (body) => (body === 7 ? { expiresAt } : {}) });
    await s.whileCommitIsHeld(async () => {
      s.clock.advance(SECOND);
      await s.answer([5]);
      expect(s.left()).toEqual([...range(1, 6), 8]);
    });
    expect(await s.broker.get(s.id(7))).toMatchObject({ fault: { kind: 'expired' }, attempts: [] });
  });

  test('an entity that is updated in every commit still leaves, and holds up no other', async () => {
    const s = await noted();
    for (const [index, body] of [5, 6, ...range(8, 20)].entries()) {
      await s.whileCommitIsHeld(async () => {
        void s.broker.send('crm', `update ${index}`, { entity: 7, version: 6 + index });
        await s.answer([body]);
        // The updated entity keeps one slot, and the others go through the second on their notes.
        if (body >= 8 && body < 20) expect(s.left().at(-1)).toBe(body + 1);
      });
    }
    await s.finish(['update 0']);
    expect(s.left()).toEqual([...range(1, 6), 'update 0', ...range(8, 20), 'update 14']);
  });

  test('a clean close leaves no note, and so costs the noted messages nothing', async () => {
    const s = await noted();
    await s.broker.close({ graceMs: 0 });
    expect([s.left(), await s.notes()]).toEqual([range(1, 6), []]);

    const next = await stage({ idempotent: false }, { path: s.path });
    await next.quiet();
    expect(next.left()).toEqual([7, 8]);
  });
});

describe('a note whose commit also accepts a message', () => {
  const sendNewer = (s) => s.broker.send('crm', 'newer', { entity: 7, version: 6 });

  /** 'newer' has such a note and a slot. It cannot leave before `resume` lets the next round start. */
  async function withheld() {
    const s = await noted();
    const holding = s.nextWrite().then(() => holdRounds(s.clock));
    const { id } = await sendNewer(s);
    await s.answer([5]);
    expect(s.left()).toEqual(range(1, 6));
    return { s, id, resume: await holding };
  }

  test('takes effect although nothing more is sent', async () => {
    const s = await noted();
    await sendNewer(s);
    await finishDueRounds(s.clock);
    const resume = holdRounds(s.clock);
    await s.answer([5]);
    const left = s.left();
    resume();
    expect(left).toEqual([...range(1, 6), 'newer']);
  });

  test.each([
    ['a pause', (broker) => broker.destination('crm').pause()],
    ['a newer version', (broker) => broker.send('crm', 'newest', { entity: 7, version: 7 })],
  ])('starts its request before %s is acknowledged, however fast that commit is', async (_, act) => {
    const { s, resume } = await withheld();
    const acting = act(s.broker).then(s.left);
    resume();
    // The turn that the pacer waits for then outlasts the commit.
    const release = holdRounds(s.clock);
    await s.nextWrite();
    await setImmediate();
    release();
    expect(await acting).toEqual([...range(1, 6), 'newer']);
  });

  test('starts no request for a message that is cancelled meanwhile', async () => {
    const { s, id, resume } = await withheld();
    const cancelled = s.decided({ to: 'cancelled' });
    const cancelling = s.broker.cancel(id);
    await cancelled;
    resume();
    await cancelling;
    await s.quiet();
    expect(s.left()).toEqual([...range(1, 6), 8]);
  });

  test.each([
    [0, []],
    [HOUR, ['newer']],
  ])('holds up no close with a grace of %i ms', async (graceMs, granted) => {
    const { s, resume } = await withheld();
    const closing = s.broker.close({ graceMs });
    resume();
    if (graceMs > 0) await s.answer([6, 'newer']);
    await closing;
    expect(s.left()).toEqual([...range(1, 6), ...granted]);
  });
});

describe('nothing is noted', () => {
  test.each([
    ['with idempotent: false', { idempotent: false }, {}],
    ['with a finite dedupeWindowMs', { dedupeWindowMs: HOUR }, {}],
    ['with callbacks', { callback: { timeoutMs: HOUR } }, {}],
    ['with attempts: 1', { retry: { attempts: 1 } }, {}],
    ['for a receiver that is slow beside the disk', {}, { commitMs: 2, answerMs: 200 }],
  ])('%s', async (_, settings, pace) => {
    const s = await busyStage(settings, pace);
    expect(await s.notes()).toEqual([]);
    await s.whileCommitIsHeld(async () => {
      await s.answer([5, 6]);
      expect(s.left()).toEqual(range(1, 6));
    });
    expect(s.left()).toEqual(range(1, 8));
  });

  test('but the same receiver gets notes on a disk that is as slow', async () => {
    const s = await busyStage({}, { commitMs: 200, answerMs: 200 });
    expect(await s.notes()).toContain(7);
  });
});

describe('after a crash, a message that had a note', () => {
  async function reopened(before = {}, after = before) {
    const crash = await crashed(before);
    expect(await storedNotes(crash.path)).toEqual(NOTED);
    return { ...crash, s: await stage(after, { path: crash.path }) };
  }

  test('has spent no attempt, and keeps its key', async () => {
    const { s, id, request } = await reopened({ retry: { attempts: 2 } });
    expect((await s.request(7)).message).toMatchObject({ key: request.key, attempt: 1 });
    await s.finish([7]);
    expect((await s.broker.get(id(7))).attempts).toMatchObject([{ number: 1, outcome: 'success' }]);
    expect((await s.broker.get(id(6))).attempts).toMatchObject([{ number: 1, code: 'crash' }]);
  });

  test('goes the strict way, while those behind it get notes', async () => {
    const { s } = await reopened({}, { concurrency: 1 });
    for (const body of range(7, 10)) await s.finish([body]);
    expect(await s.notes()).toEqual([13, 14]);
    await s.whileCommitIsHeld(async () => {
      await s.answer([11]);
      expect(s.left()).toEqual(range(7, 11));
    });
    await s.whileCommitIsHeld(async () => {
      await s.answer([12]);
      expect(s.left()).toEqual(range(7, 13));
    });
  });

  test('makes a newer version wait settleMs', async () => {
    const { s, id } = await reopened({}, { concurrency: 20, retry: { delayMs: HOUR, maxDelayMs: HOUR } });
    await s.broker.sendMany(
      [7, 13].map((entity) => ({ destination: 'crm', body: `newer ${entity}`, entity, version: 6 })),
    );
    s.clock.advance(SETTLE_MS - 1);
    await s.quiet();
    expect((await s.broker.get(id(7))).state).toBe('superseded');
    expect(s.left()).toContain('newer 13');
    expect(s.left()).not.toContain('newer 7');
    s.clock.advance(1);
    await s.quiet();
    expect(s.left().at(-1)).toBe('newer 7');
  });

  test('supersedes an older version, even once it has been cancelled', async () => {
    const { s, id } = await reopened();
    await s.broker.destination('crm').pause();
    const olderThan = async (entity) => {
      await s.broker.cancel(id(entity));
      return (await s.broker.send('crm', 'older', { entity, version: 4 })).state;
    };
    expect([await olderThan(7), await olderThan(13), s.left()]).toEqual(['superseded', 'pending', []]);
  });

  test('has a higher fence than the request that was never recorded', async () => {
    const { s, request } = await reopened({ fence: true });
    expect((await s.request(7)).message.sequence).toBeGreaterThan(request.sequence);
  });

  test('says that it may have left, if it then expires', async () => {
    const clock = new FakeClock();
    const { path, id } = await crashed({}, { optionsFor: () => ({ expiresAt: clock.now() + SECOND }) });
    clock.advance(SECOND);
    const { broker } = await stage({}, { path, clock });
    const [noted, unnoted] = await Promise.all([7, 20].map((body) => broker.settled(id(body))));
    expect(noted.fault).toMatchObject({
      kind: 'expired',
      code: 'crash',
      reason: expect.stringContaining('may have reached'),
    });
    expect(unnoted.fault).toEqual({ kind: 'expired', reason: expect.stringContaining('was not delivered') });
  });

  test('is found as recovery left it by the very first look, and so is one that was sending', async () => {
    const { s, id } = await reopened({}, { idempotent: false, concurrency: 20 });
    expect((await s.broker.get(id(6))).state).toBe('faulted');
    expect((await s.broker.get(id(7))).state).toBe('faulted');
  });

  test('faults as outcome_unknown if it is no longer safe to repeat, and a redrive delivers it', async () => {
    const { s, id, request } = await reopened({}, { idempotent: false, concurrency: 20 });
    await s.quiet();
    expect(s.left()).toEqual(range(13, 20));
    expect((await s.broker.get(id(7))).fault).toMatchObject({
      kind: 'outcome_unknown',
      code: 'crash',
      reason: expect.stringMatching(/may have been applied.*The process ended during the attempt\.$/),
    });

    await s.broker.redrive(id(7));
    expect((await s.request(7)).message.key).toBe(request.key);
    await s.finish([7]);
    expect((await s.broker.get(id(7))).state).toBe('delivered');
  });

  test.each([
    ['closed', (broker, path) => broker.close().then(() => path)],
    ['killed', (_broker, path) => crashImage(path)],
  ])('still counts after a broker without its destination was opened and %s', async (_, end) => {
    const { path, id } = await crashed();
    const clock = new FakeClock();
    const without = await open({}, { path, clock });
    await quiet(without);
    clock.advance(HOUR);
    await quiet(without);
    const left = await end(without, path);
    expect(await storedNotes(left)).toEqual(NOTED);

    const later = Object.assign(new FakeClock(), { time: clock.now() });
    const s = await stage({ concurrency: 20 }, { path: left, clock: later });
    await s.broker.send('crm', 'newer', { entity: 7, version: 6 });
    await s.quiet();
    expect((await s.broker.get(id(7))).state).toBe('superseded');
    expect(s.left()).not.toContain('newer');
    s.clock.advance(SETTLE_MS);
    await s.quiet();
    expect(s.left()).toContain('newer');
  });
});
