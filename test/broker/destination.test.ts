import { describe, expect, test } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { crashImage } from '../support/crash-image.js';
import { DAY, failed, manual, openTimed, SECOND, sendAndSettle, sendNumbers } from '../support/steps.js';

const ok = handler(() => 'ok');

describe('pause and resume', () => {
  test('a pause lets an attempt finish, starts no more, and holds no other destination', async () => {
    const crm = manual();
    const broker = await open({ crm: handler(crm.run, { concurrency: 1 }), erp: ok });
    const ids = await sendNumbers(broker, 'crm', 2);
    await broker.destination('crm').pause();
    crm.calls[0].resolve();
    await broker.settled(ids[0]);
    await broker.call('erp', 'x');
    expect((await broker.stats()).crm).toMatchObject({ state: 'paused', delivered: 1, pending: 1 });
    await broker.destination('crm').resume();
    expect((await crm.call(2)).message.id).toBe(ids[1]);
  });

  test('both survive a crash, and saying either twice is harmless', async () => {
    const path = tempFolder();
    const control = (await open({ crm: ok }, { path })).destination('crm');
    const stateAfterCrash = async () =>
      (await (await open({ crm: ok }, { path: crashImage(path) })).send('crm', 'x')).state;
    await Promise.all([control.pause(), control.pause()]);
    expect(await stateAfterCrash()).toBe('pending');
    await Promise.all([control.resume(), control.resume()]);
    expect(await stateAfterCrash()).toBe('sending');
  });
});

describe('settings', () => {
  test('the defaults are the documented ones', async () => {
    expect((await open({ crm: ok })).destination('crm').settings).toMatchObject({
      concurrency: 16,
      timeoutMs: 30_000,
      settleMs: 30_000,
      idempotent: true,
      breaker: { failures: 20 },
      retry: {
        attempts: 40,
        delayMs: 1000,
        factor: 2,
        maxDelayMs: 600_000,
        statuses: [
          401, 407, 408, 425, 429, 499, 500, 502, 503, 504, 520, 521, 522, 523, 524, 525, 526, 527, 529, 530,
          598, 599,
        ],
      },
    });
  });

  test('configure changes only what it names, and only for that destination', async () => {
    const shared = handler(() => {}, { concurrency: 4, retry: { delayMs: 5 } });
    const broker = await open({ crm: shared, erp: shared });
    const control = broker.destination('crm');
    const before = control.settings;
    control.configure({ retry: { attempts: 3 }, concurrency: undefined });
    expect(control.settings).toEqual({
      ...before,
      fixedAttempts: true,
      retry: { ...before.retry, attempts: 3 },
    });
    expect(broker.destination('erp').settings).toEqual(before);
  });

  test('a change that is refused changes nothing', async () => {
    const control = (await open({ crm: ok })).destination('crm');
    const before = control.settings;
    expect(() => control.configure({ timeoutMs: 5, concurrency: 0 })).toThrow(/concurrency/);
    expect(control.settings).toEqual(before);
  });

  test('a higher concurrency starts waiting messages at once', async () => {
    const crm = manual();
    const broker = await open({ crm: handler(crm.run, { concurrency: 1 }) });
    await sendNumbers(broker, 'crm', 5);
    broker.destination('crm').configure({ concurrency: 3 });
    await crm.call(3);
    expect((await broker.stats()).crm).toMatchObject({ sending: 3, pending: 2 });
  });

  test('a lower attempt limit applies to a message that is already retrying', async () => {
    const { broker, advance } = await openTimed({ crm: handler(() => Promise.reject(new Error('down'))) });
    const { id } = await failed(broker, (await broker.send('crm', 'x')).id);
    broker.destination('crm').configure({ retry: false });
    await advance(SECOND);
    expect(await broker.settled(id)).toMatchObject({ fault: { kind: 'exhausted' }, attempts: { length: 1 } });
  });
});

describe('a destination that is no longer configured', () => {
  async function orphaned(options = {}) {
    const path = tempFolder();
    const first = await open({ crm: handler(manual().run, { concurrency: 1, ...options }) }, { path });
    const ids = await sendNumbers(first, 'crm', 2);
    const image = crashImage(path);
    return { ...(await openTimed({ erp: ok }, { path: image })), path: image, ids };
  }

  test('its messages wait, spend no attempts, show in stats, and go when it is back', async () => {
    const { broker, clock, advance, path, ids } = await orphaned();
    await advance(30 * DAY);
    expect((await sendAndSettle(broker, 'erp')).state).toBe('delivered');
    expect((await broker.stats()).crm).toMatchObject({ configured: false, sending: 1, pending: 1 });
    await broker.close();

    const restored = await open({ crm: ok }, { path, clock });
    clock.advance(SECOND);
    expect(await Promise.all(ids.map((id) => restored.settled(id)))).toMatchObject([
      { state: 'delivered', attempts: { length: 2 } },
      { state: 'delivered', attempts: { length: 1 } },
    ]);
  });

  test('an attempt that a crash cut off is still not repeated with idempotent: false', async () => {
    const { broker, clock, path, ids } = await orphaned({ idempotent: false });
    await broker.close();
    clock.advance(DAY);
    const restored = await open({ crm: handler(() => {}, { idempotent: false }) }, { path, clock });
    expect((await restored.settled(ids[0])).fault.kind).toBe('outcome_unknown');
  });

  test('its messages are not ordered, expired or redriven by settings that are not its own', async () => {
    const [path, seen] = [tempFolder(), []];
    const crm = handler(({ body }) => (body === 'bad' ? reject('No.') : void seen.push(body)), {
      versionFormat: 'timestamp',
      deadLetter: 'erp',
    });
    const { broker, clock } = await openTimed({ crm, erp: ok }, { path });
    await broker.call('crm', 'old', { entity: 1, version: '20260403090000123' });
    await broker.send('crm', 'new', { entity: 1, version: '20260404090000', delayMs: SECOND });
    await broker.send('crm', 'late', { delayMs: SECOND, expiresAt: clock.now() + 2 * SECOND });
    const bad = await sendAndSettle(broker, 'crm', 'bad');
    await broker.close();

    const without = await openTimed({}, { path, clock });
    await without.advance(DAY);
    await expect(without.broker.redrive(bad.id)).rejects.toMatchObject({ code: 'unknown_destination' });
    await without.broker.close();

    const back = await open({ crm, erp: ok }, { path, clock });
    await back.send('erp', 'wakes it');
    clock.advance(SECOND);
    await back.idle();
    expect(seen).toEqual(['old', 'new']);
    expect((await back.list({ destination: 'erp' })).items).toHaveLength(3);
  });

  test('its messages can be listed and cancelled, but no more sent', async () => {
    const { broker, ids } = await orphaned();
    await expect(broker.send('crm', 'x')).rejects.toMatchObject({ code: 'unknown_destination' });
    await broker.cancel(ids[1]);
    expect((await broker.list({ destination: 'crm' })).items).toMatchObject([
      { state: 'cancelled' },
      { state: 'sending' },
    ]);
  });
});
