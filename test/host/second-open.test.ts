import { realpathSync, renameSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { json } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { expect, test, vi } from 'vitest';
import { handler } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { child, childScript } from '../support/child.js';

const refusedHere = {
  code: 'store_locked',
  message: expect.stringMatching(/already open in this process.*close that one first.*on globalThis/),
};

async function owned() {
  const path = realpathSync(tempFolder());
  const broker = await open({ crm: handler(() => 'ok') }, { path });
  const refusal = { code: 'store_locked', message: expect.stringMatching(/close that one first/) };
  return { path, broker, refusal };
}

const fromAnotherProcess = async (path) => (await child('try-open', { path }).ended).output[0];

test('a second open is refused with the path and the remedy, however the path is spelt', async () => {
  const { path, broker } = await owned();
  const link = join(tempFolder(), 'link');
  symlinkSync(path, link);
  for (const spelling of [path, `${path}/`, relative('.', path), link, pathToFileURL(path)]) {
    const error = await open({}, { path: spelling }).catch((thrown) => thrown);
    expect(error).toMatchObject(refusedHere);
    expect(error.message).toContain(path);
  }
  expect((await broker.call('crm', 'x')).text()).toBe('ok');
});

// The same holds for a folder that is mounted twice, which a test cannot arrange.
test('a second open is refused when the folder has another real path', async () => {
  const [path, moved] = [join(tempFolder(), 'store'), join(tempFolder(), 'moved')];
  await open({}, { path });
  renameSync(path, moved);
  symlinkSync(moved, path);
  await expect(open({}, { path: moved })).rejects.toMatchObject(refusedHere);
});

test('of two opens at once, one wins', async () => {
  const path = tempFolder();
  const results = await Promise.allSettled([open({}, { path }), open({}, { path })]);
  expect(results.map(({ reason }) => reason?.code ?? 'opened').sort()).toEqual(['opened', 'store_locked']);
});

// A refused open that reaches LevelDB in the owning process releases the operating system's lock.
test('an open after a hot reload is refused, and another process is still locked out', async () => {
  const { path, broker, refusal } = await owned();
  vi.resetModules();
  const reloaded = await import('../../src/index.js');
  expect(reloaded.handler).not.toBe(handler);
  await expect(reloaded.openBroker({ path, destinations: {} })).rejects.toMatchObject(refusedHere);

  const outsider = await fromAnotherProcess(path);
  expect(outsider).toMatchObject(refusal);
  expect(outsider.message).toContain(path);
  expect((await broker.call('crm', 'x')).text()).toBe('ok');
  await broker.close();
  expect((await (await open({}, { path })).stats()).crm.delivered).toBe(1);
});

test('an open from a worker thread is refused, and another process is still locked out', async () => {
  const { path, refusal } = await owned();
  const worker = new Worker(childScript('try-open'), { argv: [JSON.stringify({ path })], stdout: true });
  expect(await json(worker.stdout)).toMatchObject(refusedHere);
  expect(await fromAnotherProcess(path)).toMatchObject(refusal);
});

test('another process is pointed to the client', async () => {
  const { path } = await owned();
  const { message } = await fromAnotherProcess(path);
  expect(message).toMatch(/already open in another process.*through lastword\/client/);
});
