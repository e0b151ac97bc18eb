import { LastwordError } from '../../../src/model/errors.js';
import { Database } from '../../../src/store/shared.js';
import { ManualClock } from '../../../src/testing/manual-clock.js';
import type { Place } from './places.js';

/**
 * A place's database as one test's broker finds it: on the test's clock, and with the hooks of its `hookedStore`.
 * A commit that a hook fails takes the database away, from the owner and the visitor alike, until it lets a write pass.
 */
export class StagedDatabase extends Database {
  readonly #place: Place;
  readonly #clock;
  /** They are set once the broker is open, since a replica's first commit has no match in a folder. */
  hooks = {};
  /** A commit has passed a message on to another partition, such as an alert or a dead letter's report. */
  hasForwarded = false;
  #outage: Error | undefined;
  #lastWrite = Promise.resolve();
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(place: Place, clock) {
    super();
    this.#place = place;
    this.#clock = clock;
  }

  enqueue(transaction, entries) {
    return this.#place.database.enqueue(transaction, entries);
  }

  async join(profile) {
    if (this.#outage) await this.#write(async () => {});
    const store = await this.#place.join(profile);

    return overriding(store, {
      renew: async () => await store.renew().then((time) => time && this.#timeFor(time)),
      overview: async () => {
        const { partitions, intake } = await store.overview();
        return { partitions, intake: intake.map((each) => ({ ...each, since: this.#timeFor(each.since) })) };
      },
      poll: (cursor) => (this.#outage ? Promise.reject(this.#outage) : store.poll(cursor)),
      transitionsAfter: (seq) => {
        this.hooks.read?.();
        return store.transitionsAfter(seq);
      },
      open: (partition) => this.#staged(store.open(partition)),
      close: () => {
        this.#place.abandoned.add(store.replica);
        return store.close();
      },
    });
  }

  /** Resolves when no engine is in the middle of a round. */
  async betweenRounds(): Promise<void> {
    while (this.#underWay.size > 0) {
      await Promise.allSettled(this.#underWay);
      await new Promise((resolve) => process.nextTick(resolve));
    }
  }

  #track<Result>(work: Promise<Result>): Promise<Result> {
    this.#underWay.add(work);
    return work.finally(() => this.#underWay.delete(work));
  }

  /** Setting a broker's wall clock does not set the database's. */
  #timeFor(serverTime: number): number {
    return this.#clock instanceof ManualClock ? this.#clock.monotonic() : serverTime;
  }

  #staged(partition) {
    return overriding(partition, {
      load: async (wanted) => {
        await this.#hooked(() => this.hooks.load?.(wanted));
        return this.#track(partition.load(wanted));
      },
      commit: async (commit) => {
        let seq: number;
        const write = async () => {
          await this.#place.copying;
          seq = await partition.commit(commit);
          this.hasForwarded ||= commit.forwarded.length > 0;
        };
        // A folder writes nothing for a round without changes, so the hook does not count one.
        await this.#track(
          commit.changes && this.hooks.commit ? this.#inTurn(() => this.#write(write)) : write(),
        );
        return seq;
      },
    });
  }

  /** A commit that the hook holds back holds those of all partitions, as one disk would. */
  #inTurn(write: () => Promise<void>): Promise<void> {
    this.#lastWrite = this.#lastWrite.then(write, write);
    return this.#lastWrite;
  }

  async #write(write: () => Promise<void>): Promise<void> {
    await this.#hooked(() => this.hooks.commit?.(write));
    this.#outage = undefined;
  }

  async #hooked(hook: () => unknown): Promise<void> {
    try {
      await hook();
    } catch (error) {
      this.#outage =
        error instanceof LastwordError ? error : new LastwordError('store_failed', error.message);
      throw this.#outage;
    }
  }
}

/** The same object, but for these methods. */
function overriding(object, methods) {
  const own = (value) => (typeof value === 'function' ? value.bind(object) : value);
  return new Proxy(object, {
    get: (_, name) => (Object.hasOwn(methods, name) ? methods[name] : own(object[name])),
  });
}
