import { explain } from '../../src/store/failures.js';

const failure = (doing) => explain('the simulated disk', doing, new Error('an injected fault'));

/** Stands between the broker and a store. Each operation takes turns of the loop, and a commit can go wrong. */
export class Disk {
  /** The faults that have struck. */
  faults = [];
  #store;
  #plan;
  #failedOpens = 0;

  constructor({ loop, clock, recorder, openStore }) {
    Object.assign(this, { loop, clock, recorder, openStore });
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
    const underWay = [];
    let isClosed = false;

    const now = (operation) => {
      if (isClosed) throw failure('read');
      return operation();
    };
    const track = async (operation) => {
      const result = now(operation);
      underWay.push(result);
      return result;
    };
    // A read sees the store as it was when asked, and may be stale by the time that it is handed over.
    // It queues for its turn at once, so that the order of turns does not depend on how long a real read takes.
    const later = (read) =>
      track(() => {
        const result = loop.real(read());
        return loop.turn('disk').then(() => result);
      });

    return {
      text: (key) => now(() => store.text(key)),
      bytes: (key) => now(() => store.bytes(key)),
      largeBytes: (key) => later(() => store.largeBytes(key)),
      page: (range) => later(() => store.page(range)),
      compact: (range) => later(() => store.compact(range)),
      batch: () => {
        const batch = now(() => store.batch());
        return { ...batch, commit: () => track(() => this.#commit(store, batch)) };
      },
      async close() {
        isClosed = true;
        await Promise.allSettled(underWay);
        await loop.real(store.close());
      },
    };
  };

  async #commit(store, batch) {
    const { loop, clock, recorder } = this;
    const sealed = clock.tick();
    await loop.turn('disk');
    const fault = this.#plan && this.#plan.skip-- === 0 ? this.#plan : undefined;
    if (!fault || fault.lands) await loop.real(batch.commit().then(() => recorder.read(store, sealed)));
    if (fault) {
      this.faults.push({ ...fault, tick: clock.tick() });
      this.#failedOpens = fault.failedOpens ?? 0;
      loop.isHalted = fault.kind === 'crash';
    }
    await loop.turn('disk');
    if (fault) throw failure('written');
  }
}
