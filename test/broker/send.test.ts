import { describe, expect, test } from 'vitest';
import { DeliveryError, handler, http, LastwordError, reject } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { crashImage } from '../support/crash-image.js';
import { hookedStore } from '../support/hooked-store.js';
import { receiver } from '../support/receiver.js';
import { manual, sendAndSettle, sendNumbers } from '../support/steps.js';

const echo = handler(({ body }) => body);

describe('send', () => {
  test('the receipt tells the state that is on disk: sending if the message can go at once', async () => {
    const path = tempFolder();
    const broker = await open({ crm: handler(manual().run, { concurrency: 1 }) }, { path });
    const receipts = [await broker.send('crm', 'a'), await broker.send('crm', 'b')];
    expect(receipts).toEqual([
      { id: expect.any(String), state: 'sending', duplicate: false },
      { id: expect.any(String), state: 'pending', duplicate: false },
    ]);
    const recovered = await open({}, { path: crashImage(path) });
    expect((await recovered.get(receipts[1].id)).body).toBe('b');
  });

  test('sends that are made together share a commit', async () => {
    let commits = 0;
    const openStore = hookedStore({ commit: (write) => write().then(() => void commits++) });
    const broker = await open({ crm: handler(manual().run) }, { openStore });
    await Promise.all(Array.from({ length: 100 }, (_, body) => broker.send('crm', body)));
    expect(commits).toBe(1);
  });

  test('a full backlog is refused until there is room, and faulted messages take room', async () => {
    const broker = await open({ crm: handler(() => reject('no')) }, { maxBacklog: 1 });
    const { id } = await sendAndSettle(broker, 'crm');
    await expect(broker.send('crm', 'x')).rejects.toMatchObject({ code: 'backlog_full' });
    await broker.cancel(id);
    expect((await broker.send('crm', 'x')).state).toBe('sending');
  });
});

describe('sendMany', () => {
  test('it gives a receipt for each message, in order and across destinations', async () => {
    const broker = await open({ crm: echo, erp: echo });
    const batch = [
      { destination: 'erp', body: 'a', entity: 'e', version: '2' },
      { destination: 'crm', body: { b: 1 } },
    ];
    const receipts = await broker.sendMany(batch);
    expect(await Promise.all(receipts.map(({ id }) => broker.settled(id)))).toMatchObject(batch);
    expect(await broker.sendMany([])).toEqual([]);
  });

  test.each([
    ['unknown_destination', [{ destination: 'nowhere', body: 'x' }]],
    ['invalid_body', [{ destination: 'crm', body: undefined }]],
    ['invalid_option', [{ destination: 'crm', body: 'x', entitty: 'a' }]],
    ['idempotency_conflict', [{ destination: 'crm', body: 'another', idempotencyKey: 'k' }]],
    ['version_mismatch', [{ destination: 'crm', body: 'x', entity: 'a', version: new Date(0) }]],
    ['backlog_full', Array(3).fill({ destination: 'crm', body: 'x' })],
  ])('a batch that fails with %s leaves no message, mark, key or transition', async (code, rest) => {
    const broker = await open({ crm: echo }, { maxBacklog: 3 });
    const good = { destination: 'crm', body: 'good', entity: 'a', version: 9, idempotencyKey: 'k' };
    await expect(broker.sendMany([good, ...rest])).rejects.toMatchObject({ code });
    expect((await broker.list()).items).toEqual([]);
    expect(await broker.entity('crm', 'a')).toBeUndefined();
    const { id, duplicate } = await broker.send('crm', 'x', { idempotencyKey: 'k' });
    expect(duplicate).toBe(false);
    expect((await broker.transitions({ after: 0 }).next()).value).toMatchObject({ seq: 1, id });
  });

  test('a refusal says which message it is about', async () => {
    const broker = await open({ crm: echo });
    const batch = [{ destination: 'crm', body: 'x' }, { destination: 'crm' }];
    await expect(broker.sendMany(batch)).rejects.toThrow(/Message 1 /);
  });

  test('a large batch reaches the disk in one write', async () => {
    const path = tempFolder();
    let writes = 0;
    const commit = (write) => (writes++ === 0 ? write() : Promise.reject(new Error('power cut')));
    const first = await open({ crm: handler(manual().run) }, { path, openStore: hookedStore({ commit }) });
    await sendNumbers(
      first.on('error', () => {}),
      'crm',
      2000,
    );
    await first.close({ graceMs: 0 });
    const { pending, sending } = (await (await open({}, { path })).stats()).crm;
    expect(pending + sending).toBe(2000);
  });
});

describe('call', () => {
  test('each caller gets its own reply', async () => {
    const broker = await open({ crm: echo });
    const replies = await Promise.all([1, 2, 3].map((number) => broker.call('crm', { number })));
    expect(replies.map((reply) => reply.json().number)).toEqual([1, 2, 3]);
  });

  test('a fault throws a DeliveryError that carries the message', async () => {
    const crm = await receiver(() => ({ status: 422, body: 'no such customer' }));
    const broker = await open({ crm: http({ url: crm.url }) });
    const error = await broker.call('crm', 'x').catch((thrown) => thrown);
    expect(error).toBeInstanceOf(DeliveryError);
    expect(error).toBeInstanceOf(LastwordError);
    expect(error).toMatchObject({ code: 'not_delivered', message: expect.stringContaining('422') });
    expect(error.settled).toEqual(await broker.get(error.settled.id));
    expect(error.settled.reply.text()).toBe('no such customer');
  });

  test('a message that is superseded on arrival throws too', async () => {
    const broker = await open({ crm: echo });
    const { id } = await broker.send('crm', 'new', { entity: 'a', version: 2 });
    await expect(broker.call('crm', 'old', { entity: 'a', version: 1 })).rejects.toMatchObject({
      code: 'not_delivered',
      settled: { state: 'superseded', supersededBy: id },
    });
  });
});
