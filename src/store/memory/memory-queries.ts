import type { Transition } from '../../model/message.js';
import type { MessageRecord, ScheduleRecord } from '../records.js';
import type { IntakeEntry, SharedQueries } from '../shared.js';
import type { JournalChunk, ListQuery, MemberQuery, WholeMessage } from '../store.js';
import { copy } from './copy.js';
import { failure, MemoryStore, type MemoryStoreOptions } from './memory-store.js';
import type { SharedTables } from './shared-tables.js';

/** A connection to a `MemoryDatabase`, and what it can read of all partitions. */
export class MemoryQueries implements Omit<SharedQueries, 'trim'> {
  readonly #tables: SharedTables;
  readonly #whole: MemoryStore;
  #isClosed = false;

  constructor(tables: SharedTables, options: MemoryStoreOptions) {
    this.#tables = tables;
    this.#whole = new MemoryStore(tables.disk, options);
  }

  record(id: string): Promise<MessageRecord | undefined> {
    return this.#whole.record(id);
  }

  message(id: string): Promise<WholeMessage | undefined> {
    return this.#whole.message(id);
  }

  list(query: ListQuery): ReturnType<SharedQueries['list']> {
    return this.#whole.list(query);
  }

  members(query: MemberQuery): ReturnType<SharedQueries['members']> {
    return this.#whole.members(query);
  }

  transitionsAfter(seq: number): Promise<Transition[]> {
    return this.#whole.transitionsAfter(seq);
  }

  schedules(): Promise<Map<string, ScheduleRecord>> {
    return this.#whole.schedules();
  }

  expiredChunks(cutOff: number): Promise<JournalChunk[]> {
    return this.#whole.expiredChunks(cutOff);
  }

  backUp(): Promise<void> {
    return this.#whole.backUp();
  }

  async locate(id: string): ReturnType<SharedQueries['locate']> {
    const { disk, homes, intake } = this.tables;
    const isInIntake = !disk.arrivals.has(id);
    const home = isInIntake ? intake.find(({ entry }) => entry.id === id)?.entry : homes.get(id);
    return home && { destination: home.destination, bucket: home.bucket, isInIntake };
  }

  async entry(id: string): Promise<IntakeEntry | undefined> {
    return copy(this.tables.intake.find(({ entry }) => entry.id === id)?.entry);
  }

  async overview(): ReturnType<SharedQueries['overview']> {
    const { partitions, intake } = this.tables;
    const waiting = new Map<string, { destination: string; count: number; since: number }>();
    for (const { entry, addedAt } of intake) {
      const { destination } = entry;
      const { count = 0, since = addedAt } = waiting.get(destination) ?? {};
      waiting.set(destination, { destination, count: count + 1, since: Math.min(since, addedAt) });
    }
    return {
      partitions: [...partitions.values()].map(({ destination, status }) => copy({ destination, status })),
      intake: [...waiting.values()],
    };
  }

  async isIdle(): Promise<boolean> {
    const { partitions, intake } = this.tables;
    return intake.length === 0 && [...partitions.values()].every(({ status }) => status?.isIdle !== false);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#whole.close();
  }

  protected get tables(): SharedTables {
    if (this.#isClosed) throw failure('is closed');
    return this.#tables;
  }
}
