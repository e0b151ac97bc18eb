import { describe, expect, onTestFinished, test } from 'vitest';
import { messageStates } from '../../machines/message.js';
import { isFinal } from '../../src/model/message.js';
import { Random } from '../simulator/random.js';
import { lateStore } from '../support/late-store.js';
import { range } from '../support/steps.js';
import {
  bytesOf,
  expectContents,
  expectList,
  expectOpening,
  idShapes,
  journalOf,
  loadAll,
  Model,
  readOpening,
  START,
  textOf,
  wholeOf,
  withText,
} from './contract-model.js';

/** Names that a careless encoding would mix up, or leave out of a range. */
const NAMES = [
  ...['a', 'A', 'a ', 'a:b', 'b:c', 'c', '1:a', '#a', '~', '%', '__proto__', '"\\', "'", 'a\nb'],
  ...['\u00e9', 'e\u0301', '注文', 'заказ', 'طلب', '😀', '\uffff', 'x'.repeat(200)],
];
const SLOW = { timeout: 60_000 };

/**
 * What src/store/store.ts promises, as tests. `create` makes the place for a new, empty store, and returns a
 * function that opens the store there, as often as it is called. The reads of one that `isRemote` arrive late as it is.
 */
export function storeContract(name, create, { isRemote = false } = {}) {
  describe(name, () => suite(create, (store) => store));
  if (isRemote) return;
  describe(`${name}, with reads that arrive late`, () =>
    suite(create, (store, seed) => lateStore(store, { seed })));
}

function suite(create, wrap) {
  /** An open store, and the model that writes to it. */
  async function start({ seed = 1, newId = idShapes['of today'] } = {}) {
    const open = await create();
    const random = new Random(seed);
    const s = {
      random,
      model: new Model((arrival) => newId(random, arrival)),
      store: undefined,
      opening: undefined,
      commit: () => s.store.commit(s.model.seal()),
      async reopen() {
        await s.store?.close();
        s.store = wrap(await open(), seed);
        s.opening = await readOpening(s.store);
        expectOpening(s.opening, s.model);
      },
      /** The store holds just what the model does, now and when it is opened again. */
      async verify() {
        await expectContents(s.store, s.model);
        await s.reopen();
        await expectContents(s.store, s.model);
      },
    };
    onTestFinished(() => s.store?.close());
    await s.reopen();
    return s;
  }

  describe('records', () => {
    test('a new store is empty', async () => {
      const { store, opening } = await start();
      expect(opening).toMatchObject({ head: { counters: { arrival: 0, seq: 0, trimmed: 0 } }, backlog: [] });
      expect(await store.list({ order: 'newest', limit: 10 })).toEqual({ items: [], hasMore: false });
      expect(await store.transitionsAfter(0)).toEqual([]);
      expect(await store.expiredChunks(START, START)).toEqual([]);
      expect(store.isReclaimDue(START)).toBe(false);
    });

    test('every field of every record is kept', async () => {
      const s = await start();
      addOneOfEverything(s.model);
      await s.commit();
      await s.verify();
    });

    test('a field that is cleared stays cleared', async () => {
      const s = await start();
      const message = addOneOfEverything(s.model);
      await s.commit();
      const cleared = ['dueAt', 'expiresAt', 'doubt', 'fault', 'correlation', 'crashes', 'strikes'];
      s.model.move(message, 'pending', Object.fromEntries(cleared.map((field) => [field, undefined])));
      s.model.put('marks', { destination: 'crm', entity: 'order' }, { epoch: 3 });
      s.model.putDestination({ name: 'crm', paused: false, retryAfter: 0, counts: {} });
      await s.commit();
      await s.verify();
    });

    test('bodies and replies are kept byte for byte, at any size', async () => {
      const s = await start();
      for (const length of [0, 1, 128, 129, 5000, 70_000, 1_200_000, 0, 3]) {
        const bytes = Uint8Array.from({ length }, () => s.random.below(256));
        s.model.reply(s.model.add({ format: 'bytes' }, bytes), bytes.toReversed());
      }
      await s.commit();
      await s.verify();
    });

    test('a reply can be replaced and removed', async () => {
      const s = await start();
      const message = s.model.add();
      for (const text of ['a'.repeat(500), 'b'.repeat(200), 'short', 'c'.repeat(300), undefined]) {
        s.model.reply(message, text && bytesOf(text));
        await s.commit();
        await s.verify();
      }
    });

    test('a message has all of its attempts in order, be they of one commit or of several', async () => {
      const s = await start();
      const message = s.model.add();
      for (const number of range(1, 120)) {
        s.model.attempt(message, { outcome: 'transient', code: `try ${number}` });
        if (number % 7 < 2) await s.commit();
      }
      await s.verify();
    });

    test('names in any script are kept apart', SLOW, async () => {
      const s = await start();
      const pairs = NAMES.flatMap((name) => [
        ['a', name],
        ['a:b', name],
        [name, 'other'],
      ]);
      for (const [index, [destination, name]] of pairs.entries()) {
        const { id, arrival } = s.model.add({ destination, entity: name, idempotencyKey: name }).record;
        s.model.put('marks', { destination, entity: name }, { fence: index });
        s.model.put('keys', { destination, key: name }, { id, arrival, digest: name });
        for (const subject of [
          { destination, entity: name },
          { destination, id: name },
        ])
          s.model.put('troubles', subject, { ...subject, failedSeq: index, failedAt: START });
        s.model.putDestination({ name: destination, paused: false, retryAfter: index, counts: {} });
        s.model.putSchedule(name, { timetable: name, through: index, skipped: 0, skips: [] });
      }
      await s.commit();
      await s.verify();
      for (const [destination, entity] of pairs)
        await expectList(s.store, s.model, { destination, entity, order: 'oldest', limit: 10 });
    });

    test('undefined removes a key, a trouble and a purged key, whether or not it was there', async () => {
      const s = await start();
      addOneOfEverything(s.model);
      await s.commit();
      for (const table of ['keys', 'troubles', 'purgedKeys'])
        for (const [key] of s.model.tables[table].values()) s.model.put(table, key, undefined);
      s.model.put('keys', { destination: 'crm', key: 'never' }, undefined);
      s.model.put('troubles', { destination: 'crm', entity: 'never' }, undefined);
      await s.commit();
      await s.verify();
    });
  });

  describe('ids', () => {
    test.each(Object.keys(idShapes))('ids %s find their messages until those are erased', async (shape) => {
      const s = await start({ newId: idShapes[shape] });
      for (const count of [1, 20, 30]) {
        for (const _ of range(1, count)) s.model.move(s.model.add(), 'cancelled');
        await s.commit();
      }
      await s.verify();
      for (const message of s.model.messages.filter((_, index) => index % 3 > 0)) {
        s.model.erase(message);
        if (s.random.oneIn(2)) s.model.put('purgedKeys', message.record.id, { purgedKey: 'order-1' });
      }
      await s.commit();
      await s.verify();
    });

    test('an id that is unknown, nearly right or junk finds nothing', async () => {
      const s = await start();
      const ids = ['1-abcdefghijklmn', 'abcdefghijklmnopqrstuv'].map((id) => s.model.add({ id }).record.id);
      await s.commit();
      const wrong = [
        ...ids.flatMap((id) => [
          id.slice(0, -1),
          `${id.slice(0, -1)}0`,
          `${id}0`,
          ` ${id}`,
          id.toUpperCase(),
        ]),
        ...[
          '',
          '1',
          '2',
          '1-',
          '-1',
          '0',
          '2-abcdefghijklmn',
          'NaN',
          'z'.repeat(5000),
          '\0',
          '\ud800',
          ...NAMES,
        ],
      ];
      const nothing = wrong.map(() => undefined);
      expect(await loadAll(s.store, 'ids', wrong)).toEqual(nothing);
      expect(await Promise.all(wrong.map((id) => s.store.record(id)))).toEqual(nothing);
      expect(await Promise.all(wrong.map((id) => s.store.message(id)))).toEqual(nothing);
    });
  });

  describe('load', () => {
    test('it answers in the order of asking, with repeats and misses', async () => {
      const s = await start();
      for (const _ of range(1, 40)) s.model.add();
      await s.commit();
      const arrivals = [40, 1, 41, 17, 17, 1_000_000, 2];
      const messages = arrivals.map((arrival) => s.model.messages[arrival - 1]);
      const records = messages.map((message) => message?.record);
      expect(await loadAll(s.store, 'messages', arrivals)).toEqual(records);
      expect(
        await loadAll(
          s.store,
          'ids',
          records.map((record) => record?.id ?? 'none'),
        ),
      ).toEqual(records);
      const bodies = await loadAll(s.store, 'bodies', arrivals);
      expect(bodies.map(textOf)).toEqual(messages.map((message) => textOf(message?.body)));
    });

    test('it answers every kind at once, and nothing that was not wanted', async () => {
      const { store, model, commit } = await start();
      const { record, body, replyBytes } = addOneOfEverything(model);
      await commit();
      const wanted = { messages: [1], ids: [record.id], bodies: [1], replies: [1] };
      const expected = {
        messages: [record],
        ids: [record],
        bodies: [textOf(body)],
        replies: [textOf(replyBytes)],
      };
      for (const kind of ['marks', 'keys', 'troubles']) {
        const [[key, value]] = model.tables[kind].values();
        wanted[kind] = [{ ...key, destination: 'other' }, key];
        expected[kind] = [undefined, value];
      }
      Object.assign(wanted, { members: ['hooks/nobody'] });
      Object.assign(expected, { members: [undefined] });
      const { bodies, replies, ...rest } = await store.load(wanted);
      expect({ ...rest, bodies: bodies.map(textOf), replies: replies.map(textOf) }).toEqual(expected);
      expect(await store.load({})).toEqual(Object.fromEntries(Object.keys(wanted).map((kind) => [kind, []])));
    });
  });

  test("a group's members are loaded and listed in the order of their bytes, and are not in the head", async () => {
    const s = await start();
    const recordOf = (name) => ({ name, paused: true, retryAfter: 0, counts: {} });
    const keys = ['a', 'a b', 'a/b', 'ab', '~', 'é', '\uffff', '😀'];
    const names = [...keys.map((key) => `hooks/${key}`), 'hooks2/a', 'hook/s', 'hooks/gone'];
    for (const name of names.toReversed()) s.model.put('members', name, recordOf(name));
    await s.commit();
    s.model.put('members', 'hooks/gone', undefined);
    await s.commit();
    await s.reopen();

    expect(s.opening.head.destinations).toEqual([]);
    expect(await loadAll(s.store, 'members', ['hooks/é', 'hooks/gone'])).toEqual([
      recordOf('hooks/é'),
      undefined,
    ]);
    const list = async (query) =>
      (await s.store.members({ group: 'hooks', prefix: '', limit: 100, ...query })).map(({ name }) =>
        name.slice(6),
      );
    expect(await list()).toEqual(keys);
    expect(await list({ prefix: 'a', limit: 3 })).toEqual(['a', 'a b', 'a/b']);
    expect(await list({ prefix: 'a', after: 'a' })).toEqual(['a b', 'a/b', 'ab']);
  });

  describe('ownership', () => {
    test('a commit takes what it needs before it returns', async () => {
      const s = await start();
      addOneOfEverything(s.model);
      const changes = s.model.seal();
      const committed = s.store.commit(changes);
      // Bodies and replies never change, so a store need not copy them.
      scramble(changes, { bytes: false });
      await committed;
      await s.verify();
    });

    test('what a read returns is the caller’s to change', async () => {
      const s = await start();
      const { id } = addOneOfEverything(s.model).record;
      await s.commit();
      await s.reopen();
      const { store, model } = s;
      const keysOf = (kind) => [...model.tables[kind].values()].map(([key]) => key);
      const wanted = { messages: [1], ids: [id], bodies: [1], replies: [1] };
      scramble([
        s.opening,
        [...s.opening.head.schedules.values()],
        await store.load({
          ...wanted,
          marks: keysOf('marks'),
          keys: keysOf('keys'),
          troubles: keysOf('troubles'),
        }),
        await store.record(id),
        await store.message(id),
        await store.list({ order: 'oldest', limit: 10 }),
        await store.transitionsAfter(0),
        await store.expiredChunks(START, START),
      ]);
      // A store that had kept any of them might write it back with its neighbour.
      model.add();
      await s.commit();
      await s.verify();
    });
  });

  describe('commits', () => {
    test(
      'a read sees every commit that had resolved, and each commit whole or not at all',
      SLOW,
      async () => {
        const { store, model, commit } = await start();
        const messages = range(1, 40).map(() => model.add());
        const { id } = messages[0].record;
        const wholes = [];
        const reads = [];

        async function read(resolved) {
          const [whole, { items }, loaded] = await Promise.all([
            store.message(id),
            store.list({ order: 'oldest', limit: 100 }),
            store.load({ messages: [40], marks: [{ destination: 'crm', entity: 'order' }] }),
          ]);
          expect(withText(whole)).toEqual(wholes[whole.attempts.length]);
          expect(new Set(items.map(({ record }) => record.attempt.number)).size).toBe(1);
          for (const { record, attempts } of items) expect(attempts).toHaveLength(record.attempt.number);
          const seen = [whole.attempts.length, items[0].attempts.length, loaded.messages[0].attempt.number];
          expect(Math.min(...seen, loaded.marks[0].fence)).toBeGreaterThanOrEqual(resolved);
        }

        for (const round of range(1, 30)) {
          for (const message of messages) model.attempt(message);
          model.reply(messages[0], bytesOf(`${round}`.repeat(round % 3 ? 200 : 1)));
          model.put('marks', { destination: 'crm', entity: 'order' }, { fence: round });
          wholes[round] = structuredClone(wholeOf(messages[0]));
          const committed = commit();
          if (round > 1) reads.push(read(round - 1));
          await committed;
          reads.push(read(round));
        }
        await Promise.all(reads);
      },
    );

    test('a message that is being erased is read whole or not at all', async () => {
      const { store, model, commit } = await start();
      const messages = range(1, 20).map(() => model.add());
      for (const message of messages) {
        for (const _ of range(1, 3)) model.attempt(message);
        model.reply(message, bytesOf('r'.repeat(70_000)));
        model.move(message, 'delivered');
      }
      await commit();
      for (const message of messages) {
        const whole = wholeOf(message);
        const before = store.message(message.record.id);
        model.erase(message);
        const [first, , second] = await Promise.all([before, commit(), store.message(message.record.id)]);
        for (const found of [first, second]) expect([whole, undefined]).toContainEqual(withText(found));
      }
    });

    test('a commit of nothing but the clock is kept', async () => {
      const s = await start();
      s.model.now -= 5000;
      const changes = s.model.seal();
      for (const { clock } of [changes.counters, s.model.counters])
        clock.peak = { wall: START, steady: START - 1 };
      await s.store.commit(changes);
      await s.reopen();
      expect(s.opening.head.counters.clock.peak).toEqual({ wall: START, steady: START - 1 });
    });

    test('a closed store refuses commits, and keeps nothing of them', async () => {
      const s = await start();
      const lost = new Model(() => 'lost');
      lost.add();
      await s.store.close();
      await expect(s.store.commit(lost.seal())).rejects.toMatchObject({ code: 'store_failed' });
      s.store = undefined;
      await s.reopen();
      expect(await s.store.record('lost')).toBeUndefined();
    });
  });

  describe('erasing', () => {
    test('it removes a message with its body, reply and attempts, and leaves its marks and key', async () => {
      const s = await start();
      const message = addOneOfEverything(s.model);
      s.model.move(message, 'cancelled');
      s.model.add({ entity: 'order' });
      await s.commit();
      s.model.erase(message);
      await s.commit();
      await s.verify();
      for (const filter of [{ entity: 'order' }, { state: ['cancelled'] }])
        await expectList(s.store, s.model, { destination: 'crm', ...filter, order: 'oldest', limit: 1 });
    });

    test('a message can become final in the commit that erases it', async () => {
      const s = await start();
      const message = addOneOfEverything(s.model);
      await s.commit();
      s.model.attempt(message);
      s.model.move(message, 'cancelled');
      s.model.erase(message);
      await s.commit();
      await s.verify();
      for (const state of messageStates)
        await expectList(s.store, s.model, { destination: 'crm', state: [state], order: 'oldest', limit: 1 });
    });

    test('messages can be added beside those that are erased, and a reclaim takes nothing else', async () => {
      const s = await start();
      for (const _ of range(1, 40)) {
        const previous = s.model.messages.at(-1);
        s.model.move(s.model.add(), 'cancelled');
        if (previous && !s.random.oneIn(4)) s.model.erase(previous);
        await s.commit();
      }
      const reclaimed = s.store.reclaim();
      s.model.add();
      await s.commit();
      await reclaimed;
      await s.store.reclaim(() => true);
      while (await s.store.verifyMore());
      await s.verify();
    });
  });

  describe('the journal', () => {
    /** Commits of 1, 3, 1,200 and 2 transitions, a second apart on the steady clock, while the wall clock runs back. */
    async function withJournal() {
      const s = await start();
      for (const [index, count] of [1, 3, 1200, 2].entries()) {
        Object.assign(s.model, { steady: START + index * 1000, now: START - index * 60_000 });
        for (const _ of range(1, count)) s.model.add();
        await s.commit();
      }
      return s;
    }

    test('it can be read from any transition, in pages', SLOW, async () => {
      const { store, model } = await withJournal();
      for (const seq of [0, 1, 2, 4, 503, 504, 1203, 1205, 1206, 5000])
        expect(await journalOf(store, seq)).toEqual(model.transitions.slice(seq));
    });

    test(
      'chunks expire by the steady time of their commit, oldest first, and are trimmed',
      SLOW,
      async () => {
        const s = await withJournal();
        const now = START + 10_000;
        for (const [cutOff, through] of [
          [-1, 0],
          [0, 1],
          [999, 1],
          [2000, 1204],
          [9000, 1206],
        ]) {
          for (;;) {
            const chunks = await s.store.expiredChunks(START + cutOff, now);
            if (chunks.length === 0) break;
            const found = chunks.flatMap(({ transitions }) => transitions);
            expect(found).toEqual(s.model.transitions.slice(s.model.counters.trimmed).slice(0, found.length));
            for (const { transitions } of chunks)
              expect(new Set(transitions.map(({ at }) => at)).size).toBe(1);
            s.model.trim(chunks.slice(0, 2));
            await s.commit();
          }
          expect(s.model.counters.trimmed).toBe(through);
          await s.reopen();
          expect(await journalOf(s.store, 0)).toEqual(s.model.transitions.slice(through));
        }
      },
    );

    test('it goes on after all of it has been trimmed', async () => {
      const s = await start();
      s.model.add();
      await s.commit();
      s.model.trim(await s.store.expiredChunks(START, START));
      s.model.add();
      await s.commit();
      expect(await journalOf(s.store, 0)).toMatchObject([{ seq: 2 }]);
      await s.verify();
    });
  });

  describe('list', () => {
    test.each([1, 20, 3000])('every filter, order and bound holds among %i messages', SLOW, async (count) => {
      const s = await start({ seed: count });
      const { model, random } = s;
      for (const _ of range(1, count)) {
        tick(model, random);
        moveAtRandom(model, addAtRandom(model, random), random);
        if (random.oneIn(40)) await s.commit();
      }
      await s.commit();
      for (const message of model.stored)
        if (isFinal(message.record.state) && random.oneIn(3)) model.erase(message);
      await s.commit();
      await s.reopen();

      for (const order of ['oldest', 'newest']) {
        for (const [name, draw] of Object.entries(filters))
          for (const limit of [1, 50])
            await expectList(s.store, model, { [name]: draw(random, model), order, limit });
        for (const limit of [model.stored.length - 1, model.stored.length].filter((each) => each > 0))
          await expectList(s.store, model, { order, limit });
      }
      for (const _ of range(1, 150)) await expectList(s.store, model, queryAtRandom(model, random));
    });

    test('it finds a rare message far from either end', SLOW, async () => {
      const s = await start();
      for (const arrival of range(1, 2500)) {
        s.model.now = arrival === 1300 ? START - 1 : START + arrival;
        const message = s.model.add(arrival === 1300 ? { destination: 'rare', entity: 'rare' } : {});
        s.model.move(message, 'faulted', {
          fault: { kind: arrival === 1300 ? 'expired' : 'rejected', reason: '' },
        });
      }
      await s.commit();
      for (const filter of [
        { destination: 'rare' },
        { entity: 'rare' },
        { kind: 'expired' },
        { until: START },
      ]) {
        for (const order of ['oldest', 'newest']) {
          const page = await s.store.list({ ...filter, order, limit: 1 });
          expect(page).toMatchObject({ items: [{ record: { arrival: 1300 } }], hasMore: false });
        }
      }
    });
  });

  describe('statuses', () => {
    const status = (name, isIdle) => ({
      record: { name, paused: false, retryAfter: 0, counts: { delivered: 2 } },
      state: 'running',
      counts: Object.fromEntries(messageStates.map((state) => [state, 0])),
      ...{
        faults: [],
        blockedEntities: 0,
        stuckEntities: 0,
        waitingSince: isIdle ? undefined : START,
        isIdle,
      },
    });

    test('each replaces the last of its destination, and keeps its place', async () => {
      const { store } = await start();
      expect(await store.statuses()).toEqual([]);
      store.publish([status('z', false), status('a', false)]);
      store.publish([status('m', false), status('z', true)]);
      expect(await store.statuses()).toEqual([status('z', true), status('a', false), status('m', false)]);
    });

    test('the store is idle while every status is', async () => {
      const { store } = await start();
      expect(await store.isIdle()).toBe(true);
      for (const [name, isIdle, expected] of [
        ['a', false, false],
        ['a', false, false],
        ['b', true, false],
        ['a', true, true],
        ['b', false, false],
      ]) {
        store.publish([status(name, isIdle)]);
        expect(await store.isIdle()).toBe(expected);
      }
    });
  });

  test.each(range(1, 6))(
    'random commits leave what a plain model expects, with seed %i',
    SLOW,
    async (seed) => {
      const newId = (random, arrival) =>
        idShapes[random.of('of today', 'that begin with their arrival number', 'of other shapes')](
          random,
          arrival,
        );
      const s = await start({ seed, newId });
      const { model, random } = s;
      for (const _ of range(1, 60)) {
        const committed = model.stored;
        for (const _ of range(1, random.of(1, 3, 25))) changeAtRandom(model, committed, random);
        if (random.oneIn(8))
          model.trim((await s.store.expiredChunks(model.steady - 500, model.steady)).slice(0, 3));
        await s.commit();
        await expectList(s.store, model, queryAtRandom(model, random));
        if (random.oneIn(12)) await s.reopen();
        if (random.oneIn(12)) await expectContents(s.store, model);
      }
      await s.verify();
    },
  );
}

/** A faulted message with every field set, and a record of every other kind. */
function addOneOfEverything(model) {
  const [destination, entity] = ['crm', 'order'];
  const message = model.add({
    ...{ entity, version: '7', epoch: 2, partial: true, report: true, relatesTo: 'earlier', dated: true },
    ...{ format: 'text', contentType: 'text/xml', headers: { 'x-trace': 'é' }, idempotencyKey: 'order-1' },
    replayOf: 'original',
  });
  const { id, arrival } = message.record;
  const failed = { durationMs: 12, outcome: 'unknown', status: 502, code: 'HTTP 502', error: 'Bad gateway.' };
  for (const _ of range(1, 3)) model.attempt(message, { ...failed, excerpt: '<html>', nextAt: START + 100 });
  model.reply(message, bytesOf('reply'.repeat(60)));
  const attachments = [{ id: 'scan', contentType: 'image/png', size: 200 }];
  Object.assign(message.record.reply, { size: 100, truncated: true, attachments });

  const mark = { id, arrival, version: '7', epoch: 2 };
  const marks = {
    ...{ sent: mark, complete: { id: 'c'.repeat(22), arrival: 900, version: '6' } },
    ...{
      settling: { arrival, until: START + 5 },
      retryAfter: START + 6,
      fence: START * 1000,
      epoch: 2,
      lifts: 1,
    },
  };
  model.move(message, 'faulted', {
    ...{ dueAt: START + 1, expiresAt: START + 2, key: 'renewed', forgiven: 1, crashes: 1, deferrals: 2 },
    ...{ since: START - 3, supersededBy: 'newer', strikes: { count: 1, attempt: 2, seq: 3 } },
    doubt: { number: 1, startedAt: START, steadyAt: START },
    batch: 'together',
    fault: { kind: 'rejected', code: 'Client', subcodes: ['a'], reason: 'No.', detail: { field: [1, null] } },
    correlation: { secret: 'secret', open: true, marksBefore: marks },
    callbacks: [{ at: START, outcome: 'rejected', applied: true, code: 'late' }],
  });

  const failure = { lastFailure: { at: START, code: 'HTTP 502', reason: 'Bad gateway.' }, failedId: id };
  model.put('marks', { destination, entity }, marks);
  model.put('keys', { destination, key: 'order-1' }, { id, arrival, digest: 'abc', purgedAs: 'delivered' });
  const trouble = {
    failedSeq: 1,
    failedAt: START,
    isOwn: true,
    isDeferred: true,
    stuckSince: START,
    ...failure,
  };
  model.put('troubles', { destination, entity }, { destination, entity, ...trouble });
  model.put('troubles', { destination, id }, { destination, id, arrival, ...trouble });
  model.putDestination({
    ...{ name: destination, paused: true, retryAfter: START, counts: { delivered: 4 }, resumedAt: START },
    ...{ tripped: true, lifts: 1, takenSeq: 1, lastSuccessAt: START, failing: 'down', stuckSince: START },
    ...{ mayLeave: [arrival], ...failure },
  });
  model.putSchedule('nightly', {
    ...{ timetable: '0 0 * * * UTC', through: START, rewoundFrom: [START + 1], lastRun: { at: START, id } },
    ...{ skipped: 1, skips: [{ schedule: 'nightly', at: START, reason: 'missed', count: 1 }] },
  });
  return message;
}

/** Overwrites all that a value holds, however deep. */
function scramble(value, { bytes = true } = {}) {
  if (value instanceof Uint8Array) return void (bytes && value.fill(0));
  if (typeof value !== 'object' || value === null) return;
  for (const [name, field] of Object.entries(value)) {
    scramble(field, { bytes });
    value[name] = 'scrambled';
  }
}

const someDestination = (random) => random.of('crm', 'crm', 'crm2', '注文');
const someEntity = (random) => random.of('a', 'a:b', '😀', `order ${random.below(30)}`);
const someArrival = (random, model) => random.below(model.messages.length + 2);
const someTime = (random, model) =>
  (model.messages[someArrival(random, model)]?.record.acceptedAt ?? START) + random.of(-1, 0, 0, 1);

const filters = {
  destination: (random) => (random.oneIn(10) ? 'unknown' : someDestination(random)),
  entity: someEntity,
  state: (random) =>
    random.of(
      [random.of(...messageStates)],
      messageStates.filter(() => random.oneIn(2)),
    ),
  kind: (random) => random.of('rejected', 'exhausted'),
  code: (random) => random.of('', 'HTTP 400'),
  since: someTime,
  until: someTime,
  after: someArrival,
  before: (random, model) => 1 + someArrival(random, model),
};

function queryAtRandom(model, random) {
  const drawn = Object.entries(filters).filter(([name]) => random.oneIn(name === 'destination' ? 2 : 4));
  return {
    ...Object.fromEntries(drawn.map(([name, draw]) => [name, draw(random, model)])),
    order: random.of('oldest', 'newest'),
    limit: random.of(1, 2, 16, 17, 300),
  };
}

/** Now and then the wall clock is set back, so the order of arrival is not that of acceptance. */
function tick(model, random) {
  const ms = random.of(0, 1, 40);
  model.steady += ms;
  model.now += random.oneIn(50) ? -random.of(5, 3000) : ms;
}

const addAtRandom = (model, random) =>
  model.add({
    destination: someDestination(random),
    entity: random.oneIn(4) ? undefined : someEntity(random),
  });

function moveAtRandom(model, message, random) {
  const state = random.of(...messageStates);
  if (state === 'sending') return model.attempt(message);
  const fault = {
    kind: random.of('rejected', 'exhausted'),
    code: random.of(undefined, 'HTTP 400'),
    reason: 'No.',
  };
  model.move(message, state, { fault: state === 'faulted' ? fault : undefined });
}

/** `committed` is the messages of earlier commits, which alone may be erased. */
function changeAtRandom(model, committed, random) {
  tick(model, random);
  const among = (messages, isWanted) =>
    random.of(...messages.filter(({ record, isErased }) => !isErased && isWanted(isFinal(record.state))));
  const live = among(model.messages, (isEnded) => !isEnded) ?? addAtRandom(model, random);
  const ended = among(committed, (isEnded) => isEnded);
  const { id, arrival, destination, entity = 'none' } = live.record;
  const maybe = (value) => (random.oneIn(3) ? undefined : value);
  const subject = random.of({ destination, entity }, { destination, id });

  function purge() {
    model.erase(ended);
    if (random.oneIn(2)) model.put('purgedKeys', ended.record.id, { purgedKey: entity });
  }

  random.weighted(
    [8, () => addAtRandom(model, random)],
    [8, () => moveAtRandom(model, live, random)],
    [3, () => model.attempt(live, { outcome: 'transient' })],
    [3, () => model.reply(live, maybe(bytesOf(`${arrival}`.repeat(random.of(1, 200)))))],
    [ended ? 2 : 0, purge],
    [1, () => model.put('purgedKeys', random.of(...model.messages).record.id, undefined)],
    [2, () => model.put('marks', { destination, entity }, { sent: { id, arrival }, fence: model.steady })],
    [2, () => model.put('keys', { destination, key: entity }, maybe({ id, arrival, digest: entity }))],
    [
      2,
      () =>
        model.put(
          'troubles',
          subject,
          maybe({ ...subject, arrival, failedSeq: arrival, failedAt: model.steady }),
        ),
    ],
    [
      1,
      () => model.putDestination({ name: destination, paused: false, retryAfter: model.steady, counts: {} }),
    ],
    [
      1,
      () => model.putSchedule(entity, { timetable: '* * * * *', through: model.now, skipped: 0, skips: [] }),
    ],
  )();
}
