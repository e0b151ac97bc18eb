import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { handler, reject, retryAfter } from '../../src/index.js';
import { copyStore } from '../../src/store/copy/copy-store.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { contentsOf, editLog, flip, stocked } from '../store/files.js';
import { fixturesOf, plain } from '../store/fixture.js';
import { open, transition } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { DAY, HOUR, sendAndSettle, take } from '../support/steps.js';
import {
  contentsAt,
  everythingIn,
  moved,
  newFolder,
  newSchema,
  openAt,
  sourceAt,
  targetAt,
  twinOf,
} from './copy-support.js';
import { connect, pooledUrl, sql } from './support.js';

const FOR_EVER = { retentionMs: Number.POSITIVE_INFINITY };
const idle = { crm: handler(() => {}) };

const routes = {
  'into PostgreSQL': () => [newSchema()],
  'there and back': () => [newSchema(), newFolder()],
};

function recorder(options = {}) {
  const seen = [];
  return { seen, crm: handler((message) => void seen.push(message), options) };
}

describe.each([1, 2, 3])('a store of format %i', (format) => {
  const { STORE, CONTENTS } = fixturesOf(format);
  const written = JSON.parse(readFileSync(CONTENTS, 'utf8'));
  const { ids } = written;
  const destinations = (seen = []) => {
    const run = (message) => void seen.push(message);
    const names = ['crm', 'once', 'paused', 'web', 'unsafe', 'erp'];
    return {
      ...Object.fromEntries(names.map((name) => [name, handler(run)])),
      jobs: handler(run, { callback: { timeoutMs: HOUR } }),
    };
  };

  test('shows all that it showed, in PostgreSQL and after two round trips, and its folder is unchanged', async () => {
    const source = twinOf(STORE);
    const before = contentsOf(source.path);
    const first = await moved(source, newSchema());
    const folder = await moved(first, newFolder());
    expect(contentsOf(source.path)).toEqual({
      ...before,
      [format === 1 ? 'LOCK' : 'lastword.leveldb/LOCK']: '',
    });
    expect(await contentsAt(folder)).toEqual(await contentsAt(first));
    expect(await checkStore(folder.path)).toEqual({ messages: written.messages.length, problems: [] });

    for (const place of [first, await moved(folder, newSchema(pooledUrl()))]) {
      const broker = await openAt(place, destinations(), { deliver: false, ...FOR_EVER });
      const { items } = await broker.list({ order: 'oldest' });
      expect(items.map(({ id }) => id)).toEqual(written.messages.map(({ id }) => id));
      // The fixture's wall clock had been set back, which moves what `dueAt` shows.
      for (const { dueAt, ...message } of written.messages)
        expect(plain(await broker.get(message.id))).toMatchObject(message);
      const { length } = written.transitions;
      expect(await take(broker.transitions({ after: 0 }), length)).toMatchObject(written.transitions);
      expect((await broker.stats()).paused).toMatchObject({ state: 'paused', pending: 3, cancelled: 1 });
    }
  });

  test.each(Object.keys(routes))('goes on with its ids, keys and marks, %s', async (route) => {
    const seen = [];
    const broker = await openAt(await moved(twinOf(STORE), ...routes[route]()), destinations(seen), FOR_EVER);
    expect(await broker.send('crm', 'Grüße', { idempotencyKey: 'kept' })).toMatchObject({
      id: ids.text,
      duplicate: true,
    });
    expect(await broker.send('crm', 'purged', { entity: 'purged', idempotencyKey: 'purged' })).toEqual({
      id: ids.purged,
      state: 'delivered',
      duplicate: true,
    });
    expect(await sendAndSettle(broker, 'crm', 'x', { entity: 'order', version: 4 })).toMatchObject({
      state: 'superseded',
      supersededBy: ids.json,
    });

    await broker.destination('paused').resume();
    await broker.redrive(ids.redriven);
    for (const name of ['first', 'second', 'blocked', 'sending']) {
      expect((await broker.settled(ids[name])).state).toBe('delivered');
      const { key } = written.messages.find(({ id }) => id === ids[name]);
      expect(seen.filter(({ id }) => id === ids[name])).toMatchObject([{ key }]);
    }
    expect(seen.filter(({ entity }) => entity === 'line').map(({ body }) => body)).toEqual([
      'first',
      'second',
    ]);
  });
});

describe('a busy store with several partitions', () => {
  const ODD = 'ü\0"\'\\ 名前';
  const answer = ({ body }) => {
    if (body === 'bad') return reject('No.', { code: 'E42' });
    return body === 'later' ? retryAfter(HOUR) : `${body}`.repeat(50);
  };
  const destinations = {
    crm: handler(answer, { partitions: 4, fence: true }),
    jobs: handler(answer, { callback: { timeoutMs: HOUR } }),
    [ODD]: handler(answer),
  };

  async function busy() {
    const place = newSchema();
    const broker = await openAt(place, destinations);
    const send = async (state, ...message) => {
      const { id } = await broker.send(...message);
      return transition(broker, { id, state });
    };
    for (const version of [2, 1, 3]) {
      const batch = Array.from({ length: 30 }, (_, entity) => ({
        destination: 'crm',
        body: 'ok',
        entity,
        version,
      }));
      for (const { id } of await broker.sendMany(batch)) await broker.settled(id);
    }
    await send('delivered', 'crm', 'gone', { entity: 'gone', idempotencyKey: 'gone' });
    await broker.complete((await send('awaiting', 'jobs', 'job', { entity: 'job', version: 1 })).id);
    const awaiting = await send('awaiting', 'jobs', 'job', { entity: 'job', version: 2 });
    await broker.purge({ destination: 'crm', entity: 'gone' });
    await broker.purge({ destination: 'jobs', state: 'delivered' });
    await send('delivered', ODD, ODD, { entity: ODD, idempotencyKey: ODD });
    await send('faulted', 'crm', 'bad', { entity: 'bad' });
    await send('retrying', 'crm', 'later', { idempotencyKey: 'later' });
    await send('retrying', 'crm', 'later', { entity: 'later' });
    await broker.destination('crm').pause();
    const waiting = [];
    for (let body = 0; body < 20; body++)
      waiting.push(await send('pending', 'crm', body, { entity: `line ${body % 3}`, partial: true }));
    const { seq } = waiting.at(-1);
    const shown = await everythingIn(broker, seq);
    await broker.close();
    return { place, seq, shown, awaiting, waiting };
  }

  test('is the same in a folder, and in PostgreSQL again', async () => {
    const { place, seq, shown } = await busy();
    const folder = await moved(place, newFolder());
    const again = await moved(folder, newSchema());
    const contents = await contentsAt(place);
    for (const kind of ['marks', 'keys', 'troubles']) expect(contents[kind], kind).not.toEqual([]);
    for (const copy of [folder, again]) {
      expect(await contentsAt(copy)).toEqual(contents);
      const broker = await openAt(copy, destinations);
      expect(withoutDueTimes(await everythingIn(broker, seq))).toEqual(withoutDueTimes(shown));
      expect((await broker.stats()).crm).toMatchObject({
        state: 'paused',
        delivered: 60,
        superseded: 30,
        pending: 20,
      });
      await broker.close();
    }
    expect((await checkStore(folder.path)).problems).toEqual([]);
  });

  test.each([
    ['a folder', () => [newFolder()]],
    ['PostgreSQL again', () => [newFolder(), newSchema()]],
  ])('delivers in order from %s, and its stream goes on', async (_name, route) => {
    const { place, seq, shown, awaiting, waiting } = await busy();
    const { seen, crm } = recorder({ partitions: 4 });
    const broker = await openAt(await moved(place, ...route()), { ...destinations, crm });
    await broker.destination('crm').resume();
    for (const { id } of waiting) await broker.settled(id);
    const expected = shown.messages.filter(({ state }) => state === 'pending');
    const byEntity = (all) =>
      all
        .map(({ entity, id, key }) => ({ entity, id, key }))
        .sort((a, b) => a.entity.localeCompare(b.entity));
    expect(byEntity(seen)).toEqual(byEntity(expected));
    expect(await take(broker.transitions({ after: seq }), 1)).toMatchObject([
      { seq: seq + 1, to: 'sending' },
    ]);

    // The marks of a message that has been purged still rank it.
    expect((await sendAndSettle(broker, 'crm', 'newer', { entity: 'gone' })).state).toBe('delivered');
    await broker.fail(awaiting.id, 'No.');
    expect((await broker.entity('jobs', 'job')).sent.version).toBe('1');
  });

  test('lets a purge in the copy erase the reason of the last failure', async () => {
    const place = newSchema();
    const quoting = { crm: handler(({ body }) => reject(`${body} is wrong.`), { partitions: 4 }) };
    const source = await openAt(place, quoting);
    for (let entity = 0; entity < 8; entity++) await sendAndSettle(source, 'crm', 'secret', { entity });
    await source.close();

    const broker = await openAt(await moved(place, newFolder()), quoting);
    expect((await broker.stats()).crm.lastFailure.reason).toContain('secret');
    await broker.purge({ destination: 'crm', state: 'faulted' });
    expect((await broker.stats()).crm.lastFailure.reason).toBe('');
  });

  test('loses its final messages and their keys to retention, also once it has new partitions', async () => {
    const { place } = await busy();
    const again = await moved(place, newFolder(), newSchema());
    const broker = await openAt(again, destinations, { retentionMs: 1 });
    const keysLeft = async () => (await sql(`select key from ${again.schema}.keys`)).map(({ key }) => key);
    await expect.poll(keysLeft, { timeout: 20_000 }).toEqual(['later']);
    await expect.poll(async () => (await broker.stats()).crm.delivered, { timeout: 20_000 }).toBe(0);
  });
});

/** A replica works them out from its own clock, to within a few milliseconds. */
const withoutDueTimes = (shown) =>
  JSON.parse(
    JSON.stringify(shown, (key, value) => (key === 'dueAt' || key === 'heldUntil' ? typeof value : value)),
  );

describe.each(Object.keys(routes))('%s', (route) => {
  test.each([30 * DAY, -30 * DAY])(
    'a wait keeps its length when the wall clock had jumped by %i ms',
    async (jumpMs) => {
      const source = newFolder();
      const clock = Object.assign(new FakeClock(), { time: Date.now() - jumpMs });
      const destinations = { crm: handler(({ body }) => (body === 'later' ? retryAfter(HOUR) : 'ok')) };
      const before = await open(destinations, { ...source, clock });
      clock.jump(jumpMs);
      const dueAt = clock.now() + HOUR;
      const waiting = [
        await before.send('crm', 'delayed', { delayMs: HOUR }),
        await before.send('crm', 'dated', { at: dueAt }),
        await transition(before, { id: (await before.send('crm', 'later')).id, state: 'retrying' }),
      ];
      await sendAndSettle(before, 'crm');
      await before.close();

      const copy = await moved(source, ...routes[route]());
      const { chunks } = await contentsAt(copy);
      const broker = await openAt(copy, destinations);
      for (const { id } of waiting) expect(Math.abs((await broker.get(id)).dueAt - dueAt)).toBeLessThan(1000);
      for (const { steadyAt } of chunks) expect(Math.abs(steadyAt + HOUR - dueAt)).toBeLessThan(1000);
    },
  );

  test('a backup opens paused, and tells a reader of the restore', async () => {
    const backup = newFolder();
    const first = await open(idle);
    await sendAndSettle(first, 'crm');
    await first.backup(backup.path);

    const broker = await openAt(await moved(backup, ...routes[route]()), idle);
    expect((await broker.stats()).crm.state).toBe('paused');
    const { id } = await broker.send('crm', 'after');
    const gaps = [];
    const all = await take(broker.transitions({ after: 0, onGap: (gap) => void gaps.push(gap) }), 4);
    expect(all).toMatchObject([{ seq: 1 }, { seq: 2 }, { seq: 3 }, { id }]);
    expect(gaps).toEqual([{ from: 4, to: all[3].seq - 1, restored: true }]);
  });

  test('the largest bodies pass in pages of their own', async () => {
    const body = Buffer.alloc(16 * 1024 * 1024, 'Größe\0');
    const { path, ids } = await stocked(2, { body });
    const copy = await moved({ path }, ...routes[route]());
    const lengths = await sourceAt(copy)(async ({ pages }) => {
      const found = [];
      for await (const { messages } of pages('whole')) if (messages) found.push(messages.length);
      return found;
    });
    expect(lengths).toEqual([1, 1]);
    expect(body.equals((await (await openAt(copy, idle)).get(ids[1])).body)).toBe(true);
  });
});

/** A source that calls `midway` once its messages have been written. */
const interrupted = (place, midway) => (use) =>
  sourceAt(place)(({ head, pages }) =>
    use({
      head,
      async *pages(detail) {
        for await (const page of pages(detail)) {
          yield page;
          if (page.messages && detail === 'whole') await midway();
        }
      },
    }),
  );

const refusal = (code, text) => ({ code, message: expect.stringContaining(text) });

describe('a copy is refused', () => {
  test.each([newFolder, newSchema])(
    'from a store that is open, and into one that is not empty (%#)',
    async (newPlace) => {
      const [place, target] = [newPlace(), newFolder()];
      const broker = await openAt(place, idle);
      await sendAndSettle(broker, 'crm');
      await expect(moved(place, target)).rejects.toMatchObject(refusal('store_locked', 'is open in'));
      expect(readdirSync(dirname(target.path))).toEqual([]);
      await broker.close();
      await expect(moved(await stocked(1), place)).rejects.toMatchObject(
        refusal('copy_failed', 'is not empty'),
      );
    },
  );

  test('into an empty schema while a replica has it open, and no longer', async () => {
    const [source, target] = [await stocked(1), newSchema()];
    const replica = await openAt(target, idle);
    await expect(moved(source, target)).rejects.toMatchObject(refusal('store_locked', '1 replica'));
    await replica.close();
    expect(await contentsAt(await moved(source, target))).toEqual(await contentsAt(source));
  });

  test('while messages wait in the intake, also if they come during the copy', async () => {
    const [place, target] = [await moved(await stocked(1), newSchema()), newFolder()];
    const send = () => sql(`select ${place.schema}.send(destination => 'crm', body => 'late')`);
    const expected = refusal('copy_failed', '1 message in its intake');
    await expect(copyStore(interrupted(place, send), targetAt(target))).rejects.toMatchObject(expected);
    await expect(moved(place, target)).rejects.toMatchObject(expected);
    expect(readdirSync(dirname(target.path))).toEqual([]);
  });

  test('if a replica comes and goes meanwhile', async () => {
    const place = await moved(await stocked(1), newSchema());
    const visit = async () => (await openAt(place, idle)).close();
    await expect(copyStore(interrupted(place, visit), targetAt(newFolder()))).rejects.toMatchObject(
      refusal('store_locked', 'was opened while'),
    );
  });

  test("from a missing store, an inbox's or a damaged one, and makes nothing", async () => {
    const [damaged, target] = [await stocked(3), newSchema()];
    editLog(damaged.path, (log) => flip(log, log.length - 300));
    for (const [source, code, text] of [
      [newFolder(), 'invalid_option', 'There is no store at'],
      [newSchema(), 'invalid_option', 'does not exist'],
      [twinOf(fixturesOf(3).INBOX), 'invalid_option', "holds an inbox's records"],
      [damaged, 'store_damaged', `${damaged.path} is damaged`],
    ]) {
      await expect(moved(source, target)).rejects.toMatchObject(refusal(code, text));
      if (source.schema)
        expect(await sql('select from pg_namespace where nspname = $1', [source.schema])).toEqual([]);
    }
    expect(await sql('select from pg_namespace where nspname = $1', [target.schema])).toEqual([]);
  });
});

test.each([newFolder, newSchema])('a copy that fails half-way can be run again (%#)', async (newPlace) => {
  const [source, target] = [await stocked(3), newPlace()];
  const failing = interrupted(source, () => Promise.reject(new Error('Cut off')));
  await expect(copyStore(failing, targetAt(target))).rejects.toThrow('Cut off');
  if (target.path) expect(existsSync(target.path)).toBe(false);
  else expect((await contentsAt(target)).messages).toEqual([]);
  expect(await contentsAt(await moved(source, target))).toEqual(await contentsAt(source));
});

test('a replica that starts on a half-filled target waits for all of it', async () => {
  const [source, target] = [await stocked(3), newSchema()];
  const client = await connect();
  const waiters = `select from pg_locks join pg_class on oid = relation where not granted and relnamespace = '${target.schema}'::regnamespace`;
  let opening: ReturnType<typeof openAt>;
  const start = async () => {
    opening = openAt(target, idle);
    await expect.poll(async () => (await client.query(waiters)).rowCount, { timeout: 20_000 }).toBe(1);
  };
  await copyStore(interrupted(source, start), targetAt(target));
  expect((await (await opening).list({ order: 'oldest' })).items.map(({ id }) => id)).toEqual(source.ids);
});
