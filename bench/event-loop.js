// How long the broker keeps its host's event loop waiting, under load and during its chores.
import { equal } from 'node:assert/strict';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { handler, http, openBroker, reject } from 'lastword';
import { inParallel, order, scaled, startReceiver, whole, withBroker, withFolder } from './harness.js';

const PRODUCERS = 256;
const CONCURRENCY = 64;
const FULL_LOAD_MESSAGES = scaled(20_000);
const HALF_LOAD_MS = scaled(5000);
const STORED = scaled(50_000);
const RESOLUTION_MS = 1;
const POLL_MS = 20;

const send = (broker, index) => broker.send('crm', order(index), { entity: `order-${index}`, version: 1 });

async function fill(broker, count, first = 0) {
  await inParallel(PRODUCERS, count, (index) => send(broker, first + index));
  await broker.idle();
}

async function watch(label, work) {
  const delay = monitorEventLoopDelay({ resolution: RESOLUTION_MS });
  delay.enable();
  // The monitor sees a stall only between two of its ticks.
  await setTimeout(2 * RESOLUTION_MS);
  const start = performance.now();
  await work();
  const elapsedMs = performance.now() - start;
  await setTimeout(2 * RESOLUTION_MS);
  delay.disable();
  const figures = [delay.percentile(50), delay.percentile(99), delay.max].map((ns) => (ns / 1e6).toFixed(1));
  console.log(
    `  ${label.padEnd(36)}${[...figures, whole(elapsedMs)].map((cell) => cell.padStart(9)).join('')}`,
  );
}

/** Sends by the clock and not by the receipts, as independent callers would. */
async function sendSteadily(broker, perSecond, first) {
  const count = Math.ceil((perSecond * HALF_LOAD_MS) / 1000);
  const start = performance.now();
  for (let sent = 0; sent < count; await setTimeout(RESOLUTION_MS)) {
    const due = Math.min(count, ((performance.now() - start) * perSecond) / 1000);
    while (sent < due) send(broker, first + sent++);
  }
  await broker.idle();
}

console.log(
  `\nEvent-loop delay in ms, with messages of 1 KB. It includes the monitor's own ${RESOLUTION_MS} ms.`,
);
console.log(`  ${''.padEnd(36)}${['p50', 'p99', 'max', 'lasted'].map((cell) => cell.padStart(9)).join('')}`);
await watch('nothing running', () => setTimeout(scaled(1000)));

const receiver = await startReceiver();
await withBroker(
  { destinations: { crm: http({ url: receiver.url, concurrency: CONCURRENCY }) } },
  async (broker) => {
    await fill(broker, FULL_LOAD_MESSAGES);
    const full = await receiver.rate(FULL_LOAD_MESSAGES, () =>
      fill(broker, FULL_LOAD_MESSAGES, FULL_LOAD_MESSAGES),
    );
    await watch(`half of full load, ${whole(full / 2)}/s`, () =>
      sendSteadily(broker, full / 2, 2 * FULL_LOAD_MESSAGES),
    );
  },
);
receiver.stop();

await withFolder(async (folder) => {
  let answer = () => reject('Not yet');
  const destinations = { crm: handler(() => answer(), { concurrency: CONCURRENCY, breaker: false }) };
  const options = { path: join(folder, 'store'), destinations };
  let broker = await openBroker(options);
  // These faults are on purpose, and need no warning.
  broker.on('warning', () => {});
  await fill(broker, STORED);

  answer = () => {};
  await watch(`redrive and delivery of ${whole(STORED)}`, async () => {
    equal((await broker.redrive({ destination: 'crm' })).count, STORED);
    await broker.idle();
  });
  await watch(`backup of ${whole(STORED)}`, () => broker.backup(join(folder, 'backup')));
  await broker.close();

  broker = await openBroker({ ...options, retentionMs: 1 });
  await watch(`retention of ${whole(STORED)}`, async () => {
    while ((await broker.stats()).crm.delivered > 0) await setTimeout(POLL_MS);
  });
  await broker.close();
});
