// Lastword beside the queues that a user would pick instead. Each trial has a fresh process and an empty store.
// This process is the receiver. ROUNDS sets the rounds, and ROWS=main,latency and PEERS=bullmq choose what runs.
// SYNC_DELAY_MS=2 makes every sync that much slower, as on a cloud volume, for all contestants and their servers.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { SCALE, withFolder } from '../harness.js';
import { lineUp } from './line-up.js';
import { preloadIntoChildren } from './preload.js';
import { startReceiver } from './receiver.js';
import { printRow } from './report.js';
import { rows } from './rows.js';

const ROUNDS = Number(process.env.ROUNDS ?? 3);
const TRIAL_TIMEOUT_MS = 180_000 * Math.max(1, SCALE);

const chosenRows = process.env.ROWS?.split(',') ?? Object.keys(rows);
for (const row of chosenRows) {
  if (!rows[row]) throw new Error(`There is no row "${row}". There are: ${Object.keys(rows).join(', ')}.`);
}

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

async function measureRow(row, contestants, receiver) {
  const results = new Map(contestants.map(({ name }) => [name, []]));
  for (let round = 0; round < Math.min(ROUNDS, rows[row].maxRounds ?? ROUNDS); round++) {
    // The order rotates, so that none always runs in the wake of the same other.
    for (const turn of contestants.keys()) {
      const { name, server } = contestants[(turn + round) % contestants.length];
      const withStore = server?.withStore ?? withFolder;
      results.get(name).push(await withStore((store) => runTrial(receiver, { row, name, store })));
    }
  }
  return results;
}

preloadIntoChildren(process.env.SYNC_DELAY_MS);
const receiver = await startReceiver();
const { contestants, stopServers } = await lineUp(process.env.PEERS?.split(','));
try {
  console.log(
    '\nEach figure is a median (lowest to highest). A ratio above 1 says how far Lastword is ahead.',
  );
  for (const row of chosenRows) printRow(rows[row], await measureRow(row, contestants, receiver));
} finally {
  receiver.stop();
  await stopServers();
}
