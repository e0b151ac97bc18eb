import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { bucketOfText } from '../../../src/store/bucket.js';
import { Random } from '../../simulator/random.js';
import { receiver } from '../../support/receiver.js';
import { take } from '../../support/steps.js';
import { openReplica } from '../open-replica.js';
import { startProxy } from '../proxy.js';
import { startPostgres } from '../servers.js';

const SCRIPT = fileURLToPath(new URL('../children/replica.js', import.meta.url));
const PATIENCE_MS = 60_000;

/**
 * A process that is frozen between its look at the lease and its write to the socket makes that request on waking.
 * That is a slow old request, which only `settleMs` keeps clear of, so no freeze outlasts a takeover by this long.
 */
export const SETTLE_MS = 3000;

const COMMON = { entity: 'entity', settleMs: SETTLE_MS, retry: { delayMs: 10, maxDelayMs: 100 } };
const DESTINATIONS = {
  orders: { ...COMMON, version: 'version', partitions: 4 },
  profiles: COMMON,
  events: { ...COMMON, ordering: 'fifo' },
};
/** The six partitions, shared evenly by three replicas. */
const EVEN_SHARE = 2;

const partitionOf = ({ destination, entity }) =>
  `${destination} ${bucketOfText(entity) % (DESTINATIONS[destination].partitions ?? 1)}`;

/** Three replicas under load, each behind a proxy, with a PostgreSQL and a receiver of their own. */
export class Cluster {
  /** All that was seen, for the checker. `applied` is in the receiver's order, and `streams` has one for each place. */
  history = { acknowledged: [], rolledBack: [], refusals: [], applied: [], streams: [[], [], []] };
  /** The present process in each of the three places. */
  replicas = [];
  /** The name of the process that made each partition's latest request. */
  #owners = new Map();
  #changes = new EventEmitter().setMaxListeners(0);
  #lives = 0;
  #stderr = '';

  static async start(seed) {
    const cluster = new Cluster();
    const random = new Random(seed);
    cluster.seed = seed;
    cluster.server = await startPostgres();
    onTestFinished(cluster.server.stop);
    cluster.proxies = await Promise.all([0, 1, 2].map(() => startProxy(cluster.server.url)));
    cluster.receiver = await receiver((request) => cluster.#answer(request, random));
    await Promise.all([0, 1, 2].map((place) => cluster.launch(place)));
    return cluster;
  }

  /** Starts a process in this place, and resolves once its broker is open. */
  async launch(place) {
    const { history } = this;
    const name = `replica-${++this.#lives}`;
    const destinations = Object.entries(DESTINATIONS).map(([key, options]) => [
      key,
      { ...options, url: this.receiver.url },
    ]);
    const input = {
      name,
      brokerUrl: this.proxies[place].url,
      appUrl: this.server.url,
      destinations: Object.fromEntries(destinations),
      after: history.streams[place].at(-1)?.seq ?? 0,
    };
    const child = spawn(process.execPath, [SCRIPT, JSON.stringify(input)]);
    onTestFinished(() => void child.kill('SIGKILL'));
    /** `counts` has how many lines of each type it has printed. */
    const replica = {
      name,
      place,
      proxy: this.proxies[place],
      counts: {},
      signal: (name) => child.kill(name),
    };
    this.replicas[place] = replica;

    createInterface(child.stdout).on('line', (line) => {
      const { type, ...event } = JSON.parse(line);
      replica.counts[type] = (replica.counts[type] ?? 0) + 1;
      if (type === 'acknowledged' || type === 'rolledBack') history[type].push(event.message);
      if (type === 'refused') history.refusals.push(event);
      if (type === 'transition') history.streams[place].push(event.transition);
      this.#changes.emit('change');
    });
    child.stderr.on('data', (text) => {
      this.#stderr += text;
    });
    child.on('close', () => {
      replica.hasEnded = true;
      this.#changes.emit('change');
    });
    await this.until(`${name} opens`, () => replica.counts.open);
  }

  /** Resolves once the process has gone. */
  end(replica, signal) {
    replica.signal(signal);
    return this.until(`${replica.name} ends on ${signal}`, () => replica.hasEnded);
  }

  /** Resolves with the milliseconds from now until others have delivered from every partition that `replica` has now. */
  async takeover(replica) {
    const [began, partitions] = [performance.now(), this.#partitionsOf(replica)];
    await this.until(`others take over ${partitions} from ${replica.name}`, () =>
      partitions.every((partition) => this.#owners.get(partition) !== replica.name),
    );
    return performance.now() - began;
  }

  /** Resolves once every replica has printed one more line of this type. */
  allReport(type) {
    const before = this.replicas.map(({ counts }) => counts[type] ?? 0);
    return this.until(`all report "${type}"`, () =>
      this.replicas.every(({ counts }, place) => counts[type] > before[place]),
    );
  }

  /** Resolves once every replica takes sends, and delivers from its even share of the partitions. */
  async healthy() {
    await this.allReport('acknowledged');
    this.#owners.clear();
    await this.until('the partitions are shared evenly', () =>
      this.replicas.every((replica) => this.#partitionsOf(replica).length === EVEN_SHARE),
    );
  }

  /** Stops the load, lets everything settle, and adds to the history what a new broker finds in the store. */
  async finish() {
    for (const replica of this.replicas) replica.signal('SIGUSR2');
    await this.allReport('quiet');
    const broker = await openReplica({}, { url: this.server.url }, { deliver: false });
    await broker.idle({ signal: AbortSignal.timeout(PATIENCE_MS) });

    const stored = await listAll(broker);
    const length = stored.reduce((sum, { path }) => sum + path.length, 0);
    const stream = await take(broker.transitions({ after: 0 }), length);
    await this.until('all have read the stream', () =>
      this.history.streams.every((each) => each.at(-1).seq >= stream.at(-1).seq),
    );
    await Promise.all(this.replicas.map((replica) => this.end(replica, 'SIGTERM')));
    return { ...this.history, stored, stream };
  }

  async until(expectation, isMet) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    while (!this.#stderr && !signal.aborted && !isMet())
      await once(this.#changes, 'change', { signal }).catch(() => {});
    if (isMet() && !this.#stderr) return;
    const owners = JSON.stringify(Object.fromEntries(this.#owners));
    throw new Error(`Seed ${this.seed}: waited in vain until ${expectation}. ${this.#stderr || owners}`);
  }

  #partitionsOf({ name }) {
    return [...this.#owners].filter(([, owner]) => owner === name).map(([partition]) => partition);
  }

  /** It takes a moment, so that faults find requests in flight, and now and then it fails. */
  async #answer({ headers, body }, random) {
    // A long run cannot keep them all.
    this.receiver.requests.length = 0;
    const message = JSON.parse(body);
    const status = random.weighted([97, 200], [2, 503], [1, 500]);
    if (status !== 503) this.history.applied.push(message);
    this.#owners.set(partitionOf(message), headers.sender);
    this.#changes.emit('change');
    await sleep(random.below(40));
    return status;
  }
}

async function listAll(broker, cursor) {
  const page = await broker.list({ limit: 1000, cursor });
  return page.cursor ? page.items.concat(await listAll(broker, page.cursor)) : page.items;
}
