// The requests that a receiver gets in an hour of outage, with a large backlog and default settings.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { http } from 'lastword';
import { openTestbed } from 'lastword/testing';
import { order, scaled, whole } from './harness.js';

const BACKLOG = scaled(100_000);
const BATCH = 1000;
const MINUTE_MS = 60_000;

/** With no status, nothing listens on the port. */
async function startFailing(status) {
  const receiver = { requests: 0 };
  const server = createServer((request, response) => {
    receiver.requests++;
    request.resume().on('end', () => response.writeHead(status).end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  receiver.url = `http://127.0.0.1:${server.address().port}`;
  receiver.stop = () => server.close().closeAllConnections();
  if (!status) receiver.stop();
  return receiver;
}

async function fill(broker) {
  await broker.destination('crm').pause();
  for (let first = 0; first < BACKLOG; first += BATCH) {
    const length = Math.min(BATCH, BACKLOG - first);
    const item = (_, n) => ({ destination: 'crm', body: order(first + n, 100), entity: first + n });
    await broker.sendMany(Array.from({ length }, item));
  }
}

async function measure(status) {
  const receiver = await startFailing(status);
  const bed = await openTestbed({ destinations: { crm: http({ url: receiver.url }) } });
  try {
    const { broker } = bed;
    let [attempts, alerts] = [0, 0];
    broker.on('transition', ({ to }) => to === 'sending' && attempts++).on('stuck', () => alerts++);
    await fill(broker);
    await broker.destination('crm').resume();
    await bed.advance(MINUTE_MS);
    const firstMinute = attempts;
    await bed.advance(59 * MINUTE_MS);
    if (status && receiver.requests !== attempts)
      throw new Error(`The receiver counted ${receiver.requests} requests, and the broker ${attempts}.`);
    return [attempts, firstMinute, (await broker.stats()).crm.faulted, alerts];
  } finally {
    await bed.close();
    receiver.stop();
  }
}

const printRow = (name, cells) =>
  console.log(`  ${name.padEnd(22)}${cells.map((cell) => cell.padStart(14)).join('')}`);

console.log(`\nAn hour of outage with a backlog of ${whole(BACKLOG)}, an entity each`);
printRow('', ['requests', 'first minute', 'dead letters', 'alerts']);
for (const status of [undefined, 503, 401, 500])
  printRow(status ? `answers ${status}` : 'refuses connections', (await measure(status)).map(whole));
