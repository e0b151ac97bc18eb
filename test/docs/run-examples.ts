// Runs ```js blocks of the README and docs/ against the built package.
//
// - A block with `import` lines is a program. It runs in a process of its own, and must exit by itself.
// - Any other block is a fragment. run-fragments.js lists the names that it can use.
// - `https://NAME.example` stands for a server on loopback that answers 200 with JSON. To a SOAP request it
//   answers `<return>ok</return>` in an envelope, and at `?wsdl` it serves test/fixtures/wsdl/orders.wsdl.
// - A line of the form `expression; // → value` asserts that the two are deeply equal.
// - A block that starts with ```js postgres runs under `npm run test:postgres`, with an empty database in DATABASE_URL.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ordersWsdl } from '../soap/orders-wsdl.js';
import { result } from '../soap/service.js';
import { root } from './pages.js';

/** Declares a test for each example. `environment` gives the variables to add for one process. */
export function testExamples(examples, environment = async () => ({})) {
  const programs = examples.filter(({ isProgram }) => isProgram);
  const fragments = examples.filter((example) => !programs.includes(example));

  const server = createServer((request, response) => {
    request.resume();
    const { url, headers } = request;
    const isSoap = 'soapaction' in headers || headers['content-type']?.startsWith('application/soap+xml');
    const xml = url.endsWith('?wsdl') ? ordersWsdl(mock) : isSoap && result().body;
    response
      .writeHead(200, { 'content-type': xml ? 'text/xml' : 'application/json' })
      .end(xml || '{"ok":true}');
  });
  let mock: string;
  let workspace: string;

  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    mock = `http://127.0.0.1:${server.address().port}`;
    workspace = await mkdtemp(join(tmpdir(), 'lastword-docs-'));
    await mkdir(join(workspace, 'node_modules'));
    await symlink(root, join(workspace, 'node_modules', 'lastword'), 'junction');
    for (const name of ['pg', 'express', 'zod', 'pino', '@opentelemetry'])
      await symlink(join(root, 'node_modules', name), join(workspace, 'node_modules', name), 'junction');
  });

  afterAll(async () => {
    server.close().closeAllConnections();
    await rm(workspace, { recursive: true, force: true });
  });

  const fileOf = ({ name }) => join(workspace, name.replace(/\W/g, '-'), 'example.mjs');

  async function write(example) {
    const code = example.code
      .replace(/https:\/\/([\w.-]+)\.example\b/g, `${mock}/$1`)
      .replace(/^(.+); \/\/ → (.+)$/gm, 'assertResult($1, $2);');
    await mkdir(dirname(fileOf(example)));
    await writeFile(fileOf(example), code);
    return fileOf(example);
  }

  async function node(args: string[], cwd: string) {
    const sandbox = new URL('sandbox.js', import.meta.url).href;
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name)));
    return promisify(execFile)(process.execPath, ['--import', sandbox, ...args], {
      cwd,
      env: { ...env, ...(await environment()) },
      timeout: 25_000,
    });
  }

  test.each(programs)('the program at $name runs and exits', async (program) => {
    const file = await write(program);
    await node([file], dirname(file));
  });

  if (fragments.length === 0) return;
  describe('fragments', () => {
    let crash: Error | undefined;

    beforeAll(async () => {
      const runner = fileURLToPath(new URL('run-fragments.js', import.meta.url));
      await node([runner, mock, ...(await Promise.all(fragments.map(write)))], workspace).catch((error) => {
        crash = error;
      });
    }, 30_000);

    test.each(fragments)('the fragment at $name runs', async (fragment) => {
      const outcome = join(dirname(fileOf(fragment)), 'outcome');
      expect(await readFile(outcome, 'utf8').catch(() => 'it did not finish')).toBe('ok');
    });

    test('their process exits cleanly', () => {
      expect(crash).toBeUndefined();
    });
  });
}
