import { expect } from 'vitest';
import { group, handler, reject } from '../../src/index.js';

const run = ({ body }) => (body === 'bad' ? reject('no') : undefined);

export const withGroup = (partitions = 1) => ({
  hooks: group({ resolve: () => handler(run, { versionFormat: 'dotted' }), partitions }),
});

/** Gives a member each a delivered message, a dead letter, and a pause with a message waiting. */
export async function stockGroup(broker) {
  await broker.destination('hooks/paused').pause();
  const send = (key, body) =>
    broker.send(`hooks/${key}`, body, { entity: 'e', version: '1.10', idempotencyKey: 'k' });
  await send('paused', 'x');
  for (const { id } of [await send('good', 'x'), await send('bad', 'bad')]) await broker.settled(id);
}

/** Checks that a copy of such a store has all of it, and goes on from there. */
export async function expectStockedGroup(broker) {
  expect(await broker.stats()).toMatchObject({ hooks: { delivered: 1, faulted: 1, pending: 1 } });
  expect(Object.keys(await broker.stats())).toEqual(['hooks']);
  await broker.destination('hooks').resume();
  expect((await broker.members('hooks')).items).toMatchObject([
    { name: 'hooks/bad', faulted: 1, blockedEntities: 1 },
    { name: 'hooks/good', delivered: 1 },
    { name: 'hooks/paused', pending: 1, state: 'paused' },
  ]);
  expect((await broker.list({ destination: 'hooks', state: 'delivered' })).items).toHaveLength(1);
  const send = (key, options) => broker.send(`hooks/${key}`, 'x', { entity: 'e', ...options });
  expect((await send('good', { version: '1.10', idempotencyKey: 'k' })).duplicate).toBe(true);
  for (const key of ['good', 'paused'])
    expect((await send(key, { version: '1.9' })).state).toBe('superseded');
  await broker.destination('hooks/paused').resume();
  await broker.cancel({ destination: 'hooks/bad' });
  await broker.idle();
  expect(await broker.purge({ destination: 'hooks' })).toMatchObject({ count: 5 });
  expect((await broker.members('hooks')).items).toEqual([]);
}
