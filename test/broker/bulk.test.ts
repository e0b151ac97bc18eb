import { expect, test } from 'vitest';
import { handler, reject, retryAfter } from '../../src/index.js';
import { open } from '../support/broker.js';
import { failed, HOUR, manual, range, sendNumbers } from '../support/steps.js';

const patches = (version) => ({ entity: 'x', version, partial: true });

test.each([
  ['retrying', retryAfter(HOUR)],
  ['faulted', reject('No.')],
])('cancelling a line whose first message is %s delivers none of it', async (state, answer) => {
  const seen = [];
  const broker = await open({ crm: handler(({ body }) => (body === 0 ? answer : void seen.push(body))) });
  const [first] = await sendNumbers(broker, 'crm', 1000, patches);
  await (state === 'faulted' ? broker.settled(first) : failed(broker, first));
  expect(await broker.cancel({ state: ['pending', state] })).toEqual({ count: 1000, refused: 0 });
  await broker.idle();
  expect(seen).toEqual([]);
});

test('a slot that comes free during a bulk cancel goes to none of its messages, but to others', async () => {
  const crm = manual();
  const broker = await open({ crm: handler(crm.run, { concurrency: 1 }) });
  await sendNumbers(broker, 'crm', 1001, (entity) => ({ entity }));
  const cancelled = broker.cancel({ state: 'pending' });
  await broker.send('crm', 'later');
  (await crm.call()).resolve();
  expect((await crm.call(2)).message.body).toBe('later');
  expect(await cancelled).toEqual({ count: 1000, refused: 0 });
});

test('a message that faults during a bulk redrive is not redriven by it', async () => {
  const crm = manual();
  const run = (message, context) =>
    message.body === 'last' ? crm.run(message, context) : message.attempt === 1 ? reject('No.') : 'ok';
  const broker = await open({ crm: handler(run) });
  await sendNumbers(broker, 'crm', 500);
  await broker.idle();
  const { id } = await broker.send('crm', 'last');
  const call = await crm.call();
  const redriven = broker.redrive({ destination: 'crm' });
  call.resolve(reject('No.'));
  expect(await redriven).toEqual({ count: 500, refused: 0 });
  expect((await broker.get(id)).state).toBe('faulted');
});

test('a purge leaves what settles, or is redriven, after it was asked for', async () => {
  const crm = manual();
  const run = (message, context) =>
    message.attempt === 1 && message.body === 0 ? reject('No.') : crm.run(message, context);
  const broker = await open({ crm: handler(run) });
  const [dead, live] = await sendNumbers(broker, 'crm', 2);
  await broker.settled(dead);
  const purged = broker.purge({ state: ['faulted', 'delivered'] });
  (await crm.call()).resolve();
  await broker.redrive(dead);
  expect(await purged).toEqual({ count: 0, refused: 1 });
  expect([(await broker.get(dead)).state, (await broker.get(live)).state]).toEqual(['sending', 'delivered']);
});

test('a bulk cancel that is cut short leaves the start of a line, not its end', async () => {
  const broker = await open({ crm: handler(() => {}) });
  await broker.destination('crm').pause();
  const ids = await sendNumbers(broker, 'crm', 200, patches);
  const order = [];
  broker.on('transition', ({ id }) => order.push(ids.indexOf(id)));
  await broker.cancel({ state: 'pending' });
  expect(order).toEqual(range(0, 199).reverse());
});
