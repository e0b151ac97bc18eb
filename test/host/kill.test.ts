import { watch } from 'node:fs';
import { expect, test } from 'vitest';
import { handler, http } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { subfolderOf } from '../../src/store/level/layout.js';
import { open, tempFolder } from '../support/broker.js';
import { child } from '../support/child.js';
import { receiver } from '../support/receiver.js';
import { range, sendNumbers, take } from '../support/steps.js';
import { storedNotes } from '../support/stored-notes.js';

const ascending = (numbers) => numbers.toSorted((a, b) => a - b);

/** The numbers of each entity at each destination, in their order. */
function numbersByLine(messages) {
  const lines = new Map();
  for (const { destination, entity, number } of messages) {
    const line = `${destination} ${entity}`;
    if (!lines.has(line)) lines.set(line, []);
    lines.get(line).push(number);
  }
  return lines;
}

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
    stock: { ...common, url: `${crm.url}/stock`, version: 'number', concurrency: 8 },
  };

  const path = tempFolder();
  const acknowledged = [];
  let hasMetNotes = false;
  for (const life of range(1, KILLS)) {
    const running = child('load', { path, destinations, firstNumber: life * 2 ** 20 });
    const killAt = count + 100 + ((life * 37) % 120);
    // A kill from the receiver finds a request in flight. The others come while LevelDB replays its log.
    onRequest = () => count >= killAt && running.kill();
    const watcher =
      life % 4 === 3
        ? watch(subfolderOf(path), (_, file) => file?.endsWith('.ldb') && running.kill())
        : undefined;
    const { signal, output, stderr } = await running.ended.finally(() => watcher?.close());
    expect([signal, stderr], `life ${life}`).toEqual(['SIGKILL', '']);
    acknowledged.push(...output);
    hasMetNotes ||= (await storedNotes(path)).length > 0;
  }
  expect(hasMetNotes, 'a kill has found notes that messages may leave').toBe(true);
  expect(acknowledged.length).toBeGreaterThan(10 * KILLS);
  expect((await checkStore(path)).problems).toEqual([]);
  const broker = await open(
    Object.fromEntries(Object.entries(destinations).map(([name, options]) => [name, http(options)])),
    { path },
  );
  await broker.idle();

  for (const { id, destination } of acknowledged) {
    expect((await broker.get(id))?.state).toMatch(
      destination === 'events' ? 'delivered' : /delivered|superseded/,
    );
  }
  const arrivals = numbersByLine(applied);
  for (const [line, promised] of numbersByLine(acknowledged)) {
    const arrived = arrivals.get(line) ?? [];
    expect(arrived, line).toEqual(ascending(arrived));
    expect(arrived.at(-1), line).toBeGreaterThanOrEqual(ascending(promised).at(-1));
    if (line.startsWith('events')) {
      const all = new Set(arrived);
      expect(promised.filter((number) => !all.has(number))).toEqual([]);
    }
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

test('a kill -9 under load faults no more idempotent: false messages than the concurrency, and repeats none', async () => {
  const { path } = await stocked(600);
  const crm = await receiver(() => (crm.requests.length === 300 ? running.kill() : 200));
  const options = { url: crm.url, idempotent: false, concurrency: 8 };
  const running = child('drain', { path, crm: options });
  expect((await running.ended).signal).toBe('SIGKILL');
  expect(await storedNotes(path)).toEqual([]);

  const broker = await open({ crm: http(options) }, { path });
  await broker.idle();
  const { delivered, faulted } = (await broker.stats()).crm;
  expect(faulted).toBeGreaterThan(0);
  expect(faulted).toBeLessThanOrEqual(options.concurrency);
  expect(delivered).toBe(600 - faulted);
  expect(await broker.faults()).toMatchObject([{ kind: 'outcome_unknown', code: 'crash', count: faulted }]);
  const bodies = crm.requests.map(({ body }) => body);
  expect(new Set(bodies).size).toBe(bodies.length);
});

test('a message that kills the process is still caught if it first leaves on a note, and the rest are delivered', async () => {
  const poison = 400;
  const options = { concurrency: 4, retry: { attempts: 3, delayMs: 0 } };
  const live = async (path) => (await child('poison', { path, poison, options }).ended).code;
  async function killedOnANote(triesLeft) {
    const { path, ids } = await stocked(600);
    expect(await live(path)).toBe(7);
    // Arrival numbers start at 1. A few messages of each round go the strict way, and timing decides which.
    if ((await storedNotes(path)).includes(poison + 1)) return { path, ids };
    expect(triesLeft).toBeGreaterThan(0);
    return killedOnANote(triesLeft - 1);
  }

  const { path, ids } = await killedOnANote(10);
  const exits = [];
  while (exits.length < 4) exits.push(await live(path));
  // The request that left on the note spent none of the three attempts.
  expect(exits).toEqual([7, 7, 7, 0]);

  const broker = await open({}, { path });
  expect((await broker.get(ids[poison])).fault).toMatchObject({ kind: 'exhausted', code: 'crash' });
  expect((await broker.stats()).crm).toMatchObject({ delivered: 599, faulted: 1 });
});
