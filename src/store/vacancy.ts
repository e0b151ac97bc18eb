import { arrivalOf } from '../model/id.js';
import { keys, kinds } from './keys.js';
import type { MessageRecord } from './records.js';
import { SHEET_SIZE, sheetOf } from './sheet.js';
import type { Store } from './store.js';

/** Roughly what a message takes on disk beside its body and its reply. */
const OVERHEAD_BYTES = 500;
const TRANSITION_BYTES = 100;

/**
 * The stretch of the store that erased messages have left. Nothing is written there again, so LevelDB would
 * never get round to giving back its space.
 */
export class Vacancy {
  bytes = 0;
  #first = Number.POSITIVE_INFINITY;
  #last = 0;

  /** Compacting any range, even an empty one, first writes LevelDB's log out as a table. */
  static flush(store: Store): Promise<void> {
    return store.compact({ gt: '~', lt: '~' });
  }

  add({ id, size, reply }: MessageRecord): void {
    this.#first = Math.min(this.#first, arrivalOf(id));
    this.#last = Math.max(this.#last, arrivalOf(id));
    this.bytes += size + (reply?.size ?? 0) + OVERHEAD_BYTES;
  }

  addTransitions(count: number): void {
    this.bytes += count * TRANSITION_BYTES;
  }

  /** `trimmed` is the last transition that has been removed, if the journal is to be compacted too. */
  async reclaim(store: Store, trimmed?: number): Promise<void> {
    if (trimmed !== undefined) await store.compact({ gt: kinds.journal, lt: keys.journalEntry(trimmed) });
    if (this.#last === 0) return;
    const [first, last] = [sheetOf(this.#first) * SHEET_SIZE, this.#last + 1];
    await store.compact({ gt: keys.attempt(first, 0), lt: keys.attempt(last, 0) });
    await store.compact({ gt: keys.bundle(first), lt: keys.bundle(last) });
    await store.compact({ gt: keys.fixed(sheetOf(first)), lt: keys.progress(sheetOf(last)) });
    await store.compact({ gt: keys.reply(first), lt: keys.reply(last) });
  }
}
