import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { hookedStore } from '../support/hooked-store.js';
import { range, sendNumbers } from '../support/steps.js';

const PATCHES = 50;

/** A paused entity with a line of patches, in a broker that supersedes four of them in a round. */
async function longLine(settings = {}) {
  const seen = [];
  const destinations = { crm: handler(({ body }) => void seen.push(body)) };
  const path = tempFolder();
  const broker = await open(destinations, { path, stepsPerRound: 4, ...settings });
  await broker.destination('crm').pause();
  const ids = await sendNumbers(broker, 'crm', PATCHES, (version) => ({
    entity: 'x',
    version,
    partial: true,
  }));
  const replace = () => broker.send('crm', 'whole', { entity: 'x', version: PATCHES });
  return { broker, seen, ids, replace, reopen: () => open(destinations, { path }) };
}

test('a long line is superseded over several commits, oldest first, and none of it leaves', async () => {
  const { broker, seen, ids, replace } = await longLine();
  const superseded = [];
  broker.on('transition', ({ id, to }) => to === 'superseded' && superseded.push(id));
  const [{ id, state }] = await Promise.all([replace(), broker.destination('crm').resume()]);
  expect(state).toBe('pending');
  expect(await broker.entity('crm', 'x')).toMatchObject({ state: 'superseding', complete: { id } });
  await broker.idle();
  expect(seen).toEqual(['whole']);
  expect(superseded).toEqual(ids);
  expect((await broker.get(ids.at(-1))).supersededBy).toBe(id);
});

test('an older message that arrives meanwhile is superseded at once', async () => {
  const { broker, replace } = await longLine();
  await replace();
  expect((await broker.send('crm', 'late', { entity: 'x', version: PATCHES - 1 })).state).toBe('superseded');
});

test.each(range(1, 3))('a crash after %i of the commits lets no patch go either', async (commits) => {
  let commitsLeft = Number.POSITIVE_INFINITY;
  const commit = (write) => (commitsLeft-- > 0 ? write() : Promise.reject(new Error('power cut')));
  const { broker, seen, replace, reopen } = await longLine({ openStore: hookedStore({ commit }) });
  const crashed = new Promise((resolve) => broker.on('error', resolve));
  commitsLeft = commits;
  await Promise.all([replace(), broker.destination('crm').resume(), crashed]);
  await broker.close();

  const reopened = await reopen();
  await reopened.idle();
  expect(seen).toEqual(['whole']);
  expect((await reopened.stats()).crm).toMatchObject({ superseded: PATCHES, delivered: 1 });
});

test('cancelling the complete message brings back none of what it replaced', async () => {
  const { broker, replace } = await longLine();
  await broker.cancel((await replace()).id);
  expect((await broker.stats()).crm).toMatchObject({ superseded: PATCHES, cancelled: 1, pending: 0 });
});
