import { explain } from '../../src/store/failures.js';
import { withReadsThrough } from '../support/late-store.js';

const failure = (doing) => explain('the simulated disk', doing, new Error('an injected fault'));

/** Stands between the broker and a store. Each operation takes turns of the loop, and a commit can go wrong. */
export class Disk {
  /** The faults that have struck. */
  faults = [];
  /** When the store was opened: in a new process, or after a failed commit. */
  opens = [];
  #store;
  #plan;
  #failedOpens = 0;

  constructor({ loop, clock, random, recorder, openStore }) {
    Object.assign(this, { loop, clock, random, recorder, openStore });
  }

  /** After `skip` more commits, the next ends in a `crash` or a `failure`. It reaches the disk if it `lands`. */
  plan(fault) {
    this.#plan = { ...fault };
  }

  mend() {
    this.#plan = undefined;
    this.#failedOpens = 0;
  }

  /** Lets go of the store, as the system does for a process that has died. */
  async release() {
    this.#failedOpens = 0;
    await this.#store?.close();
  }

  open = async () => {
    const { loop } = this;
    await loop.turn('disk');
    if (this.#failedOpens-- > 0) throw failure('opened');
    const store = await loop.real(this.openStore());
    this.#store = store;
    this.recorder.noteOpening();
    this.opens.push({ tick: this.clock.tick(), elapsedMs: this.clock.elapsedMs });
    return this.#wrap(store);
  };

  #wrap(store) {
    const { loop, random, recorder } = this;
    const underWay = [];
    let isClosed = false;
    let lastCommit: 'in flight' | 'landed' | 'failed' | undefined;

    const track = async (operation) => {
      if (isClosed) throw failure('used');
      const result = operation();
      underWay.push(result);
      return result;
    };
    // A read sees the store as it was when asked or some turns later, and may be stale when it is handed over.
    // It queues for its turn at once, so that the order of turns does not depend on how long a real read takes.
    const later = (read) =>
      track(async () => {
        if (random.oneIn(3)) await loop.turn('disk');
        const result = loop.real(read());
        await loop.turn('disk');
        return result;
      });
    const commit = async (changes) => {
      if (lastCommit === 'failed') throw failure('written');
      if (lastCommit === 'in flight') throw new Error('A commit was made while another was in flight.');
      lastCommit = 'in flight';
      try {
        await this.#commit(store, structuredClone(changes));
        lastCommit = 'landed';
        recorder.noteStatuses(changes.statuses);
      } catch (error) {
        lastCommit = 'failed';
        throw error;
      }
    };

    return {
      ...withReadsThrough(store, later),
      commit: (changes) => track(() => commit(changes)),
      reclaim: (isTimeUp) => later(() => store.reclaim(isTimeUp)),
      publish(statuses) {
        if (lastCommit === 'landed') recorder.noteStatuses(statuses);
        store.publish(statuses);
      },
      async close() {
        isClosed = true;
        await Promise.allSettled(underWay);
        await loop.real(store.close());
      },
    };
  }

  async #commit(store, changes) {
    const { loop, clock, recorder } = this;
    const sealed = clock.tick();
    await loop.turn('disk');
    const fault = this.#plan && this.#plan.skip-- === 0 ? this.#plan : undefined;
    if (!fault || fault.lands)
      await loop.real(store.commit(changes).then(() => recorder.read(store, changes, sealed)));
    if (fault) {
      this.faults.push({ ...fault, tick: clock.tick() });
      this.#failedOpens = fault.failedOpens ?? 0;
      loop.isHalted = fault.kind === 'crash';
    }
    await loop.turn('disk');
    if (fault) throw failure('written');
  }
}
