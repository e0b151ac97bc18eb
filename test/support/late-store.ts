import { setImmediate } from 'node:timers/promises';
import { Random } from '../simulator/random.js';

const READS = [
  ...['head', 'load', 'record', 'message', 'list', 'transitionsAfter'],
  ...['members', 'statuses', 'schedules', 'isIdle', 'expiredChunks', 'verifyMore'],
];

/** A store whose reads, and each page of its scans, go through `around(read)`. All else goes straight to `store`. */
export function withReadsThrough(store, around) {
  async function* pagesOf(scan) {
    const pages = scan[Symbol.asyncIterator]();
    for (;;) {
      const { done, value } = await around(() => pages.next());
      if (done) return;
      yield value;
    }
  }
  return {
    ...Object.fromEntries(READS.map((name) => [name, (...args) => around(() => store[name](...args))])),
    backlog: () => pagesOf(store.backlog()),
    troubles: () => pagesOf(store.troubles()),
    commit: (changes) => store.commit(changes),
    publish: (statuses) => store.publish(statuses),
    arrivalAfter: (last) => store.arrivalAfter(last),
    isReclaimDue: (now) => store.isReclaimDue(now),
    reclaim: (isTimeUp) => store.reclaim(isTimeUp),
    backUp: (path) => store.backUp(path),
    close: () => store.close(),
  };
}

/**
 * A store at a distance. A read takes some turns of the event loop to get there and some more to come back, so
 * answers overtake each other, and commits land meanwhile. The seed decides how many.
 */
export function lateStore(store, { seed = 1, maxTurns = 4 } = {}) {
  const random = new Random(seed);
  const underWay = new Set();

  async function travel() {
    for (let turns = random.below(maxTurns + 1); turns > 0; turns--) await setImmediate();
  }

  function track(promise) {
    const ended = promise.catch(() => {}).then(() => underWay.delete(ended));
    underWay.add(ended);
    return promise;
  }

  return {
    ...withReadsThrough(store, (read) => track(travel().then(read).finally(travel))),
    commit: (changes) => track(store.commit(changes).finally(travel)),
    async close() {
      await Promise.all(underWay);
      await store.close();
    },
  };
}
