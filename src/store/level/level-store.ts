import type { Transition } from '../../model/message.js';
import { missing } from '../failures.js';
import type { DestinationRecord, MessageRecord, Restore, ScheduleRecord, TroubleRecord } from '../records.js';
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
import { decodeTrouble, encodeMarks } from './codec.js';
import { backUp } from './copy.js';
import { countersAfter, readCounters, type StoredCounters } from './counters.js';
import { readDestinations, readMembers } from './destinations.js';
import { addSharedBody, garbageOf } from './garbage.js';
import { appendTransitions, chunksAfter } from './journal.js';
import { JournalExpiry } from './journal-expiry.js';
import { type KeyValueStore, scan, type Writes, writeJson } from './key-value.js';
import { indexes, keys, kinds, numberIn, splitName, under } from './keys.js';
import { LevelDatabase } from './level-database.js';
import { list } from './list.js';
import { LiveIndex } from './live-index.js';
import { load } from './load.js';
import { findMessage, findRecord } from './lookup.js';
import { MessageWrites } from './message-writes.js';
import { upgradeIndexes } from './migration/upgrade-indexes.js';
import { PageCache } from './page-cache.js';
import { Reclaimer } from './reclaimer.js';
import { arrivalsIn, storedPages } from './record-page.js';
import { readRestores, skipLostTransitions } from './restores.js';
import { Writer } from './writer.js';

/** How many record pages `backlog` reads at a time. */
const BACKLOG_PAGES = 16;

/** The store on LevelDB. docs/store.md describes its keys and values. */
export class LevelStore implements Store {
  readonly #database: KeyValueStore;
  readonly #writer: Writer;
  readonly #reclaimer: Reclaimer;
  readonly #expiry: JournalExpiry;
  readonly #pages: PageCache;
  readonly #live = new LiveIndex();
  readonly #statuses = new StatusBoard();
  readonly #restores: Restore[];
  /** Those of the last commit that has landed. */
  #counters: StoredCounters;
  #isRestoredCopy: boolean;

  private constructor(database: KeyValueStore) {
    this.#database = database;
    this.#writer = new Writer(database);
    this.#reclaimer = new Reclaimer(database, this.#writer);
    this.#expiry = new JournalExpiry(database, this.#writer);
    this.#pages = new PageCache(database);
    this.#restores = readRestores(database);
    this.#counters = readCounters(database);
    this.#isRestoredCopy = database.text(keys.restored) !== undefined;
  }

  /** Makes the store if there is none, and upgrades one of an earlier format. */
  static async open(path: string): Promise<LevelStore> {
    return LevelStore.over(await LevelDatabase.open(path));
  }

  /** Takes over a database that is open. If this fails, it closes the database. */
  static async over(database: KeyValueStore): Promise<LevelStore> {
    try {
      await upgradeIndexes(database);
      await skipLostTransitions(database);
      return new LevelStore(database);
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  async head(): Promise<Head> {
    const destinations = await readDestinations(this.#database);
    const schedules = await this.schedules();
    const { latestAt, setBackMs, indexFormat, ...counters } = readCounters(this.#database);
    const restores = readRestores(this.#database);
    return { counters, destinations, schedules, restores, isRestoredCopy: this.#isRestoredCopy };
  }

  async *backlog(): AsyncGenerator<MessageRecord[]> {
    for await (const entries of scan(this.#database, { ...under(indexes.live), limit: BACKLOG_PAGES })) {
      const pageWith = storedPages(this.#database);
      const records = entries
        .flatMap(([key, bits]) => arrivalsIn(numberIn(key), Number(bits)))
        .map((arrival) => pageWith(arrival).get(arrival) ?? missing('the record', `number ${arrival}`));
      for (const { arrival, destination, state } of records)
        this.#live.apply({ arrival, destination, from: undefined, to: state });
      yield records;
    }
  }

  async *troubles(): AsyncGenerator<TroubleRecord[]> {
    for await (const entries of scan(this.#database, under(kinds.trouble))) {
      yield entries.map(([, text]) => decodeTrouble(text));
    }
  }

  load(wanted: Partial<Wanted>): Promise<Loaded> {
    const loading = load(this.#database, this.#pages.find, wanted);
    this.#pages.trim();
    return loading;
  }

  commit(changes: Changes): Promise<void> {
    try {
      return this.#writer.inTurn(this.#prepare(changes));
    } catch (error) {
      // It fails in its turn, so that all later commits fail too.
      return this.#writer.inTurn(() => Promise.reject(error));
    }
  }

  publish(statuses: DestinationStatus[]): void {
    this.#statuses.publish(statuses);
  }

  arrivalAfter(last: number): number {
    return last + 1;
  }

  async record(id: string): Promise<MessageRecord | undefined> {
    return findRecord(this.#database, id);
  }

  message(id: string): Promise<WholeMessage | undefined> {
    return findMessage(this.#database, id);
  }

  list(query: ListQuery): Promise<{ items: ListedMessage[]; hasMore: boolean }> {
    return list(this.#database, this.#live, this.#counters, query);
  }

  async transitionsAfter(seq: number): Promise<Transition[]> {
    const chunks = await chunksAfter(this.#database, seq);
    return chunks.flatMap(({ transitions }) => transitions).filter((transition) => transition.seq > seq);
  }

  members(query: MemberQuery): Promise<DestinationRecord[]> {
    return readMembers(this.#database, query);
  }

  async statuses(): Promise<DestinationStatus[]> {
    return this.#statuses.all();
  }

  async schedules(): Promise<Map<string, ScheduleRecord>> {
    const schedules = new Map<string, ScheduleRecord>();
    for await (const entries of scan(this.#database, under(kinds.schedule))) {
      for (const [key, text] of entries) schedules.set(splitName(key.slice(1))[0], JSON.parse(text));
    }
    return schedules;
  }

  async isIdle(): Promise<boolean> {
    return this.#statuses.isIdle;
  }

  expiredChunks(cutOff: number, now: number): Promise<JournalChunk[]> {
    return this.#expiry.expired(this.#counters.trimmed, cutOff, now);
  }

  isReclaimDue(now: number): boolean {
    return this.#reclaimer.isDue(now);
  }

  reclaim(isTimeUp?: () => boolean): Promise<void> {
    return this.#reclaimer.reclaim(isTimeUp);
  }

  async verifyMore(): Promise<boolean> {
    return (await this.#database.verifyMore?.()) ?? false;
  }

  backUp(path: string): Promise<void> {
    return backUp(this.#database, path);
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  /** Encodes the changes now, and returns the function that stores them when the commit's turn has come. */
  #prepare(changes: Changes): () => Promise<void> {
    const batch = this.#database.batch();
    const counters = countersAfter(this.#counters, changes);
    const garbage = garbageOf(changes, this.#counters.trimmed, this.#restores);
    const [trimmedChunks, statuses] = [[...changes.trimmedChunks], [...changes.statuses]];
    const messages = new MessageWrites(this.#database, this.#pages, this.#counters.arrival);
    messages.write(batch, changes);
    for (const place of messages.sharedBodies.released) addSharedBody(garbage, place);
    writeOtherRecords(batch, changes);
    appendTransitions(batch, changes.transitions, changes.counters.clock.last.steady);
    writeJson(batch, keys.counters, counters);
    // The commit that pauses a copy's destinations takes over from the marker. An empty one before it must not.
    const isRestoredCopy = this.#isRestoredCopy && changes.destinations.length === 0;
    if (isRestoredCopy !== this.#isRestoredCopy) batch.delete(keys.restored);

    return async () => {
      // The store's own commits write these records too, so they are worked out only now.
      this.#reclaimer.add(batch, garbage);
      this.#expiry.remove(batch, trimmedChunks);
      await batch.commit();
      this.#counters = counters;
      this.#isRestoredCopy = isRestoredCopy;
      for (const change of messages.stateChanges) this.#live.apply(change);
      for (const page of messages.pages.values()) this.#pages.put(page);
      this.#pages.trim();
      this.publish(statuses);
    };
  }
}

/** The records that each have a key to themselves. */
export function writeOtherRecords(writes: Writes, changes: Changes): void {
  for (const [{ destination, entity }, marks] of changes.marks)
    writes.put(keys.marks(destination, entity), encodeMarks(marks));
  for (const [{ destination, key }, record] of changes.keys)
    writeJson(writes, keys.idempotency(destination, key), record);
  for (const [id, purged] of changes.purgedKeys) writeJson(writes, keys.purgedKey(id), purged?.purgedKey);
  for (const [subject, record] of changes.troubles) writeJson(writes, keys.trouble(subject), record);
  for (const record of changes.destinations) writeJson(writes, keys.destination(record.name), record);
  for (const [name, record] of changes.members) writeJson(writes, keys.member(name), record);
  for (const [name, record] of changes.schedules) writeJson(writes, keys.schedule(name), record);
}
