import { randomBytes } from 'node:crypto';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { served } from '../cli/command.js';
import { open, tempFolder } from '../support/broker.js';
import { child } from '../support/child.js';
import { quiet } from '../support/quiet.js';
import { range, sendNumbers, take } from '../support/steps.js';
import { contentsOf, stocked } from './files.js';

const sink = () => ({ crm: handler(() => 'ok') });

test('a backup under load holds one moment, with all that was acknowledged before it', async () => {
  const options = { ordering: 'fifo', settleMs: 0, retry: { delayMs: 0 } };
  const broker = await open({ crm: handler(() => {}, options) });
  // More than one batch of the copy.
  const acknowledged = await sendNumbers(broker, 'crm', 600, (body) => ({
    entity: body % 20,
    body: randomBytes(10_000),
  }));
  let isLoaded = true;
  const producers = range(0, 7).map(async (entity) => {
    while (isLoaded) acknowledged.push((await broker.send('crm', 'x', { entity })).id);
  });
  const [path, before] = [tempFolder(), [...acknowledged]];
  await broker.backup(path);
  isLoaded = false;
  await Promise.all(producers);

  const { messages, problems } = await checkStore(path);
  expect(problems).toEqual([]);
  expect(messages).toBeGreaterThanOrEqual(before.length);
  expect(messages).toBeLessThan(acknowledged.length);
  const copy = await open({ crm: handler(() => {}, options) }, { path });
  await copy.destination('crm').resume();
  await copy.idle();
  const { items } = await copy.list({ state: 'delivered', order: 'oldest', limit: 600 });
  expect(items.map(({ id }) => id)).toEqual(before);
  expect((await copy.stats()).crm.delivered).toBe(messages);
  const gaps = [];
  const history = await take(copy.transitions({ after: 0, onGap: (gap) => gaps.push(gap) }), 3 * messages);
  const [{ from, to }] = gaps;
  const places = history.map(({ seq }) => (seq > to ? seq - (to - from + 1) : seq));
  expect(places).toEqual(range(1, 3 * messages));
});

test('a backup opens paused with its marks and keys, until it is resumed, and the original is not paused', async () => {
  const [broker, path] = [await open(sink()), join(tempFolder(), 'new', 'copy')];
  await broker.call('crm', 'x', { entity: 'a', version: 2, idempotencyKey: 'k' });
  await broker.backup(path);
  expect(broker.destination('crm').state).toBe('healthy');
  expect(statSync(path).mode & 0o077).toBe(0);

  // Opened without its destination first, as for a look at it.
  await (await open({}, { path })).close();
  const copy = await open(sink(), { path });
  expect(await copy.send('crm', 'x', { entity: 'a', version: 2, idempotencyKey: 'k' })).toMatchObject({
    duplicate: true,
  });
  await copy.send('crm', 'x', { entity: 'a', version: 1 });
  await copy.send('crm', 'x', { entity: 'a', version: 3 });
  await quiet(copy);
  expect((await copy.stats()).crm).toMatchObject({
    state: 'paused',
    delivered: 1,
    superseded: 1,
    pending: 1,
  });
  await copy.destination('crm').resume();
  await copy.close();
  expect((await open(sink(), { path })).destination('crm').state).toBe('healthy');
});

test.each([
  ['is not empty', ''],
  ['is a file', 'file'],
  ['cannot be made', 'file/copy'],
])('a target that %s is refused and left alone, and the broker carries on', async (_, name) => {
  const [broker, folder] = [await open(sink()), tempFolder()];
  writeFileSync(join(folder, 'file'), 'precious');
  await expect(broker.backup(join(folder, name))).rejects.toMatchObject({
    code: 'copy_failed',
    message: expect.stringContaining(folder),
  });
  expect(contentsOf(folder)).toEqual({ file: 'precious' });
  expect((await broker.call('crm', 'x')).text()).toBe('ok');
});

test('a target that runs out of room leaves nothing behind, and the broker carries on', async () => {
  const { path } = await stocked(1, { body: randomBytes(500_000) });
  // Moves the body to a table, so that the store's own log is short.
  await stocked(1, { path });
  const broker = await open(sink(), { path });
  await broker.destination('crm').resume();
  await broker.close();
  const folder = tempFolder();
  const { output } = await child('back-up', { path, target: join(folder, 'copy') }, { fileBlocks: 200 })
    .ended;
  expect(output).toEqual([{ failure: 'copy_failed', reply: 'ok' }]);
  expect(readdirSync(folder)).toEqual([]);
});

test('a backup that close cuts off is rejected, and leaves nothing behind', async () => {
  const [broker, folder] = [await open(sink()), tempFolder()];
  const backup = broker.backup(join(folder, 'copy')).catch(({ code }) => code);
  await broker.close();
  expect([await backup, readdirSync(folder)]).toEqual(['broker_closed', []]);
});

test('`lastword backup` has the running broker write one', async () => {
  const { broker, lastword } = await served();
  await broker.call('plain', 'x');
  const { code, stdout } = await lastword(['backup', 'copy', '--json']);
  expect(code).toBe(0);
  expect(await checkStore(JSON.parse(stdout).path)).toEqual({ messages: 1, problems: [] });
  expect(await lastword(['backup', 'copy'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not empty'),
  });
});
