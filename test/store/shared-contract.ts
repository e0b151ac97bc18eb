import { join as joinPath } from 'node:path';
import { describe, expect, test } from 'vitest';
import { handler, openBroker } from '../../src/index.js';
import { bucketOfText, UNROUTED } from '../../src/store/bucket.js';
import { MAX_OWNERS } from '../../src/store/shared.js';
import { tempFolder } from '../support/broker.js';
import { DAY, range } from '../support/steps.js';
import { bytesOf, journalOf, loadAll, START, textOf, wholeOf, withText } from './contract-model.js';
import {
  answersOf,
  entityIn,
  entryOf,
  idsOf,
  intakeOf,
  layoutOf,
  ownersOf,
  poll,
  post,
  recordOf,
  setStage,
  statusOf,
} from './shared-stage.js';

const FAILED = { code: 'store_failed' };
const ALL = { order: 'oldest', limit: 100 };
const SLOW = { timeout: 60_000 };

/**
 * What src/store/shared.ts promises, as tests. `create` makes a new, empty database, whose clock is the system's. It
 * returns these, and any of them may be asynchronous:
 *
 * - `database`.
 * - `begin()`, which starts a user's transaction and returns `{ transaction, commit, rollBack }`.
 * - `expire(replica)`, after which that replica's lease has run out.
 * - `addRaw({ destination, body, options })`, which sends a text as SQL does, and returns the id.
 */
export function sharedStoreContract(name, create, { canBackUp = true } = {}) {
  const start = (count) => setStage(create, count);
  describe(name, () => {
    describe('membership', () => membership(start));
    describe('partitions', () => partitions(start));
    describe('commits', () => commits(start));
    describe('the intake', () => intake(start));
    describe('requests', () => requests(start));
    describe('queries', () => queries(start, canBackUp));
  });
}

async function pagesOf(pages) {
  const items = [];
  for await (const page of pages) items.push(...page);
  return items;
}

const seqsOf = (transitions) => transitions.map(({ seq }) => seq);
const keepFirst = (count) => (states) => range(1, count).map(() => states[0]);

function membership(start) {
  test('replicas have ids of their own, and are listed with their profiles in the order of joining', async () => {
    const { a, b, join } = await start();
    const c = await join('\'"\\ 注文');
    await a.setProfile('changed');
    expect(new Set([a, b, c].map(({ replica }) => replica)).size).toBe(3);
    expect([b.storeId, c.storeId]).toEqual([a.storeId, a.storeId]);
    expect((await layoutOf(b)).replicas).toEqual([
      { id: a.replica, profile: 'changed' },
      { id: b.replica, profile: 'profile of b' },
      { id: c.replica, profile: '\'"\\ 注文' },
    ]);
  });

  test('a renewal removes the replicas whose leases have run out, and frees their partitions', async () => {
    const { a, b, ids, harness } = await start();
    await a.claim(ids);
    await b.renew();
    await harness.expire(a.replica);
    expect(await ownersOf(b)).toEqual([a.replica]);
    await b.renew();
    expect(await layoutOf(b)).toMatchObject({
      replicas: [{ id: b.replica }],
      partitions: [{ owner: undefined }],
    });
    expect(await a.renew()).toBeUndefined();
  });

  test('a lease that has run out can be renewed until somebody removes the replica', async () => {
    const { a, b, ids, harness } = await start();
    await a.claim(ids);
    await harness.expire(a.replica);
    expect(await a.renew()).toBeTypeOf('number');
    await b.renew();
    expect(await ownersOf(b)).toEqual([a.replica]);
  });

  test("a renewal tells the database's time, or that of the latest commit if it is later", async () => {
    const { a, b, ids, own } = await start(2);
    expect(Math.abs((await b.renew()) - Date.now())).toBeLessThan(60_000);
    const [ahead, behind] = [await own(a, ids[0]), await own(a, ids[1])];
    ahead.model.steady = Date.now() + DAY;
    behind.model.steady = Date.now() - DAY;
    await ahead.commit();
    await behind.commit();
    expect(await b.renew()).toBe(ahead.model.steady);
  });

  test('a replica that has been removed can change nothing', async () => {
    const { a, b, ids, own } = await start(2);
    const owner = await own(a, ids[0]);
    owner.add({ entity: entityIn(0, 2) });
    await owner.commit();
    await b.remove(a.replica);
    const before = await poll(b, { after: 0 });

    owner.add({ entity: entityIn(0, 2) });
    await expect(owner.commit()).rejects.toMatchObject(FAILED);
    expect([await a.enqueue([entryOf('late')]), await post(a, ids[0], 1)]).toEqual([false, false]);
    // These may refuse or do nothing.
    await Promise.allSettled([
      a.claim(ids),
      a.setProfile('back'),
      a.remove(b.replica),
      a.register([{ name: 'other', count: 1, isConfigured: true }]),
      a.repartition(before.layout.partitions, 3, keepFirst(3)),
      a.trim(1),
    ]);
    expect(await poll(b, { after: 0 })).toEqual(before);
    await b.claim(ids);
    expect(await poll(b)).toMatchObject({ intake: [], requests: [] });
  });

  test('a replica that closes stays until it is removed, and its calls reject', async () => {
    const { a, b, ids, own } = await start();
    const owner = await own(a, ids[0]);
    await a.close();
    for (const call of [
      () => a.renew(),
      () => poll(a),
      () => a.record('x'),
      () => owner.commit(),
      () => owner.store.load({ ids: ['x'] }),
    ])
      await expect(call()).rejects.toMatchObject(FAILED);
    expect(await ownersOf(b)).toEqual([a.replica]);
  });

  test('the revision rises with every change of the layout, and a poll that has it gets no layout', async () => {
    const { a, b, ids, own, join } = await start();
    let owner: Awaited<ReturnType<typeof own>>;
    const steps = [
      () => join('c'),
      () => a.setProfile('changed'),
      () => a.register([{ name: 'other', count: 1, isConfigured: false }]),
      () => a.register([{ name: 'other', count: 1, isConfigured: true }]),
      async () => {
        owner = await own(a, ids[0]);
      },
      () => owner.mail({ status: statusOf({ state: 'paused' }) }),
      () => owner.mail({ status: statusOf({ state: 'paused', record: recordOf({ stuckSince: 1 }) }) }),
      () => a.release(owner.partition),
      async () => a.repartition((await layoutOf(a)).partitions.slice(0, 1), 2, keepFirst(2)),
      () => a.remove(a.replica),
    ];
    for (const step of steps) {
      const { revision } = await layoutOf(b);
      expect((await poll(b, { revision })).layout).toBeUndefined();
      await step();
      expect((await poll(b, { revision })).layout?.revision, String(step)).toBeGreaterThan(revision);
    }
  });
}

function partitions(start) {
  test('a destination is given its partitions once, and stays configured for good', async () => {
    const { a, b } = await start(2);
    await b.register([
      { name: 'crm', count: 5, isConfigured: false },
      { name: '注文', count: 1, isConfigured: false },
    ]);
    const all = (await layoutOf(a)).partitions;
    const fresh = { owner: undefined, state: 'healthy', isStuck: false };
    expect(all).toMatchObject([
      { ...fresh, destination: 'crm', index: 0, count: 2, wasConfigured: true },
      { ...fresh, destination: 'crm', index: 1, count: 2, wasConfigured: true },
      { ...fresh, destination: '注文', index: 0, count: 1, wasConfigured: false },
    ]);
    expect(idsOf(all)).toEqual(idsOf(all).sort((x, y) => x - y));
    await b.register([{ name: '注文', count: 3, isConfigured: true }]);
    expect((await layoutOf(a)).partitions).toEqual([all[0], all[1], { ...all[2], wasConfigured: true }]);
  });

  test('a claim takes only what has no owner, and raises the epoch', async () => {
    const { a, b, ids } = await start(2);
    const [first] = await a.claim([ids[0]]);
    const taken = await b.claim(ids);
    expect((await layoutOf(a)).partitions).toEqual([first, ...taken]);
    expect(await ownersOf(a)).toEqual([a.replica, b.replica]);
    await a.release(first);
    const [second] = await b.claim([ids[0]]);
    expect(second.epoch).toBeGreaterThan(first.epoch);
  });

  test('of claims that race, one gets each partition', async () => {
    const { a, b, ids } = await start(8);
    const claimed = await Promise.all([a.claim(ids), b.claim(ids.toReversed())]);
    expect(idsOf(claimed.flat()).sort((x, y) => x - y)).toEqual(ids);
  });

  test.each(['a', 'b'])(
    'a commit or release of an earlier epoch does nothing once %s has claimed',
    async (heir) => {
      const s = await start();
      const former = await s.own(s.a, s.ids[0]);
      await s.a.release(former.partition);
      await s.own(s[heir], s.ids[0]);
      former.add();
      await expect(former.commit({ forwarded: [entryOf('x')] })).rejects.toMatchObject(FAILED);
      await s.a.release(former.partition).catch(() => {});
      expect(await ownersOf(s.b)).toEqual([s[heir].replica]);
      expect([(await s.b.list(ALL)).items, await s.b.isIdle()]).toEqual([[], true]);
    },
  );

  test('a partition that has been released takes no commit', async () => {
    const { a, ids, own } = await start();
    const owner = await own(a, ids[0]);
    await a.release(owner.partition);
    await expect(owner.mail({ status: statusOf() })).rejects.toMatchObject(FAILED);
  });

  test('new partitions get the states that `divide` returns, and the messages of their buckets', async () => {
    const { a, b, ids, own } = await start(2);
    const former = await own(a, ids[0]);
    const messages = range(0, 11).map((nth) => former.add({ entity: entityIn(0, 2, nth) }).record);
    former.model.putDestination(recordOf({ lifts: 7 }));
    await former.commit({ status: statusOf({ blockedEntities: 2 }) });
    await a.release(former.partition);

    let given = [];
    const sizes = [0, 0, 0];
    await b.repartition((await layoutOf(b)).partitions, 3, (states, backlog) => {
      given = states;
      for (const { index, count } of backlog) sizes[index] += count;
      return range(0, 2).map((lifts) => ({
        record: recordOf({ lifts }),
        status: statusOf({ state: 'paused' }),
      }));
    });
    expect(given).toEqual([{ record: recordOf({ lifts: 7 }), status: statusOf({ blockedEntities: 2 }) }, {}]);
    const all = (await layoutOf(a)).partitions;
    const common = { destination: 'crm', count: 3, owner: undefined, state: 'paused', wasConfigured: true };
    expect(all).toMatchObject(range(0, 2).map((index) => ({ ...common, index })));
    for (const { id, index } of all) {
      expect(ids).not.toContain(id);
      const { head, store } = await own(b, id);
      expect(head.destinations).toEqual([recordOf({ lifts: index })]);
      const share = messages.filter(({ entity }) => bucketOfText(entity) % 3 === index);
      expect(await pagesOf(store.backlog())).toEqual(share);
      expect(sizes[index]).toBe(share.length);
    }
  });

  test('partitions are not replaced if one has an owner, has had a claim since, or is gone', async () => {
    const { a, b, ids } = await start(2);
    const stale = (await layoutOf(b)).partitions;
    const [claimed] = await a.claim([ids[1]]);
    await b.repartition((await layoutOf(b)).partitions, 3, keepFirst(3));
    await a.release(claimed);
    await b.repartition(stale, 3, keepFirst(3));
    const untouched = (await layoutOf(b)).partitions;
    expect(idsOf(untouched)).toEqual(ids);
    await b.repartition(untouched, 1, keepFirst(1));
    await a.repartition(untouched, 3, keepFirst(3));
    expect((await layoutOf(b)).partitions).toMatchObject([{ count: 1 }]);
  });
}

function commits(start) {
  test('the next owner finds all that the last one committed', async () => {
    const { a, b, ids, own } = await start();
    const { model, add, commit } = await own(a, ids[0]);
    const body = Uint8Array.from(range(0, 255));
    const [live, done, purged] = [add({ entity: "o'\0注文", headers: { a: '\0' } }, body), add(), add()];
    const subject = { destination: 'crm', entity: live.record.entity };
    const [key, trouble] = [
      { destination: 'crm', key: 'k\0' },
      { ...subject, failedSeq: 1, failedAt: START },
    ];
    const keyRecord = { id: done.record.id, arrival: done.record.arrival, digest: 'd' };
    for (const _ of range(1, 3)) model.attempt(live, { outcome: 'transient' });
    model.reply(live, bytesOf('r'.repeat(500)));
    for (const message of [done, purged]) model.move(message, 'delivered');
    model.put('marks', subject, { fence: 3 });
    model.put('keys', key, keyRecord);
    model.put('troubles', subject, trouble);
    model.putDestination(recordOf({ paused: true }));
    model.putSchedule('nightly', { timetable: '0 0 * * *', through: START, skipped: 0, skips: [] });
    await commit();
    model.erase(purged);
    model.put('purgedKeys', purged.record.id, { purgedKey: 'p' });
    await commit();
    await b.remove(a.replica);

    const { head, store } = await own(b, ids[0]);
    expect(head).toMatchObject({ restores: [], isRestoredCopy: false, schedules: model.schedules });
    expect(head.destinations).toEqual([recordOf({ paused: true })]);
    expect(head.counters).toMatchObject({ seq: model.counters.seq, trimmed: 0, clock: model.counters.clock });
    expect([await pagesOf(store.backlog()), await pagesOf(store.troubles())]).toEqual([
      [live.record],
      [trouble],
    ]);
    const arrivals = [live, purged].map(({ record }) => record.arrival);
    expect(await loadAll(store, 'messages', arrivals)).toEqual([live.record, undefined]);
    expect(await loadAll(store, 'ids', [...idsOf([done, purged]), 'none'])).toEqual([
      done.record,
      { purgedKey: 'p' },
      undefined,
    ]);
    const loaded = await store.load({
      marks: [subject],
      keys: [key],
      troubles: [subject],
      bodies: arrivals,
      replies: arrivals,
    });
    expect(loaded).toMatchObject({ marks: [{ fence: 3 }], keys: [keyRecord], troubles: [trouble] });
    expect([...loaded.bodies, ...loaded.replies].map(textOf)).toEqual([
      textOf(body),
      undefined,
      'r'.repeat(500),
      undefined,
    ]);
    expect(withText(await b.message(live.record.id))).toEqual(wholeOf(live));
    expect([await b.record(done.record.id), await b.record(purged.record.id)]).toEqual([
      done.record,
      undefined,
    ]);
    expect([await b.schedules(), await journalOf(b)]).toEqual([model.schedules, model.transitions]);
  });

  test('a commit takes what it needs before it returns', async () => {
    const { a, ids, own } = await start();
    const { model, add, mail } = await own(a, ids[0]);
    const { record } = add();
    const changes = model.seal();
    const committing = mail({ changes });
    changes.updated[0].state = 'dead';
    await committing;
    expect(await a.record(record.id)).toEqual(record);
  });

  test("a partition's reads give only what is its own, and its head has its own clock", async () => {
    const { a, b, ids, own } = await start(2);
    await a.register([{ name: 'other', count: 1, isConfigured: true }]);
    const owners = [
      await own(a, ids[0]),
      await own(b, ids[1]),
      await own(b, (await layoutOf(a)).partitions[2].id),
    ];
    const written = [];
    for (const [index, { model, add, commit, partition }] of owners.entries()) {
      const { destination } = partition;
      const [entity, idempotencyKey] = [entityIn(index % 2, 2), entityIn(index % 2, 2, 1)];
      const [named, unnamed, purged] = [add({ entity }), add({ idempotencyKey }), add({ entity })];
      const subjects = [
        { destination, entity },
        { destination, id: unnamed.record.id },
      ];
      for (const subject of subjects)
        model.put('troubles', subject, { ...subject, failedSeq: 1, failedAt: START });
      model.move(purged, 'cancelled');
      await commit();
      model.erase(purged);
      model.put('purgedKeys', purged.record.id, { purgedKey: 'p' });
      model.steady += index;
      await commit();
      written.push({ live: idsOf([named, unnamed]), all: idsOf([named, unnamed, purged]), subjects });
    }
    const everyId = written.flatMap(({ all }) => all);
    for (const [index, { partition }] of owners.entries()) {
      await [a, b, b][index].release(partition);
      const { store, head } = await own(a, partition.id);
      const { live, all, subjects } = written[index];
      expect(head.counters).toMatchObject({ seq: 12, clock: { last: { steady: START + index } } });
      expect(idsOf(await pagesOf(store.backlog()))).toEqual(live);
      const troubles = (await pagesOf(store.troubles())).map(
        ({ failedSeq, failedAt, arrival, ...subject }) => subject,
      );
      expect(new Set(troubles)).toEqual(new Set(subjects));
      expect(idsOf((await store.list(ALL)).items)).toEqual(live);
      const found = await loadAll(store, 'ids', everyId);
      expect(everyId.filter((_, at) => found[at])).toEqual(all);
    }
  });

  test("a message whose bucket is another partition's stays with the one that stored it", async () => {
    const { a, ids, own } = await start(2);
    const [first, second] = [await own(a, ids[0]), await own(a, ids[1])];
    const { record } = second.add({ entity: entityIn(0, 2) });
    await second.commit();
    expect(await a.locate(record.id)).toEqual({ destination: 'crm', bucket: 1, isInIntake: false });
    expect([await pagesOf(first.store.backlog()), await pagesOf(second.store.backlog())]).toEqual([
      [],
      [record],
    ]);
  });

  test('partitions that commit side by side make one stream without gaps', async () => {
    const { a, b, ids, own } = await start(4);
    const owners = [];
    for (const [index, id] of ids.entries()) owners.push(await own(index % 2 ? a : b, id));
    const lastSeqs = new Map();
    const write = async ({ add, commit }, index) => {
      for (const _ of range(1, 10)) {
        const [, { record }] = range(0, 1).map((nth) => add({ entity: entityIn(index, 4, nth) }));
        lastSeqs.set(record.id, await commit());
      }
    };
    const seen = [];
    const read = async () => {
      while (seen.length < 80) seen.push(...(await poll(a, { after: seen.at(-1)?.seq ?? 0 })).transitions);
    };
    await Promise.all([...owners.map(write), read()]);
    expect(seqsOf(seen)).toEqual(range(1, 80));
    for (const [id, seq] of lastSeqs) expect(seen[seq - 1].id).toBe(id);
    expect([await owners[0].commit(), await owners[1].mail({ status: statusOf() })]).toEqual([80, 80]);
    expect(await poll(b)).toMatchObject({ seq: 80, transitions: [] });
  });

  test("a commit's own `seq`, `trimmed` and trimmed chunks are ignored", async () => {
    const { a, ids, own } = await start();
    const { model, add, commit, partition } = await own(a, ids[0]);
    add();
    await commit();
    model.trim(await a.expiredChunks(START));
    model.counters.seq = 500;
    add();
    expect(await commit()).toBe(2);
    expect(seqsOf(await journalOf(a))).toEqual([1, 2]);
    await a.release(partition);
    expect((await own(a, ids[0])).head.counters).toMatchObject({ seq: 2, trimmed: 0 });
  });

  test('each owner gives out rising arrival numbers with a remainder of its own', async () => {
    const { a, b, ids, own } = await start(3);
    const owners = [await own(a, ids[0]), await own(a, ids[1]), await own(b, ids[2])];
    const [ofA, ofB] = [[], []];
    for (const index of [0, 1, 2, 0, 2, 1, 1, 2])
      (index < 2 ? ofA : ofB).push(owners[index].add().record.arrival);
    for (const given of [ofA, ofB]) {
      expect(given).toEqual([...new Set(given)].sort((x, y) => x - y));
      expect(new Set(given.map((arrival) => arrival % MAX_OWNERS)).size).toBe(1);
    }
    expect(ofA[0] % MAX_OWNERS).not.toBe(ofB[0] % MAX_OWNERS);
  });

  test.each(['poll', 'commit', 'claim'])(
    'after a %s, arrival numbers are above all that are stored',
    async (way) => {
      const { a, b, ids, own } = await start(3);
      const busy = await own(a, ids[0]);
      let other = await own(b, ids[1]);
      const { record } = range(1, 5)
        .map(() => busy.add({ entity: entityIn(0, 3) }))
        .at(-1);
      await busy.commit();
      if (way === 'poll') await poll(b);
      else if (way === 'commit') await other.commit();
      else other = await own(b, ids[2]);
      expect(other.add().record.arrival).toBeGreaterThan(record.arrival);
    },
  );
}

function intake(start) {
  test("entries go to their buckets' owners in order, unless the partition is busy", async () => {
    const { a, b, ids } = await start(2);
    await Promise.all([a.claim([ids[0]]), b.claim([ids[1]])]);
    const odd = {
      bucket: 7,
      fields: JSON.stringify({ entity: "\0'注文" }),
      body: Uint8Array.from(range(0, 255)),
    };
    const entries = [
      entryOf('z', odd),
      entryOf('y', { bucket: 4 }),
      entryOf('x', { bucket: 1, body: new Uint8Array() }),
    ];
    expect(await a.enqueue([...entries, entryOf('w', { destination: 'other' })])).toBe(true);
    const withTextBody = (entry) => ({ ...entry, body: textOf(entry.body) });
    expect((await poll(a)).intake).toMatchObject([
      { partition: ids[0], entries: [{ id: 'y' }], stopsAt: undefined },
    ]);
    expect((await intakeOf(b)).map(withTextBody)).toEqual(
      [entries[0], entries[2]].map((entry) => ({
        ...withTextBody(entry),
        position: expect.any(Number),
        isRaw: false,
      })),
    );
    expect((await poll(b, { busy: [ids[1]] })).intake).toEqual([]);
  });

  test('a long intake comes in pages, and entries stay until a commit takes them', SLOW, async () => {
    const { a, ids, own } = await start();
    const { mail } = await own(a, ids[0]);
    const all = range(1, 5000).map((number) => entryOf(`entry-${number}`));
    await a.enqueue(all);
    expect(await intakeOf(a)).toEqual(await intakeOf(a));
    const pages = [];
    do {
      pages.push((await poll(a)).intake[0]);
      await mail({ taken: pages.at(-1).entries.map(({ position }) => position) });
    } while (pages.at(-1).stopsAt);
    expect(pages.length).toBeGreaterThan(1);
    expect(idsOf(pages.flatMap(({ entries }) => entries))).toEqual(idsOf(all));
    expect((await poll(a)).intake).toEqual([]);
  });

  test("a transaction's entries appear when it commits, hold up nobody, and are not skipped", async () => {
    const { a, ids, own, harness } = await start();
    const { mail } = await own(a, ids[0]);
    const [slow, undone, quick] = [await harness.begin(), await harness.begin(), await harness.begin()];
    await harness.database.enqueue(slow.transaction, [entryOf('slow 1'), entryOf('slow 2')]);
    await harness.database.enqueue(undone.transaction, [entryOf('undone')]);
    await harness.database.enqueue(quick.transaction, [entryOf('quick')]);
    await quick.commit();
    await a.enqueue([entryOf('direct')]);
    const visible = await intakeOf(a);
    expect([idsOf(visible), await a.locate('slow 1')]).toEqual([['quick', 'direct'], undefined]);
    await mail({ taken: [visible[0].position] });
    await undone.rollBack();
    await slow.commit();
    expect(idsOf(await intakeOf(a))).toEqual(['slow 1', 'slow 2', 'direct']);
  });

  test("a raw entry has its options as they were given, and its entity's bucket or else 0", async () => {
    const { a, ids, harness } = await start();
    await a.claim(ids);
    const options = { entity: '注文', version: '3' };
    const first = await harness.addRaw({ destination: 'crm', body: '{"id":1}', options });
    const second = await harness.addRaw({ destination: 'crm', body: 'text', options: {} });
    const entries = await intakeOf(a);
    expect(entries).toMatchObject([
      { id: first, destination: 'crm', isRaw: true, bucket: bucketOfText('注文') },
      { id: second, isRaw: true, bucket: UNROUTED },
    ]);
    expect(entries.map(({ fields, body }) => [JSON.parse(fields), textOf(body)])).toEqual([
      [options, '{"id":1}'],
      [{}, 'text'],
    ]);
  });

  test('a forwarded entry goes to the end, or keeps the position of one that is taken', async () => {
    const { a, b, ids, own, harness } = await start(2);
    const { mail } = await own(a, ids[0]);
    await b.claim([ids[1]]);
    const id = await harness.addRaw({ destination: 'crm', body: 'text', options: {} });
    await a.enqueue([entryOf('later', { bucket: 1 })]);
    const [{ position }] = await intakeOf(a);
    const [one, kept, two] = ['new 1', id, 'new 2'].map((each) => entryOf(each, { bucket: 1 }));
    await mail({
      taken: [position],
      forwarded: [{ ...one, position: undefined }, { ...kept, position }, two],
    });
    expect(await intakeOf(a)).toEqual([]);
    expect(await intakeOf(b)).toMatchObject([
      { id, position, isRaw: false, fields: kept.fields },
      { id: 'later' },
      { id: 'new 1' },
      { id: 'new 2' },
    ]);
  });

  test('strays are the destinations with entries that no replica has ever configured', async () => {
    const { a } = await start();
    await a.register(['known', 'empty'].map((name) => ({ name, count: 1, isConfigured: false })));
    await a.enqueue(
      ['crm', 'known', 'typo', 'typo'].map((destination, at) => entryOf(`e${at}`, { destination })),
    );
    expect((await a.strays()).sort()).toEqual(['known', 'typo']);
  });
}

function requests(start) {
  const positionsOf = async (store) => (await poll(store)).requests.map(({ position }) => position);

  test("requests go to the partition's owner in order, apart from those that it holds", async () => {
    const { a, b, ids } = await start(2);
    expect(await post(b, ids[0], 3, 1)).toBe(true);
    await post(b, ids[1], 4);
    await post(a, ids[0], 1);
    await a.claim([ids[0]]);
    const given = (await poll(a, { busy: ids })).requests;
    expect(given.map(({ partition, payload, isBegun }) => [partition, textOf(payload), isBegun])).toEqual(
      [3, 1, 1].map((number) => [ids[0], `request ${number}`, false]),
    );
    expect((await poll(a, { held: [given[1].position] })).requests).toEqual([given[0], given[2]]);
    expect((await poll(b)).requests).toEqual([]);
  });

  test('an answer removes its request, and waits for the sender until it has been heard', async () => {
    const { a, b, ids, own } = await start();
    const { mail } = await own(a, ids[0]);
    await post(b, ids[0], 1, 2);
    await post(a, ids[0], 1);
    const answers = (await positionsOf(a)).map((position, at) => ({
      position,
      payload: bytesOf(`answer ${at}`),
    }));
    await mail({ answers });
    expect(await positionsOf(a)).toEqual([]);
    expect(await answersOf(b)).toEqual([
      [1, 'answer 0'],
      [2, 'answer 1'],
    ]);
    expect(await answersOf(b, { heard: [1] })).toEqual([[2, 'answer 1']]);
    expect([await answersOf(b), await answersOf(a)]).toEqual([[[2, 'answer 1']], [[1, 'answer 2']]]);
  });

  test('requests and entries take their positions from one count', async () => {
    const { a, b, ids, own } = await start();
    await own(a, ids[0]);
    await b.enqueue([entryOf('first')]);
    await post(b, ids[0], 1);
    await b.enqueue([entryOf('last')]);
    const { intake, requests: given, lastPosition } = await poll(a);
    const [first, last] = intake[0].entries.map(({ position }) => position);
    expect([first < given[0].position, given[0].position < last, last <= lastPosition]).toEqual([
      true,
      true,
      true,
    ]);
  });

  test('the next owner is told which requests were begun', async () => {
    const { a, b, ids, own } = await start();
    const { mail } = await own(a, ids[0]);
    await post(b, ids[0], 1, 2);
    await mail({ begun: (await positionsOf(a)).slice(1) });
    await b.remove(a.replica);
    await b.claim(ids);
    expect((await poll(b)).requests).toMatchObject([{ isBegun: false }, { isBegun: true }]);
  });

  test('the requests and answers of a replica that is removed are dropped, and an answer can still be given', async () => {
    const { a, b, ids, own } = await start();
    const { mail } = await own(a, ids[0]);
    await post(b, ids[0], 1, 2);
    const [first, second] = await positionsOf(a);
    await mail({ answers: [{ position: first, payload: bytesOf('early') }] });
    await a.remove(b.replica);
    expect(await positionsOf(a)).toEqual([]);
    await mail({ answers: [{ position: second, payload: bytesOf('late') }] });
    expect([await positionsOf(a), await answersOf(b)]).toEqual([[], []]);
  });

  test('a request for a partition that is replaced gets `undefined`, or empty bytes if it was begun', async () => {
    const { a, b, ids, own } = await start();
    const { mail, partition } = await own(a, ids[0]);
    await post(b, ids[0], 1, 2);
    await mail({ begun: (await positionsOf(a)).slice(1) });
    await a.release(partition);
    await a.repartition((await layoutOf(a)).partitions, 2, keepFirst(2));
    expect(await post(b, ids[0], 3)).toBe(true);
    expect(await answersOf(b)).toEqual([
      [1, undefined],
      [2, ''],
      [3, undefined],
    ]);
  });
}

function queries(start, canBackUp) {
  test('a list has the messages of all partitions in the order of their arrival numbers', async () => {
    const { a, b, ids, own } = await start(2);
    const owners = [await own(a, ids[0]), await own(b, ids[1])];
    const added = [0, 1, 0, 1, 0].map((index) => owners[index].add({ entity: entityIn(index, 2) }).record);
    for (const { commit } of owners.toReversed()) await commit();
    const sorted = added.sort((x, y) => x.arrival - y.arrival);
    const listed = async (query) => idsOf((await b.list({ ...ALL, ...query })).items);
    expect(await listed()).toEqual(idsOf(sorted));
    expect(await listed({ after: sorted[1].arrival })).toEqual(idsOf(sorted.slice(2)));
    expect(await listed({ order: 'newest', before: sorted[4].arrival, limit: 2 })).toEqual(
      idsOf([sorted[3], sorted[2]]),
    );
    expect(await listed({ entity: entityIn(1, 2) })).toEqual(
      idsOf(sorted.filter(({ entity }) => entity === entityIn(1, 2))),
    );
    expect([
      (await a.list({ ...ALL, limit: 4 })).hasMore,
      (await a.list({ ...ALL, limit: 5 })).hasMore,
    ]).toEqual([true, false]);
  });

  test('a message is located in the intake, and then in the store', async () => {
    const { a, b, ids, own } = await start();
    const { add, commit } = await own(a, ids[0]);
    const home = { destination: 'crm', bucket: bucketOfText('order') };
    await b.enqueue([entryOf('moving', home)]);
    expect([await b.locate('moving'), await b.locate('none')]).toEqual([
      { ...home, isInIntake: true },
      undefined,
    ]);
    expect([await b.entry('moving'), await b.entry('none')]).toEqual([(await intakeOf(a))[0], undefined]);
    add({ id: 'moving', entity: 'order' });
    await commit({ taken: [(await intakeOf(a))[0].position] });
    expect(await b.locate('moving')).toEqual({ ...home, isInIntake: false });
    expect(await b.entry('moving')).toBeUndefined();
  });

  test("the overview, the layout and `isIdle` follow each partition's last status, and the intake", async () => {
    const { a, b, ids, own } = await start(2);
    const { mail, commit } = await own(a, ids[1]);
    expect(await b.isIdle()).toBe(true);
    const status = statusOf({ state: 'paused', isIdle: false, record: recordOf({ stuckSince: START }) });
    await mail({ status });
    await commit();
    expect(await b.overview()).toEqual({
      partitions: [{ destination: 'crm' }, { destination: 'crm', status }],
      intake: [],
    });
    expect((await layoutOf(b)).partitions[1]).toMatchObject({ state: 'paused', isStuck: true });
    expect(await b.isIdle()).toBe(false);
    await mail({ status: statusOf() });
    expect(await b.isIdle()).toBe(true);

    await b.enqueue([entryOf('first')]);
    const [{ since }] = (await b.overview()).intake;
    await b.enqueue([entryOf('second', { bucket: 1 })]);
    expect(Math.abs(since - Date.now())).toBeLessThan(60_000);
    expect([(await b.overview()).intake, await b.isIdle()]).toEqual([
      [{ destination: 'crm', count: 2, since }],
      false,
    ]);
  });

  test('chunks expire by the steady time of their commits, and are gone once they are trimmed', async () => {
    const { a, b, ids, own } = await start();
    const { model, add, commit, partition } = await own(a, ids[0]);
    for (const step of range(1, 3)) {
      model.steady = START + step;
      for (const _ of range(1, 2)) add();
      await commit();
    }
    const expired = async (cutOff) =>
      (await b.expiredChunks(cutOff)).map(({ transitions }) => seqsOf(transitions));
    expect([await expired(START), await expired(START + 2)]).toEqual([
      [],
      [
        [1, 2],
        [3, 4],
      ],
    ]);
    expect(seqsOf(await b.transitionsAfter(3))).toEqual([4, 5, 6]);
    await b.trim(4);
    await b.trim(2);
    expect([await expired(START + 3), seqsOf(await a.transitionsAfter(0))]).toEqual([[[5, 6]], [5, 6]]);
    await b.trim(6);
    expect(await poll(a, { after: 0 })).toMatchObject({ seq: 6, transitions: [] });
    await a.release(partition);
    expect((await own(b, ids[0])).head.counters).toMatchObject({ seq: 6, trimmed: 6 });
  });

  if (!canBackUp) return;

  test('a backup is a folder that opens paused', async () => {
    const { a, ids, own } = await start();
    const { model, add, commit } = await own(a, ids[0]);
    const { record } = add({}, bytesOf('{}'));
    model.putDestination(recordOf());
    await commit();
    const path = joinPath(tempFolder(), 'backup');
    await a.backUp(path);
    const broker = await openBroker({ path, destinations: { crm: handler(() => {}) } });
    const [message, stats] = [await broker.get(record.id), await broker.stats()];
    await broker.close();
    expect([message.state, stats.crm.health]).toEqual(['pending', 'paused']);
  });
}
