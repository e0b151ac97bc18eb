import { LastwordError, reasonOf } from '../../model/errors.js';
import { isFinal, type Transition } from '../../model/message.js';
import { matches } from '../criteria.js';
import type { DestinationRecord, MessageRecord, ScheduleRecord, Subject, TroubleRecord } from '../records.js';
import { inlineBytes } from '../replies.js';
import { StatusBoard } from '../status-board.js';
import type {
  Changes,
  DestinationStatus,
  Head,
  JournalChunk,
  ListedMessage,
  ListQuery,
  Loaded,
  MemberQuery,
  Store,
  Wanted,
  WholeMessage,
} from '../store.js';
import { copy } from './copy.js';
import { MemoryDisk, type StoredMessage } from './memory-disk.js';

export const PAGE_SIZE = 256;

export interface MemoryStoreOptions {
  /** A load's `messages` and `ids` each stop short after this many answers. */
  maxAnswers?: number;
  /** How many messages, troubles, transitions or chunks a page holds. */
  pageSize?: number;
  /** What `backlog`, `troubles`, `list` and a load's `ids` give of a disk that has other partitions too. */
  isOwn?(subject: { id: string } | Subject): boolean;
}

/** The plainest store that keeps the contract. It copies all that goes in or out, and never waits. */
export class MemoryStore implements Store {
  readonly #disk: MemoryDisk;
  readonly #maxAnswers: number | undefined;
  readonly #pageSize: number;
  readonly #isOwn: NonNullable<MemoryStoreOptions['isOwn']>;
  readonly #board = new StatusBoard();
  /** Why it can no longer be used. */
  #failure: LastwordError | undefined;

  constructor(
    disk = new MemoryDisk(),
    { maxAnswers, pageSize = PAGE_SIZE, isOwn = () => true }: MemoryStoreOptions = {},
  ) {
    this.#disk = disk;
    this.#maxAnswers = maxAnswers;
    this.#pageSize = pageSize;
    this.#isOwn = isOwn;
  }

  async head(): Promise<Head> {
    const { counters, destinations } = this.#openDisk();
    return {
      counters: copy(counters),
      destinations: copy([...destinations.values()]),
      schedules: await this.schedules(),
      restores: [],
      isRestoredCopy: false,
    };
  }

  async *backlog(): AsyncIterable<MessageRecord[]> {
    const records = this.#ownMessages().map(({ record }) => record);
    yield* inPages(
      records.filter(({ state }) => !isFinal(state)),
      this.#pageSize,
    );
  }

  async *troubles(): AsyncIterable<TroubleRecord[]> {
    yield* inPages([...this.#openDisk().troubles.values()].filter(this.#isOwn), this.#pageSize);
  }

  async load(wanted: Partial<Wanted>): Promise<Loaded> {
    const disk = this.#openDisk();
    const {
      messages = [],
      ids = [],
      marks = [],
      keys = [],
      troubles = [],
      bodies = [],
      replies = [],
    } = wanted;
    return copy({
      messages: messages.slice(0, this.#maxAnswers).map((arrival) => disk.messages.get(arrival)?.record),
      ids: ids
        .slice(0, this.#maxAnswers)
        .map((id) =>
          this.#isOwn({ id }) ? (disk.messageWithId(id)?.record ?? disk.purgedKeys.get(id)) : undefined,
        ),
      marks: marks.map((key) => disk.marks.get(key)),
      keys: keys.map((key) => disk.keys.get(key)),
      troubles: troubles.map((subject) => disk.troubles.get(subject)),
      members: (wanted.members ?? []).map((name) => disk.members.get(name)),
      bodies: bodies.map((arrival) => disk.messages.get(arrival)?.body),
      replies: replies.map((arrival) => disk.messages.get(arrival)?.reply),
    });
  }

  async commit(changes: Changes): Promise<void> {
    const disk = this.#openDisk();
    try {
      disk.apply(copy(changes));
      this.publish(changes.statuses);
    } catch (cause) {
      this.#failure = failure(`could not be written: ${reasonOf(cause)}`, cause);
      throw this.#failure;
    }
  }

  publish(statuses: DestinationStatus[]): void {
    this.#board.publish(statuses);
  }

  arrivalAfter(last: number): number {
    return last + 1;
  }

  async record(id: string): Promise<MessageRecord | undefined> {
    return copy(this.#openDisk().messageWithId(id)?.record);
  }

  async message(id: string): Promise<WholeMessage | undefined> {
    const message = this.#openDisk().messageWithId(id);
    if (!message) return undefined;
    const { record, body, reply } = message;
    return copy({
      ...listed(message),
      body,
      replyBytes: record.reply && (inlineBytes(record.reply) ?? reply),
    });
  }

  async list(query: ListQuery): Promise<{ items: ListedMessage[]; hasMore: boolean }> {
    const { order, limit, after = 0, before = Number.POSITIVE_INFINITY } = query;
    const found = this.#ownMessages().filter(
      ({ record }) => record.arrival > after && record.arrival < before && matches(record, query),
    );
    if (order === 'newest') found.reverse();
    return { items: copy(found.slice(0, limit).map(listed)), hasMore: found.length > limit };
  }

  async transitionsAfter(seq: number): Promise<Transition[]> {
    const page: Transition[] = [];
    for (const [lastSeq, { transitions }] of this.#openDisk().journal) {
      if (lastSeq > seq)
        for (const transition of transitions) if (transition.seq > seq) page.push(transition);
      if (page.length >= this.#pageSize) break;
    }
    return copy(page.slice(0, this.#pageSize));
  }

  async members({ group, prefix, after = '', limit }: MemberQuery): Promise<DestinationRecord[]> {
    const compare = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));
    const found = [...this.#openDisk().members.values()].filter(
      ({ name }) => name.startsWith(`${group}/${prefix}`) && compare(name, `${group}/${after}`) > 0,
    );
    return copy(found.sort((a, b) => compare(a.name, b.name)).slice(0, limit));
  }

  async statuses(): Promise<DestinationStatus[]> {
    return this.#board.all();
  }

  async schedules(): Promise<Map<string, ScheduleRecord>> {
    return new Map(copy([...this.#openDisk().schedules]));
  }

  async isIdle(): Promise<boolean> {
    return this.#board.isIdle;
  }

  async expiredChunks(cutOff: number): Promise<JournalChunk[]> {
    const page: JournalChunk[] = [];
    for (const { transitions, committedAt } of this.#openDisk().journal.values()) {
      if (committedAt > cutOff || page.length === this.#pageSize) break;
      page.push({ transitions });
    }
    return copy(page);
  }

  /** What a commit erases is gone at once, so there is never anything to reclaim. */
  isReclaimDue(): boolean {
    return false;
  }

  async reclaim(): Promise<void> {}

  async verifyMore(): Promise<boolean> {
    return false;
  }

  async backUp(): Promise<void> {
    throw new LastwordError('copy_failed', 'A store in memory cannot be backed up. Give the broker a path.');
  }

  async close(): Promise<void> {
    this.#failure = failure('is closed');
  }

  /** Partitions commit side by side, so the disk's order is not always that of arrival. */
  #ownMessages(): StoredMessage[] {
    return [...this.#openDisk().messages.values()]
      .filter(({ record }) => this.#isOwn({ id: record.id }))
      .sort((a, b) => a.record.arrival - b.record.arrival);
  }

  #openDisk(): MemoryDisk {
    if (this.#failure) throw this.#failure;
    return this.#disk;
  }
}

export function failure(what: string, cause?: unknown): LastwordError {
  return new LastwordError('store_failed', `The store in memory ${what}.`, { cause });
}

function listed({ record, earlierAttempts }: StoredMessage): ListedMessage {
  return { record, attempts: record.attempt ? [...earlierAttempts, record.attempt] : [] };
}

function* inPages<Item>(items: Item[], size: number): Iterable<Item[]> {
  for (let start = 0; start < items.length; start += size) yield copy(items.slice(start, start + size));
}
