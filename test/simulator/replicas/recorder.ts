import { holds } from '../../../src/store/memory/shared-tables.js';
import { arrivalOf } from '../recorder.js';

/** Reads what each statement has done to the database. Times are the clock's `elapsedMs`. */
export class SharedRecorder {
  /** Each transition, with its tenure's number, and the ticks at which its commit was `sealed` and `landed`. */
  stream = [];
  /** Each message as it was accepted, by id and in order of arrival. */
  arrivals = new Map();
  /** Each time that a replica has owned a partition: from `began` until it `ended`, by release or removal. */
  tenures = [];
  /** Each time that a new owner found a message listed and still pending, so that it may have left. */
  strandings = [];
  /** What has been done to replicas and to the database, each from `at` until `until`. */
  disturbances = [];
  /** The number of each membership's process. */
  members = new Map();
  #world;
  #revision;

  constructor(world) {
    this.#world = world;
  }

  noteMember(replica, process) {
    this.members.set(replica, process.number);
  }

  /** Returns the entry, to which more can be added. */
  noteDisturbance(kind, process, ms, fields = {}) {
    const { clock } = this.#world;
    const [tick, at] = [clock.tick(), clock.elapsedMs];
    const entry = { kind, process: process?.number, tick, at, until: at + ms, ...fields };
    this.disturbances.push(entry);
    return entry;
  }

  noteFault({ name, fate, lateMs }, process) {
    this.noteDisturbance('failed write', process, lateMs, { name, fate });
  }

  noteLayout() {
    const { database, clock, receiver } = this.#world;
    const { revision, partitions, replicas } = database.tables;
    if (revision === this.#revision) return;
    this.#revision = revision;
    for (const tenure of this.tenures.filter(({ ended }) => !ended)) {
      if (partitions.get(tenure.partition)?.owner === tenure.replica) continue;
      const isRemoved = !replicas.has(tenure.replica);
      Object.assign(tenure, { ended: clock.tick(), endedAt: clock.elapsedMs, isRemoved });
      // An owner that lets go has to wait for its requests, but not for a handler that ignores its abort.
      receiver.abandon(
        (request) => request.tenure === tenure.number && (isRemoved || request.abandonedAt !== undefined),
      );
    }
    for (const row of partitions.values()) if (row.owner && !this.#tenureOf(row)) this.#noteClaim(row);
  }

  /** Resolves as the commit does. */
  async noteCommit(committing, { changes }, { partition, process, lastSealed, sealed }) {
    const { database, clock, receiver, startedAt } = this.#world;
    const seq = await committing;
    if (changes?.destinations[0]?.mayLeave) this.#world.fleet.noteList(process);
    if (!changes?.transitions.length) return seq;
    const landed = clock.tick();
    const tenure = this.#tenureOf(partition);
    const commit = {
      lastSealed,
      sealed,
      landed,
      tenure: tenure?.number,
      isOwners: Boolean(tenure && !tenure.ended),
    };
    for (const transition of database.tables.disk.journal.get(seq).transitions) {
      const ms = transition.at - process.role.skewMs - startedAt;
      this.stream.push({
        ...transition,
        ...commit,
        decided: sealed,
        earliest: ms,
        latest: ms,
        surely: ms,
        peak: 0,
      });
      // A purge cancels faulted messages, which frees their entities from handlers that still run.
      if (transition.to === 'cancelled') receiver.noteCancelled(transition.id);
    }
    for (const message of changes.added) {
      // They are counted here, so that no checker depends on the numbers that replicas give out.
      const arrival = this.arrivals.size + 1;
      this.arrivals.set(message.record.id, { ...arrivalOf(message, landed), arrival });
    }
    return seq;
  }

  /** How the database has a message as its request leaves this process. */
  standingOf(id, process) {
    const { homes, partitions, disk } = this.#world.database.tables;
    const row = homes.has(id) && [...partitions.values()].find((each) => holds(each, homes.get(id)));
    const isOwner = this.members.get(row?.owner) === process.number;
    return {
      process: process.number,
      tenure: isOwner ? this.#tenureOf(row).number : undefined,
      isListed: row?.record?.mayLeave?.includes(disk.arrivals.get(id)) === true,
    };
  }

  #tenureOf({ id, epoch }) {
    return this.tenures.findLast((tenure) => tenure.partition === id && tenure.epoch === epoch);
  }

  #noteClaim(row) {
    const { database, clock } = this.#world;
    const { id: partition, epoch, owner: replica, destination, index, count } = row;
    const [began, beganAt] = [clock.tick(), clock.elapsedMs];
    const [number, process] = [this.tenures.length, this.members.get(replica)];
    this.tenures.push({
      number,
      partition,
      epoch,
      destination,
      index,
      count,
      replica,
      process,
      began,
      beganAt,
    });
    for (const arrival of row.record?.mayLeave ?? []) {
      const { id, entity, state } = database.tables.disk.messages.get(arrival)?.record ?? {};
      if (state === 'pending' && holds(row, database.tables.homes.get(id)))
        this.strandings.push({ id, destination, entity, decided: began, elapsedMs: beganAt });
    }
  }
}
