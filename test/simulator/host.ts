import { openIn } from '../../src/open.js';
import { Destination } from '../../src/transports/destination.js';
import { asGroups, takingPlainNames } from './groups.js';
import { DEADLINE_MS, SETTLE_MS, TIMEOUT_MS } from './scenario.js';
import { topicsOf } from './topics.js';

/** The process that the broker lives in: it opens the broker, listens to it, calls it, and dies. */
export class Host {
  /** What listeners were told. */
  heard = [];
  /** What the reader was given: transitions and gaps. */
  followed = [];
  errors = [];
  /** The ticks at which a process began. */
  starts = [];
  /** The ticks at which the broker had opened its store: in a new process, or after a failed commit. */
  openings = [];
  /** The ticks at which a broker that was working had closed. */
  cleanCloses = [];
  revivals = 0;
  isClosed = false;
  /** What this process has asked of the broker and has had no answer to. */
  unanswered = new Set();
  /** The codes with which any call may now be refused. */
  #excuses = [];

  constructor({ clock, loop, random, disk, receiver, settings, observer }) {
    Object.assign(this, { clock, loop, random, disk, receiver, settings, observer });
  }

  get isDown() {
    return this.#excuses.length > 0;
  }

  async start() {
    const { clock, loop, disk, observer, settings } = this;
    clock.restart();
    this.starts.push(clock.tick());
    this.#excuses = [];
    this.isClosed = false;
    const surroundings = { random: this.random, nextTurn: () => clock.nextTurn() };
    const options = {
      path: 'simulated',
      destinations: asGroups(settings, destinationsOf(settings, this.receiver), surroundings),
      topics: topicsOf(settings, ['latest', 'fifo'], surroundings.nextTurn),
      retentionMs: settings.retentionMs,
      callbackUrl: 'http://broker.invalid',
    };
    const { stepsPerRound, cacheBytes } = settings;
    const broker = await loop.finish(
      openIn({ clock, openStore: disk.open, observer, stepsPerRound, cacheBytes }, options),
    );
    this.broker = takingPlainNames(settings, broker);
    this.openings.push(clock.tick());
    this.broker.on('transition', (transition) => this.heard.push({ ...transition, tick: clock.tick() }));
    this.broker.on('warning', () => {});
    this.broker.on('error', (error) => this.#onError(error));
    this.broker.on('recovered', () => {
      this.revivals++;
      this.openings.push(clock.tick());
      this.#excuses = this.#excuses.filter((code) => code !== 'store_failed');
    });
    if (settings.onTimeout) await this.broker.mount({ only: 'callbacks' });
  }

  /** Nothing more of this process runs, be it closed or not. */
  async end() {
    if (!this.loop.isHalted) for (const ask of this.unanswered) this.errors.push(`${ask} outlived close().`);
    this.unanswered = new Set();
    this.loop.reset();
    this.clock.timers.clear();
    this.receiver.disconnect();
    await this.disk.release();
  }

  close(graceMs) {
    this.#excuses.push('broker_closed');
    this.call(async () => {
      await this.broker.close({ graceMs });
      this.isClosed = true;
      const hasFailed = this.disk.faults.some(({ tick }) => tick > this.openings.at(-1));
      if (!hasFailed) this.cleanCloses.push(this.clock.tick());
    });
  }

  /** Resolves once it is answered. An error is noted unless it is one of `refusals`, or the broker is down. */
  call(ask, refusals = []) {
    this.unanswered.add(ask);
    return (async () => ask())()
      .catch((error) => {
        if (![...refusals, ...this.#excuses].includes(error.code)) this.errors.push(error.stack);
      })
      .then(() => this.unanswered.delete(ask));
  }

  /** The reader resumes from its cursor, and reads until the broker next stops. */
  follow() {
    if (!this.unanswered.has(this.read)) this.call(this.read);
  }

  read = async () => {
    const { broker, followed, clock } = this;
    const onGap = ({ from, to }) => followed.push({ gapFrom: from, seq: to });
    for await (const transition of broker.transitions({ after: followed.at(-1)?.seq ?? 0, onGap }))
      followed.push({ ...transition, tick: clock.tick() });
  };

  #onError(error) {
    if (!error.message.includes('an injected fault')) this.errors.push(error.cause?.stack ?? error.stack);
    this.#excuses.push('store_failed');
  }
}

/** `ownOptions` are added to those of the two destinations that users send to. */
export function destinationsOf(settings, { attempt, attemptBatch }, ownOptions = {}) {
  const {
    attempts,
    isLocal,
    onTimeout,
    deadLetter,
    alerts,
    pagerOrdering,
    batch,
    groups: _groups,
    retentionMs: _kept,
    stepsPerRound: _steps,
    cacheBytes: _cache,
    store: _store,
    maxAnswers: _answers,
    ...tuning
  } = settings;
  const common = {
    ...tuning,
    retry: { ...tuning.retry, attempts, delayMs: 100 },
    settleMs: SETTLE_MS,
    timeoutMs: TIMEOUT_MS,
  };
  const cancel = { destination: 'cancels', body: ({ id }) => ({ id }) };
  const ordered = {
    ...common,
    ...ownOptions,
    deadLetter,
    alerts,
    callback: onTimeout && { timeoutMs: DEADLINE_MS, onTimeout, cancel },
  };
  const protocol = { connect: () => ({ attempt, attemptBatch }), isLocal };
  return {
    latest: new Destination(ordered, { ...protocol, batch }),
    fifo: new Destination({ ...ordered, ordering: 'fifo' }, { ...protocol, batch }),
    cancels: new Destination(common, protocol),
    reports: new Destination(common, protocol),
    ...(alerts && { pager: new Destination({ ...common, ordering: pagerOrdering }, protocol) }),
  };
}
