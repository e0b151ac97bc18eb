import { expect, onTestFinished, test } from 'vitest';
import { execute, startPostgres } from './servers.js';
import { connect, databaseUrl, pooledUrl } from './support.js';

test('PgBouncer leads to the same database, and keeps no session', async () => {
  const identity = 'select current_user, current_database()';
  expect(await execute(pooledUrl(), identity)).toEqual(await execute(databaseUrl(), identity));

  const [first, second] = [await connect(pooledUrl()), await connect(pooledUrl())];
  await Promise.all([first.query('begin'), second.query('begin')]);
  await Promise.all([first.query('commit'), second.query('commit')]);
  const backend = async () => (await first.query('select pg_backend_pid() as pid')).rows[0].pid;
  expect(await backend()).not.toBe(await backend());
});

test('a throwaway server has an ordinary role, and keeps its rows through a crash and a pause', async () => {
  const server = await startPostgres();
  onTestFinished(server.stop);
  await execute(server.url, 'create table kept as select rolsuper from pg_roles where rolname = user');

  await server.restart('immediate');
  await server.pause();
  await expect(execute(server.url, 'select')).rejects.toThrow('ECONNREFUSED');
  await server.resume();

  expect(await execute(server.url, 'table kept')).toEqual([{ rolsuper: false }]);
});
