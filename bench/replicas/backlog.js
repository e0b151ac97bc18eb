// A backlog passes from its owner to an heir. Calls are then timed at the heir, and at a replica that owns nothing.
import { rate, scaled, whole } from '../harness.js';
import { nowMs } from '../peers/arrivals.js';
import { printFigures } from '../peers/report.js';
import { sizeOfTables } from './database.js';
import { startReplica } from './start.js';

const SMALL = 10_000;
const LARGE = Number(process.env.MESSAGES ?? scaled(1_000_000));
const CALLS = 30;

// So slow a handler leaves the backlog nearly whole.
const crm = { waitMs: 1000 };
const destinations = { crm, echo: {} };

async function takeOver(owner, heir, count) {
  const before = await heir.run('memory');
  await owner.run('resume');
  await owner.run('firstDeliveryAt');
  if ((await heir.run('counters')).deliveries > 0) throw new Error('The heir took over too early.');
  const start = nowMs();
  await owner.close();
  const firstDeliveryAt = await heir.run('firstDeliveryAt');
  await heir.run('pause');
  const after = await heir.run('memory');
  return {
    'close to first delivery, ms': firstDeliveryAt - start,
    'heap, B each': (after.heap - before.heap) / count,
    'RSS, B each': (after.rss - before.rss) / count,
  };
}

async function measure(url, count) {
  // Without "echo" the owner has one partition, which the heir has no reason to take from it.
  const owner = await startReplica({ url, destinations: { crm } });
  await owner.run('pause');
  let kept;
  const perSecond = await rate(count, async () => {
    kept = await owner.run('send', { count, keepEvery: Math.ceil(count / (3 * CALLS)) });
  });
  const tableBytes = await sizeOfTables(url);
  const heir = await startReplica({ url, destinations });
  const figures = await takeOver(owner, heir, count);

  // The oldest messages may have been delivered by now. Each replica has its own to cancel.
  const messages = (parity) => kept.slice(-2 * CALLS).filter((_, index) => index % 2 === parity);
  const other = await startReplica({ url, destinations, deliver: false });
  const calls = {
    owner: await heir.run('timeCalls', messages(0)),
    'non-owner': await other.run('timeCalls', messages(1)),
  };
  await other.close();
  await heir.close();
  return {
    figures: { ...figures, 'tables, B each': tableBytes / count, 'filling, messages/s': perSecond },
    calls,
  };
}

export async function backlog(server) {
  const [takeovers, medians, slowest] = [{}, {}, {}];
  for (const count of [SMALL, LARGE]) {
    const { figures, calls } = await server.withStore((url) => measure(url, count));
    takeovers[whole(count)] = figures;
    for (const [place, times] of Object.entries(calls)) {
      const pick = (key) =>
        Object.fromEntries(Object.entries(times).map(([name, time]) => [name, time[key]]));
      const label = `${place}, ${whole(count)}`;
      medians[label] = pick('median');
      slowest[label] = pick('max');
    }
  }
  printFigures('Taking over a backlog: messages of 1 KB, an entity each', takeovers);
  printFigures(`Calls with so many messages stored: the median of up to ${CALLS}, in ms`, medians);
  printFigures('The slowest of those, in ms', slowest);
}
