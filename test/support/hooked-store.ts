import { explain } from '../../src/store/failures.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { LevelStore } from '../../src/store/level/level-store.js';

/**
 * Opens real LevelDB, with hooks that can count, delay or fail its operations. `read()` runs
 * before each read, `commit(write)` instead of each write, and `compact(run, ranges)` instead of each compaction.
 * `snapshotPage()` is awaited before each page of a snapshot.
 */
export function hookedDatabase({
  read: onRead = () => {},
  commit = (write) => write(),
  compact = (run, _ranges) => run(),
  snapshotPage = () => {},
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
      async *snapshot() {
        for await (const page of store.snapshot()) {
          await snapshotPage();
          yield page;
        }
      },
      compact: (...ranges) => compact(() => store.compact(...ranges), ranges),
      size: (range) => store.size(range),
      close: () => store.close(),
    };
  };
}

/** An `openStore` on such a database. It shows its hooks, so that a store which is no folder can take them over. */
export const hookedStore = (hooks) =>
  Object.assign(async (path) => LevelStore.over(await hookedDatabase(hooks)(path)), { hooks });
