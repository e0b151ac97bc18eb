import { fileURLToPath } from 'node:url';
import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { WebSocket } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { serve, TOKEN } from '../server/serve.js';

const absWorkingDir = fileURLToPath(new URL('../..', import.meta.url));
const bundle = (entry, options) =>
  build({ entryPoints: [entry], absWorkingDir, bundle: true, write: false, metafile: true, ...options });
const forBrowser = () => bundle('src/client/index.ts', { platform: 'browser', globalName: 'lastword' });

test('the client bundles for the browser without Node built-ins, zod, XState or the broker', async () => {
  const { metafile, warnings } = await forBrowser();
  const inputs = Object.keys(metafile.inputs);
  expect(inputs).toContain('src/client/client.ts');
  const outside = inputs.filter((path) =>
    /node:|zod|xstate|opentelemetry|ws\/lib|^src\/(?!client|model)/.test(path),
  );
  // `reply.payload()` reads XML in the browser too.
  expect(outside.sort()).toEqual([
    'src/xml/bindings.ts',
    'src/xml/characters.ts',
    'src/xml/multi-references.ts',
    'src/xml/names.ts',
    'src/xml/namespaces.ts',
    'src/xml/scan.ts',
    'src/xml/scanner.ts',
    'src/xml/to-object.ts',
    'src/xml/tree.ts',
  ]);
  expect(warnings).toEqual([]);
});

test("the bundle leaves encodings to the browser's own decoder", async () => {
  const inputs = Object.keys((await forBrowser()).metafile.inputs);
  expect(inputs.filter((path) => /(multi|single)-byte/.test(path))).toEqual([]);
});

test.each([
  ['a page', {}],
  ['a page with a stand-in for process', { process: { env: {} } }],
  ['a page in Electron', { process: { env: {}, versions: { node: '22.0.0' } } }],
])('the bundle sends and follows with only what %s has', async (_, extras) => {
  const { url } = await serve();
  const web = { fetch, WebSocket, URL, URLSearchParams, TextEncoder, TextDecoder, AbortController };
  const page = { ...web, Uint8Array, ArrayBuffer, atob, btoa, setTimeout, clearTimeout, ...extras };
  const { connect } = runInNewContext(`${(await forBrowser()).outputFiles[0].text};lastword`, page);
  const client = connect({ url, token: TOKEN });
  onTestFinished(() => client.close());
  const stream = client.transitions();
  const { id } = await client.send('crm', new Uint8Array([255]), { entity: 'a', version: 1 });
  expect((await stream.next()).value).toMatchObject({ seq: 1, id });
  const { body, reply } = await client.settled(id);
  expect([[...body], reply.text()]).toEqual([[255], expect.stringContaining('done')]);
});

test("import 'lastword' loads no server, client or command code, and not the OpenTelemetry API", async () => {
  const { metafile } = await bundle('src/index.ts', {
    platform: 'node',
    format: 'esm',
    packages: 'external',
  });
  const loaded = new Set(['src/index.ts']);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
      if (kind !== 'dynamic-import') loaded.add(path);
  }
  expect(loaded).toContain('src/broker.ts');
  expect(
    [...loaded].filter((path) =>
      /^src\/(server|client|cli)\/|^(ws|commander|prom-client|@opentelemetry\/api)$/.test(path),
    ),
  ).toEqual([]);
});
