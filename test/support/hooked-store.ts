import { explain } from '../../src/store/failures.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';

/**
 * An `openStore` for the real store, with hooks that can count, delay or fail its operations. `read()` runs
 * before each read, `commit(write)` instead of each write, and `compact(run, ranges)` instead of each compaction.
 */
export function hookedStore({
  read: onRead = () => {},
  commit = (write) => write(),
  compact = (run, _ranges) => run(),
}) {
  return async (path) => {
    const store = await LevelDatabase.open(path);
    const failing = (doing) => (error) => {
      throw explain(path, doing, error);
    };
    const read = () => {
      try {
        onRead();
      } catch (error) {
        failing('read')(error);
      }
    };
    return {
      text(key) {
        read();
        return store.text(key);
      },
      bytes(key) {
        read();
        return store.bytes(key);
      },
      async largeBytes(key) {
        read();
        return store.largeBytes(key);
      },
      async page(range) {
        read();
        return store.page(range);
      },
      batch() {
        const batch = store.batch();
        return { ...batch, commit: () => (async () => commit(batch.commit))().catch(failing('written')) };
      },
      snapshot: () => store.snapshot(),
      compact: (...ranges) => compact(() => store.compact(...ranges), ranges),
      size: (range) => store.size(range),
      close: () => store.close(),
    };
  };
}
