import { explain } from '../../src/store/failures.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { LevelStore } from '../../src/store/level/level-store.js';

/** Real LevelDB, in a process that can be made to die: from then on no commit lands or is acknowledged. */
export async function mortalStore(path) {
  const store = await LevelDatabase.open(path);
  let dead = false;
  let commitsLeft = Number.POSITIVE_INFINITY;

  const mortal = await LevelStore.over({
    text: (key) => store.text(key),
    bytes: (key) => store.bytes(key),
    largeBytes: (key) => store.largeBytes(key),
    page: (range) => store.page(range),
    snapshot: () => store.snapshot(),
    compact: (...ranges) => store.compact(...ranges),
    close: () => store.close(),
    batch() {
      const batch = store.batch();
      return {
        ...batch,
        async commit() {
          if (commitsLeft-- > 0) await batch.commit();
          if (dead) throw explain(path, 'written', new Error('the process died'));
        },
      };
    },
  });
  return Object.assign(mortal, {
    /** With `lastCommitLands`, one more commit reaches the disk, though nobody hears of it. */
    die(lastCommitLands) {
      dead = true;
      commitsLeft = lastCommitLands ? 1 : 0;
    },
  });
}
