import { watch } from 'node:fs';
import { expect, test } from 'vitest';
import { handler, http } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { subfolderOf } from '../../src/store/level/layout.js';
import { open, tempFolder } from '../support/broker.js';
import { child } from '../support/child.js';
import { receiver } from '../support/receiver.js';
import { range, sendNumbers, take } from '../support/steps.js';

const ascending = (numbers) => numbers.toSorted((a, b) => a - b);

/** Leaves `count` untried messages in a new store. */
async function stocked(count) {
  const path = tempFolder();
  const broker = await open({ crm: handler(() => {}) }, { path });
  const sending = sendNumbers(broker, 'crm', count);
  await broker.close();
  return { path, ids: await sending };
}

/** `KILLS=500` makes a long run, all of it on one store. */
const KILLS = Number(process.env.KILLS ?? 4);

test('after kill -9 under load, nothing acknowledged is lost and nothing older follows something newer', {
  timeout: 30_000 + KILLS * 5000,
}, async () => {
  const applied = [];
  let count = 0;
  let onRequest = () => {};
  const crm = await receiver(({ url, body }) => {
    // A long run cannot keep them all.
    crm.requests.length = 0;
    count++;
    onRequest();
    if (count % 11 === 0) return 503;
    applied.push({ destination: url.slice(1), ...JSON.parse(body) });
    return count % 17 === 0 ? 500 : 200;
  });
  const common = { entity: 'entity', settleMs: 20, retry: { delayMs: 1, maxDelayMs: 5 } };
  const destinations = {
    orders: { ...common, url: `${crm.url}/orders`, version: 'number' },
    events: { ...common, url: `${crm.url}/events`, ordering: 'fifo' },
  };

  const path = tempFolder();
  const acknowledged = [];
  for (const life of range(1, KILLS)) {
    const running = child('load', { path, destinations, firstNumber: life * 2 ** 20 });
    const killAt = count + 20 + ((life * 37) % 60);
    // A kill from the receiver finds a request in flight. The others come while LevelDB replays its log.
    onRequest = () => count >= killAt && running.kill();
    const watcher =
      life % 4 === 3
        ? watch(subfolderOf(path), (_, file) => file?.endsWith('.ldb') && running.kill())
        : undefined;
    const { signal, output, stderr } = await running.ended.finally(() => watcher?.close());
    expect([signal, stderr], `life ${life}`).toEqual(['SIGKILL', '']);
    acknowledged.push(...output);
  }
  expect(acknowledged.length).toBeGreaterThan(10 * KILLS);
  expect((await checkStore(path)).problems).toEqual([]);
  const broker = await open(
    { orders: http(destinations.orders), events: http(destinations.events) },
    { path },
  );
  await broker.idle();

  for (const { id, destination } of acknowledged) {
    expect((await broker.get(id))?.state).toMatch(
      destination === 'events' ? 'delivered' : /delivered|superseded/,
    );
  }
  for (const entity of range(0, 7).map((number) => `e${number}`)) {
    const numbers = (list, destination) =>
      list
        .filter((each) => each.entity === entity && each.destination === destination)
        .map((each) => each.number);
    const [orders, events] = [numbers(applied, 'orders'), numbers(applied, 'events')];
    expect(orders).toEqual(ascending(orders));
    expect(orders.at(-1)).toBeGreaterThanOrEqual(ascending(numbers(acknowledged, 'orders')).at(-1));
    expect(events).toEqual(ascending(events));
    const arrived = new Set(events);
    expect(numbers(acknowledged, 'events').filter((number) => !arrived.has(number))).toEqual([]);
  }

  const live = broker.transitions();
  await broker.send('events', { entity: 'last' });
  const [{ seq: last }] = await take(live, 1);
  const history = await take(broker.transitions({ after: 0 }), last);
  expect(history.map(({ seq }) => seq)).toEqual(range(1, last));
  expect(history.some(({ reason }) => reason === 'crash')).toBe(true);
});

test('with a limit of 5 attempts and a kill during the third, two more are made under the same key', async () => {
  const { path, ids } = await stocked(1);
  const crm = await receiver(() => (crm.requests.length === 3 ? running.kill() : 503));
  const options = { url: crm.url, retry: { attempts: 5, delayMs: 0 } };
  const running = child('drain', { path, crm: options });
  expect((await running.ended).signal).toBe('SIGKILL');

  const broker = await open({ crm: http(options) }, { path });
  const { fault, attempts, key } = await broker.settled(ids[0]);
  expect(fault.kind).toBe('exhausted');
  expect(attempts[2]).toMatchObject({ outcome: 'unknown', code: 'crash' });
  expect(crm.requests.map(({ headers }) => headers['idempotency-key'])).toEqual(Array(5).fill(key));
});

test('a payload on which the handler exits the process ends faulted, and the rest are delivered', async () => {
  const { path, ids } = await stocked(40);
  const input = { path, poison: 5, options: { retry: { attempts: 3, delayMs: 0 } } };
  const exits = [];
  while (exits.length < 4) exits.push((await child('poison', input).ended).code);
  expect(exits).toEqual([7, 7, 7, 0]);

  const broker = await open({}, { path });
  expect((await broker.get(ids[5])).fault).toMatchObject({ kind: 'exhausted', code: 'crash' });
  expect((await broker.stats()).crm).toMatchObject({ delivered: 39, faulted: 1 });
});
