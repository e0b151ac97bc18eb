import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { sealText } from '../../src/store/level/checksum.js';
import { backUp } from '../../src/store/level/copy.js';
import { STORE_FORMAT } from '../../src/store/level/format.js';
import { keys } from '../../src/store/level/keys.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { readManifest } from '../../src/store/level/manifest.js';
import { open, tempFolder } from '../support/broker.js';
import { range } from '../support/steps.js';
import {
  BLOCK,
  contentsOf,
  edit,
  editLog,
  fileOf,
  flip,
  inStore,
  recordsOfLastBlock,
  stocked,
  withLevel,
} from './files.js';

const reopen = (path) => open({}, { path });

/** Asks twice, since LevelDB deletes a damaged log on the first open. */
async function expectDamaged(path) {
  for (const time of ['first', 'second']) {
    const result = await reopen(path).then(
      async (broker) => ({ openedWith: (await broker.list()).items.length }),
      ({ code, message }) => ({ code, message }),
    );
    expect(result, `the ${time} open`).toEqual({
      code: 'store_damaged',
      message: expect.stringContaining(basename(path)),
    });
  }
}

describe('the log', () => {
  test('a flipped bit in its middle is damage, and the log is kept', async () => {
    const { path } = await stocked(30, { body: 'x'.repeat(4000) });
    editLog(path, (log) => flip(log, 1.5 * BLOCK));
    const name = basename(fileOf(path, /\.log$/));
    await expectDamaged(path);
    expect(readdirSync(path, { recursive: true }).map((file) => basename(file))).toContain(name);
  });

  test('a flipped bit in its last commit is damage, though it leaves no gap', async () => {
    const { path } = await stocked(10);
    editLog(path, (log) => flip(log, log.length - 20));
    await expectDamaged(path);
  });

  test('a flipped bit in the length of a record in its last block is damage', async () => {
    const { path } = await stocked(10);
    // The record now seems to run past the end of the file, which LevelDB takes for a torn write.
    editLog(path, (log) => flip(log, recordsOfLastBlock(log).at(-5) + 5, 0x40));
    await expectDamaged(path);
  });

  test('damage is still found if the process died just after LevelDB had skipped it', async () => {
    const { path } = await stocked(10);
    editLog(path, (log) => flip(log, log.length - 20));
    await withLevel(path, () => {});
    await expectDamaged(path);
  });

  test('a commit that is lost without a trace is damage', async () => {
    const { path } = await stocked(10);
    editLog(path, (log) => {
      const [start, end] = recordsOfLastBlock(log).slice(5);
      return Buffer.concat([log.subarray(0, start), log.subarray(end)]);
    });
    await expectDamaged(path);
  });

  test('a write that a crash tore is not damage, and all before it is kept', async () => {
    const { path, ids } = await stocked(10);
    editLog(path, (log) => {
      const start = recordsOfLastBlock(log).at(-1);
      return Buffer.concat([log, log.subarray(start, start + 40)]);
    });
    const { items } = await (await reopen(path)).list({ order: 'oldest' });
    expect(items.map(({ id }) => id)).toEqual(ids);
  });
});

describe("LevelDB's LOG", () => {
  /** LevelDB carries on without one when it cannot make it, as on Windows under a path that is not ASCII. */
  function withoutLog(path) {
    for (const name of ['LOG', 'LOG.old']) {
      rmSync(inStore(path, name), { force: true });
      mkdirSync(inStore(path, join(name, 'in the way')), { recursive: true });
    }
    return path;
  }

  test('a store opens without it', async () => {
    const path = withoutLog(tempFolder());
    await stocked(3, await stocked(3, { path }));
    expect(await checkStore(path)).toEqual({ messages: 6, problems: [] });
  });

  test('damage to the last commit is found without it, and without COMMITTED', async () => {
    const { path } = await stocked(10, { path: withoutLog(tempFolder()) });
    editLog(path, (log) => flip(log, log.length - 20));
    rmSync(inStore(path, 'COMMITTED'));
    const before = contentsOf(path);
    await expectDamaged(path);
    expect((await checkStore(path)).problems).toEqual([expect.stringContaining('log was unreadable')]);
    expect(contentsOf(path)).toEqual(before);
  });

  test('a key that it quotes is not taken for a report of damage', async () => {
    const { path } = await stocked(1);
    const key = keys.marks('crm', 'Ignoring error: dropping 7 bytes');
    await withLevel(path, (db) => db.compactRange('', '~').then(() => db.compactRange(key, key)));
    expect(readFileSync(inStore(path, 'LOG'), 'utf8')).toContain('Ignoring error');
    expect((await (await reopen(path)).stats()).crm.pending).toBe(1);
  });
});

describe('a missing file', () => {
  /** Five messages in a table, and five in the log. */
  const withTableAndLog = async () => (await stocked(5, await stocked(5))).path;

  test('without CURRENT the open is refused, and deletes nothing', async () => {
    const path = await withTableAndLog();
    const current = readFileSync(inStore(path, 'CURRENT'));
    rmSync(inStore(path, 'CURRENT'));
    await expectDamaged(path);
    writeFileSync(inStore(path, 'CURRENT'), current);
    expect((await (await reopen(path)).stats()).crm.pending).toBe(10);
  });

  // A job that clears away `*.log` files is enough to lose the log.
  test.each([
    ['a table', /\.ldb$/],
    ['the manifest', /^MANIFEST/],
    ['the log', /\.log$/],
  ])('the loss of %s is damage', async (_, pattern) => {
    const path = await withTableAndLog();
    rmSync(fileOf(path, pattern));
    await expectDamaged(path);
  });

  test('the loss of the log is damage though COMMITTED is lost with it', async () => {
    const path = await withTableAndLog();
    for (const pattern of [/\.log$/, /^COMMITTED$/]) rmSync(fileOf(path, pattern));
    await expectDamaged(path);
  });

  test('the loss of the whole subfolder is damage, not a new store', async () => {
    const path = await withTableAndLog();
    rmSync(inStore(path, '.'), { recursive: true });
    await expectDamaged(path);
  });
});

describe('a table', () => {
  async function withTable() {
    const { path } = await stocked(200);
    await (await reopen(path)).close();
    return { path, file: fileOf(path, /\.ldb$/) };
  }

  test('a flipped bit is damage, and the folder is left as it was', async () => {
    const { path, file } = await withTable();
    edit(file, (table) => flip(table, table.length >> 1));
    const before = contentsOf(path);
    await expectDamaged(path);
    expect(contentsOf(path)).toEqual(before);
  });

  // Unverified, some of these hide a key, and some make LevelDB end the process.
  test('a flipped bit anywhere in it is refused by an open and named by a check', async () => {
    const { path } = await stocked(30);
    await (await reopen(path)).close();
    const file = fileOf(path, /\.ldb$/);
    const { length } = readFileSync(file);
    // The footer's handles are followed by 30 or so bytes of padding that nothing reads, and its magic number.
    const offsets = [
      ...range(0, 19).map((step) => Math.floor((step * (length - 48)) / 20)),
      length - 60,
      length - 48,
      length - 1,
    ];
    for (const offset of offsets) {
      edit(file, (table) => flip(table, offset, 1 << (offset % 8)));
      await expectDamaged(path);
      expect((await checkStore(path)).problems).toContain(`the table ${basename(file)} fails its checksums`);
      edit(file, (table) => flip(table, offset, 1 << (offset % 8)));
    }
    expect(await checkStore(path)).toEqual({ messages: 30, problems: [] });
  });

  /** A store with an old table of one entry, which is damaged, and more in newer tables than an opening waits for. */
  async function withOldDamage(key) {
    const { path } = await stocked(1);
    await withLevel(path, (db) => db.put(key, sealText(key, '[]')));
    // Each opening writes out the log of the one before as a table.
    await stocked(2, { path, body: randomBytes(9 * 1024 * 1024) });
    await (await reopen(path)).close();
    const [name] = [...(await readManifest(inStore(path, '.'))).tables].find(
      ([, { firstKey, lastKey }]) => firstKey[0] === key[0] && lastKey[0] === key[0],
    );
    // The checksum of its index, which LevelDB itself never reads.
    edit(inStore(path, name), (table) => flip(table, table.length - 49));
    return { path, damage: { code: 'store_damaged', message: expect.stringContaining(name) } };
  }

  test.each([keys.marks('crm', 'a'), keys.idempotency('crm', 'a'), keys.schedule('a')])(
    'damage that could hide %s refuses the open, however old the table',
    async (key) => {
      const { path, damage } = await withOldDamage(key);
      await expect(reopen(path)).rejects.toMatchObject(damage);
    },
  );

  test('damage in history that is too old for opening to wait for stops the broker soon after', async () => {
    const { path, damage } = await withOldDamage(keys.reply(99));
    const broker = await reopen(path);
    expect(await new Promise((resolve) => broker.on('error', resolve))).toMatchObject(damage);
    await expect(broker.send('crm', 'x')).rejects.toMatchObject({ code: 'store_damaged' });
  });

  test('damage that has not been found yet does not get into a backup', async () => {
    const { path, damage } = await withOldDamage(keys.reply(99));
    const [store, target] = [await LevelDatabase.open(path), tempFolder()];
    await expect(backUp(store, target).finally(() => store.close())).rejects.toMatchObject(damage);
    expect(contentsOf(target)).toEqual({});
  });

  test('one that is cut short is damage', async () => {
    const { path, file } = await withTable();
    edit(file, (table) => table.subarray(0, table.length >> 1));
    await expect(reopen(path)).rejects.toMatchObject({
      code: 'store_damaged',
      message: expect.stringContaining(`${basename(file)} is not the size`),
    });
  });

  test('one that the manifest has lost is damage, and is kept', async () => {
    const { path } = await stocked(10);
    const store = await LevelDatabase.open(path);
    await store.batch().commit();
    // It writes the log out as a table, which is then the manifest's last entry but one.
    await store.compact();
    await store.close();
    const tables = Object.entries(contentsOf(path)).filter(([file]) => file.endsWith('.ldb'));
    edit(fileOf(path, /^MANIFEST/), (manifest) =>
      manifest.subarray(0, recordsOfLastBlock(manifest).at(-1) - 3),
    );
    await expectDamaged(path);
    expect(tables).toHaveLength(2);
    for (const [file, bytes] of tables)
      expect(contentsOf(inStore(path, 'damaged-logs'))[basename(file)]).toBe(bytes);
  });

  test('one that a crash left unfinished is not damage', async () => {
    const { path, file } = await withTable();
    writeFileSync(inStore(path, '000099.ldb'), readFileSync(file).fill(0, 0, 100));
    expect((await (await reopen(path)).stats()).crm.pending).toBe(200);
  });
});

describe('a record', () => {
  test('a waiting message that fails its checksum refuses the open', async () => {
    const { path } = await stocked(3);
    const key = keys.progress(0);
    await withLevel(path, async (db) => db.put(key, (await db.get(key)).replace('pending', 'faulted')));
    await expectDamaged(path);
  });

  test('a body in which a bit flips while the store is open is never sent, and stops the broker', async () => {
    // Random bytes are not compressed, so they can be found in the file.
    const body = randomBytes(2000);
    const { path } = await stocked(1, { body });
    const sent = [];
    const broker = await open({ crm: handler((message) => void sent.push(message)) }, { path });
    // Opening has verified the table, and LevelDB has it mapped, so it is changed in place.
    const file = fileOf(path, /\.ldb$/);
    const table = readFileSync(file);
    flip(table, table.indexOf(body.subarray(1000, 1016)));
    writeFileSync(file, table, { flag: 'r+' });
    const reported = new Promise((resolve) => broker.on('error', resolve));
    await expect(broker.destination('crm').resume()).rejects.toMatchObject({ code: 'store_damaged' });
    expect((await reported).code).toBe('store_damaged');
    await expect(broker.send('crm', 'x')).rejects.toMatchObject({ code: 'store_damaged' });
    expect(sent).toEqual([]);
  });

  test('a body that is missing is damage, not an empty message', async () => {
    const { path, ids } = await stocked(1);
    await withLevel(path, (db) => db.del(keys.bodyBlock(1)));
    const broker = (await reopen(path)).on('error', () => {});
    await expect(broker.get(ids[0])).rejects.toMatchObject({ code: 'store_damaged' });
  });
});

describe('a folder that is not ours to read', () => {
  test('a newer format is refused with the remedy, and left as it is', async () => {
    const { path } = await stocked(3);
    const setFormat = (format) =>
      withLevel(path, (db) => db.put('!format', sealText('!format', `${format}`)));
    await setFormat(STORE_FORMAT + 1);
    await expect(reopen(path)).rejects.toMatchObject({
      code: 'store_too_new',
      message: expect.stringContaining('Upgrade'),
    });
    await setFormat(STORE_FORMAT);
    expect((await (await reopen(path)).stats()).crm.pending).toBe(3);
  });

  test("another program's LevelDB is refused, and nothing is written to it", async () => {
    const path = tempFolder();
    await withLevel(path, (db) => db.put('theirs', 'value'), path);
    const before = contentsOf(path);
    await expectDamaged(path);
    expect(contentsOf(path)).toEqual(before);
  });

  test('a path that is a file is refused by name', async () => {
    const path = join(tempFolder(), 'file');
    writeFileSync(path, '');
    await expect(reopen(path)).rejects.toMatchObject({
      code: 'store_failed',
      message: expect.stringContaining(path),
    });
  });
});
