import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { receiver } from '../support/receiver.js';
import { run } from './command.js';
import { project, SERVE, serve } from './project.js';

const read = (cwd, name) => readFileSync(join(cwd, name), 'utf8');

async function initialised(files = {}) {
  const cwd = project(files);
  expect(await run(['init'], { cwd })).toMatchObject({ code: 0, stderr: '' });
  return cwd;
}

test.each(['{"type":"module"}', '{"type":"commonjs"}', '{}'])(
  'with the package.json %s, init and serve deliver a first message, and print a link that signs in',
  async (manifest) => {
    const { printed, stop } = await serve(await initialised({ 'package.json': manifest }), [], {});
    await printed(/The mock CRM got \{"id":1,"revision":1\}\nThe first message is delivered\./);
    const [, url, token] = await printed(/^ {2}(\S+)\/#token=(\S+)\n/m);
    expect((await connect({ url, token }).stats()).crm.delivered).toBe(1);
    expect(await stop('SIGINT')).toMatchObject({ code: 0, stderr: '' });
  },
);

test('it says what it wrote and what to do next, and a second run changes nothing', async () => {
  const cwd = project({});
  expect((await run(['init'], { cwd })).stdout).toMatch(
    /^Wrote mock-crm\.mjs.*\nWrote lastword\.config\.mjs.*\nAdded lastword-data\/.*\n\n.*\n {2}npx lastword serve\n/,
  );
  expect(await run(['init'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Kept mock-crm\.mjs.*\nKept lastword\.config\.mjs.*\n\nNext/),
  });
  expect(read(cwd, '.gitignore')).toBe('lastword-data/\n');
});

test.each([
  ['dist', 'dist\nlastword-data/\n'],
  ['dist\n', 'dist\nlastword-data/\n'],
  ['lastword-data/\r\ndist\r\n', 'lastword-data/\r\ndist\r\n'],
])('a .gitignore of %j keeps its lines', async (before, after) => {
  expect(read(await initialised({ '.gitignore': before }), '.gitignore')).toBe(after);
});

test.each(['lastword.config.mjs', 'lastword.config.js', 'mock-crm.mjs', 'lastword-data/CURRENT'])(
  "beside a %s of the user's, it writes nothing and says why",
  async (file) => {
    const cwd = project({ [file]: 'mine' });
    const before = readdirSync(cwd);
    expect(await run(['init'], { cwd })).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(`because ${file.split('/')[0]} exists already`),
    });
    expect(readdirSync(cwd)).toEqual(before);
    expect(read(cwd, file)).toBe('mine');
  },
);

test('a second serve is refused while the first runs, and afterwards does not repeat the first message', async () => {
  const cwd = await initialised();
  const first = await serve(cwd);
  await first.printed(/is delivered/);
  expect(await run(SERVE, { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already open in another process'),
  });
  await first.stop('SIGINT');

  const second = await serve(cwd);
  await second.printed(/The first message, from an earlier run, is delivered/);
  expect((await second.stop()).stdout).not.toContain('The mock CRM got');
});

test('Ctrl-C stops it while the first message waits for the mock, and the next run delivers that', async () => {
  const cwd = await initialised({ 'crm.down': '' });
  const first = await serve(cwd);
  await first.printed(/is retrying/);
  expect(await first.stop('SIGINT')).toMatchObject({ code: 0, stderr: '' });

  rmSync(join(cwd, 'crm.down'));
  const { client, printed } = await serve(cwd);
  await printed(/from an earlier run, is delivered/);
  expect((await client.stats()).crm.delivered).toBe(1);
});

test('the mock is reached directly where HTTP_PROXY is set', async () => {
  const proxy = await receiver((_, response) => void response.writeHead(403).end());
  const { printed } = await serve(await initialised(), [], { env: { HTTP_PROXY: proxy.url } });
  expect((await printed(/The first message is (\w+)\./))[1]).toBe('delivered');
});

test("the config's own advice turns it into a real one", async () => {
  const [cwd, crm] = [await initialised(), await receiver()];
  const config = read(cwd, 'lastword.config.mjs')
    .replace(/^.*\/\/ mock.*\n/gm, '')
    .replace('mockUrl', `'${crm.url}'`);
  writeFileSync(join(cwd, 'lastword.config.mjs'), config);
  rmSync(join(cwd, 'mock-crm.mjs'));

  const { client } = await serve(cwd);
  await client.call('crm', { id: 4711, revision: 2 });
  expect((await client.list()).items).toMatchObject([{ entity: '4711', version: '2', state: 'delivered' }]);
});
