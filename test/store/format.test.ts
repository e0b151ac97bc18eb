import { cpSync, readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { faultKinds, messageStates } from '../../machines/message.js';
import { folderInbox } from '../../src/inbox/open.js';
import { handler } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { LevelStore } from '../../src/store/level/level-store.js';
import { tempFolder, transition } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { HOUR, openTimed, take } from '../support/steps.js';
import { fixturesOf, LARGE, plain, schedules } from './fixture.js';

// If these fail, users' stores would not open either. Mend the code, and leave the fixtures as they are.

describe.each([1, 2, 3])('format %i', (format) => {
  const { STORE, INBOX, CONTENTS } = fixturesOf(format);
  const written = JSON.parse(readFileSync(CONTENTS, 'utf8'));
  const { ids } = written;
  const messageNamed = (name) => written.messages.find(({ id }) => id === ids[name]);

  function copyOf(fixture) {
    const path = tempFolder();
    cpSync(fixture, path, { recursive: true });
    return { path, clock: Object.assign(new FakeClock(), { time: written.now }) };
  }

  async function reopen({ more = (_run) => ({}), ...options } = {}) {
    const seen = [];
    const run = (message) => void seen.push(message);
    const destinations = {
      ...Object.fromEntries(
        ['crm', 'once', 'paused', 'web', 'unsafe', 'erp'].map((name) => [
          name,
          handler(run, { fence: name === 'web' }),
        ]),
      ),
      jobs: handler(run, { callback: { timeoutMs: HOUR } }),
      ...more(run),
    };
    const copy = copyOf(STORE);
    const timed = await openTimed(destinations, { ...copy, schedules, ...options });
    return { ...timed, path: copy.path, seen, get: (name) => timed.broker.get(ids[name]) };
  }

  test('the fixture holds every state and every kind of fault', () => {
    expect(new Set(written.messages.map(({ state }) => state))).toEqual(new Set(messageStates));
    // Only a shared store has an intake, where a message can be refused.
    expect(new Set(written.messages.flatMap(({ fault }) => fault?.kind ?? []))).toEqual(
      new Set(faultKinds.filter((kind) => kind !== 'refused')),
    );
  });

  test('its dead letters are grouped by reason, and each group is a filter for just its own', async () => {
    const { broker } = await reopen();
    const groups = await broker.faults();
    expect(groups.length).toBeGreaterThan(4);
    for (const { count, ...filter } of groups) {
      expect(filter.reason).toMatch(/^\D+$/);
      expect((await broker.list({ ...filter, state: 'faulted' })).items).toHaveLength(count);
    }
  });

  test('every message, entity, schedule and transition reads as it did to the broker that wrote it', async () => {
    const { broker } = await reopen();
    const { items } = await broker.list({ order: 'oldest' });
    expect(items.map(({ id }) => id)).toEqual(written.messages.map(({ id }) => id));
    // Those that were in flight, or may have been, have been through recovery by now.
    for (const message of written.messages.filter(({ state }) => state !== 'sending')) {
      expect(plain(await broker.get(message.id))).toMatchObject(message);
      const { destination, entity, state } = message;
      for (const filter of [{ state }, { entity }])
        expect((await broker.list({ destination, ...filter })).items.map(({ id }) => id)).toContain(
          message.id,
        );
    }
    for (const entity of written.entities.filter(({ key }) => key !== 'flying' && key !== 'noted'))
      expect(plain(await broker.entity(entity.destination, entity.key))).toMatchObject(entity);
    expect(new Set(plain(await broker.stuck()))).toEqual(new Set(written.stuck));
    expect(await broker.schedules()).toMatchObject(written.schedules);
    expect(await take(broker.transitions({ after: 0 }), written.transitions.length)).toMatchObject(
      written.transitions,
    );
    expect((await broker.stats()).crm.delivered).toBe(
      written.messages.filter(({ destination, state }) => destination === 'crm' && state === 'delivered')
        .length,
    );
  });

  test('bodies and replies of every form are whole', async () => {
    const { get } = await reopen();
    const bodies = await Promise.all(
      ['text', 'json', 'document', 'large', 'first', 'second'].map(async (name) => (await get(name)).body),
    );
    expect(bodies).toEqual(['Grüße', { id: 1, lines: [null] }, '<a>é</a>', LARGE, 'first', 'second']);
    expect([...(await get('bytes')).body]).toEqual([0, 9, 10, 255]);
    expect((await get('json')).reply.json()).toEqual({ ok: true });
    expect((await get('large')).reply.text()).toBe(LARGE.toUpperCase());
    const [{ id, contentType, bytes }] = (await get('attachments')).reply.attachments;
    expect([id, contentType, Buffer.from(bytes).toString()]).toEqual(['invoice', 'application/pdf', '%PDF']);
    expect((await get('followOn')).relatesTo).toBe((await get('json')).key);
  });

  test('idempotency keys still answer, that of a purged message too', async () => {
    const { broker, get } = await reopen();
    expect(await broker.send('crm', 'Grüße', { idempotencyKey: 'kept' })).toMatchObject({
      id: ids.text,
      duplicate: true,
    });
    expect(await get('purged')).toBeUndefined();
    expect(await broker.send('crm', 'purged', { entity: 'purged', idempotencyKey: 'purged' })).toEqual({
      id: ids.purged,
      state: 'delivered',
      duplicate: true,
    });
  });

  test('marks still keep old versions out, unless they were forgotten', async () => {
    const { broker } = await reopen();
    const stateOf = async (entity, version) =>
      (await broker.settled((await broker.send('crm', 'x', { entity, version })).id)).state;
    expect(await stateOf('order', 4)).toBe('superseded');
    expect(await stateOf('order', 6)).toBe('faulted');
    expect(await stateOf('forgotten', '2026-01-01T00:00:00Z')).toBe('superseded');
    expect(await stateOf('forgotten', '2028-01-01T00:00:00Z')).toBe('delivered');
  });

  test('what was waiting is delivered when it is due, under its wire key', async () => {
    const { broker, advance, seen } = await reopen();
    await advance(4 * HOUR);
    expect((await broker.settled(ids.sending)).attempts).toMatchObject([
      { code: 'crash' },
      { outcome: 'success' },
    ]);
    await transition(
      broker,
      { after: written.transitions.length, destination: 'crm', state: 'delivered' },
      2,
    );
    expect(seen.map(({ body }) => body).sort()).toEqual(['hang', 'tick']);

    await advance(7 * HOUR);
    for (const name of ['sending', 'delayed', 'settling', 'retryAfter', 'held']) {
      expect((await broker.settled(ids[name])).state).toBe('delivered');
      expect(seen.filter(({ id }) => id === ids[name])).toMatchObject([{ key: messageNamed(name).key }]);
    }
  });

  test('what was waiting for an operator or a callback carries on when that comes', async () => {
    const { broker, seen } = await reopen();
    expect(broker.destination('paused').state).toBe('paused');
    await broker.destination('paused').resume();
    await broker.settled(ids.second);
    await broker.redrive(ids.redriven);
    await broker.settled(ids.blocked);
    expect(seen.map(({ body }) => body)).toMatchObject([
      { id: ids.exhausted },
      'first',
      'second',
      'refuse',
      'behind',
    ]);

    await broker.fail(ids.awaiting, 'No.');
    expect((await broker.entity('jobs', 'job')).sent).toEqual({ id: ids.calledBack, version: '1' });
  });

  test('its ids work in commands, beside those of new messages', async () => {
    const { broker, get, seen, path } = await reopen();
    const followOn = await broker.send('crm', 'new', { relatesTo: ids.json });
    await broker.settled(followOn.id);
    expect(seen.find(({ id }) => id === followOn.id).relatesTo).toBe(messageNamed('json').key);

    const newer = await broker.send('crm', 'newer', { entity: 'blocked' });
    expect(await get('blocked')).toMatchObject({ state: 'superseded', supersededBy: newer.id });
    const older = await broker.send('crm', 'older', { entity: 'order', version: 1 });
    expect((await broker.get(older.id)).supersededBy).toBe(ids.json);

    await broker.cancel(ids.delayed);
    expect((await get('delayed')).state).toBe('cancelled');
    expect(await broker.complete(ids.awaiting, 'done')).toEqual({ state: 'delivered', applied: true });
    expect(await broker.purge({ destination: 'crm', entity: 'order' })).toMatchObject({ count: 4 });
    expect([await get('json'), await broker.get(older.id)]).toEqual([undefined, undefined]);

    // The same place in the store, with another random part, is another id.
    const stranger = `${ids.text.slice(0, -14)}${'0'.repeat(14)}`;
    expect(await broker.get(stranger)).toBeUndefined();
    await expect(broker.cancel(stranger)).rejects.toMatchObject({ code: 'unknown_message' });
    await broker.close();
    expect((await checkStore(path)).problems).toEqual([]);
  });

  test('the callback address that a receiver holds still settles its message', async () => {
    const store = await LevelStore.open(copyOf(STORE).path);
    const { secret } = (await store.record(ids.awaiting)).correlation;
    await store.close();

    const { broker, get } = await reopen();
    const { url } = await broker.listen({ port: 0, only: 'callbacks' });
    const response = await fetch(`${url}/callbacks/${ids.awaiting}/${secret}`, {
      method: 'POST',
      body: 'done',
    });
    expect(response.ok).toBe(true);
    expect((await get('awaiting')).reply.text()).toBe('done');
  });

  test('a cursor that a reader holds goes on from its place, and into new messages', async () => {
    const { broker } = await reopen();
    const { id } = await broker.send('paused', 'new');
    const all = [...written.messages.map(({ id }) => id), id];
    const from = async (cursor, order) => (await broker.list({ cursor, order })).items.map(({ id }) => id);
    // Every format's broker gave this cursor for a page that ends with the eleventh message to arrive.
    const place = all.indexOf(ids.out_of_order);
    expect(await from('b', 'oldest')).toEqual(all.slice(place + 1));
    expect(await from('b', 'newest')).toEqual(all.slice(0, place).reverse());
  });

  test('retention removes its final messages and their keys, and keeps its dead letters', async () => {
    const { broker, age, get, path } = await reopen({ retentionMs: HOUR });
    await age(2 * HOUR);
    for (const name of ['text', 'large', 'superseded', 'cancelled', 'calledBack'])
      expect(await get(name), name).toBeUndefined();
    expect((await get('rejected')).state).toBe('faulted');
    for (const idempotencyKey of ['kept', 'purged'])
      expect((await broker.send('crm', 'again', { idempotencyKey })).duplicate).toBe(false);
    await broker.close();
    expect((await checkStore(path)).problems).toEqual([]);
  });

  if (format >= 3) {
    test('a message with a note that it may leave counts as sent, and has spent no attempt', async () => {
      const { broker, seen } = await reopen({ more: (run) => ({ rush: handler(run) }) });
      expect(ids.noted).toMatch(/^[0-9a-z]{22}$/);
      expect(await broker.entity('rush', 'noted')).toMatchObject({ sent: { id: ids.noted } });
      expect((await broker.settled(ids.noted)).attempts).toMatchObject([{ number: 1, outcome: 'success' }]);
      expect(seen.filter(({ id }) => id === ids.noted)).toMatchObject([{ key: messageNamed('noted').key }]);

      const strict = await reopen({ more: (run) => ({ rush: handler(run, { idempotent: false }) }) });
      expect((await strict.broker.settled(ids.noted)).fault.kind).toBe('outcome_unknown');
    });
  }

  test("an inbox's results, fences and interrupted calls are still known", async () => {
    const { path, clock } = copyOf(INBOX);
    const inbox = folderInbox(await LevelDatabase.open(path), clock, {
      retentionMs: HOUR,
      onInterrupted: () => 'refuse',
    });
    onTestFinished(() => inbox.close());
    const again = () => 'ran again';
    expect(await inbox.once('done', again, { payload: 'order' })).toEqual({ order: 1 });
    expect(await inbox.once('done', again, { scope: 'north' })).toBe('scoped');
    await expect(inbox.once('done', again, { payload: 'other' })).rejects.toMatchObject({
      code: 'idempotency_conflict',
    });
    await expect(inbox.once('cut off', again)).rejects.toMatchObject({ code: 'outcome_unknown' });
    await expect(inbox.once('new', again, { fence: { entity: 'order', sequence: 4 } })).rejects.toMatchObject(
      {
        code: 'stale_request',
      },
    );
  });

  test("an inbox's results are still removed when they expire", async () => {
    const { path, clock } = copyOf(INBOX);
    clock.advance(48 * HOUR);
    await folderInbox(await LevelDatabase.open(path), clock, { retentionMs: HOUR }).close();
    const database = await LevelDatabase.open(path);
    onTestFinished(() => database.close());
    const keys = (await database.page({ gt: 'K', lt: 'Y' })).map(([key]) => key);
    expect(keys).toEqual(['K0:cut off', 'T']);
  });
});
