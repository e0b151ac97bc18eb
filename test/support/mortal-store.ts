import { hookedStore } from './hooked-store.js';

/** An `openStore` for a process that can be made to die: from then on no commit lands or is acknowledged. */
export function mortalStore() {
  let dead = false;
  let commitsLeft = Number.POSITIVE_INFINITY;

  async function commit(write) {
    if (commitsLeft-- > 0) await write();
    if (dead) throw new Error('the process died');
  }
  return Object.assign(hookedStore({ commit }), {
    /** With `lastCommitLands`, one more commit reaches the disk, though nobody hears of it. */
    die(lastCommitLands) {
      dead = true;
      commitsLeft = lastCommitLands ? 1 : 0;
    },
  });
}
