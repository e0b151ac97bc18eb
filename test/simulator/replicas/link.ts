import { explain } from '../../../src/store/failures.js';
import { copy } from '../../../src/store/memory/copy.js';
import { Database } from '../../../src/store/shared.js';

const READS = [
  ...['poll', 'strays', 'locate', 'entry', 'overview', 'isIdle', 'expiredChunks'],
  ...['record', 'message', 'list', 'members', 'transitionsAfter', 'schedules'],
];
const WRITES = [
  'renew',
  'setProfile',
  'remove',
  'register',
  'claim',
  'release',
  'repartition',
  'enqueue',
  'post',
  'trim',
];

const failure = () => explain('the simulated database', 'reached', new Error('an injected fault'));

/** One process's way to the database. Each statement and each answer takes its own time, so they overtake each other. */
export class Link extends Database {
  /** Resolves when the process first uses it. */
  used;
  /** The membership that the process has joined last, and has not closed. */
  replica;
  #world;
  #process;
  #plan;
  #delay;
  #outage = { until: 0, isSilent: false };
  #onUse;

  constructor(world, process) {
    super();
    this.#world = world;
    this.#process = process;
    this.used = new Promise((resolve) => (this.#onUse = resolve));
  }

  /** After `skip` more writes, or `only` commits, one fails. Its `fate` says whether and when it lands all the same. */
  plan(fault) {
    this.#plan = fault && { ...fault };
  }

  /** After `skip` more statements and answers, one takes this long. */
  delay(delay) {
    this.#delay = delay && { ...delay };
  }

  /** Until then statements are refused, or else they and their answers are held up. */
  cutOff(outage) {
    if (outage.until > this.#outage.until) this.#outage = outage;
  }

  async join(profile) {
    const { database, recorder } = this.#world;
    this.#onUse();
    const join = async () => {
      const store = await database.join(profile);
      recorder.noteMember(store.replica, this.#process);
      return store;
    };
    const store = await this.#send('join', join);
    this.replica = store.replica;
    return this.#wrap(store);
  }

  enqueue(transaction, entries) {
    return this.#send('enqueue', () => this.#world.database.enqueue(transaction, entries));
  }

  /** The store itself is never closed, so that what is on its way can still land. */
  #wrap(store) {
    const inFlight = new Set();
    let isClosed = false;
    const send = (name, run) =>
      new Promise((resolve, reject) => {
        if (isClosed) throw failure();
        inFlight.add(reject);
        this.#send(name, run)
          .then(resolve, reject)
          .then(() => inFlight.delete(reject));
      });
    const through = (target, names) =>
      Object.fromEntries(names.map((name) => [name, (...args) => send(name, () => target[name](...args))]));

    return {
      ...through(store, [...READS, ...WRITES]),
      replica: store.replica,
      storeId: store.storeId,
      open: (partition) => {
        const opened = store.open(partition);
        return {
          ...through(opened, ['head', 'load', 'list']),
          backlog: () => pagesOf(opened.backlog(), send),
          troubles: () => pagesOf(opened.troubles(), send),
          arrivalAfter: (last) => opened.arrivalAfter(last),
          commit: this.#committer(opened, partition, send),
        };
      },
      close: async () => {
        isClosed = true;
        if (this.replica === store.replica) this.replica = undefined;
        for (const reject of inFlight) reject(failure());
      },
    };
  }

  #committer(opened, partition, send) {
    const { clock, recorder } = this.#world;
    let lastCommit = 'landed';
    let lastSealed = clock.tick();
    return async (given) => {
      if (lastCommit === 'failed') throw failure();
      if (lastCommit === 'in flight')
        this.#process.errors.push('A commit was made while another was in flight.');
      const [commit, about] = [
        copy(given),
        { partition, process: this.#process, lastSealed, sealed: clock.tick() },
      ];
      [lastCommit, lastSealed] = ['in flight', about.sealed];
      try {
        const seq = await send('commit', () => recorder.noteCommit(opened.commit(commit), commit, about));
        lastCommit = 'landed';
        return seq;
      } catch (error) {
        lastCommit = 'failed';
        throw error;
      }
    };
  }

  async #send(name, run) {
    const { loop, clock, recorder } = this.#world;
    const fault = this.#faultFor(name);
    const execute = () => run().finally(() => recorder.noteLayout());
    await this.#travel('database');
    if (!fault && clock.elapsedMs >= this.#outage.until) {
      const result = execute();
      await result.catch(() => {});
      await this.#travel(this.#process);
      return result;
    }
    if (fault) recorder.noteFault({ ...fault, name }, this.#process);
    if (fault?.fate === 'lands') await execute().catch(() => {});
    if (fault?.fate === 'lands late')
      clock.setTimer(fault.lateMs, () =>
        loop
          .turn('database')
          .then(execute)
          .catch(() => {}),
      );
    await this.#travel(this.#process);
    throw failure();
  }

  #faultFor(name) {
    const plan = this.#plan;
    const isMeant = plan?.only ? name === plan.only : ['commit', 'join', ...WRITES].includes(name);
    if (!plan || !isMeant || plan.skip-- > 0) return undefined;
    this.#plan = undefined;
    return plan;
  }

  async #travel(to) {
    const { loop, clock, random, settings, recorder } = this.#world;
    const { until, isSilent } = this.#outage;
    const slowMs = settings.latencyMs > 0 && random.oneIn(3) ? random.below(settings.latencyMs + 1) : 0;
    const lateMs = this.#delay && this.#delay.skip-- === 0 ? this.#delay.ms : 0;
    if (lateMs > 0) recorder.noteDisturbance('delay', this.#process, lateMs);
    const ms = Math.max(slowMs, lateMs, isSilent ? until - clock.elapsedMs : 0);
    if (ms > 0) await new Promise((resolve) => clock.setTimer(ms, resolve));
    await loop.turn(to);
  }
}

async function* pagesOf(scan, send) {
  const pages = scan[Symbol.asyncIterator]();
  for (;;) {
    const { done, value } = await send('page', () => pages.next());
    if (done) return;
    yield value;
  }
}
