// The docs' own test checks that each program exits. These check that it prints what its page says.
import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { cells, run } from '../cli/command.js';
import { project, serve } from '../cli/project.js';
import { blocksOf, examplesOf, root } from '../docs/pages.js';

const pageOf = (name) => `docs/how-to/${name}.md`;
const programOf = (name) => examplesOf(pageOf(name))[0].code;
const codeOf = (name, language) =>
  blocksOf(pageOf(name))
    .filter((block) => block.language === language)
    .map(({ code }) => code)
    .join('');

function projectOf(name) {
  const cwd = project({ 'program.mjs': programOf(name) });
  symlinkSync(
    join(root, 'node_modules/@opentelemetry'),
    join(cwd, 'node_modules/@opentelemetry'),
    'junction',
  );
  return cwd;
}

async function outputOf(name, cwd = projectOf(name)) {
  const { stdout } = await promisify(execFile)(process.execPath, ['program.mjs'], {
    cwd,
    env: {},
    timeout: 25_000,
  });
  return stdout;
}

test.each(['alerts', 'customer-webhooks', 'migrate', 'search-index'])(
  'the program of %s prints what the page shows',
  async (name) => {
    expect(await outputOf(name)).toBe(codeOf(name, 'text'));
  },
);

test.each([
  ['migrate', codeOf('migrate', 'text')],
  ['search-index', codeOf('search-index', 'text').replace(/^PUT .*\n/, '')],
])('a second run of the program of %s prints what the page leads one to expect', async (name, output) => {
  const cwd = projectOf(name);
  await outputOf(name, cwd);
  expect(await outputOf(name, cwd)).toBe(output);
});

test('the program of tracing prints three spans of one trace', async () => {
  const output = await outputOf('tracing');
  const valuesOf = (field) =>
    [...output.matchAll(new RegExp(`^  ${field}: '(.+)'`, 'gm'))].map(([, value]) => value);
  expect(valuesOf('name').sort()).toEqual(['checkout', 'process crm', 'send crm']);
  expect(new Set(valuesOf('traceId')).size).toBe(1);
});

test('the config of relay-sap-orders is served, and delivers only the newer of the orders on the page', async () => {
  // The requests are read out of the commands, since a shell and curl may not be installed.
  const commands = codeOf('relay-sap-orders', 'sh');
  const env = Object.fromEntries(
    [...commands.matchAll(/(\w+_TOKEN)=(\S+)/g)].map(([, name, value]) => [name, value]),
  );
  const [, stamps, path, envelope] = commands.match(/stamp in ([\d ]+);.*:7447(\S+).* -d "(.+)"/s);
  const headers = [...commands.matchAll(/-H '([\w-]+): (.+?)'/g)].map(([, name, value]) => [name, value]);
  headers.push(['authorization', `Basic ${btoa(`erp:${env.ERP_TOKEN}`)}`]);

  const cwd = project({ 'lastword.config.mjs': programOf('relay-sap-orders') });
  const { url, stop } = await serve(cwd, [], { env });
  for (const stamp of stamps.split(' ')) {
    const response = await fetch(url + path, {
      method: 'POST',
      headers,
      body: envelope.replace('$stamp', stamp),
    });
    expect(response.status).toBe(202);
  }
  await connect({ url, token: env.LASTWORD_TOKEN }).idle();

  const { stdout } = await run(['ls', '--url', url], { env });
  expect(cells(stdout).map((row) => row.slice(2, 5))).toEqual([
    ['ENTITY', 'VERSION', 'STATE'],
    ['004711', '20260403090000123', 'superseded'],
    ['004711', '20260403100000', 'delivered'],
  ]);
  expect((await stop()).code).toBe(0);
});
