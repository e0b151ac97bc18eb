import { SimulatedClock } from './clock.js';
import { Disk } from './disk.js';
import { withPlainHistory } from './groups.js';
import { Host } from './host.js';
import { Loop } from './loop.js';
import { Random } from './random.js';
import { Receiver } from './receiver.js';
import { Recorder } from './recorder.js';
import { MINUTE_MS } from './scenario.js';
import { newStore } from './stores.js';
import { Users } from './users.js';

const MOST_ROUNDS = 2000;

/**
 * Plays a scenario on the real engine, then ends all faults, and returns all that was seen. It judges
 * nothing: a run that cannot go on ends early, with the cause among the history's `errors`.
 */
export async function simulate(scenario, { observer = undefined, openStore = undefined } = {}) {
  const simulator = new Simulator(scenario, observer, openStore ?? newStore(scenario.settings));
  try {
    await simulator.host.start();
    for (const command of scenario.commands) await simulator.run(command);
    await simulator.finish();
  } catch (error) {
    simulator.host.errors.push(error.stack);
  } finally {
    await simulator.disk.release();
  }
  return scenario.settings.groups ? withPlainHistory(simulator.history()) : simulator.history();
}

class Simulator {
  /** The commands as they were played. */
  played = [];
  audits = [];
  /** Each stretch of `ms` that began at `tick`, and through which the broker was up and at rest. */
  lulls = [];
  /** The messages that are in the store at the end. */
  stored = [];
  /** The tick by which every wait had had time to end. Only dates may still lie ahead. */
  calmed;
  /** The tick by which the broker had come to rest by itself. */
  rested;
  #stalledFor = 0;

  constructor({ settings, seedOfRun }, observer, openStore) {
    const random = new Random(seedOfRun);
    const loop = new Loop(random);
    const clock = new SimulatedClock(random, loop);
    const receiver = new Receiver({ clock, random, settings });
    // A purge cancels faulted messages, which frees their entities from handlers that still run.
    const recorder = new Recorder(clock, ({ id, to }) => {
      if (to === 'cancelled') receiver.noteCancelled(id);
    });
    const disk = new Disk({ loop, clock, random, recorder, openStore });
    const observe = (actor, step) => {
      recorder.noteStep(step);
      observer?.(actor, step);
    };
    const host = new Host({ clock, loop, random, disk, receiver, settings, observer: observe });
    const users = new Users({ clock, host, receiver, recorder });
    Object.assign(this, { settings, random, loop, clock, recorder, disk, receiver, host, users });
  }

  async run(command) {
    const { loop, host, users } = this;
    this.played.push({ ...command, tick: this.clock.tick(), at: this.clock.now() });
    loop.isStalled = this.#stalledFor-- > 0;
    await (command.type in users ? users : this)[command.type](command);
    await loop.run(command.steps);
    if (loop.isHalted || host.isClosed) await this.#restart();
  }

  answer({ pick, outcome }) {
    this.receiver.answer(pick, outcome);
  }

  acknowledge({ pick }) {
    this.receiver.answer(pick, 'accepted');
  }

  applyLate({ pick }) {
    this.receiver.applyLate(pick);
  }

  follow() {
    this.host.follow();
  }

  advance({ ms }) {
    this.clock.advance(ms);
  }

  /** Time passes from timer to timer, and only once the receiver has answered and the broker is at rest. */
  async pass({ ms }) {
    const { loop, host, clock, receiver, random } = this;
    loop.isStalled = false;
    for (let leftMs = ms; leftMs > 0; ) {
      await loop.run();
      if (loop.isHalted || host.isClosed) await this.#restart();
      else if (!receiver.serve(random.below(16))) {
        const stepMs = Math.min(leftMs, Math.max(0, clock.nextAt - clock.now()));
        if (stepMs > 0 && !host.isDown) this.lulls.push({ tick: clock.tick(), ms: stepMs });
        clock.advance(stepMs);
        leftMs -= stepMs;
      }
    }
  }

  serve({ pick }) {
    this.receiver.serve(pick);
  }

  breakDown({ destination, entity, trouble }) {
    this.receiver.setTrouble(destination, entity, trouble);
  }

  recover({ destination, entity }) {
    this.receiver.setTrouble(destination, entity, undefined);
  }

  mend() {
    this.receiver.mend();
  }

  jump({ ms }) {
    this.clock.jump(ms);
  }

  stall({ commands }) {
    this.#stalledFor = commands;
  }

  close({ graceMs }) {
    this.host.close(graceMs);
  }

  crash() {
    this.loop.isHalted = true;
  }

  crashAtCommit({ skip, lands }) {
    this.disk.plan({ kind: 'crash', skip, lands });
  }

  failCommit({ skip, lands, failedOpens }) {
    this.disk.plan({ kind: 'failure', skip, lands, failedOpens });
  }

  /** Looks at the broker while it is at rest. It is left out if the broker stops meanwhile. */
  async audit() {
    const { loop, host, clock } = this;
    loop.isStalled = false;
    // Any call makes a round, which may find work that a jump of the clock has made due.
    const look = () => host.broker.stats();
    host.call(look);
    await loop.run();
    // It waits behind a send whose member's `resolve` has thrown.
    if (loop.isHalted || host.unanswered.has(look)) return;
    host.call(async () => {
      const [{ items }, stats] = await Promise.all([host.broker.list({ limit: 1000 }), host.broker.stats()]);
      this.audits.push({ items, stats, tick: clock.tick(), elapsedMs: clock.elapsedMs });
    });
    await loop.run();
  }

  async finish() {
    const { loop, host } = this;
    this.disk.mend();
    this.#stalledFor = 0;
    await this.run({ type: 'audit' });
    await this.#until(() => !host.isDown);
    for (const destination of ['latest', 'fifo']) await this.run({ type: 'resume', destination });
    await this.run({ type: 'follow' });
    await this.#drain();
    this.calmed = this.clock.tick();
    await this.audit();
    this.clock.jump(this.clock.peak + MINUTE_MS - this.clock.now());
    await this.#drain();
    this.receiver.applyAllLate();
    this.rested = this.clock.tick();
    await loop.finish(host.broker.idle());
    await this.audit();
    // From the disk alone, so that nothing which lives only in memory can pass.
    await this.run({ type: 'close', graceMs: 0 });
    await this.audit();
    const { items } = this.audits.at(-1);
    this.stored = await loop.finish(Promise.all(items.map(({ id }) => host.broker.get(id))));
  }

  history() {
    const { settings, played, audits, stored, calmed, rested, lulls } = this;
    const { stream, arrivals, commits } = this.recorder;
    const { requests, effects, callbacks } = this.receiver;
    const { heard, followed, errors, starts, openings, cleanCloses, revivals } = this.host;
    const { sends, batches, orders } = this.users;
    return {
      ...{ settings, played, audits, stored, calmed, rested, faults: this.disk.faults },
      ...{ lulls, openings, opens: this.disk.opens, cleanCloses, readings: this.clock.readings },
      ...{ stream, arrivals, commits, requests, effects, callbacks },
      ...{ heard, followed, errors, starts, revivals, sends, batches, orders },
    };
  }

  async #restart() {
    const { loop, host } = this;
    // What was under way when the broker closed must still get its answer.
    loop.isStalled = false;
    await loop.run();
    await host.end();
    this.clock.advance(this.random.of(0, 100, 2500));
    await host.start();
  }

  /** The receiver takes everything, and time passes, until several long waits in a row bring nothing new. */
  async #drain() {
    const { recorder, receiver } = this;
    let [seen, still] = [0, 0];
    await this.#until(() => {
      still = recorder.stream.length === seen && !receiver.owesAnswers ? still + 1 : 0;
      seen = recorder.stream.length;
      return still > 3;
    });
  }

  /** It makes no call to the broker, which would wake one that had forgotten to set its timer. */
  async #until(isDone) {
    const { receiver, clock, loop, host } = this;
    for (let rounds = 0; !isDone(); rounds++) {
      if (rounds > MOST_ROUNDS) throw new Error('The broker does not come to rest.');
      if (!receiver.owesAnswers) clock.advance(MINUTE_MS);
      while (receiver.owesAnswers) receiver.answer(0, 'success');
      await loop.run();
      if (host.isClosed) await this.#restart();
    }
  }
}
