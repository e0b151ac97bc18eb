import { describe, expect, test } from 'vitest';
import { STEPS_PER_ROUND } from '../../src/engine/base/budget.js';
import { handler, http, openBroker, reject, retryAfter, soap } from '../../src/index.js';
import { openTestbed } from '../../src/testing/index.js';
import { open, tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { forBad, MINUTE, withService } from '../support/service.js';
import { DAY, HOUR, SECOND } from '../support/steps.js';

const inShort = (alerts) => alerts.map(({ type, entity = 'all' }) => `${type} ${entity}`);

describe('stats', () => {
  test('say failing, and why, however few messages wait, and still do after a restart', async () => {
    const s = await withService(() => 200);
    const start = s.bed.now();
    await s.work(1);
    expect(await s.stats()).toMatchObject({ health: 'ok', lastSuccessAt: start, lastFailure: undefined });
    s.service.answer = () => 503;
    await s.send('x');
    await s.advance(0);
    await s.bed.restart();
    const lastFailure = { at: start + MINUTE, code: 'HTTP 503', reason: 'The receiver answered HTTP 503.' };
    expect(await s.stats()).toMatchObject({ health: 'failing', lastSuccessAt: start, lastFailure });
    s.service.answer = () => 200;
    await s.advance(SECOND);
    expect(await s.stats()).toMatchObject({ health: 'ok', lastFailure });
  });

  test("give the receiver's own words for a failure", async () => {
    const { url } = await receiver(() => ({ status: 422, body: 'No such\n  currency' }));
    const broker = await open({ crm: http({ url }) });
    await broker.settled((await broker.send('crm', 'x')).id);
    expect((await broker.stats()).crm.lastFailure.reason).toBe(
      'The receiver answered HTTP 422: No such currency',
    );
  });

  test('say ok when nothing waits, held during a Retry-After, and paused above all', async () => {
    const s = await withService(() => 400);
    await s.send('x').then(() => s.advance(0));
    expect(await s.stats()).toMatchObject({
      health: 'ok',
      lastFailure: { code: 'HTTP 400' },
      oldestWaitingMs: 0,
    });
    s.service.answer = () => [429, { 'retry-after': '60' }];
    await s.send('y').then(() => s.advance(0));
    expect((await s.stats()).health).toBe('held');
    await s.bed.broker.destination('crm').pause();
    expect((await s.stats()).health).toBe('paused');
  });

  test('count the wait from the oldest change that has not arrived, across restarts too', async () => {
    const s = await withService(() => 500);
    for (let version = 1; version <= 6; version++) {
      await s.send('x', { version });
      await s.advance(10 * MINUTE);
      if (version === 3) await s.bed.restart();
    }
    expect((await s.stats()).oldestWaitingMs).toBe(HOUR);
  });

  test('count a delayed message from when it fell due', async () => {
    const s = await withService(() => 500);
    await s.send('x', { delayMs: HOUR });
    await s.advance(HOUR + MINUTE);
    expect((await s.stats()).oldestWaitingMs).toBe(MINUTE);
  });
});

describe('an entity that fails while others are taken', () => {
  test('is alerted once, through updates and restarts, and cleared once', async () => {
    const s = await withService(forBad(500));
    const since = s.bed.now();
    for (let version = 1; version <= 8; version++) {
      await s.send('bad', { version });
      await s.work(5);
      expect(s.alerts).toHaveLength(version < 3 ? 0 : 1);
      await s.bed.restart();
    }
    const stuck = { destination: 'crm', entity: 'bad', since, lastFailure: { code: 'HTTP 500' } };
    expect(await s.bed.broker.stuck()).toMatchObject([{ type: 'stuck', ...stuck }]);
    expect(await s.stats()).toMatchObject({ stuckEntities: 1, stuckSince: undefined });
    s.service.answer = () => 200;
    await s.work(10);
    expect(s.alerts).toMatchObject([
      { type: 'stuck', ...stuck },
      { type: 'unstuck', ...stuck },
    ]);
    expect(await s.bed.broker.stuck()).toEqual([]);
  });

  test('is alerted at stuckAfterMs exactly, as an event too', async () => {
    const s = await withService(forBad(500), { stuckAfterMs: 2 * MINUTE });
    const events = [];
    s.bed.broker.on('stuck', (alert) => events.push(alert)).on('unstuck', (alert) => events.push(alert));
    const id = await s.send('bad');
    await s.work(1);
    await s.advance(MINUTE - 1);
    expect(events).toEqual([]);
    await s.advance(1);
    await s.bed.broker.cancel(id);
    await s.advance(0);
    expect(inShort(events)).toEqual(['stuck bad', 'unstuck bad']);
    expect(s.alerts).toEqual(events);
  });

  test.each([[401], [429], [[500, { 'retry-after': '86400' }]]])(
    'is named for %j too, so that a later outage has an alert of its own',
    async (answer) => {
      const s = await withService(forBad(answer));
      await s.send('bad');
      await s.work(20);
      s.service.answer = () => 'unreachable';
      await s.work(20);
      expect(inShort(s.alerts)).toEqual(['stuck bad', 'stuck all']);
    },
  );

  test.each([
    ['never ends', () => new Promise(() => {}), 15],
    ['asks for half an hour, again and again', () => retryAfter(30 * MINUTE), 30],
  ])('is named if its handler %s', async (_, run, minutes) => {
    const crm = handler(({ entity }) => entity === 'bad' && run());
    await using bed = await openTestbed({ destinations: { crm }, patienceMs: 0 });
    const events = [];
    const start = bed.now();
    bed.broker.on('stuck', ({ entity }) => events.push([entity, (bed.now() - start) / MINUTE]));
    await bed.broker.send('crm', 'x', { entity: 'bad' });
    for (let minute = 0; minute < 40; minute++)
      await bed.broker.send('crm', 'x').then(() => bed.advance(MINUTE));
    expect(events).toEqual([['bad', minutes]]);
  });

  test('is named by its id if it is a message without an entity', async () => {
    const s = await withService(forBad(500));
    const id = await s.send(undefined);
    await s.work(10);
    await s.bed.restart();
    await s.work(10);
    expect(s.alerts).toMatchObject([{ type: 'stuck', id }]);
  });

  test('stays stuck as a dead letter, until a redrive gets it through', async () => {
    const s = await withService(forBad(400));
    const id = await s.send('bad');
    await s.work(20);
    await s.bed.broker.redrive(id);
    await s.work(1);
    expect(inShort(s.alerts)).toEqual(['stuck bad']);
    s.service.answer = () => 200;
    await s.bed.broker.redrive(id);
    await s.advance(0);
    expect(inShort(s.alerts)).toEqual(['stuck bad', 'unstuck bad']);
  });

  test('stays stuck as a dead letter when a patch behind it is cancelled', async () => {
    const s = await withService(forBad(400));
    await s.send('bad');
    await s.work(1);
    await s.bed.broker.cancel(await s.send('bad', { partial: true }));
    await s.work(15);
    expect(inShort(s.alerts)).toEqual(['stuck bad']);
  });

  test('is stuck on a patch that expired behind others, once those have arrived', async () => {
    const s = await withService(forBad(500), { ordering: 'fifo' });
    await Promise.all([s.send('bad'), s.send('bad'), s.send('bad', { expiresAt: s.bed.now() + SECOND })]);
    await s.work(1);
    s.service.answer = () => 200;
    await s.work(15);
    expect(s.alerts).toMatchObject([{ type: 'stuck', entity: 'bad', lastFailure: { code: 'expired' } }]);
  });

  test('is alerted anew for a recent dead letter that is left when its alert ends', async () => {
    const s = await withService(forBad(400), { ordering: 'fifo' });
    const id = await s.send('bad');
    await s.work(20);
    await s.send('bad', { expiresAt: s.bed.now() + SECOND });
    await s.work(1);
    await s.bed.broker.cancel(id);
    await s.work(15);
    expect(inShort(s.alerts)).toEqual(['stuck bad', 'unstuck bad', 'stuck bad']);
  });

  test.each([1, 2])(
    'keeps its alert while %i new versions replace more patches than one commit takes',
    async (versions) => {
      const s = await withService(forBad(500));
      await s.send('bad');
      await s.work(20);
      const update = { destination: 'crm', body: 'x', entity: 'bad' };
      await s.bed.broker.sendMany(Array(2 * STEPS_PER_ROUND).fill({ ...update, partial: true }));
      await s.bed.broker.sendMany(Array(versions).fill(update));
      await s.work(1);
      expect(inShort(s.alerts)).toEqual(['stuck bad']);
    },
  );

  test('has one alert for all the patches behind it, until they have caught up', async () => {
    const s = await withService(forBad(500), { ordering: 'fifo' });
    for (let n = 0; n < 20; n++) await s.send('bad');
    await s.work(20);
    s.service.answer = () => 200;
    await s.work(10);
    expect(inShort(s.alerts)).toEqual(['stuck bad', 'unstuck bad']);
  });
});

describe('an outage', () => {
  test.each([
    [500, 100],
    [500, 2],
    [404, 100],
    [401, 100],
    ['unreachable', 1],
  ])('of %s with %i entities is one alert, and one all-clear', async (status, count) => {
    const s = await withService(() => 200);
    await s.work(1);
    s.service.answer = () => status;
    await s.sendMany(count);
    await s.advance(20 * MINUTE);
    await s.bed.restart();
    await s.advance(10 * MINUTE);
    expect(inShort(s.alerts)).toEqual(['stuck all']);
    await s.bed.broker.cancel({ state: 'faulted' });
    s.service.answer = () => 200;
    await s.advance(11 * MINUTE);
    expect(inShort(s.alerts)).toEqual(['stuck all', 'unstuck all']);
  });

  test('that ends leaves an alert for the entity that still fails', async () => {
    const s = await withService(() => 500);
    await Promise.all([s.sendMany(5), s.send('bad')]);
    await s.advance(20 * MINUTE);
    s.service.answer = forBad(500);
    await s.advance(20 * MINUTE);
    expect(inShort(s.alerts)).toEqual(['stuck all', 'stuck bad', 'unstuck all']);
  });

  test('is alerted though a Retry-After asked for it', async () => {
    const s = await withService(() => [429, { 'retry-after': '86400' }]);
    await s.send('x');
    await s.advance(15 * MINUTE);
    expect(s.alerts).toMatchObject([{ type: 'stuck', lastFailure: { code: 'HTTP 429' } }]);
  });

  test('is alerted by a process that lives for seconds', async () => {
    const s = await withService(() => 503);
    await s.send('x');
    for (let run = 0; run < 3; run++) await s.advance(SECOND).then(() => s.bed.restart({ downMs: HOUR }));
    expect(inShort(s.alerts)).toEqual(['stuck all']);
  });
});

test('a backlog that drains too slowly is one alert', async () => {
  const s = await withService(() => 200, { rateLimit: { max: 1, perMs: MINUTE } });
  await s.sendMany(30);
  await s.advance(HOUR);
  expect(inShort(s.alerts)).toEqual(['stuck all', 'unstuck all']);
});

test('so is one in which each message fails a few times first', async () => {
  const s = await withService(({ attempt }) => (attempt < 3 ? 500 : 200), {
    rateLimit: { max: 1, perMs: 10 * SECOND },
  });
  await s.sendMany(100);
  await s.advance(2 * HOUR);
  expect(s.alerts.length).toBeLessThanOrEqual(4);
  expect(inShort(s.alerts)).toContain('stuck all');
});

describe('nothing is stuck', () => {
  test('during a pause or a delay, or just after it', async () => {
    const s = await withService(() => 200, { rateLimit: { max: 1 } });
    await s.bed.broker.destination('crm').pause();
    await Promise.all([s.sendMany(10), s.send('later', { delayMs: 2 * HOUR })]);
    await s.advance(HOUR);
    await s.bed.broker.destination('crm').resume();
    await s.advance(2 * HOUR);
    expect([(await s.stats()).delivered, s.alerts]).toEqual([11, []]);
  });

  test('that goes as soon as a broker is back', async () => {
    const s = await withService(() => 200, { rateLimit: { max: 1 } });
    await s.sendMany(10);
    await s.bed.restart({ downMs: DAY });
    await s.advance(HOUR);
    expect([(await s.stats()).delivered, s.alerts]).toEqual([10, []]);
  });

  test('that awaits its callback, or waits behind one that does', async () => {
    const jobs = handler(() => {}, { callback: { timeoutMs: DAY }, ordering: 'fifo' });
    await using bed = await openTestbed({ destinations: { jobs } });
    const events = [];
    bed.broker.on('stuck', (alert) => events.push(alert));
    const [first] = await bed.broker.sendMany(
      [1, 2].map((body) => ({ destination: 'jobs', body, entity: 'x' })),
    );
    await bed.advance(HOUR);
    await bed.broker.complete(first.id);
    await bed.advance(HOUR);
    expect([(await bed.broker.stats()).jobs.awaiting, events]).toEqual([1, []]);
  });
});

test('a dead letter that is being watched does not keep the process alive', async () => {
  const timers = () => process.getActiveResourcesInfo().filter((name) => name === 'Timeout').length;
  const before = timers();
  await using broker = await openBroker({
    path: tempFolder(),
    destinations: { crm: handler(() => reject('No.')) },
  });
  await broker.settled((await broker.send('crm', 'x')).id);
  await broker.stats();
  expect(timers()).toBeLessThanOrEqual(before);
});

test.each([
  ['pager', /"pager" is not another destination/],
  ['erp', /an alert is JSON/],
])('alerts: %s is refused', async (alerts, problem) => {
  const destinations = { crm: handler(() => {}, { alerts }), erp: soap({ url: 'http://127.0.0.1/' }) };
  await expect(openBroker({ path: tempFolder(), destinations })).rejects.toThrow(problem);
});
