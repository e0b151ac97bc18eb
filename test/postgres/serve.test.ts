import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { handler } from '../../src/index.js';
import { schemaSql } from '../../src/store/postgres/schema.js';
import { run, start, values } from '../cli/command.js';
import { env, project, projectWith, SERVE, serve } from '../cli/project.js';
import { stocked } from '../store/files.js';
import { open } from '../support/broker.js';
import { contentsAt } from './copy-support.js';
import { connect, databaseUrl, freshSchema, pooledUrl, sql } from './support.js';

const CRM = `destinations: { crm: handler(() => 'ok') }`;
const SECRET = 'hush-hush';
const withVariable = (url = databaseUrl()) => ({ env: { ...env, LASTWORD_DATABASE_URL: url } });
const countIn = async (schema) => (await sql(`select from ${schema}.records`)).length;

test.each([
  ['--database', () => [['--database', databaseUrl()], { env }]],
  ['--database env:NAME', () => [['--database', 'env:DB'], { env: { ...env, DB: pooledUrl() } }]],
  ['LASTWORD_DATABASE_URL', () => [[], withVariable()]],
])("%s takes the place of the config's path", async (_name, how) => {
  const [cwd, schema, [args, options]] = [projectWith(CRM), freshSchema(), how()];
  const { client, stop } = await serve(cwd, [...args, '--schema', schema], options);
  await client.call('crm', 'x');
  expect(await stop()).toMatchObject({ code: 0, stderr: '' });
  expect([await countIn(schema), existsSync(join(cwd, 'data'))]).toEqual([1, false]);
});

test("a config's store wins over the variable, and has its own schema", async () => {
  const schema = freshSchema();
  const cwd = project({
    'lastword.config.js': `import { handler } from 'lastword';
      import { postgres } from 'lastword/postgres';
      export default { store: postgres({ url: '${databaseUrl()}', schema: '${schema}' }), ${CRM} };`,
  });
  const { client, stop } = await serve(cwd, [], withVariable('not a URL'));
  await client.call('crm', 'x');
  await stop();
  expect(await countIn(schema)).toBe(1);
  expect(await run([...SERVE, '--schema', 'other'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Give postgres() its schema in lastword.config.js'),
  });
});

test('the variable is refused beside a path that holds a store, which copy then moves', async () => {
  const [cwd, schema] = [projectWith(CRM), freshSchema()];
  const { path, ids } = await stocked(2, { path: join(cwd, 'data') });
  const options = { cwd, ...withVariable() };
  expect(await run([...SERVE, '--schema', schema], options)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`run "lastword copy ${path} env:LASTWORD_DATABASE_URL"`),
  });

  const { code, stdout } = await run(
    ['copy', 'data', 'env:LASTWORD_DATABASE_URL', '--schema', schema],
    options,
  );
  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining('Copied to the database:\n  2 messages (2 pending)\n'),
  ]);
  const { client, stop } = await serve(cwd, ['--database', databaseUrl(), '--schema', schema]);
  await client.destination('crm').resume();
  expect((await client.settled(ids[1])).state).toBe('delivered');
  await client.settled(ids[0]);
  expect((await stop()).stdout).toContain(`Warning: --database takes the place of the store at ${path}`);

  const back = await run(['copy', pooledUrl(), 'back', '--schema', schema, '--json'], { cwd });
  expect(values(back.stdout)).toEqual([
    {
      messages: 2,
      states: { delivered: 2 },
      entities: 0,
      idempotencyKeys: 0,
      schedules: 0,
      transitions: 6,
      seq: 6,
    },
  ]);
});

test('no broker can open a folder during its copy, and a copy that is killed can be run again', async () => {
  const [source, target] = [await stocked(3), { url: databaseUrl(), schema: freshSchema() }];
  const args = ['copy', source.path, target.url, '--schema', target.schema];
  const client = await connect();
  await client.query(schemaSql(target.schema));
  // The journal is written last, so the copy stops with its messages written.
  await client.query(`begin; lock table ${target.schema}.journal`);
  const { child, ended } = start(args, { env: { TMPDIR: project({}) } });
  const waiters = `select from pg_locks where not granted and relation = '${target.schema}.journal'::regclass`;
  await expect.poll(async () => (await sql(waiters)).length, { timeout: 20_000 }).toBe(1);
  await expect(open({ crm: handler(() => {}) }, { path: source.path })).rejects.toMatchObject({
    code: 'store_locked',
  });
  child.kill('SIGKILL');
  await ended;
  await client.query('rollback');

  expect(await countIn(target.schema)).toBe(0);
  expect(await run(args)).toMatchObject({ code: 0, stderr: '' });
  expect(await contentsAt(target)).toEqual(await contentsAt(source));
});

/** The address of a server that drops every connection. */
async function deadEnd() {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test.each([
  [
    'a wrong password',
    () => Object.assign(new URL(databaseUrl()), { password: SECRET }).href,
    'Check the user and the password',
  ],
  [
    'a server that is not PostgreSQL',
    async () => `postgres://app:${SECRET}@${await deadEnd()}/shop`,
    'of PostgreSQL at 127.0.0.1:',
  ],
  [
    'a slash in the password',
    async () => `postgres://app:x/${SECRET}@${await deadEnd()}/shop`,
    'percent-encoded',
  ],
  ['a bad port', () => `postgres://app:${SECRET}@127.0.0.1:port/shop`, 'percent-encoded'],
])('%s gives a clear error without the password', async (_name, urlOf, expected) => {
  const [url, cwd, { path }] = [await urlOf(), projectWith(CRM), await stocked(1)];
  const files = readdirSync(cwd);
  for (const [args, options] of [
    [[...SERVE, '--database', url]],
    [[...SERVE, '--json'], withVariable(url)],
    [['copy', url, 'new']],
    [['copy', path, url]],
  ]) {
    const { code, stdout, stderr } = await run(args, { cwd, ...options });
    expect([code > 0, stdout, stderr]).toEqual([true, '', expect.stringContaining(expected)]);
    expect(stderr).not.toContain(SECRET);
  }
  expect(readdirSync(cwd)).toEqual(files);
});
