import { expect, test } from 'vitest';
import { handler, http } from '../../src/index.js';
import { transition } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { cells, lines, served, values } from './command.js';

const HOUR = 3_600_000;

/** `crm` throws the body at each first attempt, and `erp` asks for a day's pause at its first request. */
async function troubled(entities = ['a']) {
  let requests = 0;
  const { url } = await receiver(() =>
    ++requests > 1 ? 200 : { status: 429, headers: { 'retry-after': '86400' } },
  );
  const answer = ({ attempt, body }) => (attempt === 1 ? Promise.reject(new Error(body)) : 'ok');
  const server = await served(
    {},
    { crm: handler(answer, { retry: { delayMs: HOUR } }), erp: http({ url }), mail: handler(() => {}) },
  );
  const { broker } = server;
  broker.on('warning', () => {});
  const ids = [];
  for (const entity of entities) ids.push((await broker.send('crm', 'No\n\x1b[2Jdatabase', { entity })).id);
  const held = (await broker.send('erp', 'x')).id;
  await transition(broker, { state: 'retrying' }, entities.length + 1);
  const stick = (name) =>
    new Promise((resolve) => broker.on('stuck', resolve).destination(name).configure({ stuckAfterMs: 1 }));
  const states = (...given) => Promise.all(given.map(async (id) => (await broker.get(id)).state));
  return { ...server, ids, held, stick, states };
}

const timeless = (text) => text.replace(/just now|[\d.]+m?s ago/g, 'lately').replace(/\b[\d.]+m?s\b/g, '1s');

test('stats shows health, what is stuck and the last failure, whose text stays text', async () => {
  const { lastword, stick } = await troubled(['a\x1b[31m']);
  await stick('crm');
  await stick('erp');
  const [table, ...notes] = timeless((await lastword(['stats'])).stdout)
    .trimEnd()
    .split('\n\n');
  expect(
    cells(`${table}\n`)
      .slice(1)
      .map((row) => row.join(' ')),
  ).toEqual([
    'crm failing 0 0 1 0 0 0 0 0 1s 1',
    'erp held 0 0 1 0 0 0 0 0 1s all',
    'mail ok 0 0 0 0 0 0 0 0',
  ]);
  expect(notes.map((note) => note.split('\n'))).toEqual([
    [
      'crm',
      '  Stuck         1 entity, which "lastword stuck" names',
      expect.stringMatching(/^ {2}Last failure {2}lately, \w+: No \\u001b\[2Jdatabase$/),
      '  Last success  never',
    ],
    [
      'erp',
      '  Stuck         the whole destination, for 1s',
      expect.stringMatching(
        /^ {2}Held {10}by a Retry-After that ends in (24h|1d), or on "lastword retry-now"$/,
      ),
      expect.stringContaining('  Last failure  lately, HTTP 429'),
      '  Last success  never',
    ],
  ]);
});

test('stats says that a breaker is open', async () => {
  const { lastword } = await troubled(Array.from({ length: 20 }, (_, n) => `order-${n}`));
  expect(lines((await lastword(['stats'])).stdout)).toContain('  Breaker       open');
});

test('stuck lists the alerts that stand, as a table or as JSON', async () => {
  const { lastword, stick, broker } = await troubled(['a\x1b[31m']);
  expect(await lastword(['stuck'])).toMatchObject({ code: 0, stdout: '', stderr: 'Nothing is stuck.\n' });
  await stick('crm');
  await stick('erp');
  expect(cells(timeless((await lastword(['stuck'])).stdout))).toEqual([
    ['DESTINATION', 'STUCK', 'FOR', 'LAST FAILURE'],
    ['crm', 'entity a\\u001b[31m', '1s', expect.stringContaining('No \\u001b[2Jdatabase')],
    ['erp', 'all', '1s', expect.stringContaining('HTTP 429')],
  ]);
  expect(values((await lastword(['stuck', '--json'])).stdout)).toEqual(await broker.stuck());
  expect(await lastword(['stuck', '--limit', '0'])).toMatchObject({ code: 2 });
});

test('stuck says so if it has left some out', async () => {
  const { lastword, broker } = await served();
  broker.on('warning', () => {});
  for (const entity of ['bad1', 'bad2', 'good'])
    await broker.settled((await broker.send('plain', 'x', { entity })).id);
  await new Promise((resolve) =>
    broker
      .on('stuck', ({ entity }) => entity === 'bad2' && resolve())
      .destination('plain')
      .configure({ stuckAfterMs: 1 }),
  );
  const { stdout, stderr } = await lastword(['stuck', '--limit', '1', '--json']);
  expect([values(stdout).length, stderr]).toEqual([1, 'There are more: raise --limit.\n']);
  expect((await lastword(['stuck', '--limit', '2'])).stderr).toBe('');
});

test('retry-now takes ids or a filter, and leaves the other messages waiting', async () => {
  const { lastword, broker, ids, held, states } = await troubled(['a', 'b', 'c']);
  expect(await lastword(['retry-now'])).toMatchObject({ code: 2 });
  expect(await lastword(['retry-now', ids[0], '-d', 'crm'])).toMatchObject({ code: 2 });
  expect(await lastword(['retry-now', ids[0], 'nope'])).toMatchObject({
    code: 1,
    stdout: '1 message retried now, 1 refused.\n',
  });
  expect(values((await lastword(['retry-now', '-d', 'crm', '-e', 'b', '--json'])).stdout)).toEqual([
    { count: 1, refused: 0 },
  ]);
  await Promise.all(ids.slice(0, 2).map((id) => broker.settled(id)));
  expect(await states(...ids, held)).toEqual(['delivered', 'delivered', 'retrying', 'retrying']);
});

test("retry-now lifts a destination's Retry-After, even while nothing waits there", async () => {
  const { lastword, broker, ids, held, states } = await troubled();
  await broker.cancel(held);
  expect(await lastword(['retry-now', '-d', ''])).not.toMatchObject({ code: 0 });
  expect(await lastword(['retry-now', '-d', 'erp'])).toMatchObject({ code: 0, stdout: 'erp retries now.\n' });
  expect((await broker.call('erp', 'x')).status).toBe(200);
  expect(await states(...ids)).toEqual(['retrying']);
});

test('retry-now --all takes every destination, and leaves a pause standing', async () => {
  const { lastword, broker, ids, held, states } = await troubled();
  await broker.destination('crm').pause();
  expect(lines((await lastword(['retry-now', '--all'])).stdout)).toEqual([
    'crm retries as soon as it is resumed.',
    'erp retries now.',
    'mail retries now.',
  ]);
  await broker.settled(held);
  expect(await states(...ids, held)).toEqual(['retrying', 'delivered']);
  await broker.destination('crm').resume();
  expect((await broker.settled(ids[0])).state).toBe('delivered');
});

test("retry-now takes a destination's name, as pause does", async () => {
  const { lastword, broker, held } = await troubled();
  expect(await lastword(['retry-now', 'erp', '-d', 'crm'])).toMatchObject({ code: 2, stdout: '' });
  expect((await lastword(['retry-now', 'erp'])).stdout).toBe('erp retries now.\n');
  expect((await broker.settled(held)).state).toBe('delivered');
});
