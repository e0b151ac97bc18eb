import { expect, test } from 'vitest';
import { handler, http, reject } from '../../src/index.js';
import { tempFolder, transition } from '../support/broker.js';
import { crashImage } from '../support/crash-image.js';
import { receiver } from '../support/receiver.js';
import { HOUR, manual, openTimed, range, SECOND, sendNumbers } from '../support/steps.js';

function fail() {
  throw new Error('down');
}

/** A backlog of 50 meets a receiver that is down, one message at a time, until the breaker opens. */
async function outage(options = {}) {
  const service = { status: 503 };
  const crm = await receiver(() => service.status);
  const timed = await openTimed({ crm: http({ url: crm.url, concurrency: 1, ...options }) });
  const ids = await sendNumbers(timed.broker, 'crm', 50);
  await transition(timed.broker, { state: 'retrying' }, options.breaker?.failures ?? 20);
  return { ...timed, crm, service, ids };
}

test('the breaker opens when 20 different messages fail in a row, and the rest keep their attempts', async () => {
  const { broker, crm } = await outage();
  expect((await broker.stats()).crm).toMatchObject({ state: 'open', retrying: 20, pending: 30, sending: 0 });
  expect(crm.requests).toHaveLength(20);
});

test('breaker.failures sets how many it takes', async () => {
  const { broker } = await outage({ breaker: { failures: 3 } });
  expect((await broker.stats()).crm).toMatchObject({ state: 'open', retrying: 3, pending: 47 });
});

test('breaker: false lets every message try', async () => {
  const { broker } = await outage({ breaker: false });
  await transition(broker, { state: 'retrying' }, 50);
  expect(broker.destination('crm').state).toBe('healthy');
});

test('19 messages do not open it, however often they fail', async () => {
  const { broker } = await openTimed({ crm: handler(fail, { retry: { attempts: 4, delayMs: 0 } }) });
  await sendNumbers(broker, 'crm', 19);
  await broker.idle();
  expect((await broker.stats()).crm).toMatchObject({ state: 'healthy', faulted: 19 });
});

test('a success starts the count again', async () => {
  const crm = handler(({ body }) => body === 19 || fail(), { concurrency: 1, retry: false });
  const { broker } = await openTimed({ crm });
  await sendNumbers(broker, 'crm', 39);
  await broker.idle();
  expect((await broker.stats()).crm).toMatchObject({ state: 'healthy', delivered: 1, faulted: 38 });
});

test('rejections do not open it', async () => {
  const { broker } = await openTimed({ crm: handler(() => reject('no')) });
  await sendNumbers(broker, 'crm', 50);
  await broker.idle();
  expect((await broker.stats()).crm).toMatchObject({ state: 'healthy', faulted: 50 });
});

test('attempts that a crash cut off do not open it', async () => {
  const path = tempFolder();
  const destinations = { crm: handler(manual().run, { concurrency: 30 }) };
  await sendNumbers((await openTimed(destinations, { path })).broker, 'crm', 30);
  const { broker } = await openTimed(destinations, { path: crashImage(path) });
  expect((await broker.stats()).crm).toMatchObject({ state: 'healthy', retrying: 30 });
});

test('timeouts open it', async () => {
  const { broker, advance } = await openTimed({ crm: handler(manual().run, { concurrency: 20 }) });
  await sendNumbers(broker, 'crm', 25);
  await advance(30 * SECOND);
  expect((await broker.stats()).crm).toMatchObject({ state: 'open', retrying: 20, pending: 5 });
});

test('probes follow the retry backoff, at most 30 s apart, and are retries and untried messages in turn', async () => {
  const { broker, advance, crm } = await outage();
  for (const [probe, seconds] of [1, 2, 4, 8, 16, 30, 30].entries()) {
    await advance(seconds * SECOND - 1);
    expect((await broker.stats()).crm).toMatchObject({ state: 'open', sending: 0 });
    await advance(1);
    await transition(broker, { state: 'retrying' }, 21 + probe);
  }
  expect(crm.requests.map(({ body }) => Number(body))).toEqual([...range(0, 19), 0, 20, 1, 21, 2, 22, 3]);
});

test('only one probe is under way at a time', async () => {
  const { broker, advance, service, crm } = await outage();
  broker.destination('crm').configure({ concurrency: 16 });
  service.status = undefined;
  await advance(SECOND);
  await crm.request(21);
  await advance(20 * SECOND);
  expect((await broker.stats()).crm).toMatchObject({ state: 'probing', sending: 1 });
});

test('a probe that is cancelled makes way for another', async () => {
  const { broker, advance, service, crm, ids } = await outage();
  service.status = undefined;
  await advance(SECOND);
  await crm.request(21);
  service.status = 200;
  await broker.cancel(ids[Number(crm.requests[20].body)]);
  await broker.idle();
  expect((await broker.stats()).crm).toMatchObject({ state: 'healthy', delivered: 49, cancelled: 1 });
});

test('a probe that succeeds closes it, and the backlog drains', async () => {
  const { broker, advance, service } = await outage();
  service.status = 200;
  await advance(SECOND);
  await broker.idle();
  expect((await broker.stats()).crm).toMatchObject({ state: 'healthy', delivered: 50 });
});

test('resume closes it without waiting for a probe', async () => {
  const { broker, service, ids } = await outage();
  service.status = 200;
  await broker.destination('crm').resume();
  expect((await broker.settled(ids.at(-1))).state).toBe('delivered');
});

test('no probe leaves a paused destination', async () => {
  const { broker, advance } = await outage();
  await broker.destination('crm').pause();
  await advance(HOUR);
  expect((await broker.stats()).crm).toMatchObject({ state: 'paused', sending: 0, pending: 30 });
});

test('poison messages cannot keep it open', async () => {
  const crm = handler(({ body }) => body === 'good' || fail(), { concurrency: 1, retry: { delayMs: 1 } });
  const { broker, advance } = await openTimed({ crm });
  await sendNumbers(broker, 'crm', 20);
  await transition(broker, { state: 'retrying' }, 20);
  await advance(1);
  await transition(broker, { state: 'retrying' }, 21);
  // Nineteen of them are now due, and ahead of the good one in the queue.
  const { id } = await broker.send('crm', 'good');
  await advance(2);
  expect((await broker.settled(id)).state).toBe('delivered');
});
