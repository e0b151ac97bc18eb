// What it costs to group and filter dead letters when each has a reason of its own.
import { handler, reject } from 'lastword';
import { summarise, whole, withBroker } from './harness.js';

const MESSAGES = Number(process.env.BENCH_MESSAGES ?? 100_000);
const BATCH = 1000;
const ROUNDS = 3;
const RARE = 'Credit limit exceeded';

const nameOf = (number) => String(number).replace(/\d/g, (digit) => 'abcdefghij'[digit]);
const REASONS = {
  'an order number': (index) => `Order ${index} is locked`,
  'a name': (index) => `Customer ${nameOf(index)} is unknown`,
};

async function medianMs(work) {
  const times = [];
  while (times.length < ROUNDS) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return summarise(times).median.toFixed(1);
}

for (const [difference, reasonFor] of Object.entries(REASONS)) {
  const crm = handler(({ body }) => reject(body.reason, { code: 'soap:Server' }), { concurrency: 256 });
  await withBroker({ destinations: { crm } }, async (broker) => {
    broker.on('warning', () => {});
    await broker.send('crm', { reason: RARE });
    for (let sent = 0; sent < MESSAGES; sent += BATCH) {
      const next = (_, index) => ({ destination: 'crm', body: { reason: reasonFor(sent + index) } });
      await broker.sendMany(Array.from({ length: BATCH }, next));
    }
    await broker.idle();

    const groups = await broker.faults();
    const page = (reason) => () => broker.list({ state: 'faulted', reason, limit: 50 });
    console.log(`\n${whole(MESSAGES)} dead letters whose reasons differ by ${difference}, and one other`);
    console.log(`  faults(): ${groups.length} groups, ${await medianMs(() => broker.faults())} ms`);
    console.log(`  A page of the large group: ${await medianMs(page(groups[0].reason))} ms`);
    console.log(`  A page of the other: ${await medianMs(page(RARE))} ms`);
  });
}
