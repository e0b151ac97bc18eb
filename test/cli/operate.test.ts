import { expect, test } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { served, values } from './command.js';

/** Three messages that faulted with the codes A, B and B, at a destination that would take them now. */
async function faulted() {
  let mended = false;
  const crm = handler(({ body }) => (mended ? 'ok' : reject('No.', { code: body })));
  const server = await served({}, { crm });
  const { broker } = server;
  const sent = await broker.sendMany([...'ABB'].map((body) => ({ destination: 'crm', body })));
  const states = () => Promise.all(sent.map(async ({ id }) => (await broker.settled(id)).state));
  await states();
  mended = true;
  return { ...server, ids: sent.map(({ id }) => id), states };
}

test('faults prints the groups, and --reason takes one of them', async () => {
  const crm = handler(({ body }) => reject(body, { code: 'E1' }));
  const { lastword, broker } = await served({}, { crm });
  for (const body of ['Order 1 is locked', 'Order 2 is locked', 'No credit']) await broker.send('crm', body);
  await broker.idle();
  expect((await lastword(['faults'])).stdout).toMatch(/2 +crm +rejected +E1 +Order # is locked\n/);
  expect(values((await lastword(['ls', '--reason', 'Order …', '--json'])).stdout)).toHaveLength(2);
  expect((await lastword(['cancel', '--reason', 'Order # is locked'])).stdout).toBe(
    '2 messages cancelled.\n',
  );
  expect(values((await lastword(['faults', '--json'])).stdout)).toEqual([
    { destination: 'crm', kind: 'rejected', code: 'E1', reason: 'No credit', count: 1 },
  ]);
});

test('redrive takes a filter, or --all', async () => {
  const { lastword, states } = await faulted();
  expect(await lastword(['redrive', '--code', 'B'])).toMatchObject({
    code: 0,
    stdout: '2 messages redriven.\n',
  });
  expect(await states()).toEqual(['faulted', 'delivered', 'delivered']);
  expect(values((await lastword(['redrive', '--all', '--json'])).stdout)).toEqual([{ count: 1, refused: 0 }]);
  expect(await states()).toEqual(['delivered', 'delivered', 'delivered']);
});

test('replay sends what is current, and fails only for an id that is not', async () => {
  const { broker, lastword } = await served({}, { crm: handler(() => {}) });
  const old = await broker.settled((await broker.send('crm', 'old', { entity: 'order' })).id);
  await broker.settled((await broker.send('crm', 'new', { entity: 'order' })).id);
  expect(await lastword(['replay', '--destination', 'crm', '--since', '1h'])).toMatchObject({
    code: 0,
    stdout: '1 message replayed, 1 refused.\n',
  });
  expect(await lastword(['replay', old.id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('cannot be replayed'),
  });
});

test('an id that is refused does not stop the others, and the exit code is 1', async () => {
  const { lastword, ids, states } = await faulted();
  expect(await lastword(['cancel', ids[0], 'nope', ids[2]])).toMatchObject({
    code: 1,
    stdout: '2 messages cancelled, 1 refused.\n',
    stderr: expect.stringContaining('There is no message "nope"'),
  });
  expect(await states()).toEqual(['cancelled', 'faulted', 'cancelled']);
});

test('nothing changes without ids or a filter, or with both', async () => {
  const { lastword, ids, states } = await faulted();
  expect(await lastword(['cancel'])).toMatchObject({ code: 2 });
  expect(await lastword(['redrive', ids[0], '--all'])).toMatchObject({ code: 2 });
  expect(await states()).toEqual(['faulted', 'faulted', 'faulted']);
});

test('a filter whose value is empty, as from an unset variable, does not match everything', async () => {
  const { lastword, states } = await faulted();
  await Promise.all(['--destination', '--entity', '--code'].map((name) => lastword(['cancel', name, ''])));
  expect(await states()).toEqual(['faulted', 'faulted', 'faulted']);
});

test('cancel by filter leaves waiting messages alone, and says that --state takes them', async () => {
  const { broker, lastword } = await served();
  const { id } = await broker.send('plain', 'later', { delayMs: 86_400_000 });
  expect(await lastword(['cancel', '-d', 'plain'])).toMatchObject({
    stdout: '0 messages cancelled.\n',
    stderr: expect.stringContaining('--state pending'),
  });
  await lastword(['cancel', '-d', 'plain', '--state', 'pending']);
  expect((await broker.get(id)).state).toBe('cancelled');
});

test('pause holds messages until resume', async () => {
  const { broker, lastword } = await served();
  expect(await lastword(['pause', 'plain'])).toMatchObject({ code: 0, stdout: 'plain is paused.\n' });
  const { id, state } = await broker.send('plain', 'held');
  expect(state).toBe('pending');
  expect(values((await lastword(['resume', 'plain', '--json'])).stdout)).toEqual([
    { name: 'plain', state: 'healthy' },
  ]);
  expect((await broker.settled(id)).state).toBe('delivered');
});
