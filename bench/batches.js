// Batches of 100 beside single requests, and to a receiver that allows ten requests a second. Then a replay.
import { batchHandler, http } from 'lastword';
import {
  bytesInUse,
  compare,
  inParallel,
  order,
  printRates,
  ROUNDS,
  rate,
  scaled,
  startReceiver,
  whole,
  withBroker,
} from './harness.js';

const MESSAGES = scaled(50_000);
const PRODUCERS = 256;
const BATCH = { max: 100, waitMs: 20 };
const LIMITED_MESSAGES = scaled(11_000);
const REPLAYED = scaled(100_000);

const receiver = await startReceiver();

function deliver(count, options) {
  return withBroker({ destinations: { index: http({ url: receiver.url, ...options }) } }, (broker) =>
    receiver.rate(count, async () => {
      await inParallel(PRODUCERS, count, (index) =>
        broker.send('index', order(index), { entity: `order-${index}`, version: 1 }),
      );
      await broker.idle();
    }),
  );
}

printRates(
  `Send to delivery: ${MESSAGES} messages of 1 KB, an entity each, ${PRODUCERS} producers`,
  await compare(
    {
      'single, concurrency 64': () => deliver(MESSAGES, { concurrency: 64 }),
      'batches of 100': () => deliver(MESSAGES, { batch: BATCH }),
      'batches of 100, one at a time': () => deliver(MESSAGES, { batch: BATCH, concurrency: 1 }),
    },
    ROUNDS,
  ),
);

await deliver(LIMITED_MESSAGES, { url: `${receiver.url}/limited`, batch: BATCH, rateLimit: { max: 10 } });
const { taken, refusals } = await receiver.report();
// The first ten requests wait for nothing, and would flatter the rate.
const later = taken.slice(10);
const limitedRate =
  (1000 * later.reduce((sum, { count }) => sum + count, 0)) / (later.at(-1).at - taken[9].at);
console.log(`\nTo a receiver that allows 10 requests in any second: ${LIMITED_MESSAGES} messages`);
console.log(
  `  ${whole(limitedRate)}/s after the first second, in ${taken.length} requests. It refused ${refusals}.`,
);
receiver.stop();

await withBroker({ destinations: { index: batchHandler(() => {}) } }, async (broker) => {
  await inParallel(PRODUCERS, REPLAYED, (index) => broker.send('index', order(index), { entity: index }));
  await broker.idle();
  const before = await bytesInUse();
  let most = before;
  const sampling = setInterval(async () => (most = Math.max(most, await bytesInUse())), 1000);
  const perSecond = await rate(REPLAYED, () => broker.replay({}).then(() => broker.idle()));
  clearInterval(sampling);
  console.log(`\nReplay of ${REPLAYED} messages to a batch handler`);
  console.log(`  ${whole(perSecond)}/s, with at most ${whole((most - before) / 2 ** 20)} MiB more in use.`);
});
