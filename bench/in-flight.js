// Peak resident memory while many bodies of 16 MiB take each way in and out. It should level off as their number grows.
// Each broker has a process to itself. This one is its HTTP sender and its receiver.
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { group, http } from 'lastword';
import { chosenRows, scaled, untilSeen, whole, withBroker } from './harness.js';

const COUNTS = (process.env.COUNTS ?? '32,128').split(',').map((count) => scaled(Number(count)));
const BODY = randomBytes(16 * 2 ** 20);
// Half of it can be compressed, as most bodies can. LevelDB then needs memory to read it back.
for (let at = 0; at < BODY.length; at += 128) BODY.fill(0, at, at + 64);
const TOKEN = 'a-token-for-the-benchmark-alone';
/** The slow receiver's time to answer, which lets requests pile up. */
const SLOW_MS = 1000;

const all = (count, task) => Promise.all(Array.from({ length: count }, (_, index) => task(index)));

/** Sends all at once. After `overloaded`, it awaits the earlier sends and goes on, as that error says to. */
async function sendAll(count, send) {
  for (let left = count; left > 0; ) {
    const results = await Promise.allSettled(Array.from({ length: left }, send));
    const refusals = results.flatMap(({ reason }) => reason ?? []);
    for (const error of refusals) if (error.code !== 'overloaded') throw error;
    left = refusals.length;
  }
}

async function overHttp(broker, count, query = '') {
  const { url } = await broker.listen({ port: 0, token: TOKEN });
  process.send({ url: `${url}/destinations/fast/messages${query}`, count });
  await once(process, 'message');
}

/** Stores the messages one by one while their destinations are paused, and then lets them all go. */
async function fromBacklog(broker, count, nameOf, body = BODY) {
  const names = Array.from({ length: count }, (_, index) => nameOf(index));
  const paused = [...new Set(names.map((name) => name.split('/')[0]))].map((name) =>
    broker.destination(name),
  );
  for (const each of paused) await each.pause();
  for (const name of names) await broker.send(name, body);
  await Promise.all(paused.map((each) => each.resume()));
}

const ROWS = {
  async awaited(broker, count) {
    for (let sent = 0; sent < count; sent++) await broker.send('fast', BODY);
  },
  send: (broker, count) => sendAll(count, () => broker.send('fast', BODY)),
  http: overHttp,
  'http-wait': (broker, count) => overHttp(broker, count, '?wait=true'),
  destinations: (broker, count) => fromBacklog(broker, count, (index) => `slow${index % 8}`),
  group: (broker, count) => fromBacklog(broker, count, (index) => `members/${index}`),
  replies: (broker, count) => fromBacklog(broker, count, () => 'verbose', 'a small body'),
};

async function runBroker(row, count, url) {
  const to = (path) => http({ url: url + path, timeoutMs: 300_000 });
  const destinations = {
    fast: to('/'),
    verbose: to('/verbose'),
    members: group({ resolve: () => to('/slow'), network: 'any' }),
    ...Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`slow${index}`, to('/slow')])),
  };
  await withBroker({ destinations }, (broker) =>
    Promise.all([untilSeen(broker, 'delivered', count), ROWS[row](broker, count)]),
  );
  process.send({ peakMiB: process.resourceUsage().maxRSS / 1024 }, () => process.exit());
}

/** Sends again after a 503, as a sender should. */
async function post(url) {
  const [response] = await once(request(url, { method: 'POST', auth: `:${TOKEN}` }).end(BODY), 'response');
  await once(response.resume(), 'end');
  if (response.statusCode === 503) await setTimeout(1000).then(() => post(url));
  else if (response.statusCode >= 300) throw new Error(`HTTP ${response.statusCode}`);
}

/** On Linux, what is resident apart from the files that LevelDB maps, which the system takes back when it needs to. */
function ownMiB(pid) {
  try {
    return /RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
  } catch {
    return 0;
  }
}

async function measure(row, count, url) {
  const child = fork(new URL(import.meta.url), [row, count, url], { execArgv: [] });
  child.on('exit', (code) => code === 0 || process.exit(1));
  let own = 0;
  const sampler = setInterval(() => {
    own = Math.max(own, ownMiB(child.pid));
  }, 5);
  for (;;) {
    const [message] = await once(child, 'message');
    if (message.peakMiB) {
      clearInterval(sampler);
      return `${own ? whole(own) : '?'} (${whole(message.peakMiB)})`;
    }
    await all(message.count, () => post(message.url));
    child.send('posted');
  }
}

async function main() {
  const receiver = createServer(async (incoming, response) => {
    await once(incoming.resume(), 'end');
    if (incoming.url === '/slow') await setTimeout(SLOW_MS);
    response.end(incoming.url === '/verbose' ? BODY : undefined);
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${receiver.address().port}`;
  const print = (name, cells) =>
    console.log(`  ${name.padEnd(14)}${cells.map((cell) => String(cell).padStart(16)).join('')}`);

  console.log('\nPeak resident MiB from send to delivery, without mapped files (and with them)');
  print('bodies', COUNTS);
  for (const row of chosenRows(ROWS)) {
    const peaks = [];
    for (const count of COUNTS) peaks.push(await measure(row, count, url));
    print(row, peaks);
  }
  receiver.close();
}

const [row, count, url] = process.argv.slice(2);
await (process.send ? runBroker(row, Number(count), url) : main());
