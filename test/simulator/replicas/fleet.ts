import { ReplicaProcess } from './process.js';

const RETRY_MS = 200;

/** Keeps a process in each role, as an orchestrator does, and does to them what the faults of a scenario say. */
export class Fleet {
  /** Every process that there has been. */
  all = [];
  /** What each role's reader has been given, in one process after another. */
  readers;
  #world;
  #partitions;
  #outage;
  #atNextList;
  /** How many processes are about to be replaced. */
  #changes = 0;

  constructor(world) {
    this.#world = world;
    this.#partitions = world.settings.partitions;
    this.readers = world.settings.replicas.map(() => []);
  }

  get alive() {
    return this.all.filter(({ phase }) => phase !== 'ended');
  }

  /** Those that a user can call. */
  get running() {
    return this.all.filter(({ phase, isSuspended }) => phase === 'running' && !isSuspended);
  }

  get isComplete() {
    return this.#changes === 0 && this.running.length === this.readers.length;
  }

  start() {
    for (const role of this.#world.settings.replicas)
      this.#change(() => this.#launch(role, this.#world.random.of(0, 0, 300)));
  }

  mend() {
    this.#atNextList = undefined;
    for (const process of this.all) process.mend();
  }

  kill(process, { skip, downMs, firstDelay }) {
    process.ambush(skip, () => {
      const wasRunning = !process.isDown;
      this.#world.recorder.noteDisturbance('kill', process, 0);
      process.kill();
      // Whoever was opening or closing it replaces it.
      if (wasRunning) this.#change(() => this.#launch(process.role, downMs, firstDelay));
    });
  }

  freeze(process, { skip, ms }) {
    process.ambush(skip, () => {
      this.#world.recorder.noteDisturbance('freeze', process, ms);
      process.freeze(ms);
    });
  }

  /** The fault strikes the next owner whose commit says that messages may leave. */
  atNextList(_process, { fault }) {
    this.#atNextList = fault;
  }

  noteList(process) {
    const fault = this.#atNextList;
    this.#atNextList = undefined;
    if (fault) this[fault.type](process, fault);
  }

  failWrite(process, command) {
    process.link.plan(command);
  }

  delay(process, command) {
    process.link.delay(command);
  }

  cutOff(process, { ms, isSilent, isForAll }) {
    const { recorder, clock } = this.#world;
    const outage = { until: clock.elapsedMs + ms, isSilent };
    recorder.noteDisturbance('outage', isForAll ? undefined : process, ms, { isSilent });
    if (isForAll && !(this.#outage?.until > outage.until)) this.#outage = outage;
    for (const each of isForAll ? this.alive : [process]) each.link.cutOff(outage);
  }

  close(process, command) {
    this.#change(() => this.#replace(process, command));
  }

  /** Replaces one process after another. From now on, new ones have this number of `partitions`. */
  rollOut(_process, { graceMs, partitions = this.#partitions }) {
    this.#partitions = partitions;
    this.#change(async () => {
      const old = this.all.slice();
      for (const process of old) {
        while (process.phase === 'opening' || (process.isFrozen && !process.isDown))
          await this.#sleep(RETRY_MS);
        await this.#replace(process, { graceMs, downMs: 0 });
      }
    });
  }

  #change(change) {
    this.#changes++;
    change().then(() => this.#changes--);
  }

  async #replace(process, { graceMs, downMs, firstDelay }) {
    const { recorder, clock } = this.#world;
    if (process.isDown || process.isSuspended) return;
    const closing = recorder.noteDisturbance('close', process, Number.POSITIVE_INFINITY);
    await process.close(graceMs);
    Object.assign(closing, { until: clock.elapsedMs, ended: clock.tick() });
    await this.#launch(process.role, downMs, firstDelay);
  }

  async #launch(role, afterMs, firstDelay = undefined) {
    await this.#sleep(afterMs);
    const followed = this.readers[this.#world.settings.replicas.indexOf(role)];
    const process = new ReplicaProcess(this.#world, {
      number: this.all.length,
      role,
      partitions: this.#partitions,
      followed,
    });
    this.all.push(process);
    if (this.#outage) process.link.cutOff(this.#outage);
    process.link.delay(firstDelay);
    await process.start();
    if (process.isDown) await this.#launch(role, RETRY_MS);
  }

  /** It ends in a turn of its own, so that two processes never import modules at once. */
  async #sleep(ms) {
    await new Promise((resolve) => this.#world.clock.setTimer(ms, resolve));
    await this.#world.loop.turn('fleet');
  }
}
