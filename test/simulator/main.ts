// npm run simulate -- [--replicas] [count] [first seed]. A run of one seed also prints all that happened in it.
import { runReplicaSeed } from './replicas/seed.js';
import { replicaTraceOf } from './replicas/trace.js';
import { runSeed } from './seed.js';
import { traceOf } from './trace.js';

const oneProcess = {
  run: runSeed,
  trace: traceOf,
  tally: ({ starts, revivals }) => ({ restarts: starts.length - 1, revivals }),
};
const replicas = {
  run: runReplicaSeed,
  trace: replicaTraceOf,
  tally: ({ tenures, disturbances, elapsedMs }) => ({
    claims: tenures.length,
    faults: disturbances.length,
    simulatedSeconds: Math.round(elapsedMs / 1000),
  }),
};

const hasReplicas = process.argv.includes('--replicas');
const kind = hasReplicas ? replicas : oneProcess;
const given = process.argv.slice(2).filter((each) => each !== '--replicas');
const count = Number(given[0] ?? process.env.SEEDS ?? 10_000);
const first = Number(given[1] ?? process.env.FIRST_SEED ?? 1);
if (![count, first].every((number) => Number.isSafeInteger(number) && number > 0)) {
  console.error('Usage: npm run simulate -- [--replicas] [count] [first seed], both whole numbers from 1.');
  process.exit(2);
}

const startedAt = performance.now();
const totals = {};
const failed = [];
let seed = first;
// An error that nobody catches would crash the broker's host, so it too must name its seed.
process.on('uncaughtExceptionMonitor', () =>
  console.error(`Replay it with: npm run simulate -- ${hasReplicas ? '--replicas ' : ''}1 ${seed}`),
);

for (; seed < first + count; seed++) {
  const { history, failure } = await kind.run(seed);
  if (count === 1) console.log(kind.trace(history).join('\n'));
  if (failure) {
    console.error(failure);
    failed.push(seed);
  }
  const tally = {
    transitions: history.stream.length,
    requests: history.requests.length,
    ...kind.tally(history),
  };
  for (const [name, number] of Object.entries(tally)) totals[name] = (totals[name] ?? 0) + number;
  if ((seed - first + 1) % 1000 === 0) console.log(`${seed - first + 1} of ${count}`);
}

const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
if (failed.length === 0) console.log(`Seeds ${first} to ${seed - 1} passed in ${seconds} s.`, totals);
else console.error(`${failed.length} of ${count} seeds failed in ${seconds} s: ${failed.join(', ')}`);
process.exitCode = failed.length === 0 ? 0 : 1;
