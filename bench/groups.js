// A group of 100,000 members beside one destination: its rate, its sockets, its memory, and members that hang.
// STORE=postgres runs it on a PostgreSQL of its own.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { group, http } from 'lastword';
import { withStore } from './either-store.js';
import {
  bytesInUse,
  chosenRows,
  compare,
  inParallel,
  order,
  printRates,
  ROUNDS,
  scaled,
  startReceiver,
  summarise,
  whole,
} from './harness.js';

const [MEMBERS, ACTIVE, HANGING] = [scaled(100_000), scaled(10_000), 100];
const MESSAGES = scaled(40_000);
const PRODUCERS = 256;
/** Long enough for members to leave memory, with the `idleMs` below. */
const IDLING_MS = 8000;

const receiver = await startReceiver();
const hooks = (urlOf = (key) => `${receiver.url}/${key}`, options = {}) =>
  group({ resolve: async (key) => http({ url: urlOf(key) }), network: 'any', ...options });

let sent = 0;
function send(broker, destination) {
  const body = order(sent++);
  return broker.send(destination, body, { entity: body.order.id, version: 1 });
}
const sendToEach = (broker, members, count) =>
  receiver.rate(count, () =>
    inParallel(PRODUCERS, count, (index) => send(broker, `hooks/${index % members}`)),
  );
const openSockets = () => process.report.getReport().libuv.filter(({ type }) => type === 'tcp').length;

const rows = {
  rate: () =>
    withStore({ one: http({ url: receiver.url, concurrency: 64 }), hooks: hooks() }, async (broker) => {
      const first = await sendToEach(broker, MEMBERS, MEMBERS);
      const contestants = {
        'one destination': () =>
          receiver.rate(MESSAGES, () => inParallel(PRODUCERS, MESSAGES, () => send(broker, 'one'))),
        [`${whole(ACTIVE)} of ${whole(MEMBERS)} members`]: () => sendToEach(broker, ACTIVE, MESSAGES),
      };
      printRates('Send to delivery of 1 KB, each member in turn', await compare(contestants, ROUNDS));
      console.log(
        `  ${whole(first)}/s to members that are new, and ${openSockets()} sockets open at the end`,
      );
    }),

  memory: () =>
    withStore({ hooks: hooks(undefined, { idleMs: 5000 }) }, async (broker) => {
      const idle = async () => broker.idle().then(() => setTimeout(IDLING_MS).then(bytesInUse));
      await sendToEach(broker, ACTIVE, ACTIVE);
      const active = await broker.idle().then(bytesInUse);
      const before = await idle();
      await sendToEach(broker, MEMBERS, MEMBERS);
      const idleBytes = ((await idle()) - before) / (MEMBERS - ACTIVE);
      console.log(
        `\nA member takes ${whole((active - before) / ACTIVE)} bytes while active, and ${whole(idleBytes)} once idle`,
      );
    }),

  async hanging() {
    const silent = createServer((socket) => socket.on('error', () => {}).resume());
    await once(silent.listen(0, '127.0.0.1'), 'listening');
    const urlOf = (key) => (key.startsWith('h') ? `http://127.0.0.1:${silent.address().port}` : receiver.url);
    await withStore({ hooks: hooks(urlOf) }, async (broker) => {
      broker.on('warning', () => {});
      async function latencies() {
        const samples = [];
        await inParallel(16, scaled(20_000), async (index) => {
          const start = performance.now();
          await broker.call(`hooks/${index % 1000}`, order(sent++));
          samples.push(performance.now() - start);
        });
        const { median, p99 } = summarise(samples);
        return `p50 ${median.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms`;
      }
      await latencies();
      console.log(`\nCalls to 1,000 members, 16 at a time: ${await latencies()}`);
      await inParallel(PRODUCERS, HANGING * scaled(1000), (index) =>
        send(broker, `hooks/h${index % HANGING}`),
      );
      console.log(`  beside ${HANGING} that hang, each with a backlog: ${await latencies()}`);
      await broker.close({ graceMs: 0 });
    });
    silent.close();
  },
};

for (const row of chosenRows(rows)) await rows[row]();
receiver.stop();
