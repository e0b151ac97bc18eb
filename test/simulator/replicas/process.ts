import { openIn } from '../../../src/open.js';
import { asGroups, takingPlainNames } from '../groups.js';
import { destinationsOf, Host } from '../host.js';
import { TIMEOUT_MS } from '../scenario.js';
import { topicsOf } from '../topics.js';
import { Link } from './link.js';

/** The schedule ticks in each of these seconds of a run. */
export const TICKS = { first: 2, last: 9 };

const MISHAPS = ['rejected', 'transient', 'transient', 'throttled', 'unknown', 'lost'];

/** One process with a replica in it. All of its code runs in turns that it owns, so it can be frozen or killed. */
export class ReplicaProcess extends Host {
  /** `opening`, `running`, `closing`, or else it has `ended`. */
  phase = 'opening';
  isFrozen = false;
  #thawsAt = -1;
  isKilled = false;
  /** False from an `error` event until `recovered`. */
  isJoined = true;
  /** Calls that failed because the store or the broker was away, each with the times of the call and of its failure. */
  failures = [];
  #world;
  #onKill;
  #killed = new Promise((resolve) => (this.#onKill = resolve));
  #ambush;

  /** It goes on reading where the last process in its role has `followed` to. */
  constructor(world, { number, role, partitions, followed }) {
    super(world);
    Object.assign(this, { number, role, partitions, followed });
    this.#world = world;
    this.link = new Link(world, this);
  }

  get isSuspended() {
    return this.isFrozen || this.isKilled;
  }

  get isDown() {
    return this.phase !== 'running';
  }

  /** The calls that have to end by themselves. A reader need not, nor a wait for what is stuck behind a fault. */
  get pendingCalls() {
    return [...this.unanswered].filter((ask) => !ask.isWait && ask !== this.read);
  }

  /** Resolves once it runs, or has ended because it could not open. */
  async start() {
    const { loop, settings, role, link, clock } = this;
    const { stepsPerRound, cacheBytes } = settings;
    const ownClock = this.#ownClock();
    const opening = openIn({ clock: ownClock, stepsPerRound, cacheBytes }, this.#options());
    // Opening imports modules, which takes no simulated time.
    loop.real(Promise.race([opening, link.used]));
    await this.call(async () => {
      this.broker = takingPlainNames(settings, await opening);
      if (role.listens)
        this.broker.on('transition', (each) => this.heard.push({ ...each, tick: clock.tick() }));
      this.broker.on('warning', ({ code }) => this.#world.warnings.push(code));
      this.broker.on('error', (error) => {
        this.isJoined = false;
        this.#noteError(error, clock.elapsedMs);
      });
      this.broker.on('recovered', () => (this.isJoined = true));
      if (settings.onTimeout) await loop.real(this.broker.mount({ only: 'callbacks' }));
      if (!this.isKilled) this.phase = 'running';
    });
    if (this.phase === 'opening') this.phase = 'ended';
  }

  /** Resolves once it is answered, or the process has been killed. */
  call(ask, refusals = []) {
    const at = this.clock.elapsedMs;
    // The checkers know whether a replica can have lacked the destination.
    const excused = [
      ...refusals,
      'unknown_destination',
      ...(this.settings.maxBacklog ? ['backlog_full'] : []),
    ];
    this.unanswered.add(ask);
    const answered = (async () => ask())()
      .catch(
        (error) =>
          excused.includes(error.code) || this.#sleptThrough(error, at) || this.#noteError(error, at),
      )
      .then(() => this.unanswered.delete(ask));
    return Promise.race([answered, this.#killed]);
  }

  async close(graceMs) {
    this.phase = 'closing';
    await this.call(() => this.broker.close({ graceMs }));
    this.phase = 'ended';
  }

  kill() {
    [this.isKilled, this.phase] = [true, 'ended'];
    this.unanswered.clear();
    this.receiver.abandon((request) => request.process === this.number);
    this.#onKill();
  }

  freeze(ms) {
    this.isFrozen = true;
    this.#thawsAt = this.clock.elapsedMs + ms;
    this.clock.setTimer(ms, () => (this.isFrozen = false));
  }

  /** The fault strikes after `skip` more timers or turns, so that it catches the process in the middle of something. */
  ambush(skip, strike) {
    this.#ambush ??= { skip, strike };
  }

  mend() {
    this.#ambush = undefined;
    this.link.plan(undefined);
    this.link.delay(undefined);
  }

  /** A freeze can use up the time that `resolve` has. */
  #sleptThrough({ code }, askedAt) {
    return code === 'resolve_failed' && askedAt <= this.#thawsAt;
  }

  #turn() {
    const ambush = this.#ambush;
    if (ambush && !this.isSuspended && this.phase !== 'ended' && ambush.skip-- === 0) {
      this.#ambush = undefined;
      ambush.strike();
    }
    return this.loop.turn(this);
  }

  #ownClock() {
    const { clock, role } = this;
    return {
      now: () => clock.now() + role.skewMs,
      monotonic: () => clock.elapsedMs,
      random: clock.random,
      nextTurn: () => this.#turn(),
      setTimer: (ms, fire) => {
        let isCancelled = false;
        // As in Node, a timer waits a millisecond at least.
        const cancel = clock.setTimer(Math.max(1, Math.ceil(ms)), () =>
          this.#turn().then(() => isCancelled || fire()),
        );
        return () => {
          isCancelled = true;
          cancel();
        };
      },
    };
  }

  #options() {
    const { settings, role, partitions } = this;
    const { retentionMs, deadLetter, alerts, onTimeout, selectsEntity, hasSchedule, maxBacklog } = settings;
    const entity = selectsEntity ? (n) => this.#world.users.sends[n].entity : undefined;
    const all = destinationsOf(
      settings,
      { attempt: this.#calling('attempt'), attemptBatch: this.#calling('attemptBatch') },
      { partitions, entity },
    );
    const names = [...role.names, deadLetter, alerts, onTimeout && 'cancels'].filter(Boolean);
    const schedule = {
      ...{ cron: `${TICKS.first}-${TICKS.last} * * * * *`, destination: 'fifo', entity: 'schedule' },
      ...{
        missed: 'all',
        overlap: 'allow',
        body: ({ at }) => ({ tick: (at - this.#world.startedAt) / 1000 }),
      },
    };
    return {
      ...{
        store: this.link,
        deliver: role.deliver,
        retentionMs,
        maxBacklog,
        callbackUrl: 'http://broker.invalid',
      },
      destinations: asGroups(settings, Object.fromEntries(names.map((name) => [name, all[name]])), {
        random: this.#world.random,
        nextTurn: () => this.#turn(),
      }),
      topics: topicsOf(settings, role.names, () => this.#turn()),
      schedules: hasSchedule && names.includes('fifo') ? { tick: schedule } : {},
    };
  }

  /** A method of the transport. Connecting can take a while, and the receiver answers in its own time. */
  #calling = (method) => async (given, control) => {
    const { clock, receiver, settings } = this;
    const { random, recorder } = this.#world;
    const launched = clock.tick();
    if (random.oneIn(4)) {
      await new Promise((resolve) => clock.setTimer(random.below(10), resolve));
      await this.#turn();
    }
    const count = receiver.requests.length;
    const answer = receiver[method](given, control);
    const request = receiver.requests[count];
    if (request) {
      const members = receiver.sentWith(request);
      for (const each of members) Object.assign(each, recorder.standingOf(each.id, this), { launched });
      const isMishap = !this.#world.isCalm && random.oneIn(settings.failsOneIn);
      const outcome = isMishap
        ? random.of(...MISHAPS)
        : !this.#world.isCalm && random.oneIn(3)
          ? 'accepted'
          : 'success';
      const ms = isMishap && random.oneIn(5) ? TIMEOUT_MS + 400 : random.of(...settings.answerMs);
      // A callback that has reported a fault may never be heard, so the answer must not contradict it.
      clock.setTimer(ms, () =>
        receiver.answerTo(request, members.some(({ refused }) => refused) ? 'lost' : outcome),
      );
    }
    return answer.finally(() => this.#turn());
  };

  #noteError(error, at) {
    const { code, message, stack } = error;
    if (code === 'broker_closed' && this.isDown) return;
    if (code === 'store_failed')
      this.failures.push({ process: this.number, message, at, until: this.clock.elapsedMs });
    else this.errors.push(`${stack}${error.cause ? `\n${error.cause.stack}` : ''}`);
  }
}
