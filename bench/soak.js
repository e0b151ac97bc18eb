// Steady traffic with a short retention, to see whether memory, latency or the disk creep.
// STORE=postgres runs it on a PostgreSQL of its own, where the disk is the size of the tables with their indexes.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { handler, openBroker } from 'lastword';
import { bytesInUse, order, scaled, summarise, withFolder } from './harness.js';

const MINUTES = Number(process.env.MINUTES ?? 20);
const STORE = process.env.STORE ?? 'level';
const MINUTE_MS = scaled(60_000);
const PER_TICK = 20;
const TICK_MS = 20;
const ENTITIES = 20_000;

const megabytes = (bytes) => (bytes / 1e6).toFixed(1).padStart(10);
const sizeOf = (file) => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

const sizeOfFolder = (path) =>
  readdirSync(path, { recursive: true }).reduce((sum, file) => sum + sizeOf(join(path, file)), 0);

/** Each lends the options that open an empty store, and a function that gives its size in bytes. */
const stores = {
  level: (use) => withFolder((path) => use({ path }, () => sizeOfFolder(path))),
  async postgres(use) {
    // Loaded only here, so that they do not count in the other store's memory.
    const { postgres } = await import('lastword/postgres');
    const { sizeOfTables, withServer } = await import('./replicas/database.js');
    await withServer((server) =>
      server.withStore((url) => use({ store: postgres({ url }) }, () => sizeOfTables(url))),
    );
  },
};
if (!stores[STORE]) throw new Error(`STORE is ${Object.keys(stores).join(' or ')}, not "${STORE}".`);

await stores[STORE](async (options, sizeOfStore) => {
  let latencies = [];
  const receive = ({ body, attempt }) => {
    if (attempt > 1) return;
    latencies.push(performance.now() - body.sentAt);
    if (Math.random() < 0.02) throw new Error('One in fifty fails once.');
  };
  const destinations = { crm: handler(receive, { concurrency: 64, retry: { delayMs: 100 } }) };
  const broker = await openBroker({ ...options, destinations, retentionMs: 20_000 });
  // These failures are on purpose, and need no warning.
  broker.on('warning', () => {});

  console.log(
    `\nSoak on ${STORE}: ${(PER_TICK * 1000) / TICK_MS} messages of 1 KB a second to ${ENTITIES} entities, retention 20 s`,
  );
  console.log('  minute   heap MB    RSS MB   disk MB    p50 ms    p99 ms');
  const start = performance.now();
  let sent = 0;
  for (let minute = 1; minute <= MINUTES; minute++) {
    while (performance.now() - start < minute * MINUTE_MS) {
      const send = () => {
        const body = { ...order(++sent), sentAt: performance.now() };
        return broker.send('crm', body, {
          entity: sent % ENTITIES,
          version: sent,
          idempotencyKey: `key-${sent}`,
        });
      };
      await Promise.all(Array.from({ length: PER_TICK }, send));
      await setTimeout(Math.max(0, start + (sent / PER_TICK) * TICK_MS - performance.now()));
    }
    const { median, p99 } = summarise(latencies);
    latencies = [];
    const figures = [await bytesInUse(), process.memoryUsage.rss(), await sizeOfStore()].map(megabytes);
    console.log(
      `  ${String(minute).padStart(6)}${figures.join('')}${[median, p99].map((ms) => ms.toFixed(1).padStart(10)).join('')}`,
    );
  }
  await broker.close();
});
