// Runs rows for contestants. Each trial has a fresh process and an empty store, and this process is the receiver.
// ROUNDS sets the rounds, and ROWS=main,latency and PEERS=pg-boss choose what runs.
// SYNC_DELAY_MS=2 makes every sync that much slower, as on a cloud volume, for all contestants and their servers.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { chosenRows, ROUNDS, SCALE, withFolder } from '../harness.js';
import { lineUp } from './line-up.js';
import { preloadIntoChildren } from './preload.js';
import { startReceiver } from './receiver.js';
import { printRow } from './report.js';

const TRIAL_TIMEOUT_MS = 180_000 * Math.max(1, SCALE);

// A signal ends the trial rather than the process, so that the servers and their folders are still removed.
const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interruption.abort());

async function runTrial(receiver, trial) {
  interruption.signal.throwIfAborted();
  const child = fork(new URL('trial.js', import.meta.url), [], {
    execArgv: [],
    env: { ...process.env, TRIAL: JSON.stringify({ ...trial, url: receiver.url }), no_proxy: '*' },
    timeout: TRIAL_TIMEOUT_MS,
  });
  const stop = () => child.kill();
  interruption.signal.addEventListener('abort', stop);
  const arrivals = receiver.serve(child);
  let result;
  child.on('message', (message) => {
    result ??= message.result;
  });
  const [code, signal] = await once(child, 'close');
  interruption.signal.removeEventListener('abort', stop);
  if (code === 0 && result) return result;
  const seen = arrivals.report().entities;
  throw new Error(
    `${trial.name} ended "${trial.row}" with ${signal ?? code}, after ${seen} orders had arrived.`,
  );
}

async function measureRow({ maxRounds = ROUNDS, without = [] }, everyone, run) {
  const contestants = everyone.filter(({ name }) => !without.includes(name));
  const results = new Map(contestants.map(({ name }) => [name, []]));
  for (let round = 0; round < Math.min(ROUNDS, maxRounds); round++) {
    // The order rotates, so that none always runs in the wake of the same other.
    for (const turn of contestants.keys()) {
      const { name, server } = contestants[(turn + round) % contestants.length];
      const withStore = server?.withStore ?? withFolder;
      results.get(name).push(await withStore((store) => run({ name, store })));
    }
  }
  return results;
}

/** `rowsFile` is a module in this folder that exports `rows`. `ours` and `peers` name files in `contestants/`. */
export async function runContest({ rowsFile, ours, peers }) {
  const { rows } = await import(rowsFile);
  const chosen = chosenRows(rows);
  preloadIntoChildren(process.env.SYNC_DELAY_MS);
  const { contestants, stopServers } = await lineUp([ours, ...(process.env.PEERS?.split(',') ?? peers)]);
  const receiver = await startReceiver();
  try {
    if (contestants[0]?.name !== ours) throw new Error(`There is nothing to compare without ${ours}.`);
    console.log(
      '\nEach figure is a median (lowest to highest). A ratio above 1 says how far Lastword is ahead.',
    );
    for (const row of chosen) {
      const run = (trial) => runTrial(receiver, { ...trial, rowsFile, row });
      printRow(rows[row], await measureRow(rows[row], contestants, run));
    }
  } finally {
    receiver.stop();
    await stopServers();
  }
}
