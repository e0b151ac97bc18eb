import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { batchHandler, http, reject } from '../../src/index.js';
import { openTestbed } from '../../src/testing/index.js';
import { allSettled, batchesAt, keyOf, manualBatches, sendEntities } from '../support/batches.js';
import { open, tempFolder, transition } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { HOUR, hang, inTurn, openTimed, range, reset, SECOND } from '../support/steps.js';

async function openIndex(answer, options = {}, settings = {}) {
  const index = await receiver(answer);
  const destinations = { index: http({ url: index.url, batch: {}, ...options }) };
  return { index, destinations, ...(await openTimed(destinations, settings)) };
}

/** A testbed whose batches are answered as `service.answer(bodies)` says, so that hours pass quickly. */
async function openBed(answer, options = {}) {
  const service = { answer, batches: [] };
  const run = (messages) => {
    service.batches.push(messages.map(({ body }) => body));
    return service.answer(service.batches.at(-1));
  };
  const bed = await openTestbed({ destinations: { index: batchHandler(run, options) } });
  onTestFinished(bed.close);
  return { ...bed, service, stats: async () => (await bed.broker.stats()).index };
}

const fail = () => Promise.reject(new Error('It broke.'));
const statesOf = (messages) => messages.map(({ state }) => state);

describe('a rejected batch', () => {
  test.each([400, 403, 422])(
    'is split until the culprit stands alone, and nobody spends an attempt: %i',
    async (status) => {
      const answer = ({ body }) => (JSON.parse(body).includes(11) ? { status, body: `Not ${body}` } : 200);
      const { index, broker } = await openIndex(answer, { retry: false });
      const messages = await allSettled(broker, await sendEntities(broker, 16));
      expect(messages.filter(({ state }) => state !== 'delivered')).toMatchObject([
        { body: 11, fault: { kind: 'rejected', code: `HTTP ${status}` } },
      ]);
      expect(messages[11].reply.text()).toBe('Not [11]');
      expect(index.requests).toHaveLength(9);
      expect(new Set(index.requests.map(keyOf)).size).toBe(9);
    },
  );

  test('is split until it is small enough, with `results` too', async () => {
    const batch = { results: (_reply, messages) => messages.map(() => 'success') };
    const { broker } = await openIndex(({ body }) => (JSON.parse(body).length > 3 ? 413 : 200), { batch });
    expect(statesOf(await allSettled(broker, await sendEntities(broker, 10)))).toEqual(
      Array(10).fill('delivered'),
    );
  });

  test('is split if `encode` throws, or a batch handler rejects it', async () => {
    const encode = (messages) => messages.map(({ body }) => (body === 2 ? BigInt(body) : body));
    const { broker: first } = await openIndex(undefined, { batch: { encode } });
    const run = (messages) => (messages.some(({ body }) => body === 2) ? reject('No.') : undefined);
    for (const broker of [first, await open({ index: batchHandler(run) })]) {
      const messages = await allSettled(broker, await sendEntities(broker, 4));
      expect(statesOf(messages)).toEqual(['delivered', 'delivered', 'faulted', 'delivered']);
    }
  });

  test('is not split after a redirect, which may mean that it was applied', async () => {
    const { index, broker } = await openIndex(() => 302);
    expect(statesOf(await allSettled(broker, await sendEntities(broker, 2)))).toEqual(['faulted', 'faulted']);
    expect(index.requests).toHaveLength(1);
  });

  test('opens the breaker if every request gets a 404, with as few faults as single messages would have', async () => {
    const { broker } = await openIndex(() => 404, { concurrency: 1 });
    await sendEntities(broker, 100);
    for await (const _ of broker.transitions({ after: 0, state: 'retrying' }))
      if ((await broker.stats()).index.state === 'open') break;
    expect((await broker.stats()).index.faulted).toBeLessThan(20);
  });
});

describe('a batch of unknown outcome', () => {
  test('goes again as it was, under the same key and without newcomers', async () => {
    const { index, broker, advance } = await openIndex(inTurn(reset, 503, 200), { concurrency: 1 });
    const ids = await sendEntities(broker, 3);
    await transition(broker, { state: 'retrying' }, 3);
    await advance(SECOND);
    await transition(broker, { state: 'retrying' }, 6);
    await broker.destination('index').pause();
    await advance(2 * SECOND);
    const { id } = await broker.send('index', 3);
    await broker.destination('index').resume();
    await allSettled(broker, [...ids, id]);
    const repeats = index.requests.filter(({ body }) => body !== '[3]');
    expect(repeats.map(({ body }) => body)).toEqual(Array(3).fill('[0,1,2]'));
    expect(new Set(repeats.map(keyOf)).size).toBe(1);
  });

  test('does so after a restart too', async () => {
    const path = tempFolder();
    const { index, destinations, broker } = await openIndex(
      inTurn(hang, 200),
      { retry: { delayMs: 1 } },
      { path },
    );
    const ids = await sendEntities(broker, 5);
    await index.request();
    await broker.close({ graceMs: 0 });
    await allSettled(await open(destinations, { path }), ids);
    expect(batchesAt(index)).toEqual([range(0, 4), range(0, 4)]);
    expect(keyOf(index.requests[1])).toBe(keyOf(index.requests[0]));
  });

  test('gets another key once one of its messages has been superseded', async () => {
    const { index, broker, advance } = await openIndex(inTurn(hang, 200));
    await sendEntities(broker, 3);
    const { response } = await index.request();
    await broker.settled((await broker.send('index', 9, { entity: 'other' })).id);
    await broker.send('index', 7, { entity: 'e1' });
    response.writeHead(500).end();
    await transition(broker, { state: 'delivered' }, 2);
    await advance(SECOND);
    await broker.idle();
    expect(batchesAt(index)).toEqual([[0, 1, 2], [9], [7], [0, 2]]);
    expect(new Set(index.requests.map(keyOf)).size).toBe(4);
  });

  test('is not repeated with `idempotent: false`, and has no key', async () => {
    const { index, broker } = await openIndex(reset, { idempotent: false });
    const messages = await allSettled(broker, await sendEntities(broker, 2));
    expect(messages.map(({ fault }) => fault.kind)).toEqual(['outcome_unknown', 'outcome_unknown']);
    expect(index.requests.map(keyOf)).toEqual([undefined]);
  });

  test('is split in the end, so that a message which breaks the receiver holds up no other', async () => {
    const { broker, advance, service, stats } = await openBed((bodies) =>
      bodies.includes(37) ? fail() : undefined,
    );
    await sendEntities(broker, 100);
    await advance(15 * SECOND);
    expect(service.batches.slice(0, 4).map(({ length }) => length)).toEqual([100, 100, 100, 50]);
    expect(await stats()).toMatchObject({ delivered: 99, retrying: 1 });
  });

  test('holds its entities while its handler overruns', async () => {
    const { run, call, calls } = manualBatches();
    const { broker, advance } = await openTimed({ index: batchHandler(run, { timeoutMs: SECOND }) });
    await sendEntities(broker, 2);
    const slow = await call();
    await advance(SECOND);
    await transition(broker, { state: 'retrying' }, 2);
    await advance(HOUR);
    expect([calls.length, slow.signal.aborted]).toEqual([1, true]);
    slow.resolve();
    expect((await call(2)).bodies).toEqual([0, 1]);
  });
});

describe('the breaker', () => {
  test('counts a failed batch once', async () => {
    const { broker } = await openIndex(() => 503, { batch: { max: 50 }, breaker: { failures: 3 } });
    await sendEntities(broker, 100);
    await transition(broker, { state: 'retrying' }, 100);
    expect((await broker.stats()).index.state).toBe('healthy');
    await broker.send('index', 0);
    await transition(broker, { state: 'retrying' }, 101);
    expect((await broker.stats()).index.state).toBe('open');
  });

  test('stays closed if the receiver takes any message of a batch', async () => {
    const answer = (bodies) => bodies.map((body) => (body === 0 ? 'success' : 'transient'));
    const { broker, advance, stats } = await openBed(answer, { breaker: { failures: 1 } });
    await sendEntities(broker, 30);
    await advance(1);
    expect(await stats()).toMatchObject({ state: 'healthy', delivered: 1, retrying: 29 });
  });

  test('tries single messages while it is open, and full batches leave again afterwards', async () => {
    const options = { max: 20, concurrency: 2, breaker: { failures: 2 } };
    const { broker, advance, service, stats } = await openBed(fail, options);
    await sendEntities(broker, 200);
    await advance(5 * SECOND);
    expect(service.batches.slice(3).filter(({ length }) => length === 1).length).toBeGreaterThan(20);
    await advance(60 * SECOND);
    Object.assign(service, { answer: () => {}, batches: [] });
    await broker.destination('index').retryNow();
    await advance(HOUR);
    expect(await stats()).toMatchObject({ delivered: 200 });
    expect(service.batches.length).toBeLessThan(40);
  });
});

describe('cancelling one message of a batch', () => {
  test('that is on the wire harms no other, and its entity waits for the answer', async () => {
    const { index, broker, advance } = await openIndex(inTurn(hang, 200), { settleMs: SECOND });
    const ids = await sendEntities(broker, 3);
    const { response } = await index.request();
    await broker.cancel(ids[1]);
    const { id } = await broker.send('index', 7, { entity: 'e1' });
    await advance(20 * SECOND);
    expect((await broker.get(id)).state).toBe('pending');
    response.end();
    const messages = await allSettled(broker, [...ids, id]);
    expect(statesOf(messages)).toEqual(['delivered', 'cancelled', 'delivered', 'delivered']);
    expect(batchesAt(index)).toEqual([[0, 1, 2], [7]]);
  });

  test('makes its entity wait `settleMs` more if no answer comes', async () => {
    const { run, call, calls } = manualBatches();
    const options = { timeoutMs: 5 * SECOND, settleMs: SECOND };
    const { broker, advance } = await openTimed({ index: batchHandler(run, options) });
    const ids = await sendEntities(broker, 2);
    await call();
    await broker.cancel(ids[1]);
    await broker.send('index', 7, { entity: 'e1' });
    await advance(5 * SECOND);
    await transition(broker, { state: 'retrying' });
    await advance(SECOND - 1);
    expect(calls).toHaveLength(1);
    await advance(1);
    expect((await call(2)).bodies).toEqual([7]);
  });

  test('aborts the request once no message is left', async () => {
    const { index, broker } = await openIndex(hang);
    await sendEntities(broker, 3);
    const closed = once((await index.request()).response, 'close');
    expect(await broker.cancel({ state: 'sending' })).toEqual({ count: 3, refused: 0 });
    await closed;
  });

  test('that has not left yet takes it out, and costs the others no attempt', async () => {
    const token = manualBatches();
    const headers = () => (token.calls.length === 0 ? token.run([], {}) : {});
    const { index, broker } = await openIndex(undefined, { headers, retry: false });
    const ids = await sendEntities(broker, 3);
    const fetching = await token.call();
    await broker.cancel(ids[1]);
    fetching.resolve({});
    expect(statesOf(await allSettled(broker, ids))).toEqual(['delivered', 'cancelled', 'delivered']);
    expect(batchesAt(index)).toEqual([[0, 2]]);
  });
});
