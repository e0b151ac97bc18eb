import type { Claim, Entry, Hold, InboxStore } from '../store/inbox.js';
import type { KeyValueStore } from '../store/level/key-value.js';
import type { Clock } from '../time/clock.js';
import { FolderRecords } from './folder-records.js';

/** An inbox's store in LevelDB. One process owns it, so a hold needs no lock. */
export class FolderStore implements InboxStore<undefined> {
  readonly isTransactional = false;
  readonly #records: FolderRecords;
  readonly #retentionMs: number;

  constructor(database: KeyValueStore, clock: Clock, retentionMs: number) {
    this.#records = new FolderRecords(database, clock);
    this.#retentionMs = retentionMs;
  }

  async entry(key: string): Promise<Entry | undefined> {
    const entry = this.#records.entry(key);
    // After a failed write the result may be in memory only. This then rejects, so that it is not returned.
    if (entry?.done) await this.#records.committed();
    return entry;
  }

  hold<Result>(
    { key, known, fence }: Claim,
    task: (hold: Hold<undefined>) => Promise<Result>,
  ): Promise<Result> {
    return task({
      context: undefined,
      highestSequence: () => fence && this.#records.fence(fence.entity),
      start: (entry) => {
        if (fence) this.#records.setFence(fence.entity, fence.sequence);
        return key === undefined ? this.#records.committed() : this.#save(key, entry);
      },
      finish: (entry) => this.#save(key, entry),
      undo: () => this.#save(key, known),
    });
  }

  async sweep(): Promise<void> {
    const records = this.#records;
    while (await records.removeExpired());
    // A compaction rewrites every record, so it waits until about a quarter of them have been replaced.
    if (records.now() - records.compactedAt() >= this.#retentionMs / 4) await records.compact();
    await records.saveTime();
  }

  async close(): Promise<void> {
    // The store must be closed even if it can no longer write.
    await this.#records.saveTime().catch(() => {});
    await this.#records.close();
  }

  #save(key: string | undefined, entry: Entry | undefined): Promise<void> {
    if (key === undefined) return Promise.resolve();
    const expiresAt = Math.ceil(this.#records.now() + this.#retentionMs);
    this.#records.setEntry(
      key,
      entry && { digest: entry.digest, startedAt: entry.startedAt, expiresAt, done: entry.done },
    );
    return this.#records.committed();
  }
}
