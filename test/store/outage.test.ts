import { rmSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { handler, http } from '../../src/index.js';
import { explain } from '../../src/store/failures.js';
import { caller, refusal, subscriber, TOKEN } from '../server/serve.js';
import { open, tempFolder, transition } from '../support/broker.js';
import { hookedStore } from '../support/hooked-store.js';
import { gate } from '../support/inbox.js';
import { quiet } from '../support/quiet.js';
import { receiver } from '../support/receiver.js';
import { HOUR, manual, openTimed, range, SECOND, take } from '../support/steps.js';
import { editLog, flip } from './files.js';

const failure = { code: 'store_failed', message: expect.stringContaining('No space left on device') };
const sink = () => ({ crm: handler(() => 'ok') });

/** A broker on a fake clock, and on a disk that the test can fill. */
async function onDisk(destinations = sink(), settings = {}) {
  const disk = { isFull: false, lands: false, opens: 0, onOpen: () => {}, onSnapshot: () => {} };
  const hooked = hookedStore({
    snapshotPage: () => disk.onSnapshot(),
    async commit(write) {
      if (!disk.isFull || disk.lands) await write();
      if (disk.isFull) throw new Error('No space left on device');
    },
  });
  async function openStore(folder) {
    disk.opens++;
    await disk.onOpen();
    return hooked(folder);
  }
  const path = tempFolder();
  const timed = await openTimed(destinations, { path, openStore, ...settings });
  const { broker, age } = timed;
  const events = [];
  broker.on('error', ({ code }) => events.push(code)).on('recovered', () => events.push('recovered'));

  async function fill({ lands = false } = {}) {
    await quiet(broker);
    Object.assign(disk, { isFull: true, lands });
    await expect(broker.send('crm', 'refused', { idempotencyKey: 'k' })).rejects.toMatchObject(failure);
  }

  async function makeRoom(afterMs = 30 * SECOND) {
    disk.isFull = false;
    await age(afterMs);
    await quiet(broker);
  }

  return { ...timed, path, disk, events, fill, makeRoom };
}

async function served(broker) {
  const { url } = await broker.listen({ port: 0, token: TOKEN });
  return { url, ...caller(url) };
}

describe('while the disk is full', () => {
  test('sends are refused and /health says why, however often the store is reopened', async () => {
    const { broker, disk, events, age, fill, makeRoom } = await onDisk();
    const { get, post } = await served(broker);
    await fill();
    for (const opens of [2, 3, 4]) {
      await age(30 * SECOND);
      expect(disk.opens).toBe(opens);
      expect(await get('/health')).toMatchObject({
        status: 503,
        json: { code: 'store_failed', detail: failure.message },
      });
      expect(await post('/destinations/crm/messages', 'x')).toMatchObject(refusal(503, 'store_failed'));
    }
    expect(events).toEqual(['store_failed']);
    await makeRoom();
    expect((await get('/health')).status).toBe(200);
    expect(events).toEqual(['store_failed', 'recovered']);
  });

  test('nothing leaves that the store does not allow, and with room all that was acknowledged is delivered in order', async () => {
    const crm = await receiver();
    const { broker, age, fill, makeRoom } = await onDisk({ crm: http({ url: crm.url, ordering: 'fifo' }) });
    await broker.call('crm', 'before');
    for (const body of ['1', '2', '3']) await broker.send('crm', body, { entity: 'x', delayMs: SECOND });
    await fill();
    await age(HOUR);
    expect(crm.requests).toHaveLength(1);
    await makeRoom();
    await broker.idle();
    expect(crm.requests.map(({ body }) => body)).toEqual(['before', '1', '2', '3']);
  });

  test('the wait between tries doubles from a second to half a minute', async () => {
    const { clock, disk, age, fill } = await onDisk();
    await fill();
    const waits = [];
    while (disk.opens < 8) {
      waits.push((Math.min(...[...clock.timers].map(({ at }) => at)) - clock.now()) / SECOND);
      await age(waits.at(-1) * SECOND);
    }
    expect(waits).toEqual([1, 2, 4, 8, 16, 30, 30]);
  });

  test('close ends the tries, and releases the store', async () => {
    const crm = await receiver(() => undefined);
    const { broker, path, clock, fill } = await onDisk({ crm: http({ url: crm.url }) });
    const { id } = await broker.send('crm', 'x');
    await crm.request();
    await fill();
    await broker.close();
    expect(clock.timers.size).toBe(0);
    await expect(broker.send('crm', 'x')).rejects.toMatchObject({ code: 'broker_closed' });
    expect(await (await open({}, { path })).get(id)).toMatchObject({ body: 'x' });
  });

  test.each([
    ['succeeds', (opened) => opened.open()],
    ['fails', (opened) => opened.fail(new Error('No space left on device'))],
  ])('close during a reopen that %s sends nothing, and releases the store', async (_, end) => {
    const crm = manual();
    const { broker, path, clock, disk, events, age, fill } = await onDisk({ crm: handler(crm.run) });
    await broker.send('crm', 'x', { delayMs: 1 });
    await fill();
    const [reached, opened] = [gate(), gate()];
    disk.isFull = false;
    disk.onOpen = () => {
      reached.open();
      return opened;
    };
    const trying = age(SECOND);
    await reached;
    const closing = broker.close();
    end(opened);
    await Promise.all([closing, trying]);
    expect([events, crm.calls, clock.timers.size]).toEqual([['store_failed'], [], 0]);
    expect((await (await open({}, { path })).stats()).crm.pending).toBe(1);
  });

  test.each([
    ['is damaged', (path) => editLog(path, (log) => flip(log, 100))],
    ['has been removed', (path) => rmSync(path, { recursive: true })],
  ])('a store that %s meanwhile is reported, and not tried again', async (_, harm) => {
    const { broker, path, clock, disk, events, age, fill } = await onDisk();
    await broker.call('crm', 'x');
    await fill();
    Object.assign(disk, { isFull: false, onOpen: () => harm(path) });
    await age(SECOND);
    await expect(broker.send('crm', 'x')).rejects.toMatchObject({ code: 'store_damaged' });
    expect([events, clock.timers.size]).toEqual([['store_failed', 'store_damaged'], 0]);
  });

  test('a reopen that fails for another reason gives that reason, and is tried again', async () => {
    const { broker, disk, age, fill, makeRoom } = await onDisk();
    await fill();
    disk.onOpen = () => Promise.reject(explain('here', 'opened', new Error('Permission denied')));
    await age(SECOND);
    await expect(broker.stats()).rejects.toMatchObject({
      code: 'store_failed',
      message: expect.stringContaining('Permission denied'),
    });
    disk.onOpen = () => {};
    await makeRoom();
    expect((await broker.call('crm', 'x')).text()).toBe('ok');
  });
});

describe.each([
  ['did not reach the disk', false],
  ['reached the disk all the same', true],
])('after a failed commit that %s', (_, lands) => {
  test('a repeated send makes one message, which is delivered once', async () => {
    const bodies = [];
    const crm = handler(({ body }) => void bodies.push(body), { retry: { delayMs: 0 } });
    const { broker, fill, makeRoom } = await onDisk({ crm });
    await fill({ lands });
    expect(bodies).toEqual([]);
    await makeRoom();
    expect(await broker.send('crm', 'refused', { idempotencyKey: 'k' })).toMatchObject({ duplicate: lands });
    await broker.idle();
    expect(bodies).toEqual(['refused']);
  });

  test('listeners, readers and WebSocket clients each get every transition once', async () => {
    const { broker, fill, makeRoom } = await onDisk({ crm: handler(() => {}, { retry: { delayMs: 0 } }) });
    const { url } = await served(broker);
    const heard = [];
    broker.on('transition', ({ seq }) => heard.push(seq));
    const client = connect({ url, token: TOKEN });
    onTestFinished(() => client.close());
    const remote = client.transitions({ after: 0 });
    const socket = await subscriber(url);
    await broker.call('crm', 'x');
    const early = await take(remote, 3);

    await fill({ lands });
    expect(await socket.closed).toEqual({ code: 1011, reason: 'store_failed' });
    await makeRoom();
    await broker.call('crm', 'x');
    await broker.idle();

    const all = range(1, lands ? 11 : 6);
    const seqs = (transitions) => transitions.map(({ seq }) => seq);
    expect(heard).toEqual(all);
    expect(seqs(await take(broker.transitions({ after: 0 }), all.length))).toEqual(all);
    expect(seqs([...early, ...(await take(remote, all.length - 3))])).toEqual(all);
    expect(await (await subscriber(url, '?after=3')).upTo(all.length)).toEqual(all.slice(3));
  });

  test('a schedule sends the tick that failed once, and carries on', async () => {
    const schedules = { job: { cron: '0 * * * *', destination: 'crm', body: 'tick' } };
    const { broker, clock, disk, advance, makeRoom } = await onDisk(sink(), { schedules });
    await quiet(broker);
    const failed = new Promise((resolve) => broker.on('error', resolve));
    Object.assign(disk, { isFull: true, lands });
    clock.advance(HOUR);
    await failed;
    await makeRoom();
    await advance(SECOND);
    await transition(broker, { state: 'delivered' });
    await advance(HOUR);
    await transition(broker, { state: 'delivered' }, 2);
    expect((await broker.list()).items).toHaveLength(2);
  });
});

describe('once there is room', () => {
  test('a pause, settings and the controls that were handed out still hold', async () => {
    const { broker, fill, makeRoom } = await onDisk();
    const crm = broker.destination('crm');
    await crm.pause();
    crm.configure({ concurrency: 3 });
    const { id } = await broker.send('crm', 'x');
    await fill();
    await makeRoom();
    expect([crm.state, crm.settings.concurrency, (await broker.get(id)).state]).toEqual([
      'paused',
      3,
      'pending',
    ]);
    await crm.resume();
    expect((await broker.settled(id)).state).toBe('delivered');
  });

  test('retention carries on, also if it was its own write that failed', async () => {
    const { broker, disk, events, age, makeRoom } = await onDisk(sink(), { retentionMs: HOUR });
    await broker.call('crm', 'x');
    disk.isFull = true;
    await age(2 * HOUR);
    await makeRoom();
    expect(events).toEqual(['store_failed', 'recovered']);
    await age(HOUR);
    expect((await broker.list()).items).toEqual([]);
  });

  test('a callback that was refused can be repeated, and new messages are sent', async () => {
    const worker = await receiver(() => 202);
    const crm = http({ url: worker.url, callback: { timeoutMs: HOUR } });
    const { broker, fill, makeRoom } = await onDisk({ crm }, { callbackUrl: 'https://public.example' });
    const { post } = await served(broker);
    const { id } = await broker.send('crm', 'x');
    await transition(broker, { id, state: 'awaiting' });
    const address = new URL(worker.requests[0].headers['lastword-callback']).pathname;
    await fill();
    expect(await post(address, 'done')).toMatchObject(refusal(503, 'store_failed'));
    await makeRoom();
    expect((await post(address, 'done')).json).toEqual({ state: 'delivered', applied: true });
    await broker.send('crm', 'next');
    expect((await worker.request(2)).body).toBe('next');
  });

  test('the late result of a handler from before the failure changes nothing', async () => {
    const crm = manual();
    const { broker, advance, fill, makeRoom } = await onDisk({ crm: handler(crm.run) });
    const { id } = await broker.send('crm', 'x');
    await fill();
    await makeRoom();
    await advance(SECOND);
    const [stale, retry] = [await crm.call(1), await crm.call(2)];
    stale.resolve('stale');
    await quiet(broker);
    expect((await broker.get(id)).state).toBe('sending');
    retry.resolve('fresh');
    const { reply, attempts } = await broker.settled(id);
    expect([reply.text(), retry.message.key]).toEqual(['fresh', stale.message.key]);
    expect(attempts.map(({ outcome }) => outcome)).toEqual(['unknown', 'success']);
  });

  test('a handler from before the failure holds its entity until it ends', async () => {
    const crm = manual();
    const { broker, advance, fill, makeRoom } = await onDisk({ crm: handler(crm.run) });
    await broker.send('crm', 'v1', { entity: 'x', version: 1 });
    await fill();
    await makeRoom();
    await broker.send('crm', 'v2', { entity: 'x', version: 2 });
    await advance(HOUR);
    expect(crm.calls.map(({ message }) => message.body)).toEqual(['v1']);
    crm.calls[0].resolve();
    await quiet(broker);
    await advance(HOUR);
    expect((await crm.call(2)).message.body).toBe('v2');
  });

  test('a backup that the failure cut off does not stop the broker again', async () => {
    const { broker, disk, events, fill, makeRoom } = await onDisk();
    await broker.call('crm', 'x');
    const [reached, proceed] = [gate(), gate()];
    disk.onSnapshot = () => {
      reached.open();
      return proceed;
    };
    const backup = broker.backup(tempFolder());
    await reached;
    await fill();
    await makeRoom();
    proceed.open();
    await expect(backup).rejects.toMatchObject({ code: 'store_failed' });
    expect((await broker.call('crm', 'x')).text()).toBe('ok');
    expect(events).toEqual(['store_failed', 'recovered']);
  });
});
