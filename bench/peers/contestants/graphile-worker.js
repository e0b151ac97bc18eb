// Tuned as on its performance page: bulk adds, a local queue of 500, batched completions, a connection for each
// concurrent job, and no logging. Completed jobs are deleted.
// Cannot: compare versions, so a job key keeps the last arrival. A named queue for each entity would order its jobs,
// but its docs warn that so many queues are slow: see graphile-named-queues.js.
import { Logger, makeWorkerUtils, run } from 'graphile-worker';
import { gathering } from '../gather.js';

const logger = new Logger(() => (level, message) => level === 'error' && console.error(message));

const MAX_CONNECTIONS = 64;

/** Prepared, and it does not return the job. */
const ADD_JOB = { name: 'add_job', text: "select from graphile_worker.add_job('order', $1, $2)" };

/** One statement may not name a key twice, so only the last of each is sent. */
function keyed(bodies) {
  const lastByKey = new Map(bodies.map((body) => [body.order.id, body]));
  return [...lastByKey].map(([jobKey, payload]) => ({ identifier: 'order', payload, jobKey }));
}

export async function open({ store, deliver, concurrency, deduplicate }, queueOf = () => undefined) {
  const worker = {
    connectionString: store,
    concurrentJobs: concurrency,
    maxPoolSize: Math.min(concurrency, MAX_CONNECTIONS) + 1,
    localQueue: { size: 500 },
    completeJobBatchDelay: 0,
    failJobBatchDelay: 0,
    logger,
  };
  const utils = await makeWorkerUtils({ preset: { worker } });
  await utils.migrate();
  const plain = (bodies) =>
    bodies.map((payload) => ({ identifier: 'order', payload, queueName: queueOf(payload) }));
  const sendMany = (bodies) => utils.addJobs(deduplicate ? keyed(bodies) : plain(bodies));
  let runner;
  return {
    send: gathering(sendMany),
    sendIn: (client, body) => client.query({ ...ADD_JOB, values: [body, queueOf(body)] }),
    sendMany,
    removeEmptyQueues: () => utils.cleanup({ tasks: ['GC_JOB_QUEUES'] }),
    async startDelivery() {
      runner = await run({
        preset: { worker },
        taskList: { order: deliver },
        parsedCronItems: [],
        noHandleSignals: true,
      });
    },
    async close() {
      await runner?.stop();
      await utils.release();
    },
  };
}
