import { expect, test } from 'vitest';
import { group, handler, http, reject } from '../../src/index.js';
import { receiver } from '../support/receiver.js';
import { failed, sendAndSettle } from '../support/steps.js';
import { cells, served } from './command.js';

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

test("a group's pause shows in its members, and in what commands on them say", async () => {
  const { broker, lastword } = await served({}, { hooks: group({ resolve: () => handler(() => {}) }) });
  await broker.call('hooks/acme', 'x');
  await broker.destination('hooks').pause();
  expect(await lastword(['members', 'hooks', '--health', 'paused'])).toMatchObject({
    stdout: expect.stringMatching(/hooks\/acme +paused/),
    stderr: 'hooks is paused, and so are all its members.\n',
  });
  expect((await lastword(['retry-now', 'hooks/acme'])).stdout).toContain('as soon as its group is resumed');
  expect((await lastword(['resume', 'hooks/acme'])).stdout).toContain('but its group is paused');
});

test('members --stuck names a member that has gone, and ls promises it no attempt', async () => {
  const crm = await receiver(({ url }) => (url === '/gone' ? 410 : 200));
  const resolve = (key) => http({ url: `${crm.url}/${key}`, retry: { delayMs: 600_000 } });
  const { broker, lastword } = await served({}, { hooks: group({ resolve, network: 'any' }) });
  await broker.call('hooks/calm', 'x');
  await failed(broker, (await broker.send('hooks/gone', 'x')).id);
  const { stdout } = await lastword(['members', 'hooks', '--stuck']);
  expect(stdout).toMatch(/hooks\/gone .* all\n/);
  expect(stdout).not.toContain('calm');
  expect((await lastword(['ls', '--state', 'retrying'])).stdout).toContain('HTTP 410, backoff ends in ');
});

test("faults --destination gives a member's causes", async () => {
  const hooks = group({ resolve: (key) => handler(() => reject(`No ${key}`, { code: 'E1' })) });
  const { broker, lastword } = await served({}, { hooks });
  for (const key of ['acme', 'globex']) await sendAndSettle(broker, `hooks/${key}`);
  const { stdout } = await lastword(['faults', '--destination', 'hooks/acme']);
  expect(cells(stdout).slice(1)).toEqual([['1', 'hooks/acme', 'rejected', 'E1', 'No acme']]);
});
