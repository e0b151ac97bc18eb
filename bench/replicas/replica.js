// One replica, which does as its parent says.
import { createRequire } from 'node:module';
import { setTimeout } from 'node:timers/promises';
import { handler, openBroker } from 'lastword';
import { postgres } from 'lastword/postgres';
import { bytesInUse, inParallel, order } from '../harness.js';
import { nowMs } from '../peers/arrivals.js';
import { burn } from './burn.js';
import { timeCalls } from './calls.js';

const BATCH = 500;
const PRODUCERS = 4;
/** Backlogs build up here on purpose. */
const EXPECTED_WARNINGS = ['stuck', 'destination_paused'];

// The server publishes its counts only now and then, so queries are counted here, in the copy of pg that Lastword uses.
let queries = 0;
const { Client } = createRequire(import.meta.resolve('lastword'))('pg');
const { query } = Client.prototype;
Client.prototype.query = function (...args) {
  queries++;
  return query.apply(this, args);
};

let broker;
let deliveries = 0;
let onDelivery;
const firstDeliveryAt = new Promise((resolve) => {
  onDelivery = resolve;
});

function toDestination({ iterations, waitMs, partitions }) {
  async function receive() {
    if (deliveries++ === 0) onDelivery(nowMs());
    if (iterations) burn(iterations);
    if (waitMs) await setTimeout(waitMs);
  }
  return handler(receive, { concurrency: 64, partitions });
}

const commands = {
  async open({ url, schema, deliver, destinations }) {
    const entries = Object.entries(destinations).map(([name, work]) => [name, toDestination(work)]);
    const store = postgres({ url, schema });
    broker = await openBroker({ store, deliver, destinations: Object.fromEntries(entries) });
    broker.on('warning', ({ code, message }) => EXPECTED_WARNINGS.includes(code) || console.error(message));
  },

  /** Sends orders of 1 KB with an entity each, and returns the ids and entities of every `keepEvery`th. */
  async send({ first = 0, count, keepEvery = count }) {
    const kept = [];
    await inParallel(PRODUCERS, Math.ceil(count / BATCH), async (batch) => {
      const length = Math.min(BATCH, count - batch * BATCH);
      const indexes = Array.from({ length }, (_, index) => first + batch * BATCH + index);
      const items = indexes.map((index) => ({
        destination: 'crm',
        body: order(index),
        entity: `order-${index}`,
        version: 1,
      }));
      for (const [at, { id }] of (await broker.sendMany(items)).entries()) {
        if (indexes[at] % keepEvery === 0) kept.push({ id, entity: items[at].entity });
      }
    });
    return kept;
  },

  pause: () => broker.destination('crm').pause(),
  resume: () => broker.destination('crm').resume(),
  idle: () => broker.idle(),
  firstDeliveryAt: () => firstDeliveryAt,
  timeCalls: (messages) => timeCalls(broker, messages),
  memory: async () => ({ heap: await bytesInUse(), rss: process.memoryUsage.rss() }),
  counters() {
    const { user, system } = process.cpuUsage();
    return { deliveries, queries, cpuMs: (user + system) / 1000, at: nowMs() };
  },
  close: () => broker.close({ graceMs: 0 }),
};

process.on('message', async ({ command, argument }) => {
  process.send({ result: await commands[command](argument) });
});
process.on('disconnect', () => process.exit());
