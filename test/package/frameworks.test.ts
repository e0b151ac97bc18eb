// Builds and runs the recipes of docs/how-to/frameworks.md. apps/ holds the rest of each project.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { isClaim } from '../../src/store/level/owner.js';
import { read } from '../docs/pages.js';
import { receiver } from '../support/receiver.js';
import { env, npmInstall, root, run, tarball } from './install.js';

// Each test installs and builds a project.
const TIMEOUT_MS = 600_000;
vi.setConfig({ testTimeout: TIMEOUT_MS });

let scratch: string;
let packed: string;

beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), 'lastword-frameworks-'));
  packed = await tarball(scratch);
});
afterAll(() => rm(scratch, { recursive: true, force: true }));

/** The code blocks under a heading, each with the file that its first line names. */
function recipeOf(heading) {
  const sections = read('docs/how-to/frameworks.md').split(/^## /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`));
  const blocks = [...section.matchAll(/^```\w+\n(.*?)^```/gms)];
  expect(blocks).not.toEqual([]);
  return blocks.map(([, code]) => [/^\/\/ (\S+)\n/.exec(code)[1], code]);
}

/** Installs the project in apps/`name`, with the recipe under `heading` pointed at a receiver of the test's. */
async function project(name, heading) {
  const [app, crm] = [join(scratch, name), await receiver()];
  await cp(join(root, 'test', 'package', 'apps', name), app, { recursive: true });
  for (const [file, code] of recipeOf(heading)) {
    await mkdir(dirname(join(app, file)), { recursive: true });
    await writeFile(join(app, file), code.replaceAll('https://crm.example', crm.url));
  }
  // NestJS has an install script that calls a web service.
  await npmInstall(app, '--ignore-scripts', packed);
  return { app, crm, node: (...args) => run(app, process.execPath, ...args) };
}

/** Starts a server, and resolves once it has printed its address. */
async function start(app, ...args) {
  const server = spawn(process.execPath, args, { cwd: app, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(server, 'exit');
  const stop = (signal) => server.kill(signal) && exited;
  onTestFinished(() => stop('SIGKILL'));
  for await (const line of createInterface(server.stdout)) {
    const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? [];
    if (url) return { url, stop };
  }
  throw new Error(`The server ended with ${await exited} before it listened`);
}

/** A script that leaves a message undelivered, as an earlier run of the app might. */
const LEAVE_BACKLOG = `
  import { handler, openBroker, retryAfter } from 'lastword';
  const broker = await openBroker({ path: 'data/broker', destinations: { crm: handler(() => retryAfter(1000)) } });
  await broker.send('crm', { id: 'old' });
  await broker.close();`;

/** The backlog has to arrive before the server is asked for anything. */
async function expectDelivery(crm, url) {
  expect((await crm.request(1)).body).toBe('{"id":"old"}');
  const response = await fetch(`${url}/orders`, { method: 'POST', body: '{"id":"new"}' });
  expect(await response.json()).toMatchObject({ duplicate: false });
  expect((await crm.request(2)).body).toBe('{"id":"new"}');
}

test('Next.js builds without opening the store, resumes at its start, and shares one broker', async () => {
  const { app, crm, node } = await project('next', 'Next.js');
  const next = 'node_modules/next/dist/bin/next';
  // Otherwise the build may ask a web service for security advisories.
  const config = join(app, 'next.config.ts');
  const offline = 'export default { experimental: { agentUpgrade: false },';
  await writeFile(config, (await readFile(config, 'utf8')).replace('export default {', offline));

  await node(next, 'build');
  expect(existsSync(join(app, 'data'))).toBe(false);

  await node('--input-type=module', '--eval', LEAVE_BACKLOG);
  const { url, stop } = await start(app, next, 'start', '--hostname', '127.0.0.1', '--port', '0');
  await expectDelivery(crm, url);
  expect(await (await fetch(url)).text()).toContain('Destinations: crm');
  await stop('SIGTERM');
});

test('NestJS compiles to CommonJS, resumes at its start, and closes the broker on SIGTERM', async () => {
  const { app, crm, node } = await project('nest', 'NestJS');
  const tsc = 'node_modules/typescript/bin/tsc';
  const entryPoints = Object.keys(manifest.exports).filter((path) => !path.endsWith('.json'));
  const imports = entryPoints.map(
    (path, index) => `export * as entry${index} from 'lastword${path.slice(1)}';`,
  );
  await writeFile(join(app, 'src', 'entry-points.ts'), imports.join('\n'));
  await cp(join(root, 'test', 'package', 'consumer', 'types.cts'), join(app, 'src', 'types.ts'));
  // Projects that were made before NestJS 11 have these settings, under which tsc does not read `exports`.
  await node(tsc, '--noEmit', '--module', 'commonjs', '--target', 'es2021');
  await node(tsc);

  await node('--input-type=module', '--eval', LEAVE_BACKLOG);
  const { url, stop } = await start(app, 'dist/main.js');
  await expectDelivery(crm, url);

  const claims = async () =>
    (await readdir(join(app, 'data'), { recursive: true })).filter((file) => isClaim(basename(file)));
  expect(await claims()).toHaveLength(1);
  await stop('SIGTERM');
  expect(await claims()).toEqual([]);
});

test('Jest tests a CommonJS project', async () => {
  const { app, node } = await project('jest', 'Jest');
  for (const file of ['require.cjs', 'tour.cjs', 'tour.json'])
    await cp(join(root, 'test', 'package', 'consumer', file), join(app, file));
  const flags = [
    '--json',
    '--runInBand',
    '--no-watchman',
    '--cacheDirectory=../jest-cache',
    `--testTimeout=${TIMEOUT_MS}`,
  ];
  const { stdout } = await node('node_modules/jest/bin/jest.js', ...flags);
  expect(JSON.parse(stdout)).toMatchObject({ numTotalTests: 2, numPassedTests: 2 });
});
