// Two replicas beside one. Each sends an equal part of the messages, so half of them cross to the other.
import { compare, printRates, ROUNDS, rate, scaled, whole } from '../harness.js';
import { iterationsPerMs } from './burn.js';
import { startReplica } from './start.js';

const MESSAGES = 2 * scaled(2000);
const PARTITIONS = 8;
const PROBES = 500;
const MAX_PROBE_ROUNDS = 30;

async function startCluster(size, options) {
  const replicas = await Promise.all(Array.from({ length: size }, () => startReplica(options)));
  const runOnEach = (command) => Promise.all(replicas.map(({ run }) => run(command)));
  let sent = 0;
  async function deliver(total) {
    const [first, count] = [sent, total / size];
    sent += total;
    await Promise.all(replicas.map(({ run }, index) => run('send', { first: first + index * count, count })));
    await runOnEach('idle');
  }
  async function isBalanced() {
    const before = await runOnEach('counters');
    await deliver(PROBES);
    const after = await runOnEach('counters');
    return after.every(
      ({ deliveries }, index) => deliveries - before[index].deliveries > (0.85 * PROBES) / size,
    );
  }

  for (let round = 1; !(await isBalanced()); round++) {
    if (round === MAX_PROBE_ROUNDS) throw new Error('The replicas have not shared the partitions evenly.');
  }
  return {
    measure: () => rate(MESSAGES, () => deliver(MESSAGES)),
    close: () => Promise.all(replicas.map(({ close }) => close())),
  };
}

export const scaling = (server) =>
  server.withStore(async (url) => {
    const destinations = { crm: { iterations: iterationsPerMs(), partitions: PARTITIONS } };
    const one = await startCluster(1, { url, schema: 'one', destinations });
    const two = await startCluster(2, { url, schema: 'two', destinations });
    printRates(
      `Send to delivery: ${whole(MESSAGES)} messages of 1 KB, a handler that computes for 1 ms, ${PARTITIONS} partitions`,
      await compare({ 'one replica': one.measure, 'two replicas': two.measure }, ROUNDS),
    );
    await Promise.all([one.close(), two.close()]);
  });
