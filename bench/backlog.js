// A backlog of a million messages: its memory, the time to reopen it, and how fast it drains beside a small one.
import { handler, openBroker, retryAfter } from 'lastword';
import { bytesInUse, inParallel, order, rate, untilSeen, whole, withFolder } from './harness.js';

const LARGE = Number(process.env.MESSAGES ?? 1_000_000);
const HOUR_MS = 3_600_000;

// Retries are an hour away while the backlog is built, and both clocks are then put forward.
let aheadMs = 0;
for (const clock of [Date, performance]) {
  const realNow = clock.now.bind(clock);
  clock.now = () => realNow() + aheadMs;
}

const each = (index) => ({ entity: `order-${index}`, version: 1 });
const cases = {
  'an entity each': { options: each, small: 50_000 },
  // One message at a time costs an fsync each, so only the first of these are timed.
  'one FIFO entity': { options: () => ({ entity: 'one', partial: true }), small: 10_000, atMost: 10_000 },
  // The jitter makes them fall due in an order that has nothing to do with their place on disk.
  'all retrying': {
    options: each,
    small: 50_000,
    fail: () => retryAfter(HOUR_MS * (1 + Math.random() / 2)),
  },
};

async function open(path, run) {
  const broker = await openBroker({ path, destinations: { crm: handler(run, { concurrency: 64 }) } });
  // It is paused on purpose.
  return broker.on('warning', () => {});
}

async function build(path, count, { options, fail }) {
  const broker = await open(path, fail ?? (() => {}));
  if (!fail) await broker.destination('crm').pause();
  const failed = fail && untilSeen(broker, 'retrying', count);
  await inParallel(256, count, (index) => broker.send('crm', order(index), options(index)));
  await failed;
  await broker.destination('crm').pause();
  await broker.close();
}

function measure(count, load) {
  return withFolder(async (path) => {
    await build(path, count, load);
    const before = await bytesInUse();
    const start = performance.now();
    const broker = await open(path, () => {});
    const openMs = performance.now() - start;
    const bytes = ((await bytesInUse()) - before) / count;
    aheadMs += 2 * HOUR_MS;
    const drained = Math.min(count, load.atMost ?? count);
    const perSecond = await rate(drained, () =>
      Promise.all([untilSeen(broker, 'delivered', drained), broker.destination('crm').resume()]),
    );
    await broker.close();
    return { bytes, openMs, perSecond };
  });
}

console.log(`\nA backlog of ${whole(LARGE)} messages of 1 KB, to a handler with concurrency 64`);
for (const [name, load] of Object.entries(cases)) {
  if (process.env.CASE && !name.includes(process.env.CASE)) continue;
  await measure(load.small, load);
  const small = await measure(load.small, load);
  const { bytes, openMs, perSecond } = await measure(LARGE, load);
  const share = `${Math.round((100 * perSecond) / small.perSecond)}% of ${whole(small.perSecond)}/s with ${whole(load.small)}`;
  console.log(
    `  ${name.padEnd(18)}${whole(bytes)} B each, reopens in ${whole(openMs)} ms, drains at ${whole(perSecond)}/s (${share})`,
  );
}
