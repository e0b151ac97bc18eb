import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { limits } from '../../src/model/limits.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { forAllAsync } from '../fuzz/fuzz.js';
import { open, tempFolder } from '../support/broker.js';
import { inboxIn } from '../support/inbox.js';
import { HOUR, openTimed, range } from '../support/steps.js';

/** Separators, range bounds, the ends of each UTF-8 length, and what decoders drop or replace. */
const AWKWARD = [...'\0\n !+0:~\x7f\x80é\u07ff\u0800株\u2028\ud7ff\ue000\ufeff\ufffd\uffff😀\u{10ffff}'];
const character = fc.oneof(
  fc.constantFrom(...AWKWARD),
  fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
);

/** Any text of up to `limits.keyBytes`, often right at that limit. */
const legalName = fc
  .tuple(
    fc.array(character, { minLength: 1, maxLength: 12 }),
    fc.oneof(fc.integer({ min: 4, max: limits.keyBytes }), fc.constant(limits.keyBytes)),
  )
  .map(([characters, bytes]) => {
    const { read } = new TextEncoder().encodeInto(characters.join('').repeat(bytes), new Uint8Array(bytes));
    return characters.join('').repeat(bytes).slice(0, read);
  });

/** Distinct names, some of which are the start of another. */
const names = fc
  .array(legalName, { minLength: 1, maxLength: 3 })
  .map((drawn) => [...new Set(drawn.flatMap((name) => [name, [...name].slice(0, -1).join('') || name]))]);

/** Each case opens several stores, so there are fewer than in the other properties. */
const forSome = (arbitraries, holds) =>
  fc.assert(fc.asyncProperty(...arbitraries, holds), {
    numRuns: Number(process.env.FUZZ_RUNS ?? 300) / 30,
    seed: Number(process.env.FUZZ_SEED ?? 1),
  });

test('a key reads back whichever of its bytes a reused buffer would end on', async () => {
  const path = tempFolder();
  const written = ['é', '株', '😀'].flatMap((each) =>
    range(0, 3).map((n) => 'k'.repeat(n) + each.repeat(99)),
  );
  for (const key of written) {
    const store = await LevelDatabase.open(path);
    const batch = store.batch();
    batch.put(key, key);
    await batch.commit();
    expect([store.text(key), store.bytes(key)?.toString()]).toEqual([key, key]);
    await store.close();
  }
});

test('every way of reading the store finds any key, and no other', async () => {
  const store = await LevelDatabase.open(tempFolder());
  let round = 0;
  await forAllAsync([names], async (drawn) => {
    const prefix = `k${++round}:`;
    const written = drawn.map((name) => prefix + name);
    const batch = store.batch();
    for (const key of written) batch.put(key, key);
    await batch.commit();
    for (const key of written) {
      const found = [store.text(key), store.bytes(key), await store.largeBytes(key)];
      expect(found.map(String)).toEqual([key, key, key]);
    }
    const page = await store.page({ gt: prefix, lt: `k${round};` });
    expect(Object.fromEntries(page)).toEqual(Object.fromEntries(written.map((key) => [key, key])));
  }).finally(() => store.close());
});

test('a long entity that is not ASCII keeps its mark', async () => {
  const [path, entity] = [tempFolder(), '株式会社サンプル商事東京本社営業部第一課経理担当窓口'];
  const first = await open({ crm: handler(() => {}) }, { path });
  await first.call('crm', 'new', { entity, version: 2 });
  await first.close();
  const second = await open({ crm: handler(() => {}) }, { path });
  expect((await second.send('crm', 'old', { entity, version: 1 })).state).toBe('superseded');
});

test('any destination, entity and idempotency key lasts through a restart, a backup and a salvage', async () => {
  await forSome([legalName, names], async (destination, drawn) => {
    const destinations = { [destination]: handler(() => {}) };
    const [path, backup, salvaged] = [tempFolder(), tempFolder(), join(tempFolder(), 'salvaged')];
    const send = (broker, name) =>
      broker.send(destination, 'x', { entity: name, version: 2, idempotencyKey: name });
    const first = await open(destinations, { path });
    const ids = [];
    for (const name of drawn) ids.push((await send(first, name)).id);
    await first.idle();
    await first.backup(backup);
    await first.close();
    expect(await checkStore(path, salvaged)).toEqual({ messages: drawn.length, problems: [] });

    for (const each of [path, backup, salvaged]) {
      const broker = await open(destinations, { path: each });
      for (const [index, entity] of drawn.entries()) {
        expect(await send(broker, entity)).toMatchObject({ id: ids[index], duplicate: true });
        const older = await broker.send(destination, 'x', { entity, version: 1 });
        const { items } = await broker.list({ destination, entity, order: 'oldest' });
        expect(items).toMatchObject([
          { id: ids[index], destination, entity, state: 'delivered' },
          { id: older.id, state: 'superseded' },
        ]);
      }
      expect((await broker.purge({ destination, entity: drawn[0] })).count).toBe(2);
      expect((await broker.list({ state: 'delivered' })).items).toHaveLength(drawn.length - 1);
      await broker.close();
    }
    expect((await checkStore(path)).problems).toEqual([]);
  });
});

test('a schedule of any name remembers its last run', async () => {
  await forSome([legalName], async (name) => {
    const destinations = { crm: handler(() => {}) };
    const schedules = { [name]: { cron: '0 * * * *', destination: 'crm', body: 'tick' } };
    const path = tempFolder();
    const { broker, advance, clock } = await openTimed(destinations, { path, schedules });
    await advance(HOUR);
    await broker.idle();
    const before = await broker.schedules();
    await broker.close();
    expect(before).toMatchObject([{ name, lastRun: { id: expect.any(String) } }]);

    const reopened = await open(destinations, { path, schedules, clock });
    expect(await reopened.schedules()).toEqual(before);
    await reopened.close();
  });
});

test('an inbox runs any key once, and fences any entity, in any scope', async () => {
  await forSome([fc.option(legalName, { nil: undefined }), names], async (scope, drawn) => {
    const path = tempFolder();
    const first = await inboxIn({ path });
    for (const key of drawn)
      expect(await first.once(key, () => key, { scope, fence: { entity: key, sequence: 2 } })).toBe(key);
    await first.close();

    const second = await inboxIn({ path });
    for (const key of drawn) {
      expect(await second.once(key, () => 'ran again', { scope })).toBe(key);
      await expect(
        second.once('late', () => {}, { scope, fence: { entity: key, sequence: 1 } }),
      ).rejects.toMatchObject({ code: 'stale_request' });
    }
    await second.close();
  });
});
