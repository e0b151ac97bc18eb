import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newId } from '../../src/model/id.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { sealText } from '../../src/store/level/checksum.js';
import { keys, kinds } from '../../src/store/level/keys.js';
import { tempFolder } from '../support/broker.js';
import { range } from '../support/steps.js';
import { bytesOf, expectContents, Model, START } from './contract-model.js';
import { isInFiles, secret, withLevel } from './files.js';
import { keysOf, openLevel } from './level.js';

function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

function addCancelled(model, body = 'x', fields = {}) {
  const message = model.add(fields, bytesOf(body));
  model.move(message, 'cancelled');
  return message;
}

test('new ids are distinct, and sixteen in a row share a prefix that rises', () => {
  const ids = range(1, 1600).map(() => newId());
  const prefixes = ids.map((id) => id.slice(0, 8));
  expect(ids.filter((id) => !/^[0-9a-z]{22}$/.test(id))).toEqual([]);
  expect(new Set(ids).size).toBe(1600);
  expect([100, 101]).toContain(new Set(prefixes).size);
  expect(prefixes).toEqual(prefixes.toSorted());
});

describe('reads', () => {
  test('a commit to recent pages reads none of them, and bodies cost one read for each block', async () => {
    const { store, model, commit, reads } = await openLevel();
    const messages = range(1, 255).map((entity) => model.add({ entity: `${entity}` }));
    await commit();
    reads.length = 0;
    await store.load({ messages: range(1, 255), bodies: range(1, 255) });
    for (const state of ['sending', 'delivered']) {
      for (const message of messages) model.move(message, state);
      await commit();
    }
    expect(reads).toEqual(range(0, 15).map((page) => keys.bodyBlock(page * 16 || 1)));
  });

  test('a load of large records stops short', async () => {
    const { store, model, commit } = await openLevel();
    const headers = { large: 'x'.repeat(1024 * 1024) };
    const ids = range(1, 12).map(() => model.add({ headers }).record.id);
    await commit();
    const loaded = await store.load({ messages: range(1, 12), ids });
    expect([loaded.messages.length, loaded.ids.length]).toEqual([8, 8]);
  });

  test('a list reads no more for the destinations and messages that it is not about', async () => {
    const { store, model, commit, reads } = await openLevel();
    addCancelled(model, 'x', { entity: 'rare' });
    model.move(model.add({ entity: 'rare' }), 'faulted');
    await commit();
    const filters = [{ entity: 'rare' }, { destination: 'crm' }, { state: ['cancelled', 'faulted'] }];
    async function costs() {
      const counts = [];
      for (const filter of filters) {
        reads.length = 0;
        expect((await store.list({ ...filter, order: 'newest', limit: 10 })).items).toHaveLength(2);
        counts.push(reads.length);
      }
      return counts;
    }
    const alone = await costs();
    for (const number of range(1, 2000)) {
      const message = model.add({ destination: `other ${number % 1000}`, entity: `${number}` });
      if (number % 2) model.move(message, 'delivered');
    }
    await commit();
    expect(await costs()).toEqual(alone);
  });

  test('queries do not see a commit that has not landed', async () => {
    const { store, model, commit, hooks } = await openLevel();
    const message = model.add();
    await commit();
    const landing = gate();
    hooks.commit = (write) => landing.opened.then(write);
    model.move(message, 'sending');
    const { id } = model.add().record;
    const committed = commit();
    const { items } = await store.list({ state: ['pending'], order: 'oldest', limit: 10 });
    expect([items.map(({ record }) => record.arrival), await store.record(id)]).toEqual([[1], undefined]);
    landing.open();
    await committed;
    await expectContents(store, model);
  });
});

test('after one commit has failed, all do', async () => {
  const { commit, hooks } = await openLevel();
  hooks.commit = () => Promise.reject(new Error('No space.'));
  await expect(commit()).rejects.toThrow('No space.');
  hooks.commit = undefined;
  await expect(commit()).rejects.toThrow('No space.');
});

describe('garbage', () => {
  test("an erased message's body leaves the files, and its entry in the index of ids is compacted", async () => {
    const body = secret();
    const { path, store, model, commit, database, hooks } = await openLevel();
    const message = addCancelled(model, body);
    await commit();
    const [idKey] = await keysOf(database, kinds.byId);
    model.erase(message);
    await commit({ reclaimBy: START + 1 });
    expect([await keysOf(database, kinds.byId), isInFiles(path, body)]).toEqual([[], true]);
    expect([store.isReclaimDue(START), store.isReclaimDue(START + 1)]).toEqual([false, true]);

    const compacted = [];
    hooks.compact = (run, ranges) => run(compacted.push(...ranges));
    await store.reclaim();
    expect([isInFiles(path, body), store.isReclaimDue(START + 1)]).toEqual([false, false]);
    expect(compacted.filter(({ gt, lt }) => gt < idKey && idKey < lt)).toHaveLength(1);
  });

  test('what is erased during a reclaim is still known after a restart', async () => {
    const { path, store, model, commit, hooks } = await openLevel();
    const body = secret();
    const [first, second] = [addCancelled(model), addCancelled(model, body)];
    await commit();
    model.erase(first);
    await commit();
    const [asked, landing] = [gate(), gate()];
    // The commit that ends the reclaim is in flight when the next message is erased.
    hooks.commit = (write) => {
      asked.open();
      return landing.opened.then(write);
    };
    const reclaimed = store.reclaim();
    await asked.opened;
    model.erase(second);
    const committed = commit({ reclaimBy: 0 });
    landing.open();
    await Promise.all([reclaimed, committed]);
    await store.close();
    // Once it is open again, LevelDB may compact by itself.
    expect(isInFiles(path, body)).toBe(true);

    const again = await openLevel({ path });
    expect(again.store.isReclaimDue(0)).toBe(true);
    await again.store.reclaim();
    expect(isInFiles(path, body)).toBe(false);
  });

  test('what is erased during a compaction is left for the next reclaim', async () => {
    const { store, model, commit, hooks } = await openLevel();
    const [first, second] = [addCancelled(model), addCancelled(model)];
    await commit();
    model.erase(first);
    await commit();
    hooks.compact = async (run) => {
      await run();
      model.erase(second);
      await commit({ reclaimBy: 0 });
    };
    await store.reclaim();
    expect(store.isReclaimDue(0)).toBe(true);
  });
});

describe('a backup', () => {
  async function backup() {
    const { store, model, commit } = await openLevel();
    model.add();
    await commit();
    const path = join(tempFolder(), 'backup');
    await store.backUp(path);
    return { path, model };
  }

  test('jumps ahead once, and counts as a copy until a commit stores a destination', async () => {
    const { path, model } = await backup();
    const first = await openLevel({ path });
    const { counters, restores, isRestoredCopy } = first.head;
    expect([restores, isRestoredCopy]).toEqual([[{ from: 2, to: counters.seq }], true]);
    await first.store.close();

    const second = await openLevel({ path, model });
    expect(second.head).toEqual(first.head);
    await second.commit({ counters });
    await second.store.close();

    const third = await openLevel({ path, model });
    expect(third.head).toEqual(first.head);
    const destinations = [{ name: 'crm', paused: true, retryAfter: 0, counts: {} }];
    await third.commit({ counters, destinations });
    await third.store.close();
    expect((await openLevel({ path })).head).toEqual({ ...first.head, destinations, isRestoredCopy: false });
  });

  test('does not take the numbers that it left out for garbage', async () => {
    const { store, model, commit, head } = await openLevel(await backup());
    model.counters.seq = head.counters.seq;
    model.add();
    await commit();
    model.trim(await store.expiredChunks(START, START));
    await commit();
    expect([await store.transitionsAfter(0), store.isReclaimDue(START)]).toEqual([[], false]);
  });
});

describe('check', () => {
  async function stored() {
    const model = new Model((arrival) => `prefix${arrival >> 3}${`${arrival}`.padStart(14, '0')}`);
    const { path, store, commit } = await openLevel({ model });
    for (const number of range(1, 40)) {
      const message = model.add({ entity: `${number % 5}` });
      if (number % 2) model.move(message, 'cancelled');
    }
    model.putDestination({ name: 'crm', paused: false, retryAfter: 0, counts: {}, mayLeave: [2, 4] });
    await commit();
    await store.close();
    return { path, model, copy: join(tempFolder(), 'copy') };
  }

  test('a sound store is salvaged whole, with the messages that may have left', async () => {
    const { path, model, copy } = await stored();
    expect(await checkStore(path, copy)).toEqual({ messages: 40, problems: [] });
    const { store, head } = await openLevel({ path: copy });
    expect(head.destinations).toMatchObject([{ paused: true, counts: { cancelled: 20 }, mayLeave: [2, 4] }]);
    await expectContents(store, model);
  });

  test.each([kinds.byId, kinds.byFinalState, kinds.byEntity])(
    'a lost index %s is made anew',
    async (kind) => {
      const { path, model, copy } = await stored();
      await withLevel(path, (db) => db.clear({ gt: kind, lt: `${kind}~` }));
      expect((await checkStore(path, copy)).problems).toContain('an index lacks messages of record page 1');
      expect(await checkStore(copy)).toEqual({ messages: 40, problems: [] });
      await expectContents((await openLevel({ path: copy })).store, model);
    },
  );

  test('a lost record is named by the start of its id, and leaves the index of ids', async () => {
    const { path, copy } = await stored();
    await withLevel(path, (db) => db.put(keys.fixed(1), sealText('another key', '')));
    const { messages, problems } = await checkStore(path, copy);
    expect(messages).toBe(24);
    expect(problems).toContain('the unsettled message whose id starts with prefix2 has lost its record');
    const { database } = await openLevel({ path: copy });
    expect(await keysOf(database, kinds.byId)).toEqual([0, 1, 4, 5].map((number) => `yprefix${number}:`));
  });
});
