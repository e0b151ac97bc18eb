import { expect, onTestFinished, test, vi } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { DAY } from '../support/steps.js';

async function failing() {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const throwing = handler(() => Promise.reject(new Error('secret')), { retry: { attempts: 2, delayMs: 0 } });
  const broker = await open({
    ok: handler(() => {}),
    crm: throwing,
    erp: handler(() => reject('secret', { code: 'E1' })),
  });
  return { broker, warnings: () => warn.mock.calls.map(([text]) => text) };
}

test('the first failure is warned of once for each destination, by its code alone', async () => {
  const { broker, warnings } = await failing();
  const { id } = await broker.send('crm', 'first');
  await broker.idle();
  await broker.sendMany(['crm', 'erp', 'erp'].map((destination) => ({ destination, body: 'later' })));
  await broker.idle();
  expect(warnings()).toEqual([
    expect.stringContaining(`Message ${id} to "crm" is retrying ("handler_error")`),
    expect.stringContaining('to "erp" is faulted ("rejected: E1")'),
  ]);
  expect(warnings().join()).not.toContain('secret');
});

test('a listener hears it in place of the process', async () => {
  const { broker, warnings } = await failing();
  const heard = [];
  await broker.on('warning', (warning) => heard.push(warning)).send('crm', 'x');
  await broker.idle();
  expect(heard).toEqual([{ code: 'delivery_failed', destination: 'crm', message: expect.any(String) }]);
  expect(warnings()).toEqual([]);
});

test('an error that has no listener becomes a warning', async () => {
  const { broker } = await failing();
  const heard = new Promise((resolve) => broker.on('warning', resolve));
  await broker.on('transition', () => Promise.reject(new Error('Oops'))).send('ok', 'x');
  expect(await heard).toEqual({ code: 'unheard_error', message: 'Oops' });
});

test('a backlog for a destination that is no longer configured is warned of on opening', async () => {
  const path = tempFolder();
  const first = await open({ crm: handler(() => {}), erp: handler(() => {}) }, { path });
  await first.call('erp', 'delivered');
  await first.send('crm', 'waiting', { delayMs: DAY });
  await first.close();

  const heard = [];
  await (await open({}, { path })).on('warning', (warning) => heard.push(warning)).stats();
  expect(heard).toEqual([
    { code: 'destination_missing', destination: 'crm', message: expect.stringMatching(/1 .* "crm".*cancel/) },
  ]);
});

test('a destination that opens paused is warned of, and one that is paused at once is not', async () => {
  const [path, heard] = [tempFolder(), []];
  const destinations = { crm: handler(() => {}), pager: handler(() => {}) };
  const first = await open(destinations, { path });
  await first
    .on('warning', (warning) => heard.push(warning))
    .destination('pager')
    .pause();
  await first.close();
  await (await open(destinations, { path })).on('warning', (warning) => heard.push(warning)).stats();
  expect(heard).toMatchObject([{ code: 'destination_paused', destination: 'pager' }]);
});
