import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { inParallel, order, scaled, summarise, text } from '../harness.js';
import { nowMs } from './arrivals.js';

export const CONCURRENCY = 64;
const DEFAULT_CONCURRENCY = 16;
export const PRODUCERS = 256;
const BATCH = 500;
const BATCH_PRODUCERS = 2;
const BULK = 100;
const BULK_JOBS = 1000;

// Contestants differ tenfold in speed, so each is given enough messages to keep it busy for this long. A shorter run
// would catch LevelDB's compactions, or miss them, by chance.
const MEASURE_MS = scaled(3000);
const SIZING_MARGIN = 1.3;
const WARM_UP_MS = scaled(800);
const MAX_MESSAGES = scaled(200_000);

const LATENCY_SAMPLES = scaled(200);
const MEAN_PAUSE_MS = 4;

const ENTITIES = Math.min(10_000, scaled(10_000));
const VERSIONS = 20;
/** Longer than any contestant's polling interval. */
const QUIET_MS = 750;

export const singly =
  (producers, bodyOf = order) =>
  (queue, first, count) =>
    inParallel(producers, count, (index) => queue.send(bodyOf(first + index)));

const sized = (bytes) => (index) => order(index, bytes);

/** As a shop might send it: a random id, a time for its version, and from 1 to 30 lines. */
function variedOrder() {
  const upTo = (most) => 1 + Math.floor(Math.random() * most);
  const line = () => ({
    sku: text(8),
    name: `Größe ${upTo(60)}`,
    quantity: upTo(9),
    price: upTo(9999) / 100,
  });
  const lines = Array.from({ length: upTo(30) }, line);
  return { order: { id: randomUUID(), revision: new Date().toISOString(), customer: text(20), lines } };
}

const inBatches = (queue, first, count) =>
  inParallel(BATCH_PRODUCERS, Math.ceil(count / BATCH), (batch) => {
    const length = Math.min(BATCH, count - batch * BATCH);
    return queue.sendMany(Array.from({ length }, (_, index) => order(first + batch * BATCH + index)));
  });

/** Returns a function that sends new orders, and resolves with the time from the first send to the last arrival. */
function stopwatch(queue, arrivals) {
  let sent = 0;
  return async (produce, count) => {
    const { arrived } = await arrivals.expect(sent + count);
    const start = nowMs();
    await produce(queue, sent, count);
    sent += count;
    return (await arrived) - start;
  };
}

/** Sends ever larger bursts, and resolves with the messages per millisecond of the last. */
async function warmUp(timeMs, produce) {
  // The first burst opens connections, which says nothing about the rate.
  await timeMs(produce, CONCURRENCY);
  const end = nowMs() + WARM_UP_MS;
  for (let count = 2 * CONCURRENCY; ; count *= 2) {
    const elapsedMs = await timeMs(produce, count);
    // The next burst would take about twice as long.
    if (nowMs() + elapsedMs > end) return count / elapsedMs;
  }
}

export const throughput = (title, produce, options) => ({
  title,
  measureMs: MEASURE_MS,
  columns: { perSecond: { label: 'messages/s', better: 'higher' }, count: { label: 'messages' } },
  async measure(queue, arrivals) {
    await queue.startDelivery();
    const timeMs = stopwatch(queue, arrivals);
    let perMs = await warmUp(timeMs, produce);
    // A run that ends early shows that the contestant was still warming up, so it is repeated with more.
    for (;;) {
      const count = Math.min(MAX_MESSAGES, Math.ceil(perMs * this.measureMs * SIZING_MARGIN));
      const elapsedMs = await timeMs(produce, count);
      perMs = count / elapsedMs;
      if (elapsedMs >= this.measureMs || count === MAX_MESSAGES) return { count, perSecond: 1000 * perMs };
    }
  },
  ...options,
});

const latency = {
  title: `Idle latency from send to the receiver: ${LATENCY_SAMPLES} messages of 1 KB, one at a time`,
  columns: { median: { label: 'p50 ms', better: 'lower' }, p99: { label: 'p99 ms', better: 'lower' } },
  async measure(queue, arrivals) {
    await queue.startDelivery();
    const timeMs = stopwatch(queue, arrivals);
    await warmUp(timeMs, singly(CONCURRENCY));
    // The receipts of the warm-up are still being written.
    await setTimeout(scaled(200));
    const samples = [];
    while (samples.length < LATENCY_SAMPLES) {
      // Random, so as not to fall into step with a contestant that polls.
      await setTimeout(MEAN_PAUSE_MS * (0.5 + Math.random()));
      samples.push(await timeMs(singly(1), 1));
    }
    return summarise(samples);
  },
};

/** 0 to `count - 1`, in the same shuffled order on every call. */
function shuffled(count) {
  const numbers = Array.from({ length: count }, (_, index) => index);
  let seed = 1;
  for (let last = count - 1; last > 0; last--) {
    seed = (seed * 48_271) % 2_147_483_647;
    const other = seed % (last + 1);
    [numbers[last], numbers[other]] = [numbers[other], numbers[last]];
  }
  return numbers;
}

// Delivery is stopped for the outage. A failing receiver would measure the contestants' backoff settings instead.
const outage = {
  title: `Catching up after an outage: ${VERSIONS} versions of each entity, 1 KB, shuffled, in batches of ${BATCH}`,
  deduplicate: true,
  // One round takes as long as all the rounds of another row, and its counts do not vary.
  maxRounds: 1,
  columns: {
    entities: { label: 'entities' },
    requests: { label: 'requests' },
    wrong: { label: 'wrong at the end' },
    acceptMs: { label: 'accepting, ms' },
    catchUpMs: { label: 'catching up, ms' },
  },
  async measure(queue, arrivals, { outageShare = 1 }) {
    const entities = Math.ceil(ENTITIES * outageShare);
    const updates = shuffled(entities * VERSIONS);
    const bodyOf = (update) => ({
      order: { ...order(update % entities).order, revision: Math.floor(update / entities) + 1 },
    });
    const start = nowMs();
    for (let first = 0; first < updates.length; first += BATCH) {
      await queue.sendMany(updates.slice(first, first + BATCH).map(bodyOf));
    }
    const acceptMs = nowMs() - start;

    const { arrived } = await arrivals.expect(entities);
    const recoveredAt = nowMs();
    await queue.startDelivery();
    await arrived;
    for (;;) {
      await setTimeout(QUIET_MS);
      const report = await arrivals.report(VERSIONS);
      if (nowMs() - report.lastAt >= QUIET_MS)
        return { ...report, acceptMs, catchUpMs: report.lastAt - recoveredAt };
    }
  },
};

export const rows = {
  main: throughput(
    `Send to delivery: 1 KB, an entity each, ${PRODUCERS} producers, concurrency ${CONCURRENCY}`,
    singly(PRODUCERS),
  ),
  small: throughput('The same at 100 B', singly(PRODUCERS, sized(100))),
  large: throughput('The same at 100 KB', singly(PRODUCERS, sized(100 * 1024))),
  varied: throughput(
    'The same with nested orders of 0.2 to 2.2 KB, and random ids',
    singly(PRODUCERS, variedOrder),
  ),
  default: throughput(
    `1 KB, at Lastword's default concurrency of ${DEFAULT_CONCURRENCY}`,
    singly(PRODUCERS),
    {
      concurrency: DEFAULT_CONCURRENCY,
    },
  ),
  handler: throughput('1 KB, to a handler in the same process', singly(PRODUCERS), { toHandler: true }),
  batches: throughput(`1 KB, in batches of ${BATCH} from ${BATCH_PRODUCERS} producers`, inBatches),
  bulk: throughput(
    `1 KB, delivered in requests of up to ${BULK}, ${BULK_JOBS} messages at a time`,
    singly(PRODUCERS),
    {
      batch: BULK,
      concurrency: BULK_JOBS,
      without: ['plainjob'],
    },
  ),
  serial: throughput('1 KB, from one producer that awaits each send', singly(1)),
  latency,
  outage,
};
