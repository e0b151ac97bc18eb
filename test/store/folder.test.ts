import { cpSync, statSync } from 'node:fs';
import { Level } from 'level';
import { expect, test } from 'vitest';
import { checkStore } from '../../src/store/level/check/check.js';
import { SIGNPOST, subfolderOf } from '../../src/store/level/layout.js';
import { open, tempFolder } from '../support/broker.js';
import { inboxIn } from '../support/inbox.js';
import { besideStore, contentsOf, STRAYS, stocked, writeFiles } from './files.js';
import { STORE } from './fixture.js';

const ALL_NAMES = { ...STRAYS, CURRENT: 'mine', COMMITTED: 'mine', LOCK: 'mine' };

test.each(Object.keys(ALL_NAMES))('a store is made beside %s, which stays as it is', async (name) => {
  const files = { [name]: ALL_NAMES[name] };
  const { path } = await stocked(1, await stocked(1, { path: writeFiles(tempFolder(), files) }));
  expect(await checkStore(path)).toEqual({ messages: 2, problems: [] });
  expect(besideStore(path)).toEqual({ CURRENT: SIGNPOST, ...files });
});

test('files that are put beside a store later are neither deleted nor fatal', async () => {
  const { path } = await stocked(1);
  await stocked(1, { path: writeFiles(path, ALL_NAMES) });
  expect(await checkStore(path)).toEqual({ messages: 2, problems: [] });
  expect(besideStore(path)).toEqual(ALL_NAMES);
});

test('an inbox shares its folder too', async () => {
  const path = writeFiles(tempFolder(), ALL_NAMES);
  const first = await inboxIn({ path });
  await first.once('key', () => 'first');
  await first.close();
  expect(await (await inboxIn({ path })).once('key', () => 'second')).toBe('first');
  expect(besideStore(path)).toEqual(ALL_NAMES);
});

test('the subfolder is private, whoever can read the folder', async () => {
  const { path } = await stocked(1);
  expect(statSync(subfolderOf(path)).mode & 0o077).toBe(0);
});

test('a release that opens LevelDB in the folder itself is told to upgrade', async () => {
  const { path } = await stocked(1);
  await expect(new Level(path).open()).rejects.toMatchObject({
    cause: { message: expect.stringContaining('Upgrade lastword') },
  });
  expect((await (await open({}, { path })).stats()).crm.pending).toBe(1);
});

test('the subfolder is refused as a path, with the one to use', async () => {
  const { path } = await stocked(1);
  const before = contentsOf(path);
  await expect(open({}, { path: subfolderOf(path) })).rejects.toMatchObject({
    code: 'invalid_option',
    message: expect.stringContaining('inside of a store'),
  });
  expect(contentsOf(path)).toEqual(before);
});

test('a format 1 backup that is copied over a newer store is refused, and both are kept', async () => {
  const { path } = await stocked(1);
  cpSync(STORE, path, { recursive: true });
  const before = contentsOf(path);
  await expect(open({}, { path })).rejects.toMatchObject({
    code: 'invalid_option',
    message: expect.stringContaining('two stores'),
  });
  expect(contentsOf(path)).toEqual(before);
});
