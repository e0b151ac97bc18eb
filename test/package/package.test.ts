import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { linksOf, pages } from '../docs/pages.js';
import TOUR from './consumer/tour.json' with { type: 'json' };
import { env, gitUrl, installApp, root, run, tarball } from './install.js';

describe.each([
  ['a tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s', (_, publish) => {
  let scratch: string;
  let app: string;
  const node = (...args) => run(app, process.execPath, ...args);
  const tour = async (script) => JSON.parse((await node(script)).stdout);

  beforeAll(async () => {
    scratch = await mkdtemp(join(tmpdir(), 'lastword-package-'));
    app = await installApp(scratch, await publish(scratch));
  });
  afterAll(() => rm(scratch, { recursive: true, force: true }));

  test('it holds a fresh build, its manual, its examples, its licence and nothing else', async () => {
    const installed = join(app, 'node_modules', 'lastword');
    const files = (await readdir(installed)).filter((name) => name !== 'node_modules');
    expect(files.sort()).toEqual([
      'CHANGELOG.md',
      'LICENSE',
      'README.md',
      'dist',
      'docs',
      'examples',
      'package.json',
    ]);
    expect((await readdir(join(installed, 'dist'))).sort()).toEqual(['console', 'machines', 'src']);
  });

  test('every link of its pages leads to a file that it holds', async () => {
    const installed = join(app, 'node_modules', 'lastword');
    const examples = (await readdir(join(installed, 'examples'), { recursive: true }))
      .filter((file) => file.endsWith('.md'))
      .map((file) => join('examples', file));
    const targets = [...pages, ...examples, 'CHANGELOG.md'].flatMap((page) =>
      linksOf(page).map((link) => join(dirname(page), link.split('#')[0])),
    );
    expect(targets.filter((target) => !existsSync(join(installed, target)))).toEqual([]);
  });

  test('an example runs where it is installed', async () => {
    await node('node_modules/lastword/examples/search-index.js');
  });

  // An app resolves its own version of Zod, which can be newer than the lockfile's.
  test('an option that has several forms is refused with all of them', async () => {
    await expect(node('-e', "require('lastword').http({ url: undefined })")).rejects.toThrow(
      'url: expected a URL, or a function of the message, but it is undefined.',
    );
  });

  test.each(['import.mjs', 'require.cjs'])(
    'every entry point and the console work from %s',
    async (script) => {
      expect(await tour(script)).toEqual(TOUR);
    },
  );

  test.each([
    ['import.mjs', 'esm', 'mjs'],
    ['import.mjs', 'cjs', 'cjs'],
    ['require.cjs', 'cjs', 'cjs'],
  ])('they work from %s bundled as %s, with lastword external', async (script, format, extension) => {
    const outfile = join(app, 'out', `${script}.${extension}`);
    const { warnings } = await build({
      entryPoints: [join(app, script)],
      outfile,
      format,
      bundle: true,
      platform: 'node',
      external: ['lastword'],
    });
    expect(warnings).toEqual([]);
    expect(await tour(outfile)).toEqual(TOUR);
  });

  test('the client bundles for a browser with nothing external', async () => {
    const { warnings, outputFiles } = await build({
      stdin: { contents: "export { connect } from 'lastword/client'", resolveDir: app },
      bundle: true,
      format: 'esm',
      platform: 'browser',
      write: false,
    });
    expect(warnings).toEqual([]);
    expect(outputFiles[0].text).not.toMatch(/["']node:/);
  });

  test.each([
    ['an ES module', 'types.mts', '--module nodenext'],
    ['CommonJS', 'types.cts', '--module nodenext'],
    ['a bundler', 'types.mts', '--module preserve --moduleResolution bundler --lib es2022'],
    ['a browser', 'browser.mts', '--module preserve --moduleResolution bundler --lib esnext,dom'],
  ])('its types pass strict tsc without skipLibCheck, for %s', async (_, file, flags) => {
    const tsc = join(root, 'node_modules', '.bin', 'tsc');
    const strict = `--noEmit --strict --skipLibCheck false --target es2022 ${flags}`.split(' ');
    expect((await run(app, tsc, ...strict, file)).stdout).toBe('');
  });

  test('the command tells its version and draws a machine', async () => {
    const lastword = async (...args) => (await run(app, 'npx', '--no', '--', 'lastword', ...args)).stdout;
    expect((await lastword('--version')).trim()).toBe(manifest.version);
    expect(await lastword('machines', 'message', '--format', 'svg')).toMatch(/<svg.*superseded/s);
  });

  test('the command serves a config file, with the console and metrics', async () => {
    const bin = join(app, 'node_modules', '.bin', 'lastword');
    const server = spawn(bin, ['serve', '--json', '--port', '0'], {
      cwd: app,
      env: { ...env, LASTWORD_TOKEN: 'secret' },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void server.kill('SIGKILL'));
    const [line] = await once(createInterface(server.stdout), 'line');
    const { url } = JSON.parse(line);

    await run(app, bin, 'send', 'echo', 'package.json', '--wait', '--url', url, '--token', 'secret');
    const metrics = await fetch(`${url}/metrics`, { headers: { authorization: 'Bearer secret' } });
    expect(await metrics.text()).toContain('lastword_messages{destination="echo",state="delivered"} 1');
    expect(await (await fetch(url)).text()).toContain('<title>Lastword');

    server.kill('SIGTERM');
    expect(await once(server, 'exit')).toEqual([0, null]);
  });
});
