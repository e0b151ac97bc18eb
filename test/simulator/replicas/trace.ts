import { traceOf } from '../trace.js';

/** A history of several replicas as lines in the order of events. */
export function replicaTraceOf(history) {
  const { tenures, disturbances, sends, orders, requests, arrivals } = history;
  const share = ({ destination, index, count }) => `${destination} ${index + 1} of ${count}`;
  const named = new Map([...arrivals.values()].map(({ n, arrival }) => [n, ` (#${arrival})`]));
  const lines = [
    ...tenures.flatMap((tenure) => [
      [tenure.began, `  process ${tenure.process}: claims ${share(tenure)}, at ${tenure.beganAt} ms`],
      [
        tenure.ended,
        `  process ${tenure.process}: ${tenure.isRemoved ? 'loses' : 'releases'} ${share(tenure)}, at ${tenure.endedAt} ms`,
      ],
    ]),
    ...disturbances.map(({ tick, kind, ...rest }) => [tick, `  fault: ${kind} ${JSON.stringify(rest)}`]),
    ...requests.map(({ began, process, beganAt }) => [
      began,
      `  process ${process}: makes a request, at ${beganAt} ms`,
    ]),
    ...sends.flatMap((send) =>
      ['asked', 'acknowledged', 'refused', 'committed', 'rolledBack'].map((event) => [
        send[event],
        `  send ${send.n}${named.get(send.n) ?? ''}: ${event} ${event === 'refused' ? send.refusal : ''}`,
      ]),
    ),
    ...orders.map(({ answered, type, asked, refusal }) => [
      answered,
      `  ${type} of ${asked}: ${refusal ?? 'done'}`,
    ]),
  ];
  return traceOf({ ...history, commits: [], starts: [], faults: [] }, lines);
}
