// One row for one contestant.
//
// A contestant exports `open({ store, url, deliver, concurrency, deduplicate, batch })`, which resolves with `send(body)`,
// `sendMany(bodies)`, `startDelivery()` and `close()`. Both ways to send resolve only once the disk has synced.
// On PostgreSQL it also has `sendIn(client, body)`, and takes `sendOnly` for a process that will never deliver.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Pool } from 'undici';
import { ask } from '../harness.js';
import { Arrivals } from './arrivals.js';
import { gathering } from './gather.js';
import { remoteArrivals } from './receiver.js';
import { CONCURRENCY } from './rows.js';

process.on('disconnect', () => process.exit(1));

const { rowsFile, row, name, store, url } = JSON.parse(process.env.TRIAL);
const { rows } = await import(rowsFile);
const { toHandler, isSplit, deduplicate, batch, concurrency = CONCURRENCY } = rows[row];
const contestant = await import(`./contestants/${name}.js`);

const pool = new Pool(url, { connections: concurrency });

/** By `dispatch`, which is the fastest way to use undici, and the one that Lastword takes. */
const post = (body) =>
  new Promise((resolve, reject) => {
    pool.dispatch(
      {
        path: '/',
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body),
      },
      {
        onRequestStart() {},
        onResponseEnd: () => resolve(),
        onResponseError: (_, error) => reject(error),
      },
    );
  });

const arrivals = toHandler ? new Arrivals() : remoteArrivals;
const overHttp = { url, batch, deliver: batch ? gathering(post, batch) : post };
const target = toHandler ? { deliver: async (body) => arrivals.take(body) } : overHttp;
const open = (options) => contestant.open({ store, ...target, concurrency, deduplicate, ...options });

/** This process only sends, and a child that runs this same file delivers. */
async function openSplit() {
  const deliverer = fork(new URL(import.meta.url), ['deliverer']);
  const exit = () => process.exit(1);
  deliverer.on('exit', exit);
  await once(deliverer, 'message');
  const sender = await open({ sendOnly: true });
  return {
    ...sender,
    startDelivery: () => ask(deliverer, 'startDelivery'),
    async close() {
      await sender.close();
      await ask(deliverer, 'close');
      deliverer.off('exit', exit).disconnect();
    },
  };
}

if (process.argv[2] === 'deliverer') {
  const queue = await open();
  process.on('message', (method) => queue[method]().then(() => process.send('done')));
  process.send('ready');
} else {
  const queue = await (isSplit ? openSplit() : open());
  const result = await rows[row].measure(queue, arrivals, { ...contestant, store });
  await queue.close();
  process.send({ result }, () => process.exit());
}
