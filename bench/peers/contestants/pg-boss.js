// Tuned: bulk inserts, LISTEN/NOTIFY with the shortest poll behind it, and fetches of 500 that follow each other at
// once while they are full. Two workers share the concurrency, so that one delivers while the other fetches.
// Cannot: compare versions. `upsert` keeps the last arrival; the queue policies alone would keep the first.
import { PgBoss } from 'pg-boss';
import { inParallel } from '../../harness.js';
import { gathering } from '../gather.js';

const WORKERS = 2;
const FETCHING = {
  localConcurrency: WORKERS,
  batchSize: 500,
  burstWhenBatchFull: true,
  pollingIntervalSeconds: 0.5,
  notifyPollingIntervalSeconds: 0.5,
};

/** `upsert` has no bulk form, and the whole outage would take it minutes. */
export const outageShare = 1 / 50;

export async function open({ store, deliver, concurrency, deduplicate, sendOnly }) {
  const boss = new PgBoss({ connectionString: store, useListenNotify: !sendOnly });
  boss.on('error', console.error);
  await boss.start();
  await boss.createQueue('crm', { notify: true, policy: deduplicate ? 'stately' : 'standard' });

  const insert = (bodies) =>
    boss.insert(
      'crm',
      bodies.map((data) => ({ data })),
    );
  // The entities of a batch go side by side, and the versions of each in the order of their arrival.
  async function upsert(bodies) {
    const entities = Map.groupBy(bodies, ({ order }) => order.id);
    await Promise.all(
      [...entities].map(async ([singletonKey, versions]) => {
        for (const body of versions) await boss.upsert('crm', body, { singletonKey });
      }),
    );
  }
  const work = (jobs) => inParallel(concurrency / WORKERS, jobs.length, (index) => deliver(jobs[index].data));
  return {
    send: gathering(insert),
    sendIn: (client, body) =>
      boss.send('crm', body, { db: { executeSql: (text, values) => client.query(text, values) } }),
    sendMany: deduplicate ? upsert : insert,
    startDelivery: () => boss.work('crm', FETCHING, work),
    close: () => boss.stop(),
  };
}
