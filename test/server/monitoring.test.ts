import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { FakeClock } from '../support/clock.js';
import { hookedStore } from '../support/hooked-store.js';
import { DAY, manual } from '../support/steps.js';
import { refusal, refusedUpgrade, serve, sink, subscriber } from './serve.js';

const anonymous = { authorization: undefined };

test('/health needs no token', async () => {
  const { ask, get } = await serve();
  expect(await get('/health', anonymous)).toMatchObject({ status: 200, json: { status: 'ok' } });
  expect(await ask('HEAD', '/health', undefined, anonymous)).toMatchObject({ status: 200, text: '' });
});

test('/metrics has counts by state, the oldest age, both latencies and the breaker', async () => {
  const [clock, crm] = [new FakeClock(), manual()];
  const { broker, get } = await serve({ crm: handler(crm.run), erp: handler(() => {}) }, { clock });
  await broker.destination('erp').pause();
  await broker.send('erp', 'x');
  const { id } = await broker.send('crm', 'x');
  const call = await crm.call();
  clock.advance(2000);
  call.resolve();
  await broker.settled(id);

  const { text } = await get('/metrics');
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'lastword_messages{destination="crm",state="delivered"} 1',
      'lastword_messages{destination="erp",state="pending"} 1',
      'lastword_oldest_waiting_seconds{destination="erp"} 2',
      'lastword_attempt_duration_seconds_sum{destination="crm",outcome="success"} 2',
      'lastword_commit_duration_seconds_count 3',
      'lastword_destination_state{destination="erp",state="paused"} 1',
      'lastword_destination_state{destination="erp",state="healthy"} 0',
    ]),
  );
});

test('two brokers in one process keep their metrics apart', async () => {
  const [busy, quiet] = [await serve(), await serve()];
  await busy.broker.call('crm', 'x');
  expect((await busy.get('/metrics')).text).toContain('outcome="success"');
  expect((await quiet.get('/metrics')).text).not.toContain('outcome="success"');
});

test('after a store failure everything says so, and only a caller with a token is told the cause', async () => {
  let isFull = false;
  const commit = (write) => (isFull ? Promise.reject(new Error('No space left')) : write());
  const { broker, url, get, post } = await serve(sink(), { openStore: hookedStore({ commit }) });
  broker.on('error', () => {});
  const { closed } = await subscriber(url);
  isFull = true;
  const failed = refusal(503, 'store_failed', 'No space left');
  expect(await post('/destinations/crm/messages', 'x')).toMatchObject(failed);
  expect(await closed).toEqual({ code: 1011, reason: 'store_failed' });
  expect(await refusedUpgrade(url)).toMatchObject(failed);
  expect(await get('/stats')).toMatchObject(failed);
  expect((await get('/health')).json.detail).toContain('No space left');
  const { status, json } = await get('/health', anonymous);
  expect([status, json]).toEqual([503, { status: 'unavailable', code: 'store_failed' }]);
});

test('/metrics outlasts a store failure, says so, and drops the counts that it can no longer know', async () => {
  let isFull = false;
  const clock = new FakeClock();
  const commit = (write) => (isFull ? Promise.reject(new Error('No space left')) : write());
  const { broker, get } = await serve(sink(), { clock, openStore: hookedStore({ commit }) });
  broker.on('error', () => {});
  await broker.call('crm', 'x');
  expect((await get('/metrics')).text).toContain('\nlastword_up 1\n');

  isFull = true;
  await expect(broker.send('crm', 'x')).rejects.toMatchObject({ code: 'store_failed' });
  const { status, text } = await get('/metrics');
  expect(status).toBe(200);
  expect(text).toContain('\nlastword_up 0\n');
  expect(text).toContain('lastword_attempt_duration_seconds_count{destination="crm",outcome="success"} 1');
  expect(text).not.toContain('lastword_messages{');

  isFull = false;
  await new Promise((recovered) => {
    broker.on('recovered', recovered);
    clock.advance(1000);
  });
  expect((await get('/metrics')).text).toMatch(/^lastword_up 1$.*^lastword_messages\{/ms);
});

test.each([-DAY, DAY])('recent activity outlasts a jump of the wall clock by %i ms', async (ms) => {
  const clock = new FakeClock();
  const { broker, get } = await serve(undefined, { clock });
  await broker.call('crm', {});
  clock.jump(ms);
  await broker.call('crm', {});
  expect((await get('/activity')).json.destinations.crm.succeeded.at(-1)).toBe(2);
});
