// What a replica asks of the database while it has nothing to do.
import { setTimeout } from 'node:timers/promises';
import { scaled } from '../harness.js';
import { printFigures } from '../peers/report.js';
import { countConnections } from './database.js';
import { startReplica } from './start.js';

/** Long enough for the pool to close the connections that opening took. */
const SETTLE_MS = 4000;
const MEASURE_MS = scaled(6000);
const SAMPLES = 12;

async function measure(url, count) {
  const destinations = Object.fromEntries(Array.from({ length: count }, (_, index) => [`crm-${index}`, {}]));
  const start = performance.now();
  const replica = await startReplica({ url, destinations });
  await replica.run('idle');
  const startMs = performance.now() - start;
  await setTimeout(SETTLE_MS);

  const before = await replica.run('counters');
  const connections = [];
  while (connections.length < SAMPLES) {
    await setTimeout(MEASURE_MS / SAMPLES);
    connections.push(await countConnections(url));
  }
  const after = await replica.run('counters');
  await replica.close();
  const perSecond = (counter) => (1000 * (after[counter] - before[counter])) / (after.at - before.at);
  return {
    'most connections': Math.max(...connections),
    'queries/s': perSecond('queries'),
    'CPU ms/s': perSecond('cpuMs'),
    'starting, ms': startMs,
  };
}

export async function idle(server) {
  printFigures('An idle replica', {
    '1 destination': await server.withStore((url) => measure(url, 1)),
    '1,000 destinations': await server.withStore((url) => measure(url, 1000)),
  });
}
