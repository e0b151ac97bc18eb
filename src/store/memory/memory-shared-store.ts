import { ArrivalClock } from '../arrival-clock.js';
import { UNROUTED } from '../bucket.js';
import {
  type Divide,
  type IntakePage,
  LEASE_MS,
  MAX_OWNERS,
  type Mail,
  type Membership,
  type NewEntry,
  type News,
  type Partition,
  type PartitionStore,
  type Partitions,
  type PollCursor,
  type SharedStore,
} from '../shared.js';
import { takeWhile } from '../take.js';
import { copy } from './copy.js';
import { MemoryPartition } from './memory-partition.js';
import { MemoryQueries } from './memory-queries.js';
import { type MemoryStoreOptions, PAGE_SIZE } from './memory-store.js';
import { holds, type PartitionRow, type ReplicaRow, type SharedTables } from './shared-tables.js';

/** One replica's membership of a `MemoryDatabase`. */
export class MemorySharedStore extends MemoryQueries implements SharedStore {
  readonly replica: string;
  readonly storeId: string;
  readonly open: (partition: Partition) => PartitionStore;
  readonly #pageSize: number;
  readonly #arrivals = new ArrivalClock();

  constructor(
    tables: SharedTables,
    names: Pick<Membership, 'replica' | 'storeId'>,
    options: MemoryStoreOptions,
  ) {
    super(tables, options);
    this.replica = names.replica;
    this.storeId = names.storeId;
    this.#pageSize = options.pageSize ?? PAGE_SIZE;
    const connection = {
      replica: this.replica,
      use: () => this.#seeArrivals(),
      arrivalAfter: (last: number) => this.#arrivals.after(last),
    };
    this.open = (partition) => new MemoryPartition(tables, connection, partition, options);
  }

  async renew(): Promise<number | undefined> {
    const { tables } = this;
    if (!this.#row) return undefined;
    const now = tables.now();
    this.#row.renewedAt = now;
    for (const [id, { renewedAt }] of tables.replicas) if (now - renewedAt >= LEASE_MS) tables.remove(id);
    return Math.max(now, tables.committedAt);
  }

  async setProfile(profile: string): Promise<void> {
    if (!this.#row) return;
    this.#row.profile = profile;
    this.tables.revision++;
  }

  async remove(replica: string): Promise<void> {
    if (this.#row) this.tables.remove(replica);
  }

  async poll({ revision, after, busy, held, heard }: PollCursor): Promise<News> {
    const tables = this.#seeArrivals();
    const row = this.#row;
    if (row) row.answers = row.answers.filter(({ number }) => !heard.includes(number));
    const own = [...tables.partitions.values()].filter(({ owner }) => owner === this.replica);
    const intake = own.filter(({ id }) => !busy.includes(id)).flatMap((each) => this.#intakePage(each) ?? []);
    const requests = [...tables.requests.values()]
      .filter(({ position, partition }) => !held.includes(position) && own.some(({ id }) => id === partition))
      .map(({ sender, number, ...request }) => request);
    const { seq } = tables.disk.counters;
    return {
      ...copy({ seq, lastPosition: tables.lastPosition, intake, requests, answers: row?.answers ?? [] }),
      layout: revision === tables.revision ? undefined : tables.layout(),
      transitions: after === undefined || after >= seq ? [] : await this.transitionsAfter(after),
    };
  }

  async register(destinations: Parameters<Partitions['register']>[0]): Promise<void> {
    const { tables } = this;
    if (!this.#row) return;
    for (const { name, count, isConfigured, isGroup } of destinations) {
      if (tables.partitionsOf(name).length === 0) tables.addPartitions(name, Array(count).fill({}));
      for (const names of [isConfigured && tables.configured, isGroup && tables.groups]) {
        if (!names || names.has(name)) continue;
        names.add(name);
        tables.revision++;
      }
    }
  }

  async claim(ids: number[]): Promise<Partition[]> {
    const tables = this.#seeArrivals();
    const replica = this.#row;
    if (!replica) return [];
    replica.slot ??= freeSlot([...tables.replicas.values()]);
    if (replica.slot === undefined) return [];
    this.#arrivals.slot = replica.slot;
    const free = [...tables.partitions.values()].filter(({ id, owner }) => !owner && ids.includes(id));
    for (const row of free) {
      row.owner = this.replica;
      row.epoch++;
      tables.revision++;
    }
    return free.map((row) => tables.describe(row));
  }

  async release({ id, epoch }: Partition): Promise<void> {
    const row = this.tables.partitions.get(id);
    if (row?.owner !== this.replica || row.epoch !== epoch) return;
    row.owner = undefined;
    this.tables.revision++;
  }

  async repartition(partitions: Partition[], count: number, divide: Divide): Promise<void> {
    const { tables } = this;
    const { destination } = partitions[0] as Partition;
    const rows = tables.partitionsOf(destination);
    const isUntouched = rows.every(
      (row) => !row.owner && partitions.some(({ id, epoch }) => id === row.id && epoch === row.epoch),
    );
    if (!this.#row || !isUntouched) return;
    const states = divide(
      rows.map(({ record, status }) => copy({ record, status })),
      tables.backlogOf(destination, count),
    );
    const [latest] = rows.flatMap(({ clock }) => clock ?? []).sort((a, b) => b.last.steady - a.last.steady);
    for (const { id } of rows) tables.partitions.delete(id);
    tables.addPartitions(destination, states, latest);
    tables.bounceRequests();
  }

  async enqueue(entries: NewEntry[]): Promise<boolean> {
    const { tables } = this;
    if (!this.#row) return false;
    tables.addToIntake(entries.map((entry) => tables.newIntakeRow(entry)));
    return true;
  }

  async post(requests: Parameters<Mail['post']>[0]): Promise<boolean> {
    const { tables } = this;
    if (!this.#row) return false;
    for (const request of copy(requests)) {
      const position = tables.next('position');
      tables.requests.set(position, { ...request, position, sender: this.replica, isBegun: false });
    }
    tables.bounceRequests();
    return true;
  }

  async strays(): Promise<string[]> {
    const { intake, configured } = this.tables;
    return [...new Set(intake.map(({ entry }) => entry.destination))].filter((name) => !configured.has(name));
  }

  async trim(seq: number): Promise<void> {
    const { journal, counters } = this.tables.disk;
    if (!this.#row) return;
    for (const lastSeq of journal.keys()) if (lastSeq <= seq) journal.delete(lastSeq);
    counters.trimmed = Math.max(counters.trimmed, seq);
  }

  /** Absent once the replica has been removed. */
  get #row(): ReplicaRow | undefined {
    return this.tables.replicas.get(this.replica);
  }

  #seeArrivals(): SharedTables {
    this.#arrivals.see(this.tables.disk.counters.arrival);
    return this.tables;
  }

  /** Absent if nothing in the intake is, or may turn out to be, the partition's. */
  #intakePage(partition: PartitionRow): IntakePage | undefined {
    const isUnrouted = ({ destination, bucket }: NewEntry): boolean =>
      destination === partition.destination && bucket === UNROUTED;
    const entries = this.tables.intake
      .map(({ entry }) => entry)
      .filter((entry) => holds(partition, entry) || isUnrouted(entry));
    if (entries.length === 0) return undefined;
    const page = takeWhile(entries, (entry, index) => index < this.#pageSize && holds(partition, entry));
    return { partition: partition.id, entries: page, stopsAt: entries[0]?.position };
  }
}

function freeSlot(replicas: ReplicaRow[]): number | undefined {
  for (let slot = 0; slot < MAX_OWNERS; slot++) if (replicas.every((each) => each.slot !== slot)) return slot;
  return undefined;
}
