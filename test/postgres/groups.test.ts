import { expect, test } from 'vitest';
import { group, handler } from '../../src/index.js';
import { range } from '../support/steps.js';
import { expectStockedGroup, stockGroup, withGroup } from '../support/stocked-group.js';
import { moved, newFolder, newSchema, openAt } from './copy-support.js';
import { connect } from './support.js';

test.each([
  ['into PostgreSQL', newFolder, 1, newSchema, 3],
  ['out of PostgreSQL', newSchema, 3, newFolder, 1],
])('a copy %s has a group and its members whole', async (_, source, before, target, after) => {
  const place = source();
  const broker = await openAt(place, withGroup(before));
  await stockGroup(broker);
  await broker.close();
  await expectStockedGroup(await openAt(await moved(place, target()), withGroup(after)));
});

test('replicas share the members, and a batch reaches all of them', async () => {
  const [place, seen] = [newSchema(), new Set()];
  const join = (replica) => {
    const run = ({ destination, body }) => {
      if (body === 'counted') seen.add(destination);
      return replica;
    };
    return openAt(place, { hooks: group({ resolve: () => handler(run), partitions: 4 }) });
  };
  const [broker] = [await join('a'), await join('b')];
  const names = range(1, 20).map((key) => `hooks/${key}`);
  const deliverers = async () =>
    new Set(await Promise.all(names.map(async (name) => (await broker.call(name, 'x')).text()))).size;
  await expect.poll(deliverers, { timeout: 30_000 }).toBe(2);
  await broker.sendMany(
    names.flatMap((destination) => range(1, 5).map((entity) => ({ destination, body: 'counted', entity }))),
  );
  await broker.idle();
  expect([...seen.keys()].sort()).toEqual(names.toSorted());
});

test('SQL and transactions reach members in order, and one that is unknown or full holds up no other', async () => {
  const [place, seen] = [newSchema(), []];
  const member = handler(({ destination, body }) => void seen.push([destination, body.n]), {
    entity: 'id',
    ordering: 'fifo',
  });
  const hooks = group({
    resolve: (key) => (key === 'nobody' ? undefined : member),
    partitions: 3,
    maxBacklog: 4,
  });
  const broker = await openAt(place, { hooks });
  await broker.destination('hooks/full').pause();
  const transaction = await connect(place.url);
  const fromSql = async (name, n) =>
    (
      await transaction.query(`select ${place.schema}.send($1, $2::text) as id`, [
        name,
        JSON.stringify({ id: 1, n }),
      ])
    ).rows[0].id;
  await transaction.query('begin');
  for (const n of range(1, 6)) await fromSql('hooks/full', n);
  const [unknown, wholeGroup] = [await fromSql('hooks/nobody', 0), await fromSql('hooks', 0)];
  await fromSql('hooks/é/1', 1);
  await broker.send('hooks/é/1', { id: 1, n: 2 }, { transaction });
  await transaction.query('commit');
  await broker.call('hooks/é/1', { id: 1, n: 3 });

  expect(seen).toEqual(range(1, 3).map((n) => ['hooks/é/1', n]));
  for (const id of [unknown, wholeGroup])
    expect((await broker.settled(id)).fault).toMatchObject({ kind: 'refused', code: 'unknown_destination' });
  expect(await broker.destination('hooks/full').stats()).toMatchObject({ pending: 6 });
  const { rows } = await transaction.query(
    `select distinct destination from ${place.schema}.messages order by 1`,
  );
  expect(rows.map(({ destination }) => destination)).toEqual([
    'hooks',
    'hooks/full',
    'hooks/nobody',
    'hooks/é/1',
  ]);
});
