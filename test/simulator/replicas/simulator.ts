import { setImmediate } from 'node:timers/promises';
import { takeIdsFrom } from '../../../src/model/id.js';
import { MemoryDatabase } from '../../../src/store/memory/memory-database.js';
import { SimulatedClock } from '../clock.js';
import { withPlainHistory } from '../groups.js';
import { Loop } from '../loop.js';
import { Random } from '../random.js';
import { Receiver } from '../receiver.js';
import { Fleet } from './fleet.js';
import { TICKS } from './process.js';
import { SharedRecorder } from './recorder.js';
import { ReplicaUsers } from './users.js';

const PATIENCE_MS = 40_000;
/** Longer than the time between two renewals, each of which has a replica review its share. */
const STILL_MS = 1100;

/** Plays a scenario on several replicas, then ends all faults, and returns all that was seen. It judges nothing. */
export async function simulateReplicas(scenario) {
  const simulator = new Simulator(scenario);
  let count = 0;
  takeIdsFrom(() => `m${++count}`);
  try {
    await simulator.start();
    for (const command of scenario.commands) await simulator.run(command);
    await simulator.finish();
  } catch (error) {
    simulator.errors.push(error.stack);
  } finally {
    takeIdsFrom(undefined);
  }
  return scenario.settings.groups ? withPlainHistory(simulator.history()) : simulator.history();
}

/** It is the `world` that its parts are given. Time passes from timer to timer, and only while all are at rest. */
class Simulator {
  played = [];
  audits = [];
  stored = [];
  errors = [];
  warnings = [];
  /** The faults have stopped, and the receiver takes everything. */
  isCalm = false;
  /** The ticks at which that began, and by which the replicas had come to rest. */
  calmed;
  rested;

  constructor({ settings, seedOfRun }) {
    const random = new Random(seedOfRun);
    const loop = new Loop(random);
    const clock = new SimulatedClock(random, loop);
    const { maxAnswers, pageSize } = settings;
    Object.assign(this, { settings, random, loop, clock, startedAt: clock.now() });
    this.database = new MemoryDatabase(clock, { maxAnswers, pageSize });
    this.receiver = new Receiver(this);
    this.recorder = new SharedRecorder(this);
    this.fleet = new Fleet(this);
    this.users = new ReplicaUsers(this);
  }

  async start() {
    await setImmediate();
    this.fleet.start();
    await this.#until('No replica opens', () => this.fleet.running.length > 0);
  }

  async run(command) {
    const { loop, users, fleet, clock } = this;
    const { type, via, steps } = command;
    const isFault = type in fleet;
    const candidates = isFault ? fleet.alive : fleet.running;
    const process = candidates[via % candidates.length];
    if (!process && !(type in this)) return this.pass({ ms: 100 });
    this.played.push({ ...command, via: process?.number, tick: clock.tick(), at: clock.now() });
    users.host = process;
    if (isFault) fleet[type](process, command);
    else await (type in users ? users : this)[type](command, process);
    for (const order of users.orders) order.process ??= process.number;
    await loop.run(steps);
  }

  applyLate({ pick }) {
    this.receiver.applyLate(pick);
  }

  follow(_command, process) {
    process?.follow();
  }

  async pass({ ms }) {
    const end = this.clock.elapsedMs + ms;
    this.clock.setTimer(ms, () => {});
    await this.#until('Time does not pass', () => this.clock.elapsedMs >= end);
  }

  async finish() {
    const { fleet, clock, receiver } = this;
    this.isCalm = true;
    fleet.mend();
    await this.#until('The replicas do not come back', () => this.#isWhole() && this.#hasAnswered());
    for (const destination of ['latest', 'fifo']) await this.run({ type: 'resume', destination, via: 0 });
    for (const process of fleet.running) process.follow();
    if (this.settings.maxBacklog) await this.#makeRoom();
    await this.#rest();
    this.calmed = clock.tick();
    receiver.applyAllLate();
    this.rested = clock.tick();
    this.layout = this.database.tables.layout();
    this.atRest = fleet.running.map(({ number, role, partitions, link }) => ({
      number,
      role,
      partitions,
      replica: link.replica,
    }));

    await this.#ask(fleet.running, (broker) => broker.idle());
    await this.#ask([this.random.of(...fleet.running)], async (broker) => {
      const [{ items }, stats] = await Promise.all([broker.list({ limit: 1000 }), broker.stats()]);
      this.audits.push({ items, stats, tick: clock.tick(), elapsedMs: clock.elapsedMs });
      this.stored = await Promise.all(items.map(({ id }) => broker.get(id)));
    });
    for (const process of fleet.running) void process.close(0);
    await this.#until('A replica does not close', () => fleet.alive.length === 0);
    await this.loop.run();
    for (const { unanswered } of fleet.all.filter(({ isKilled }) => !isKilled))
      for (const ask of unanswered) this.errors.push(`${ask} outlived close().`);
  }

  history() {
    const { settings, played, audits, stored, calmed, rested, layout, atRest, warnings, fleet } = this;
    const { stream, arrivals, tenures, strandings, disturbances } = this.recorder;
    const { requests, effects, callbacks } = this.receiver;
    const { sends, batches, orders, waits } = this.users;
    return {
      ...{ settings, played, audits, stored, calmed, rested, layout, atRest, warnings },
      ...{ stream, arrivals, tenures, strandings, disturbances, requests, effects, callbacks },
      ...{
        sends,
        batches,
        orders,
        waits,
        readers: fleet.readers,
        startedAt: this.startedAt,
        elapsedMs: this.clock.elapsedMs,
      },
      processes: fleet.all.map(({ number, role, partitions, heard, isKilled }) => ({
        number,
        role,
        partitions,
        heard,
        isKilled,
      })),
      errors: [...fleet.all.flatMap(({ errors }) => errors), ...this.errors],
      failures: fleet.all.flatMap(({ failures }) => failures),
      leftBehind: [...this.database.tables.replicas.keys()],
    };
  }

  /** Every role has a process that runs, and the database knows of no other. */
  #isWhole() {
    const { fleet, database, users, clock, recorder } = this;
    const { replicas } = database.tables;
    return (
      fleet.isComplete &&
      users.openTransactions === 0 &&
      recorder.disturbances.every(({ until }) => until < clock.elapsedMs) &&
      replicas.size === fleet.running.length &&
      fleet.running.every((process) => replicas.has(process.link.replica) && process.isJoined)
    );
  }

  /** Readers go on for ever, and so may a wait for a message that is stuck behind a fault. */
  #hasAnswered() {
    return this.fleet.running.every((process) => process.pendingCalls.length === 0);
  }

  /** Dead letters can fill a backlog for good, so an operator cancels them until the intake has been taken. */
  async #makeRoom() {
    const { tables } = this.database;
    const deadline = this.clock.elapsedMs + PATIENCE_MS;
    const isOver = () => tables.intake.length === 0 && this.#workLeft().length === 0;
    while (!isOver() && this.clock.elapsedMs < deadline) {
      for (const destination of tables.configured)
        await this.run({ type: 'cancelAll', destination, state: ['faulted'], via: 0 });
      await this.pass({ ms: 300 });
    }
  }

  #workLeft() {
    const { clock, settings, receiver, database } = this;
    const { intake, requests, partitions, disk } = database.tables;
    // A request whose sender has gone waits for its partition's next owner, and a misspelt destination never has one.
    const asked = [...requests.values()]
      .map(({ partition }) => partitions.get(partition).destination)
      .filter((name) => name !== 'misspelt');
    return [
      this.fleet.readers.some((followed) => (followed.at(-1)?.seq ?? 0) < disk.counters.seq) &&
        'A reader is behind.',
      receiver.owesAnswers && 'The receiver owes an answer.',
      intake.length > 0 && `The intake has ${intake.map(({ entry }) => entry.id)}.`,
      asked.length > 0 && `There are requests for ${asked}.`,
      ...[...partitions.values()].map(
        ({ status, destination }) => status?.isIdle === false && `${destination} is not idle.`,
      ),
      Number.isFinite(settings.retentionMs) && disk.journal.size > 0 && 'Retention has left transitions.',
      settings.hasSchedule && clock.elapsedMs < (TICKS.last + 2) * 1000 && 'The schedule has ticks to come.',
    ].filter(Boolean);
  }

  /** It makes no call, which would wake a replica that had forgotten to set its timer. */
  async #rest() {
    const { clock, database } = this;
    const { tables } = database;
    let [seen, since] = ['', 0];
    await this.#until('The replicas do not come to rest', () => {
      const state = `${tables.revision} ${tables.disk.counters.seq}`;
      if (this.#workLeft().length > 0 || state !== seen) [seen, since] = [state, clock.elapsedMs];
      return clock.elapsedMs - since >= STILL_MS && this.#isWhole() && this.#hasAnswered();
    });
  }

  async #ask(processes, ask) {
    for (const process of processes) process.call(() => ask(process.broker));
    await this.#until('A call hangs', () => this.#hasAnswered());
  }

  async #until(complaint, isDone) {
    const { clock, loop } = this;
    const deadline = clock.elapsedMs + PATIENCE_MS;
    for (await loop.run(); !isDone(); await loop.run()) {
      if (clock.elapsedMs > deadline || clock.timers.size === 0) {
        const pending = this.fleet.alive.flatMap(({ number, pendingCalls }) =>
          pendingCalls.map((ask) => `process ${number}: ${ask}`),
        );
        throw new Error([`${complaint}.`, ...this.#workLeft(), ...pending].join('\n'));
      }
      clock.advance(clock.nextAt - clock.now());
    }
  }
}
