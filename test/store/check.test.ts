import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { handler, reject, retryAfter } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { sealText } from '../../src/store/level/checksum.js';
import { STORE_FORMAT } from '../../src/store/level/format.js';
import { keys } from '../../src/store/level/keys.js';
import { run } from '../cli/command.js';
import { open, tempFolder } from '../support/broker.js';
import { quiet } from '../support/quiet.js';
import { DAY, HOUR, openTimed, sendAndSettle, sendNumbers } from '../support/steps.js';
import { BLOCK, contentsOf, edit, editLog, fileOf, flip, inStore, stocked, withLevel } from './files.js';

const newFolder = () => join(tempFolder(), 'salvaged');
const reopen = async (path) => (await open({}, { path })).close();

/** Salvages a store, and opens the copy with a handler that notes what it is sent. */
async function salvaged(path, options = {}) {
  const copy = newFolder();
  const report = await checkStore(path, copy);
  expect((await checkStore(copy)).problems.filter((each) => !each.startsWith('transitions'))).toEqual([]);
  const sent = [];
  const crm = handler(({ body }) => void sent.push(body), options);
  const timed = await openTimed({ crm }, { path: copy });
  await quiet(timed.broker);
  expect([timed.broker.destination('crm').state, sent]).toEqual(['paused', []]);

  async function resume() {
    await timed.broker.destination('crm').resume();
    for (const _ of [1, 2]) await timed.advance(DAY).then(() => quiet(timed.broker));
    return sent;
  }
  return { ...timed, ...report, resume };
}

describe('damage', () => {
  const body = randomBytes(4000);

  /** 20 messages in a table, and 40 in the log. */
  async function twoParts() {
    const older = await stocked(19, await stocked(1, { body: Buffer.from(body).reverse() }));
    return (await stocked(40, { path: older.path, body })).path;
  }

  const inTable = (path) => {
    const needle = Buffer.from(body).reverse().subarray(1000, 1016);
    const [name] = Object.entries(contentsOf(path)).find(([, bytes]) =>
      bytes.includes(needle.toString('latin1')),
    );
    edit(join(path, name), (table) => flip(table, table.indexOf(needle)));
  };

  test.each([
    [
      "a flipped bit in the log's middle",
      (path) => editLog(path, (log) => flip(log, 1.5 * BLOCK)),
      /log was unreadable/,
      50,
    ],
    [
      "a flipped bit in the log's tail",
      (path) => editLog(path, (log) => flip(log, log.length - 20)),
      /commit \d+ is missing/,
      59,
    ],
    ['a flipped bit in a table', inTable, /message \w+ \(pending, to crm\) has lost its body/, 59],
    ['a missing CURRENT', (path) => rmSync(inStore(path, 'CURRENT')), /CURRENT file is missing/, 60],
  ])(
    '%s is named, the folder is left as it was, and the rest is salvaged',
    async (_, harm, finding, least) => {
      const path = await twoParts();
      harm(path);
      const before = contentsOf(path);
      const { code, stdout } = await run(['check', path]);
      expect([code, stdout]).toEqual([1, expect.stringMatching(finding)]);

      const { messages, resume } = await salvaged(path);
      expect(messages).toBeGreaterThanOrEqual(least);
      const sent = await resume();
      expect(sent).toHaveLength(messages);
      expect(
        sent.filter((each) => each !== 'x' && !body.equals(each) && !body.equals(each.toReversed())),
      ).toEqual([]);
      expect(contentsOf(path)).toEqual(before);
    },
  );

  test('a store that an open has refused can still be salvaged', async () => {
    const { path } = await stocked(10);
    editLog(path, (log) => flip(log, log.length - 20));
    await expect(open({}, { path })).rejects.toMatchObject({ code: 'store_damaged' });
    const { problems, resume } = await salvaged(path);
    expect(problems).toContainEqual(expect.stringMatching(/commit \d+ is missing/));
    expect(await resume()).toHaveLength(9);
  });

  test('a table that the manifest does not know is not written over', async () => {
    const { path } = await stocked(5);
    // A crash in the middle of a compaction leaves such tables, under the numbers that come next.
    for (const number of [4, 5, 6, 7]) writeFileSync(inStore(path, `00000${number}.ldb`), 'unfinished');
    const before = contentsOf(path);
    expect(await checkStore(path)).toEqual({ messages: 5, problems: [] });
    expect(contentsOf(path)).toEqual(before);
  });

  test('a waiting message whose record is lost is listed', async () => {
    const { path, ids } = await stocked(17);
    await withLevel(path, (db) => db.put(keys.fixed(1), 'spoilt'));
    expect(await salvaged(path)).toMatchObject({
      messages: 15,
      problems: expect.arrayContaining(
        ids
          .slice(15)
          .map((id) => `the unsettled message whose id starts with ${id.slice(0, 8)} has lost its record`),
      ),
    });
  });

  test('a lost message can be sent again under its key, unless it had been delivered', async () => {
    const path = tempFolder();
    const first = await open({ crm: handler(() => {}) }, { path });
    await first.call('crm', 'done', { idempotencyKey: 'done' });
    await first.send('crm', 'waiting', { idempotencyKey: 'waiting', delayMs: HOUR });
    await first.close();
    await withLevel(path, (db) => Promise.all([db.del(keys.bodyBlock(1)), db.del(keys.bodyBlock(2))]));

    const { broker, resume } = await salvaged(path);
    for (const each of ['done', 'waiting']) await broker.send('crm', each, { idempotencyKey: each });
    expect(await resume()).toEqual(['waiting']);
  });
});

describe('a salvaged store never sends an older version after a newer', () => {
  const marks = keys.marks('crm', 'x');

  /** Version 1 fails once, and 2 is delivered. Then `lost` go back to what they were in between. */
  async function rolledBack(lost, options) {
    const path = tempFolder();
    const first = await openTimed({ crm: handler(() => retryAfter(HOUR), options) }, { path });
    await first.broker.send('crm', 'v1', { entity: 'x', version: 1 });
    // So that the two versions have their records on different pages.
    await sendNumbers(first.broker, 'crm', 16, () => ({ delayMs: 30 * DAY }));
    await quiet(first.broker);
    await first.broker.close();
    let earlier = [];
    await withLevel(path, async (db) => {
      earlier = await db.getMany(lost);
    });

    const { broker, advance } = await openTimed({ crm: handler(() => {}, options) }, { path });
    const { id } = await broker.send('crm', 'v2', { entity: 'x', version: 2 });
    await advance(HOUR);
    await broker.settled(id);
    await broker.close();
    await withLevel(path, (db) => Promise.all(lost.map((key, index) => db.put(key, earlier[index]))));
    return path;
  }

  test.each([
    ["the older one's record is outdated", [keys.progress(0)], {}, 'superseded'],
    ['the marks are outdated too', [keys.progress(0), marks], {}, 'superseded'],
    ['the same happens to patches', [keys.progress(0), marks], { ordering: 'fifo' }, 'faulted'],
  ])('when %s', async (_, lost, options, state) => {
    const { broker, resume } = await salvaged(await rolledBack(lost, options), options);
    expect(await resume()).toEqual([]);
    const { items } = await broker.list({ entity: 'x', order: 'oldest' });
    expect(items.map((each) => each.state)).toEqual([state, 'delivered']);
  });

  test('when the marks fail their checksum, and the older one comes afterwards', async () => {
    const path = await rolledBack([], {});
    await withLevel(path, (db) => db.put(marks, 'spoilt'));
    const { broker, problems } = await salvaged(path);
    expect(problems).toContainEqual(expect.stringContaining('the marks'));
    expect((await broker.send('crm', 'v1', { entity: 'x', version: 1 })).state).toBe('superseded');
  });
});

describe('no damage', () => {
  test('a store with messages of every kind is sound, and is salvaged whole', async () => {
    const path = tempFolder();
    const answers = { bad: () => reject('no'), later: () => retryAfter(HOUR), long: () => 'y'.repeat(1000) };
    const broker = await open({ crm: handler(({ body }) => answers[body]?.()) }, { path });
    await broker.call('crm', 'gone', { entity: 'a', version: 1, idempotencyKey: 'gone' });
    await broker.purge({});
    await broker.call('crm', 'long', { entity: 'a', version: 9, idempotencyKey: 'long' });
    await broker.forget('crm', 'a');
    await broker.call('crm', 'x', { entity: 'a', version: 2 });
    await broker.send('crm', 'x', { entity: 'a', version: 1 });
    await sendAndSettle(broker, 'crm', 'bad', { entity: 'a', version: 3 });
    await broker.send('crm', 'later', { entity: 'b' });
    await quiet(broker);
    const look = async (from) => [
      await Promise.all((await from.list()).items.map(({ id }) => from.get(id))),
      await from.entity('crm', 'a'),
    ];
    const before = await look(broker);
    await broker.close();

    const copy = newFolder();
    const { code, stdout } = await run(['check', path, '--salvage', copy, '--json']);
    expect([code, JSON.parse(stdout)]).toEqual([0, { messages: 5, problems: [] }]);
    expect(await look(await open({}, { path: copy }))).toEqual(before);
  });

  test('a store in use is refused, and its broker carries on', async () => {
    const path = tempFolder();
    const broker = await open({ crm: handler(() => 'ok') }, { path });
    const { code, stderr } = await run(['check', path]);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`process ${process.pid}`)]);
    expect(stderr).toMatch(/Stop that broker, or .*backup.* check the copy/);
    await expect(checkStore(path)).rejects.toMatchObject({ code: 'store_locked' });
    expect((await broker.call('crm', 'x')).text()).toBe('ok');
  });

  test('a store is not in use because its dead owner had the pid of the check', async () => {
    const { path } = await stocked(1);
    writeFileSync(inStore(path, `owner-${process.pid}`), `0\0${realpathSync(inStore(path, '.'))}`);
    expect(await checkStore(path)).toEqual({ messages: 1, problems: [] });
  });

  test('a newer format is refused by name, and left as it was', async () => {
    const { path } = await stocked(1);
    await withLevel(path, (db) => db.put('!format', sealText('!format', `${STORE_FORMAT + 1}`)));
    const [before, copy] = [contentsOf(path), newFolder()];
    const { code, stderr } = await run(['check', path, '--salvage', copy]);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`${realpathSync(path)} has format`)]);
    expect([contentsOf(path), existsSync(copy)]).toEqual([before, false]);
  });

  test('a path that is no store is refused, and nothing is made there', async () => {
    const folder = tempFolder();
    writeFileSync(join(folder, 'app.log'), 'text');
    for (const path of [folder, join(folder, 'app.log'), join(folder, 'missing')])
      await expect(checkStore(path)).rejects.toThrow(`There is no store at ${path}`);
    expect((await run(['check', folder])).code).toBe(2);
    expect(contentsOf(folder)).toEqual({ 'app.log': 'text' });
  });

  test('salvaging into a folder that is not empty is refused', async () => {
    const { path } = await stocked(1);
    await reopen(path);
    const table = readFileSync(fileOf(path, /\.ldb$/));
    await expect(checkStore(path, path)).rejects.toMatchObject({ code: 'copy_failed' });
    expect(readFileSync(fileOf(path, /\.ldb$/))).toEqual(table);
  });
});
