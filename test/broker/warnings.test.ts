import { expect, onTestFinished, test, vi } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { open } from '../support/broker.js';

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

test('a failure that nobody hears is warned of once for each destination, by its code alone', async () => {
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

test.each([
  ['a listener', (broker) => broker.on('transition', () => {})],
  ['a reader of the stream', (broker) => void broker.transitions().next()],
])('there is no warning with %s', async (_, follow) => {
  const { broker, warnings } = await failing();
  await follow(broker);
  await broker.send('crm', 'x');
  await broker.idle();
  expect(warnings()).toEqual([]);
});

test('there is no warning of a fault that call reports', async () => {
  const { broker, warnings } = await failing();
  await expect(broker.call('erp', 'x')).rejects.toMatchObject({ code: 'not_delivered' });
  await broker.call('ok', 'x', { entity: 'a', version: 2, partial: true });
  await expect(broker.call('ok', 'x', { entity: 'a', version: 1, partial: true })).rejects.toMatchObject({
    fault: { kind: 'out_of_order' },
  });
  expect(warnings()).toEqual([]);
});
