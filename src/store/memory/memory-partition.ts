import { reasonOf } from '../../model/errors.js';
import { bucketIn, isIn } from '../bucket.js';
import type { MessageRecord, TroubleRecord } from '../records.js';
import type { Partition, PartitionStore, SharedCommit } from '../shared.js';
import type { Changes, DestinationStatus, Head, ListQuery, Loaded, Wanted } from '../store.js';
import { copy } from './copy.js';
import { failure, MemoryStore, type MemoryStoreOptions } from './memory-store.js';
import { holds, type PartitionRow, type SharedTables } from './shared-tables.js';

/** A replica's connection, as its partitions use it. */
export interface Connection {
  readonly replica: string;
  /** Throws once the connection is closed. Otherwise the replica sees the highest arrival number that is stored. */
  use(): SharedTables;
  arrivalAfter(last: number): number;
}

/** One partition of a `MemoryDatabase`, in one epoch. */
export class MemoryPartition implements PartitionStore {
  readonly #connection: Connection;
  readonly #partition: Partition;
  readonly #ownPart: MemoryStore;
  #failure: Error | undefined;

  constructor(
    tables: SharedTables,
    connection: Connection,
    partition: Partition,
    options: MemoryStoreOptions,
  ) {
    this.#connection = connection;
    this.#partition = partition;
    this.#ownPart = new MemoryStore(tables.disk, {
      ...options,
      isOwn(subject) {
        const home = tables.homeOf(subject);
        return home !== undefined && holds(partition, home);
      },
    });
  }

  async head(): Promise<Head> {
    const { record, clock } = copy(this.#connection.use().partitions.get(this.#partition.id)) ?? {};
    const head = await this.#ownPart.head();
    return { ...head, counters: { ...head.counters, clock }, destinations: record ? [record] : [] };
  }

  async *backlog(): AsyncIterable<MessageRecord[]> {
    yield* this.#read().backlog();
  }

  async *troubles(): AsyncIterable<TroubleRecord[]> {
    yield* this.#read().troubles();
  }

  async load(wanted: Partial<Wanted>): Promise<Loaded> {
    return this.#read().load(wanted);
  }

  async list(query: ListQuery): ReturnType<PartitionStore['list']> {
    return this.#read().list(query);
  }

  arrivalAfter(last: number): number {
    return this.#connection.arrivalAfter(last);
  }

  async commit(commit: SharedCommit): Promise<number> {
    const tables = this.#connection.use();
    if (this.#failure) throw this.#failure;
    try {
      this.#apply(tables, copy(commit));
      return tables.disk.counters.seq;
    } catch (cause) {
      this.#failure = failure(`could not be written: ${reasonOf(cause)}`, cause);
      throw this.#failure;
    }
  }

  #read(): MemoryStore {
    this.#connection.use();
    return this.#ownPart;
  }

  #apply(tables: SharedTables, { changes, status, taken, forwarded, begun, answers }: SharedCommit): void {
    const row = tables.partitions.get(this.#partition.id);
    if (row?.owner !== this.#connection.replica || row.epoch !== this.#partition.epoch)
      throw new Error('the replica no longer owns the partition');
    if (changes) applyChanges(tables, row, changes);
    if (status) setStatus(tables, row, status);
    tables.intake = tables.intake.filter(({ entry }) => !taken.includes(entry.position));
    tables.addToIntake(forwarded.map((entry) => tables.newIntakeRow(entry)));
    for (const request of tables.requests.values()) request.isBegun ||= begun.includes(request.position);
    for (const { position, payload } of answers) tables.answer(position, payload);
  }
}

function applyChanges(tables: SharedTables, row: PartitionRow, changes: Changes): void {
  const { disk, homes } = tables;
  const { arrival, seq, trimmed } = disk.counters;
  const { clock } = changes.counters;
  const transitions = changes.transitions.map((transition, index) => ({
    ...transition,
    seq: seq + 1 + index,
  }));
  const highest = Math.max(arrival, changes.counters.arrival);
  const counters = { arrival: highest, seq: seq + transitions.length, trimmed, clock };
  disk.apply({ ...changes, counters, transitions, destinations: [], trimmedChunks: [] });

  for (const { record } of changes.added) {
    const bucket = bucketIn(row.destination, record);
    homes.set(record.id, { destination: row.destination, bucket: isIn(row, bucket) ? bucket : row.index });
  }
  for (const id of [...changes.erased.map(({ id }) => id), ...changes.purgedKeys.map(([id]) => id)])
    if (!disk.arrivals.has(id) && !disk.purgedKeys.has(id)) homes.delete(id);
  row.record = changes.destinations[0] ?? row.record;
  row.clock = clock;
  tables.committedAt = Math.max(tables.committedAt, clock.last.steady);
}

function setStatus(tables: SharedTables, row: PartitionRow, status: DestinationStatus): void {
  const before = tables.describe(row);
  row.status = status;
  const { state, isStuck } = tables.describe(row);
  if (state !== before.state || isStuck !== before.isStuck) tables.revision++;
}
