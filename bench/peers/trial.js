// One row for one contestant.
//
// A contestant exports `open({ store, url, deliver, concurrency, deduplicate })`, which resolves with `send(body)`,
// `sendMany(bodies)`, `startDelivery()` and `close()`. Both ways to send resolve only once the disk has synced.
import { Pool } from 'undici';
import { Arrivals } from './arrivals.js';
import { remoteArrivals } from './receiver.js';
import { CONCURRENCY, rows } from './rows.js';

process.on('disconnect', () => process.exit(1));

const { row, name, store, url } = JSON.parse(process.env.TRIAL);
const { measure, toHandler, deduplicate, concurrency = CONCURRENCY } = rows[row];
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
const target = toHandler ? { deliver: async (body) => arrivals.take(body) } : { url, deliver: post };
const queue = await contestant.open({ store, ...target, concurrency, deduplicate });
const result = await measure(queue, arrivals, contestant);
await queue.close();
process.send({ result }, () => process.exit());
