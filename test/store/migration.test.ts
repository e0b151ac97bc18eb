import { cpSync, existsSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Level } from 'level';
import { describe, expect, onTestFinished, test } from 'vitest';
import { handler } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { sealText } from '../../src/store/level/checksum.js';
import { STORE_FORMAT } from '../../src/store/level/format.js';
import { indexes, keys, sortable } from '../../src/store/level/keys.js';
import { SIGNPOST, subfolderOf } from '../../src/store/level/layout.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { LevelStore } from '../../src/store/level/level-store.js';
import { claimFolder } from '../../src/store/level/owner.js';
import { open, tempFolder } from '../support/broker.js';
import { child } from '../support/child.js';
import { inboxIn } from '../support/inbox.js';
import { HOUR, openTimed, range } from '../support/steps.js';
import { Model, readOpening } from './contract-model.js';
import {
  besideStore,
  contentsOf,
  edit,
  flip,
  isInFiles,
  STRAYS,
  secret,
  stocked,
  withLevel,
  writeFiles,
} from './files.js';
import { CONTENTS, INBOX, STORE } from './fixture.js';

const MESSAGES = JSON.parse(readFileSync(CONTENTS, 'utf8')).messages.length;
/** The fixture's files. */
const [TABLE, LOG, MANIFEST] = ['000016.ldb', '000017.log', 'MANIFEST-000015'];

function flatStore(strays = {}, fixture = STORE) {
  // A store that has been open has a LOCK.
  const path = writeFiles(realpathSync(tempFolder()), { LOCK: '', ...strays });
  cpSync(fixture, path, { recursive: true });
  return path;
}

/** Lays out a closed store as format 1 did, after `change` to its entries. */
async function flattened(nested, change = () => {}) {
  await withLevel(nested, async (db) => {
    await db.put('!format', sealText('!format', '1'));
    await change(db);
  });
  return flatStore({}, subfolderOf(nested));
}

async function entriesOf(path) {
  const store = await LevelDatabase.open(path);
  const entries = [];
  for await (const page of store.snapshot())
    entries.push(...page.map(([key, value]) => [key, value.toString('latin1')]));
  expect(store.text('!format')).toBe(String(STORE_FORMAT));
  await store.close();
  return entries.filter(([key]) => key !== 'garbage');
}

/** What LevelDB itself finds in a flat store, without the checksums and the store's own keys. */
async function flatEntriesOf(path) {
  const db = new Level(path, { valueEncoding: 'buffer' });
  const entries = await db.iterator({ gt: '!~' }).all();
  await db.close();
  return entries.map(([key, value]) => [key, value.toString('latin1', 5)]);
}

describe('a format 1 store', () => {
  test('a body that the older release erased and left in its files goes with the next purge', async () => {
    const [nested, body] = [tempFolder(), secret()];
    const crm = handler(() => {});
    const { broker, age } = await openTimed({ crm }, { path: nested, retentionMs: HOUR });
    await broker.call('crm', body);
    await age(2 * HOUR);
    await broker.close();
    const path = await flattened(nested, (db) => db.del('garbage'));
    const moved = await openTimed({ crm }, { path });
    expect(isInFiles(path, body)).toBe(true);
    await moved.broker.purge({});
    expect(isInFiles(path, body)).toBe(false);
  });

  test.each([
    ["a broker's", STORE],
    ["an inbox's", INBOX],
  ])("%s moves whole, and other people's files stay", async (_, fixture) => {
    const strays = Object.fromEntries(
      Object.entries(STRAYS).filter(([name]) => !existsSync(join(fixture, name))),
    );
    const path = flatStore(strays, fixture);
    expect(await entriesOf(path)).toEqual(await flatEntriesOf(flatStore({}, fixture)));
    expect(besideStore(path)).toEqual({ ...strays, CURRENT: SIGNPOST });
  });

  test('a text file under the very next number is not taken for its log', async () => {
    const strays = { '000018.log': 'mine', '000019.ldb': 'mine' };
    const path = flatStore(strays);
    expect(await entriesOf(path)).toEqual(await flatEntriesOf(flatStore()));
    expect(besideStore(path)).toEqual({ ...strays, CURRENT: SIGNPOST });
  });

  test('what its crashes left behind goes too, since bodies are in it', async () => {
    const path = await flattened((await stocked(3)).path);
    const [table, log] = [TABLE, LOG].map((name) => readFileSync(join(STORE, name), 'latin1'));
    writeFiles(path, {
      '000001.log': log,
      '000007.ldb': table.slice(0, 1000),
      'opening-a1B2c3/000001.log': log,
      'owner-1': `12.5\0${path}`,
    });
    expect((await (await open({}, { path })).stats()).crm.pending).toBe(3);
    expect(readdirSync(path).sort()).toEqual(['CURRENT', 'lastword.leveldb']);
  });

  test('is checked and salvaged where it lies, and nothing changes', async () => {
    const [path, copy] = [flatStore(STRAYS), join(tempFolder(), 'copy')];
    const before = contentsOf(path);
    expect(await checkStore(path, copy)).toEqual({ messages: MESSAGES, problems: [] });
    expect(contentsOf(path)).toEqual(before);
    expect(await checkStore(copy)).toEqual({ messages: MESSAGES, problems: [] });
  });

  test('moves on a file system that has no hard links', async () => {
    const path = flatStore(STRAYS);
    expect(await child('migrate', { path, failing: 'link' }).ended).toMatchObject({ code: 0, stderr: '' });
    expect(besideStore(path)).toEqual({ ...STRAYS, CURRENT: SIGNPOST });
    expect(await entriesOf(path)).toEqual(await flatEntriesOf(flatStore()));
  });

  test('is left as it was when the disk has no room for the move', async () => {
    const path = flatStore(STRAYS);
    const before = contentsOf(path);
    const { output } = await child('try-open', { path }, { fileBlocks: 8 }).ended;
    expect([output[0].code, contentsOf(path)]).toEqual(['store_failed', before]);
  });
});

describe('a format 1 store that is damaged is refused each time, and left as it was', () => {
  const remove =
    (...names) =>
    (path) => {
      for (const name of names) rmSync(join(path, name));
    };
  const change = (name, how) => (path) => edit(join(path, name), how);
  const everyFile = (how) => (path) => {
    for (const name of readdirSync(path)) edit(join(path, name), how);
  };

  test.each([
    ['no CURRENT', remove('CURRENT')],
    ['text in CURRENT', change('CURRENT', () => 'mine')],
    ['no manifest', remove(MANIFEST)],
    ['a manifest cut short', change(MANIFEST, (bytes) => bytes.subarray(0, -3))],
    ['a flipped bit in the manifest', change(MANIFEST, (bytes) => flip(bytes, 60))],
    ['no table', remove(TABLE)],
    ['a flipped bit in a table', change(TABLE, (bytes) => flip(bytes, 1000))],
    ['no log', remove(LOG)],
    ['no log and no COMMITTED', remove(LOG, 'COMMITTED')],
    ['text in the log', change(LOG, () => 'mine')],
    ['a log cut short', change(LOG, (bytes) => bytes.subarray(0, -500))],
    ['a flipped bit at the start of the log', change(LOG, (bytes) => flip(bytes, 6, 0x40))],
    ['a flipped bit at the end of the log', change(LOG, (bytes) => flip(bytes, bytes.length - 20))],
    [
      'a damaged log that the manifest does not know yet',
      (path) => writeFiles(path, { '000018.log': '\x05\0'.repeat(99) }),
    ],
    ['the evidence of an earlier open', (path) => writeFiles(path, { 'damaged-logs/000003.log': '' })],
    [
      'a report in LOG',
      (path) =>
        writeFiles(path, {
          LOG: '2027/01/01-10:00:00.000001 7f3c (ignoring error) /data/000003.log: dropping 9 bytes; Corruption\n',
        }),
    ],
    ['nothing left but COMMITTED', remove('CURRENT', MANIFEST, LOG, TABLE, '000008.ldb')],
    ['nothing left but a table', remove('CURRENT', 'COMMITTED', MANIFEST, LOG, '000008.ldb')],
    ['every file zeroed', everyFile((bytes) => bytes.fill(0))],
    ['every file emptied', everyFile(() => '')],
  ])('%s', async (_, harm) => {
    const path = flatStore();
    harm(path);
    const before = contentsOf(path);
    for (const _time of [1, 2]) {
      await expect(LevelDatabase.open(path)).rejects.toMatchObject({
        code: 'store_damaged',
        message: expect.stringContaining(`The store at ${path} is damaged`),
      });
    }
    expect(contentsOf(path)).toEqual(before);
  });
});

describe('a format 1 store that is in use', () => {
  /** Holds the store as a broker of format 1 does. */
  async function inUse() {
    const path = flatStore();
    await claimFolder({ root: path, folder: path });
    const db = new Level(path);
    await db.open();
    onTestFinished(() => db.close());
    return { path, db };
  }
  const codeFromAnotherProcess = async (path) => (await child('try-open', { path }).ended).output[0].code;

  test('is not moved by another process or by this one, and keeps its lock', async () => {
    const { path, db } = await inUse();
    const before = readdirSync(path);
    expect(await codeFromAnotherProcess(path)).toBe('store_locked');
    await expect(LevelDatabase.open(path)).rejects.toMatchObject({ code: 'store_locked' });
    await expect(checkStore(path)).rejects.toMatchObject({ code: 'store_locked' });
    expect(await codeFromAnotherProcess(path)).toBe('store_locked');
    expect((await child('migrate', { path, failing: 'link' }).ended).stderr).toContain('store_locked');
    expect(readdirSync(path)).toEqual(before);
    await db.close();
    expect(await codeFromAnotherProcess(path)).toBe('opened');
  });

  test('of two opens at once, one moves it and the other is refused', async () => {
    const path = flatStore();
    const results = await Promise.allSettled([LevelDatabase.open(path), LevelDatabase.open(path)]);
    for (const { value } of results) await value?.close();
    expect(results.map(({ reason }) => reason?.code ?? 'opened').sort()).toEqual(['opened', 'store_locked']);
    expect(await entriesOf(path)).toEqual(await flatEntriesOf(flatStore()));
  });
});

describe('a migration that is cut off', () => {
  const stepsOfOne = async () => (await child('migrate', { path: flatStore(STRAYS) }).ended).output;
  const COMMIT = 'rename lastword.migration/signpost CURRENT';

  test('by a kill at any step leaves a sound store, and is finished by the next open', {
    timeout: 180_000,
  }, async () => {
    const [steps, entries] = [await stepsOfOne(), await flatEntriesOf(flatStore())];
    expect(steps).toContain(COMMIT);
    for (const killAt of range(1, steps.length)) {
      const [path, about] = [flatStore(STRAYS), `before ${steps[killAt - 1]}`];
      expect((await child('migrate', { path, killAt }).ended).signal, about).toBe('SIGKILL');
      const before = contentsOf(path);
      expect(await checkStore(path), about).toEqual({ messages: MESSAGES, problems: [] });
      expect(contentsOf(path), about).toEqual(before);
      expect(await entriesOf(path), about).toEqual(entries);
      expect(besideStore(path), about).toEqual({ ...STRAYS, CURRENT: SIGNPOST });
    }
  });

  test('keeps what the older release writes before the next try', async () => {
    const path = flatStore();
    await child('migrate', { path, killAt: (await stepsOfOne()).indexOf(COMMIT) + 1 }).ended;
    await withLevel(path, (db) => db.put('later', sealText('later', 'kept')), path);
    expect(await entriesOf(path)).toContainEqual(['later', 'kept']);
  });

  test("keeps a file that someone has meanwhile put in the place of one of the store's", async () => {
    const path = flatStore();
    await child('migrate', { path, killAt: (await stepsOfOne()).indexOf(`rm ${LOG}`) + 1 }).ended;
    writeFileSync(join(path, LOG), 'mine');
    await entriesOf(path);
    expect(besideStore(path)).toEqual({ [LOG]: 'mine', CURRENT: SIGNPOST });
  });

  // A power cut can undo any change that has not been synced, and keep a later one.
  test('by a power cut is no worse, since each step is synced before the next depends on it', async () => {
    const steps = await stepsOfOne();
    const inOrder = [
      `link ${TABLE} lastword.migration/draft/${TABLE}`,
      'sync lastword.migration/old-files.json',
      'sync lastword.migration/signpost',
      'sync lastword.migration/draft',
      'sync lastword.migration',
      'sync',
      COMMIT,
      'sync',
      'rename lastword.migration/draft lastword.leveldb',
      'sync',
      'rm 000008.ldb',
      `rm ${MANIFEST}`,
      'sync',
      'rm lastword.migration',
    ];
    let at = -1;
    for (const step of inOrder) {
      at = steps.indexOf(step, at + 1);
      expect(at, step).not.toBe(-1);
    }
  });
});

describe('what misread keys left in a format 1 store', () => {
  const NAME = '株式会社サンプル商事東京本社営業部第一課経理担当窓口';
  const destinations = { crm: handler(() => {}) };
  const put = (db, key, text) => db.put(key, sealText(key, text));

  test('an index entry that was written over, and a mark that went back, are put right', async () => {
    const nested = tempFolder();
    const [first, model] = [
      await LevelStore.open(nested),
      new Model((arrival) => `${arrival}-abcdefghijklmn`),
    ];
    for (const version of ['1', '3']) model.move(model.add({ entity: NAME, version }), 'delivered');
    await first.commit(model.seal());
    await first.close();
    const ids = model.messages.map(({ record }) => record.id);
    const path = await flattened(nested, async (db) => {
      await db.clear({ gt: 'u', lt: 'z' });
      await put(db, keys.counters, JSON.stringify({ ...model.counters, latestAt: model.now, setBackMs: 0 }));
      await put(db, keys.marks('crm', NAME), JSON.stringify([[ids[0], '1']]));
      await put(db, indexes.oldByEntity(NAME, 'crm') + sortable(0), String(1 << 2));
    });

    const store = await LevelStore.open(path);
    await readOpening(store);
    const { items } = await store.list({ entity: NAME, order: 'oldest', limit: 10 });
    const { marks } = await store.load({ marks: [{ destination: 'crm', entity: NAME }] });
    await store.close();
    expect(items.map(({ record }) => record.id)).toEqual(ids);
    expect(marks).toMatchObject([{ sent: { id: ids[1], arrival: 2, version: '3' } }]);
    expect((await checkStore(path)).problems).toEqual([]);
  });

  test('an idempotency key that has lost its message can be used again', async () => {
    const path = await flattened((await stocked(1)).path, (db) =>
      put(db, keys.idempotency('crm', NAME), '{"purgedAs":"delivered"}'),
    );
    expect(await checkStore(path)).toEqual({ messages: 1, problems: [] });
    const broker = await open(destinations, { path });
    expect(await broker.send('crm', 'x', { idempotencyKey: NAME })).toMatchObject({ duplicate: false });
  });

  test("an inbox's outdated notes of expiry are dropped, and the last one is kept", async () => {
    const nested = tempFolder();
    const first = await inboxIn({ path: nested });
    await first.once(NAME, () => 'first');
    await first.close();
    const recordsOf = async (path) => (await entriesOf(path)).filter(([key]) => /^[KX]/.test(key));
    const sound = await recordsOf(nested);
    expect(sound).toHaveLength(2);
    const path = await flattened(nested, (db) =>
      put(db, `X${sortable(1)}0:${NAME}`, JSON.stringify(`0:${NAME}`)),
    );
    await (await inboxIn({ path })).close();
    expect(await recordsOf(path)).toEqual(sound);
  });
});
