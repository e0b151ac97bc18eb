import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, test } from 'vitest';
import { handler, http } from '../../src/index.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { HOUR, manual, openTimed, sendNumbers } from '../support/steps.js';

const tenant = new AsyncLocalStorage();

/** Calls for three tenants at once, with a broker that was opened for a fourth. */
async function callAsTenants(crm, prepare = (_broker) => {}) {
  const broker = await tenant.run('opener', () => open({ crm }));
  tenant.run('listener', () => prepare(broker));
  const after = ['A', 'B', 'C'].map((name) =>
    tenant.run(name, () => broker.call('crm', name).then(() => tenant.getStore())),
  );
  expect(await Promise.all(after)).toEqual(['A', 'B', 'C']);
}

test('handlers and listeners run in no caller’s context, and each caller keeps its own', async () => {
  const seen = [];
  const note = () => void seen.push(tenant.getStore());
  await callAsTenants(handler(note), (broker) => broker.on('transition', note));
  expect(seen).toEqual(Array(12).fill(undefined));
});

test('so do requests, with the functions that shape and read them', async () => {
  const seen = [];
  const note = (result) => () => seen.push(tenant.getStore()) && result;
  const { url } = await receiver(() => 200);
  await callAsTenants(http({ url: note(url), headers: note({}), classify: note(undefined) }));
  expect(seen).toEqual(Array(9).fill(undefined));
});

test('a context that one handler or listener enters does not reach the next', async () => {
  const seen = [];
  const enter = () => {
    seen.push(tenant.getStore());
    tenant.enterWith('intruder');
  };
  const broker = await open({ crm: handler(enter) });
  await sendNumbers(broker.on('transition', enter), 'crm', 3);
  await broker.idle();
  expect(seen).toEqual(Array(12).fill(undefined));
});

test('a handler hears of a cancel outside the canceller’s context', async () => {
  const crm = manual();
  const broker = await open({ crm: handler(crm.run) });
  const { id } = await broker.send('crm', 'x');
  const { signal } = await crm.call();
  const heard = new Promise((resolve) => signal.addEventListener('abort', () => resolve(tenant.getStore())));
  await tenant.run('operator', () => broker.cancel(id));
  expect(await heard).toBeUndefined();
});

test('a schedule’s body is made outside the context of the call that woke it', async () => {
  const crm = manual();
  const schedules = {
    report: { cron: '0 * * * *', destination: 'crm', body: () => tenant.getStore() ?? 'nobody' },
  };
  const { advance } = await tenant.run('opener', () => openTimed({ crm: handler(crm.run) }, { schedules }));
  await tenant.run('A', () => advance(HOUR));
  expect((await crm.call()).message.body).toBe('nobody');
});
