import { expect, test } from 'vitest';
import { group, handler } from '../../src/index.js';
import { served } from './command.js';

test('a member can be sent to, paused, listed and reloaded', async () => {
  const server = await served({ 'event.json': '{}' }, { hooks: group({ resolve: () => handler(() => {}) }) });
  const lastword = (...args) => server.lastword(args);
  await server.broker.call('hooks/calm', 'x');
  expect((await lastword('pause', 'hooks/\x1b[2Jacme')).stdout).toMatch(/^hooks\/\S+acme is paused\./);
  expect((await lastword('send', 'hooks/\x1b[2Jacme', 'event.json')).code).toBe(0);

  const { stdout } = await lastword('members', 'hooks');
  expect(stdout).toMatch(/acme +paused +1 .*\nhooks\/calm +ok /);
  expect(stdout).not.toContain('\x1b');
  expect((await lastword('members', 'hooks', '--health', 'failing')).stderr).toBe('No members match.\n');
  expect((await lastword('members', 'hooks', '-n', '1')).stderr).toBe('There are more: raise --limit.\n');
  expect((await lastword('stats')).stdout).toContain('0 failing and 1 paused');
  expect((await lastword('reload', 'hooks/calm')).code).toBe(0);
  expect((await lastword('retry-now', 'hooks/calm')).stdout).toBe('hooks/calm retries now.\n');
});
