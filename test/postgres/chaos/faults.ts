import { setTimeout as sleep } from 'node:timers/promises';
import { execute } from '../servers.js';
import { SETTLE_MS } from './cluster.js';

// Each fault is given a healthy cluster, and undoes itself. It resolves with the takeover times that it has measured.

async function kill(cluster, random) {
  const victim = random.of(...cluster.replicas);
  const restarted = cluster.end(victim, 'SIGKILL').then(() => cluster.launch(victim.place));
  const [takeoverMs] = await Promise.all([cluster.takeover(victim), restarted]);
  return [takeoverMs];
}

/** The longest of these end just as the lease does. */
async function shortFreeze(cluster, random) {
  const victim = random.of(...cluster.replicas);
  victim.signal('SIGSTOP');
  await sleep(random.below(7000));
  victim.signal('SIGCONT');
}

async function longFreeze(cluster, random) {
  const victim = random.of(...cluster.replicas);
  victim.signal('SIGSTOP');
  const takeoverMs = await cluster.takeover(victim);
  await sleep(random.below(SETTLE_MS / 4));
  victim.signal('SIGCONT');
  return [takeoverMs];
}

/** Each replica closes as soon as the one before is back, so often in the middle of a handover. */
async function rollingRestart(cluster) {
  const times = [];
  for (const replica of [...cluster.replicas]) {
    const [takeoverMs] = await Promise.all([cluster.takeover(replica), cluster.end(replica, 'SIGTERM')]);
    times.push(takeoverMs);
    await cluster.launch(replica.place);
  }
  return times;
}

/** A second drop often hits a replica that is joining again. */
const repeatedly = (drop) => async (cluster, random) => {
  for (let left = random.of(1, 2, 4); left > 0; left--) {
    await drop(cluster, random);
    await sleep(random.below(300));
  }
};

const terminateBackends = ({ server }) =>
  execute(server.adminUrl, "select pg_terminate_backend(pid) from pg_stat_activity where usename = 'app'");

/** The process runs on, and can still reach the receiver. Afterwards its old writes either arrive late or never. */
async function blackHole(cluster, random) {
  const victim = random.of(...cluster.replicas);
  victim.proxy.stall();
  const takeoverMs = await cluster.takeover(victim);
  if (random.oneIn(2)) victim.proxy.cut();
  victim.proxy.resume();
  return [takeoverMs];
}

const restartDatabase = (mode) => async (cluster, random) => {
  await Promise.all([cluster.allReport('error'), cluster.server.pause(mode)]);
  await cluster.allReport('refused');
  // The longest outage outlasts every lease.
  await sleep(random.of(0, 0, 1000, 8000));
  await Promise.all([cluster.allReport('recovered'), cluster.server.resume()]);
};

export const faults = {
  kill,
  'short freeze': shortFreeze,
  'long freeze': longFreeze,
  close: rollingRestart,
  'terminated backends': repeatedly(terminateBackends),
  'cut connections': repeatedly((cluster, random) => random.of(...cluster.proxies).cut()),
  'black hole': blackHole,
  'fast restart': restartDatabase('fast'),
  'immediate restart': restartDatabase('immediate'),
};
