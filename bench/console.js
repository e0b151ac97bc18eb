// The console in Chromium, over a full store and under steady traffic.
// BENCH_MESSAGES and BENCH_SECONDS shorten a trial.
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { handler, reject } from 'lastword';
import { launch } from '../test/browser/chromium.js';
import { ask, inParallel, order, startChild, whole, withBroker } from './harness.js';
import { open, timeViews } from './views.js';

const MESSAGES = Number(process.env.BENCH_MESSAGES ?? 1_000_000);
const SECONDS = Number(process.env.BENCH_SECONDS ?? 60);
const TRANSITIONS_PER_SECOND = 5000;
const TRANSITIONS_PER_MESSAGE = 3;
const BATCH = 500;
const VERSIONS = 4;

// The broker has a process to itself, so that driving the browser takes nothing from it.
await (process.send ? serve() : measure());

function serve() {
  // One entity in a thousand is rejected, so that there are dead letters and blocked entities to show.
  const crm = handler(({ entity }) => (entity.endsWith('999') ? reject('No such customer.') : undefined), {
    concurrency: 64,
  });
  return withBroker({ destinations: { crm } }, async (broker) => {
    let sent = 0;
    const next = () => {
      const [entity, version] = [Math.floor(sent / VERSIONS), sent++ % VERSIONS];
      // As patches all are delivered, so each makes three transitions.
      const partial = version > 0 && entity % 1000 !== 999;
      return { destination: 'crm', body: order(entity, 256), entity: `order-${entity}`, version, partial };
    };
    const send = (length) => broker.sendMany(Array.from({ length }, next));
    await inParallel(4, Math.ceil(MESSAGES / BATCH), async () =>
      broker.settled((await send(BATCH)).at(-1).id),
    );
    await broker.idle();

    let seq = 0;
    broker.on('transition', (transition) => {
      seq = transition.seq;
    });
    const { url, token } = await broker.listen({ port: 0 });
    const { items } = await broker.list({ order: 'oldest', limit: 1 });
    process.on('message', () => process.send({ seq, at: performance.now() }));
    process.send({ url, token, id: items[0].id });

    const [start, stored] = [performance.now(), sent];
    while (process.connected) {
      const due = ((performance.now() - start) / 1000) * (TRANSITIONS_PER_SECOND / TRANSITIONS_PER_MESSAGE);
      const length = Math.min(BATCH, Math.floor(due) - (sent - stored));
      await Promise.all([length > 0 && send(length), setTimeout(20)]);
    }
  });
}

async function measure() {
  const browser = await launch();
  const child = startChild('console.js');
  try {
    const [{ url, token, id }] = await once(child, 'message');
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
    await page.goto(`${url}/#token=${token}`);
    await page.locator('.connection.on').waitFor();
    const views = {
      Overview: ['#/', '.figures'],
      Machines: ['#/machines', '.state .count'],
      Messages: ['#/messages', 'tbody a.id'],
      'One message': [`#/message?id=${id}`, '.steps'],
      'Search for an entity': ['#/search?q=order-7', '.timeline li'],
      'Dead letters': ['#/dead-letters', 'tbody a.id'],
    };
    console.log(`\nThe console over ${whole(MESSAGES)} messages`);
    await timeViews(page, views);
    for (const name of ['Machines', 'Messages']) await watch(page, child, name, views[name]);
  } finally {
    if (child.connected) child.disconnect();
    await browser.close();
  }
}

async function watch(page, child, name, view) {
  const devtools = await page.context().newCDPSession(page);
  const heap = async () => {
    await devtools.send('HeapProfiler.collectGarbage');
    return `${((await devtools.send('Runtime.getHeapUsage')).usedSize / 2 ** 20).toFixed(1)} MiB`;
  };
  await open(page, view);
  const heapBefore = await heap();
  const before = await ask(child, {});
  const longTasks = await page.evaluate(async (ms) => {
    const durations = [];
    const observer = new PerformanceObserver((list) =>
      durations.push(...list.getEntries().map(({ duration }) => duration)),
    );
    observer.observe({ type: 'longtask' });
    await new Promise((resolve) => window.setTimeout(resolve, ms));
    observer.disconnect();
    return durations;
  }, SECONDS * 1000);
  const after = await ask(child, {});

  const rate = ((after.seq - before.seq) * 1000) / (after.at - before.at);
  console.log(`\n${name}, left open for ${SECONDS} s at ${whole(rate)} transitions a second`);
  const longest = longTasks.length > 0 ? `, the longest ${whole(Math.max(...longTasks))} ms` : '';
  console.log(`  Tasks over 50 ms: ${longTasks.length}${longest}`);
  console.log(`  JS heap after GC: ${heapBefore} at the start, ${await heap()} at the end`);
}
