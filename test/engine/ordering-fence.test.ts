import { expect, test } from 'vitest';
import { BACKOFF_MS, httpStage } from '../support/ordering.js';

const sequenceOf = ({ headers }) => BigInt(headers['lastword-sequence']);

test('the sequence rises with every request, through a retry, a restart, forget and a clock set back', async () => {
  const s = await httpStage({ fence: true });
  await s.complete(1);
  await s.answer(1, 503);
  await s.advance(BACKOFF_MS);
  await s.answer(2, 200);
  await s.complete(2);
  await s.answer(3, 200);
  s.clock.jump(-3_600_000);
  await s.restart();
  await s.forget();
  await s.complete(0);
  await s.answer(4, 200);

  const sequences = s.server.requests.map(sequenceOf);
  expect(sequences).toHaveLength(4);
  for (const [index, next] of sequences.slice(1).entries()) expect(next).toBeGreaterThan(sequences[index]);
  expect(s.server.requests.map(({ headers }) => headers['lastword-entity'])).toEqual(['x', 'x', 'x', 'x']);
});

test('the sequence keeps rising from a store that knows nothing of earlier requests, as after a restore', async () => {
  const lost = await httpStage({ fence: true });
  for (const version of [1, 2, 3]) {
    await lost.complete(version);
    await lost.answer(version, 200);
  }
  const restored = await httpStage({ fence: true });
  await restored.advance(1);
  await restored.complete(4);
  expect(sequenceOf(await restored.server.request(1))).toBeGreaterThan(sequenceOf(lost.server.requests[2]));
});

test('any entity reaches the receiver intact, and adds no header of its own', async () => {
  const s = await httpStage({ fence: true });
  const entity = '注文 100%\r\nX-Extra: 1';
  await s.complete(1, { entity });
  const { headers } = await s.server.request(1);
  expect(decodeURIComponent(headers['lastword-entity'])).toBe(entity);
  expect(headers).not.toHaveProperty('x-extra');
});

test.each([
  ['without fence', {}, 'x'],
  ['without an entity', { fence: true }, undefined],
])('a request %s has no fence headers', async (_, settings, entity) => {
  const s = await httpStage(settings);
  await s.send('A', { entity });
  const { headers } = await s.server.request(1);
  expect(Object.keys(headers).filter((name) => /^lastword-(entity|sequence)$/.test(name))).toEqual([]);
});
