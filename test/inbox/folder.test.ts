// What holds only in a folder, where nothing can be rolled back.
import { AsyncLocalStorage } from 'node:async_hooks';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/broker.js';
import { inboxIn, slowEffect } from '../support/inbox.js';

test('an effect whose result is not JSON is not run again', async () => {
  const inbox = await inboxIn();
  await expect(inbox.once('k', () => 1n)).rejects.toMatchObject({ code: 'invalid_body' });
  await expect(inbox.once('k', () => 1)).rejects.toMatchObject({ code: 'outcome_unknown' });
});

test('an effect that outlasts the grace of close counts as interrupted', async () => {
  const path = tempFolder();
  const inbox = await inboxIn({ path });
  const slow = slowEffect();
  const running = inbox.once('k', slow.run);
  await slow.started;
  await inbox.close({ graceMs: 0 });
  slow.end.open('lost');
  await expect(running).rejects.toMatchObject({ code: 'broker_closed' });
  await expect((await inboxIn({ path })).once('k', () => {})).rejects.toMatchObject({
    code: 'outcome_unknown',
  });
});

test('a folder serves one inbox at a time', async () => {
  const path = tempFolder();
  await inboxIn({ path });
  await expect(inboxIn({ path })).rejects.toMatchObject({ code: 'store_locked' });
});

test("a repeat that waited for another's call runs its effect and onInterrupted in its own context", async () => {
  const tenant = new AsyncLocalStorage();
  const seen = [];
  const onInterrupted = () => seen.push(`asked ${tenant.getStore()}`) && 'run';
  const inbox = await inboxIn({ onInterrupted });
  // A result that is not JSON leaves the call interrupted.
  const effect = () => BigInt(seen.push(`ran ${tenant.getStore()}`));
  await Promise.allSettled(['A', 'B', 'C'].map((name) => tenant.run(name, () => inbox.once('k', effect))));
  expect(seen).toEqual(['ran A', 'asked B', 'ran B', 'asked C', 'ran C']);
});

test('what needs a database is refused', async () => {
  await expect(inboxIn({ effectTimeoutMs: 1000 })).rejects.toThrow('Give it a store');
  await expect(inboxIn({ store: 'postgres://' })).rejects.toThrow('expected what postgres()');
  const inbox = await inboxIn();
  expect(() => inbox.transactionOf({})).toThrow('Open it with a store');
});

test("import 'lastword/inbox' loads no PostgreSQL code", async () => {
  const { metafile } = await build({
    entryPoints: ['src/inbox/index.ts'],
    absWorkingDir: fileURLToPath(new URL('../..', import.meta.url)),
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    write: false,
    metafile: true,
  });
  const imported = Object.values(metafile.inputs).flatMap(({ imports }) => imports.map(({ path }) => path));
  expect(imported).toContain('src/inbox/folder-store.ts');
  expect(imported.filter((path) => /postgres|^pg\b/.test(path))).toEqual([]);
});
