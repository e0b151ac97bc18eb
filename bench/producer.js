// An HTTP load generator in a process of its own. It posts orders where its parent says, and reports the rate.
import { Pool } from 'undici';
import { inParallel, order, rate } from './harness.js';

/** For each kind of server: what a request has beside its body, and the status that accepts it. */
const kinds = {
  broker: {
    accepted: 202,
    pathOf: (index) => `/destinations/crm/messages?entity=order-${index}&version=1`,
    headersOf: (_index, token) => ({ 'content-type': 'application/json', authorization: `Bearer ${token}` }),
  },
  inbox: {
    accepted: 201,
    pathOf: () => '/',
    headersOf: (index) => ({ 'content-type': 'application/json', 'idempotency-key': `key-${index}` }),
  },
};

process.on('message', async ({ kind, url, token, count, connections }) => {
  const { accepted, pathOf, headersOf } = kinds[kind];
  const pool = new Pool(url, { connections });
  const post = (index) =>
    new Promise((resolve, reject) => {
      pool.dispatch(
        {
          path: pathOf(index),
          method: 'POST',
          headers: headersOf(index, token),
          body: JSON.stringify(order(index)),
        },
        {
          onRequestStart() {},
          onResponseStart: (_, status) => status === accepted || reject(new Error(`HTTP ${status}`)),
          onResponseEnd: resolve,
          onResponseError: (_, error) => reject(error),
        },
      );
    });
  process.send(await rate(count, () => inParallel(connections, count, post)));
  await pool.close();
});
process.on('disconnect', () => process.exit());
