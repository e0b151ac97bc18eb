import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { messageStates } from '../../machines/message.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { kinds, under } from '../../src/store/level/keys.js';
import { LevelStore } from '../../src/store/level/level-store.js';
import { tempFolder } from '../support/broker.js';
import { journalOf, START } from './contract-model.js';
import { fixturesOf } from './fixture.js';
import { keysOf, openLevel } from './level.js';

describe.each([1, 2])('a store of format %i', (format) => {
  const { STORE, CONTENTS } = fixturesOf(format);
  const { messages, transitions, ids } = JSON.parse(readFileSync(CONTENTS, 'utf8'));
  const sound = { messages: messages.length, problems: [] };
  const named = (name) => ({ id: ids[name], arrival: Number.parseInt(ids[name], 36) });

  function copy() {
    const path = tempFolder();
    cpSync(STORE, path, { recursive: true });
    return path;
  }

  async function expectWhole({ store, database }) {
    const filters = messages.flatMap(({ destination, entity, state }) => [
      { destination, state },
      { destination, entity },
      { entity },
    ]);
    for (const filter of [...filters, ...messageStates.map((state) => ({ state }))]) {
      const query = { ...filter, state: filter.state && [filter.state], order: 'oldest', limit: 100 };
      const fits = (message) =>
        Object.entries(filter).every(([name, value]) => !value || message[name] === value);
      const { items } = await store.list(query);
      expect(items.map(({ record }) => record.id)).toEqual(messages.filter(fits).map(({ id }) => id));
    }
    for (const { id, state, size, attempts } of messages)
      expect(await store.message(id)).toMatchObject({
        record: { id, state },
        body: { length: size },
        attempts,
      });
    expect(await journalOf(store)).toMatchObject(transitions);
    expect(await keysOf(database, kinds.oldByEntity)).toEqual([]);
  }

  test('is whole once it is opened, and so is its salvaged copy', async () => {
    const [path, salvaged] = [copy(), join(tempFolder(), 'salvaged')];
    expect(await checkStore(path, salvaged)).toEqual(sound);
    for (const each of [path, salvaged]) {
      const opened = await openLevel({ path: each });
      await expectWhole(opened);
      await opened.store.close();
      expect(await checkStore(each)).toEqual(sound);
    }
  });

  test('is sound wherever its upgrade is cut off, and the next open finishes that', async () => {
    let cutAt = 0;
    for (let isCut = true; isCut; cutAt++) {
      const path = copy();
      let commits = 0;
      const commit = (write) => (commits++ < cutAt ? write() : Promise.reject(new Error('Killed.')));
      await openLevel({ path, hooks: { commit } }).then(
        ({ store }) => store.close(),
        ({ message }) => expect(message).toBe('Killed.'),
      );
      isCut = commits > cutAt;
      expect(await checkStore(path)).toEqual(sound);
      await expectWhole(await openLevel({ path }));
    }
    expect(cutAt).toBeGreaterThan(3);
  });

  test('gives the arrival number of each message that a row names by its id alone', async () => {
    const { store, troubles } = await openLevel({ path: copy() });
    const loaded = await store.load({
      ids: [ids.awaiting, ids.purged],
      marks: [{ destination: 'web', entity: 'settling' }],
      keys: [{ destination: 'crm', key: 'kept' }],
    });
    expect(loaded).toMatchObject({
      ids: [
        { correlation: { marksBefore: { sent: named('calledBack'), complete: named('calledBack') } } },
        { purgedKey: 'purged' },
      ],
      marks: [{ sent: named('settling'), settling: { arrival: named('settling').arrival } }],
      keys: [named('text')],
    });
    for (const { id, arrival } of troubles) expect(arrival).toBe(id && Number.parseInt(id, 36));
  });
});

test('a format 1 chunk that is dated in the future expires with the next sound one, or by the time it was noticed', async () => {
  const { path, model, commit, database, store: first } = await openLevel();
  for (const at of [START + 1, START + 9000, START + 3, START + 9000]) {
    model.now = at;
    model.add();
    await commit();
  }
  const batch = database.batch();
  for (const [key, text] of await database.page(under(kinds.journal)))
    batch.put(key, JSON.stringify(JSON.parse(text).slice(0, 4)));
  await batch.commit();
  await first.close();

  async function trimmedBy(cutOff, now) {
    const store = await LevelStore.open(path);
    for (;;) {
      const chunks = await store.expiredChunks(START + cutOff, START + now);
      if (chunks.length === 0) break;
      model.trim(chunks);
      await store.commit(model.seal());
    }
    await store.close();
    return model.counters.trimmed;
  }
  const found = [
    await trimmedBy(2, 100),
    await trimmedBy(3, 100),
    await trimmedBy(99, 200),
    await trimmedBy(100, 200),
  ];
  expect(found).toEqual([1, 3, 3, 4]);
});
