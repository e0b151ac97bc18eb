// Defaults, but for the concurrency. Unlike the peers, it tracks an entity and a version in every row.
import { handler, http, openBroker } from 'lastword';

const placeOf = ({ order }) => ({ entity: order.id, version: order.revision });

export async function open({ store, url, deliver, concurrency, batch }, options = { path: store }) {
  // For a peer the concurrency counts jobs, and here requests.
  const limits = batch ? { batch: { max: batch }, concurrency: concurrency / batch } : { concurrency };
  const crm = url ? http({ url, ...limits }) : handler(({ body }) => deliver(body), limits);
  const broker = await openBroker({ ...options, destinations: { crm } });
  if (options.deliver !== false) await broker.destination('crm').pause();
  return {
    send: (body) => broker.send('crm', body, placeOf(body)),
    sendIn: (transaction, body) => broker.send('crm', body, { ...placeOf(body), transaction }),
    sendMany: (bodies) =>
      broker.sendMany(bodies.map((body) => ({ destination: 'crm', body, ...placeOf(body) }))),
    startDelivery: () => broker.destination('crm').resume(),
    close: () => broker.close(),
  };
}
