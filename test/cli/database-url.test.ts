import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openBroker } from '../../src/index.js';
import { stocked } from '../store/files.js';
import { run } from './command.js';
import { projectWith } from './project.js';

// None of these gets as far as connecting.
const URL_GIVEN = 'postgres://app:hush hush@127.0.0.1/shop';

test.each([
  [['check', URL_GIVEN], 'takes no database URL'],
  [['check', 'data', '--salvage', URL_GIVEN], 'takes no database URL'],
  [['backup', URL_GIVEN], 'takes no database URL'],
  [['serve', '--config', URL_GIVEN], 'takes no database URL'],
  [['serve', URL_GIVEN], 'too many arguments'],
  [[URL_GIVEN], "unknown command '<database URL>'"],
  [['serve', `--databse=${URL_GIVEN}`], "unknown option '--databse=<database URL>'"],
  [['serve', '--port', URL_GIVEN], 'Expected a whole number'],
  [['serve', '--database', `jdbc:${URL_GIVEN}`], '--database must start with postgres://'],
  [['serve', '--database', 'env:WRONG'], 'WRONG must start with postgres://'],
  [['serve', '--database', 'env:UNSET'], 'The variable UNSET is not set'],
  [['serve', '--schema', 'outbox'], 'Give --database too'],
  [['copy', URL_GIVEN], "missing required argument 'to'"],
  [['copy', 'a', 'b', URL_GIVEN], 'too many arguments'],
  [['copy', 'data', 'postgress://app:hush@127.0.0.1/shop'], '<to> must be a folder, a URL'],
  [['copy', 'data', 'app:hush@127.0.0.1/shop'], '<to> must be a folder, a URL'],
  [['copy', 'host=127.0.0.1 password=hush', 'data'], '<from> must be a folder, a URL'],
  [['copy', 'data', 'new', '--schema', 'outbox'], '--schema needs a database'],
])('%j exits with 2, shows no password and makes no folder', async (args, expected) => {
  const cwd = projectWith('');
  const files = readdirSync(cwd);
  const { code, stdout, stderr } = await run(args, { cwd, env: { WRONG: 'mysql://app:hush@127.0.0.1' } });
  expect([code, stderr]).toEqual([2, expect.stringContaining(expected)]);
  expect(stdout + stderr).not.toContain('hush');
  expect(readdirSync(cwd)).toEqual(files);
});

test('a database URL is refused as a path, and is not quoted', async () => {
  const problem = 'path: expected the path of a folder, and not a database URL.';
  expect(await run(['serve'], { cwd: projectWith(`path: '${URL_GIVEN}'`) })).toMatchObject({
    code: 2,
    stderr: `lastword: lastword.config.js: ${problem}\n`,
  });
  for (const path of [URL_GIVEN, new URL(URL_GIVEN)])
    await expect(openBroker({ path, destinations: {} })).rejects.toMatchObject({
      message: `openBroker(): ${problem}`,
    });
});

test('commands that need no database load no PostgreSQL code', async () => {
  const report = `process.on('exit', () => console.error(Object.keys(require.cache).join()))`;
  const cwd = projectWith('', { 'report.cjs': report });
  const { path } = await stocked(1);
  for (const args of [['--help'], ['copy', path, 'new']]) {
    const { code, stderr } = await run(args, { cwd, env: { NODE_OPTIONS: '--require ./report.cjs' } });
    expect([code, stderr]).toEqual([0, expect.stringContaining('report.cjs')]);
    expect(stderr).not.toMatch(/node_modules[\\/]pg/);
  }
});
