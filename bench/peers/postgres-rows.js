import pg from 'pg';
import { rows as common, PRODUCERS, singly, throughput } from './rows.js';

const POOL_SIZE = 32;
/** These rows compare with the peers at their fastest. */
const without = ['graphile-named-queues'];

/** Runs a row with a `send` that stores the order and its message in one transaction. */
const inTransactions = (row) => ({
  ...row,
  async measure(queue, arrivals, { store }) {
    const pool = new pg.Pool({ connectionString: store, max: POOL_SIZE });
    await pool.query('create table orders (id text primary key, revision integer not null)');
    async function send(body) {
      const client = await pool.connect();
      await client.query('begin');
      await client.query('insert into orders values ($1, $2)', [body.order.id, body.order.revision]);
      await queue.sendIn(client, body);
      await client.query('commit');
      client.release();
    }
    const result = await row.measure({ ...queue, send }, arrivals);
    await pool.end();
    return result;
  },
});

export const rows = {
  main: common.main,
  large: common.large,
  serial: common.serial,
  latency: common.latency,
  remote: throughput(
    `Sent by another process than the one that delivers: 1 KB, ${PRODUCERS} producers`,
    singly(PRODUCERS),
    { without, isSplit: true },
  ),
  transactions: inTransactions(
    throughput(
      `Sent in transactions that also insert an order: 1 KB, ${PRODUCERS} producers, a pool of ${POOL_SIZE}`,
      singly(PRODUCERS),
      { without },
    ),
  ),
};
