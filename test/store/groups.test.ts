import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { group, http } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { open, tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { expectStockedGroup, stockGroup, withGroup } from '../support/stocked-group.js';

test('a backup and a salvaged copy have a group and its members whole, and open with the group paused', async () => {
  const [path, backup, salvaged] = [tempFolder(), join(tempFolder(), 'copy'), join(tempFolder(), 'copy')];
  const broker = await open(withGroup(), { path });
  await stockGroup(broker);
  await broker.backup(backup);
  await broker.close();
  expect((await checkStore(path, salvaged)).problems).toEqual([]);

  for (const copy of [backup, salvaged]) {
    const restored = await open(withGroup(), { path: copy });
    expect(restored.destination('hooks').state).toBe('paused');
    await expectStockedGroup(restored);
  }
});

test("a member's address and secrets are not stored", async () => {
  const [path, crm] = [tempFolder(), await receiver()];
  const resolve = () =>
    http({ url: `${crm.url}/private-path`, auth: { type: 'bearer', token: 'hush-hush' }, timeoutMs: 4711 });
  const broker = await open({ hooks: group({ resolve, network: 'any' }) }, { path });
  await broker.call('hooks/acme', 'x');
  await broker.close();
  const files = readdirSync(path, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  const stored = files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')).join();
  expect(['"timeoutMs":4711', 'private-path', 'hush-hush'].map((text) => stored.includes(text))).toEqual([
    true,
    false,
    false,
  ]);
});
