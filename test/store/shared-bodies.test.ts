import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkStore } from '../../src/store/level/check/check.js';
import { keys, kinds } from '../../src/store/level/keys.js';
import { open, tempFolder } from '../support/broker.js';
import { DAY, openTimed } from '../support/steps.js';
import { audience } from '../support/topics.js';
import { contentsOf, withLevel } from './files.js';

const { names, destinations, topics } = audience(40);
// Random bytes do not compress, so they can be found in the files.
const body = randomBytes(3000);
const needle = body.toString('latin1', 1000, 1040);
const copiesIn = (path) => Object.values(contentsOf(path)).join('').split(needle).length - 1;

async function published() {
  const path = tempFolder();
  const broker = await open(destinations, { path, topics });
  await broker.send('d0', 'before');
  const receipts = await broker.publish('all', body);
  await broker.send('d0', 'after');
  await broker.idle();
  return { path, broker, receipts };
}

async function keysOfKind(path, kind) {
  let found = [];
  await withLevel(path, async (db) => {
    found = await db.keys({ gt: kind, lt: `${kind}~` }).all();
  });
  return found;
}

test('a store, its backup and its salvaged copy each have the body once', async () => {
  const { path, broker, receipts } = await published();
  const [backup, salvaged] = [join(tempFolder(), 'backup'), join(tempFolder(), 'salvaged')];
  // The body is stored under the first message's number, and has to outlast that message's whole page.
  for (const destination of names.slice(0, 20)) await broker.purge({ destination });
  await broker.backup(backup);
  await broker.close();
  expect(await checkStore(path, salvaged)).toEqual({ messages: 20, problems: [] });

  for (const place of [path, backup, salvaged]) {
    expect(copiesIn(place)).toBe(1);
    const reopened = await open(destinations, { path: place });
    expect((await reopened.get(receipts.d39.id)).body).toEqual(body);
    await reopened.purge({});
    await reopened.close();
    expect(copiesIn(place)).toBe(0);
    expect(await keysOfKind(place, kinds.holders)).toEqual([]);
  }
});

test('retention keeps the body for a message that still waits, and removes it with the last', async () => {
  const path = tempFolder();
  const { broker, age } = await openTimed(destinations, { path, topics });
  await broker.destination('d39').pause();
  const receipts = await broker.publish('all', body);
  for (const name of names.slice(0, -1)) await broker.settled(receipts[name].id);
  await age(9 * DAY);
  expect((await broker.list()).items).toMatchObject([{ destination: 'd39' }]);
  await broker.destination('d39').resume();
  expect(await broker.settled(receipts.d39.id)).toMatchObject({ state: 'delivered', body });
  await age(9 * DAY);
  await age(9 * DAY);
  await broker.close();
  expect(copiesIn(path)).toBe(0);
});

test('a check finds a lost count of holders, and salvage makes it anew', async () => {
  const { path, broker, receipts } = await published();
  await broker.close();
  await withLevel(path, (db) => db.del(keys.holders(2)));
  const salvaged = join(tempFolder(), 'salvaged');
  expect((await checkStore(path, salvaged)).problems).toEqual([
    'the shared body 2 has a wrong count of its messages',
  ]);
  const mended = await open(destinations, { path: salvaged });
  await mended.purge({ destination: 'd0' });
  expect((await mended.get(receipts.d1.id)).body).toEqual(body);
});
