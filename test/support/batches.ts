import { EventEmitter, once } from 'node:events';
import { sendNumbers } from './steps.js';

/** Sends the bodies 0, 1, 2 and so on to `index` in one commit, each for an entity of its own. */
export const sendEntities = (broker, length, more = (_body) => ({})) =>
  sendNumbers(broker, 'index', length, (body) => ({ entity: `e${body}`, ...more(body) }));

/** The bodies in each request that a receiver has had. */
export const batchesAt = ({ requests }) => requests.map(({ body }) => JSON.parse(body));

export const keyOf = ({ headers }) => headers['idempotency-key'];

export const allSettled = (broker, ids) => Promise.all(ids.map((id) => broker.settled(id)));

/** A batch handler's function whose calls last until the test ends them. */
export function manualBatches() {
  const calls = [];
  const events = new EventEmitter();
  return {
    calls,
    run: (messages, { signal }) =>
      new Promise((resolve, reject) => {
        calls.push({ messages, bodies: messages.map(({ body }) => body), signal, resolve, reject });
        events.emit('call');
      }),
    async call(count = 1) {
      while (calls.length < count) await once(events, 'call');
      return calls[count - 1];
    },
  };
}
