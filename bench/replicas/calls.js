import { order, summarise } from '../harness.js';

/** A slow call is timed less often. */
const MAX_MS_FOR_EACH = 1000;

/** Times each call once for each of these stored messages. "crm" has the backlog, and "echo" answers at once. */
export async function timeCalls(broker, messages) {
  const crm = broker.destination('crm');
  const calls = {
    get: { run: ({ id }) => broker.get(id) },
    list: { run: () => broker.list() },
    'list by entity': { run: ({ entity }) => broker.list({ destination: 'crm', entity }) },
    'list of a rare state': { run: () => broker.list({ destination: 'crm', state: 'faulted' }) },
    stats: { run: () => broker.stats() },
    entity: { run: ({ entity }) => broker.entity('crm', entity) },
    call: { run: () => broker.call('echo', order(0)) },
    cancel: { run: ({ id }) => broker.cancel(id) },
    pause: { prepare: () => crm.resume(), run: () => crm.pause() },
  };
  const times = {};
  for (const [name, { prepare, run }] of Object.entries(calls)) {
    const samples = [];
    const end = performance.now() + MAX_MS_FOR_EACH;
    for (const message of messages) {
      await prepare?.();
      const start = performance.now();
      await run(message);
      samples.push(performance.now() - start);
      if (performance.now() > end) break;
    }
    times[name] = summarise(samples);
  }
  return times;
}
