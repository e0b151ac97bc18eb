import { changesOf } from '../../copy/changes.js';
import { denseNumbers } from '../../copy/renumber.js';
import type { SnapshotHead, Target } from '../../copy/snapshot.js';
import type { Changes } from '../../store.js';
import { writeNewStore } from '../copy.js';
import { countersAfter, readCounters } from '../counters.js';
import { appendTransitions } from '../journal.js';
import { writeJson } from '../key-value.js';
import { keys } from '../keys.js';
import { writeOtherRecords } from '../level-store.js';
import { MessageWrites } from '../message-writes.js';
import { PageCache } from '../page-cache.js';
import { markAsCopy } from '../restores.js';
import type { SharedBlocks } from '../shared-bodies.js';

/** The messages of a shared body arrive close together, so a copy need not remember every such body. */
const SHARED_BODIES_KEPT = 100_000;

/** A new folder. Its record pages want dense arrival numbers, so the messages are numbered afresh. */
export const folderTarget =
  (path: string): Target =>
  (snapshot) =>
    writeNewStore(path, async (database, commit) => {
      const { head } = snapshot;
      const { last, renumber } = await denseNumbers(snapshot);
      const counters = countersOf(head, last);
      let stored = readCounters(database);
      let lastStored = 0;
      const sharedBlocks: SharedBlocks = new Map();
      for await (const page of snapshot.pages('whole')) {
        renumber(page);
        const changes = { ...changesOf(page), counters };
        const batch = database.batch();
        new MessageWrites(database, new PageCache(database), lastStored, sharedBlocks).write(batch, changes);
        writeOtherRecords(batch, changes);
        for (const { transitions, steadyAt } of page.chunks ?? [])
          appendTransitions(batch, transitions, steadyAt);
        await commit(batch);
        stored = countersAfter(stored, changes);
        lastStored = changes.updated.at(-1)?.arrival ?? lastStored;
        for (const id of sharedBlocks.keys()) {
          if (sharedBlocks.size <= SHARED_BODIES_KEPT) break;
          sharedBlocks.delete(id);
        }
      }
      const batch = database.batch();
      writeJson(batch, keys.counters, { ...stored, ...counters });
      if (head.restores.length > 0) writeJson(batch, keys.restores, head.restores);
      if (head.isRestoredCopy) markAsCopy(batch);
      await commit(batch);
    });

/** The folder's steady clock goes on from the source's, so no stored deadline has to change. */
function countersOf(
  { seq, trimmed, aheadMs, committedAt }: SnapshotHead,
  arrival: number,
): Changes['counters'] {
  return { arrival, seq, trimmed, clock: { last: { wall: committedAt - aheadMs, steady: committedAt } } };
}
