import { randomUUID } from 'node:crypto';
import { ArrivalClock } from '../arrival-clock.js';
import type { ClockRecord, Restore } from '../records.js';
import type {
  Divide,
  Mail,
  NewEntry,
  News,
  Partition,
  PartitionStore,
  Partitions,
  PollCursor,
  SharedCommit,
  SharedStore,
} from '../shared.js';
import { arrayOf, toArray } from './arrays.js';
import { Committer } from './committer.js';
import { type Connections, repeatIfDropped } from './connections.js';
import { backUp } from './copy-backup.js';
import { statusColumns } from './encode-commit.js';
import { type NewsRow, type PartitionRow, toNews, toPartition } from './news.js';
import { backlogOf, PostgresPartition } from './partition.js';
import { PostgresQueries } from './queries.js';
import { ownBodyOf, sharedBodiesOf } from './shared-bodies.js';
import { placeholdersFor, toColumn } from './text.js';
import { Vacuum } from './vacuum.js';

/** Answers that have been heard are deleted in batches of at least this many. */
const ANSWERS_PER_DROP = 32;

/** One replica's membership of a store in PostgreSQL. Each method is one statement, so a frozen replica holds no lock. */
export class PostgresStore extends PostgresQueries implements SharedStore {
  readonly replica: string = randomUUID();
  readonly storeId: string;
  restores: Restore[] = [];
  readonly #arrivals = new ArrivalClock();
  readonly #committer = new Committer(this.connections, this.replica, (highest) =>
    this.#arrivals.see(highest),
  );
  readonly #vacuum = new Vacuum(this.connections);
  /** The numbers of the answers that have been heard, and are still in the table. */
  readonly #heard: number[] = [];

  private constructor(connections: Connections, storeId: string) {
    super(connections);
    this.storeId = storeId;
  }

  /** Takes the connections over, and closes them if it fails. */
  static async join(connections: Connections, profile: string): Promise<PostgresStore> {
    try {
      const store = new PostgresStore(connections, (await connections.ensureSchema()).storeId);
      await store.#write('add_replica', profile);
      // Only now is it certain that no copy is still filling the schema.
      const [meta] = await connections.read<{ restores: string }>(
        `select restores from ${connections.schema}.meta`,
      );
      store.restores = JSON.parse(meta?.restores ?? '[]');
      return store;
    } catch (error) {
      await connections.close();
      throw error;
    }
  }

  async renew(): Promise<number | undefined> {
    const [row] = await this.#onKept<{ renew: number | null }>(
      `select ${this.connections.schema}.renew($1)`,
      [],
    );
    return row?.renew ?? undefined;
  }

  async setProfile(profile: string): Promise<void> {
    await this.#write('set_profile', profile);
  }

  async remove(replica: string): Promise<void> {
    await this.#write('remove_replica', replica);
  }

  async poll({ revision, after, busy, held, heard }: PollCursor): Promise<News> {
    const { schema } = this.connections;
    // A statement that may have much to return must hold no lock, since its client could freeze before reading it all.
    if (this.#heard.push(...heard) >= ANSWERS_PER_DROP) {
      await this.#onKept(`select ${schema}.drop_answers($1, $2)`, [toArray('bigint', this.#heard)]);
      this.#vacuum.noteRemoved('answers', this.#heard.splice(0).length);
    }
    const rows = await this.#onKept<NewsRow>(`select * from ${schema}.news($1, $2, $3, $4, $5, $6)`, [
      revision,
      after,
      toArray('integer', busy),
      toArray('bigint', held),
      toArray('bigint', this.#heard),
    ]);
    const [news, highest] = toNews(rows, after);
    this.#arrivals.see(highest);
    return news;
  }

  async register(destinations: Parameters<Partitions['register']>[0]): Promise<void> {
    await this.#write(
      'register',
      arrayOf('text', destinations, ({ name }) => toColumn(name)),
      arrayOf('integer', destinations, ({ count }) => count),
      arrayOf('boolean', destinations, ({ isConfigured }) => isConfigured),
      arrayOf('boolean', destinations, ({ isGroup = false }) => isGroup),
    );
  }

  async claim(ids: number[]): Promise<Partition[]> {
    type Row = { my_slot: number; highest: number; claimed: string | null };
    const row = await this.#write<Row>('claim', toArray('integer', ids));
    if (row.claimed === null) return [];
    this.#arrivals.slot = row.my_slot;
    this.#arrivals.see(row.highest);
    const rows = await this.connections.read<PartitionRow>(
      `select id, destination, index, count, owner, epoch, state, is_stuck, was_configured, is_group
      from ${this.connections.schema}.partitions where id = any($1) and owner = $2 order by id`,
      [row.claimed, this.replica],
    );
    return rows.map(toPartition);
  }

  async release({ id, epoch }: Partition): Promise<void> {
    await this.#write('release_partition', id, epoch);
  }

  /** What it reads cannot change without a new epoch, and the write checks the epochs. */
  async repartition(partitions: Partition[], count: number, divide: Divide): Promise<void> {
    const { destination } = partitions[0] as Partition;
    const ids = arrayOf('integer', partitions, ({ id }) => id);
    const rows = await this.connections.read<Record<'record' | 'status' | 'clock', string | null>>(
      `select record, status, clock from ${this.connections.schema}.partitions where id = any($1::integer[]) order by id`,
      [ids],
    );
    if (rows.length < partitions.length) return;
    const parse = (json: string | null) => (json === null ? undefined : JSON.parse(json));
    const states = divide(
      rows.map(({ record, status }) => ({ record: parse(record), status: parse(status) })),
      await backlogOf(this.connections, destination, count),
    );
    const clocks = rows.flatMap(({ clock }): ClockRecord[] => parse(clock) ?? []);
    const statuses = states.map(({ status }) => status);
    await this.#write(
      'repartition',
      toColumn(destination),
      ids,
      arrayOf('integer', partitions, ({ epoch }) => epoch),
      JSON.stringify(clocks.sort((a, b) => b.last.steady - a.last.steady)[0]),
      arrayOf('text', statuses, (status) => statusColumns.state(status) ?? 'healthy'),
      arrayOf('boolean', statuses, (status) => statusColumns.is_stuck(status) ?? false),
      arrayOf('boolean', statuses, (status) => statusColumns.is_idle(status) ?? true),
      arrayOf('text', states, ({ record }) => JSON.stringify(record)),
      arrayOf('text', statuses, statusColumns.status),
    );
  }

  open(partition: Partition): PartitionStore {
    return new PostgresPartition(this, partition);
  }

  async commit(partition: Partition, commit: SharedCommit): Promise<number> {
    const [taken, answered] = [commit.taken.length, commit.answers.length];
    const seq = await this.#committer.commit(partition, commit);
    this.#vacuum.noteRemoved('intake', taken);
    this.#vacuum.noteRemoved('requests', answered);
    return seq;
  }

  arrivalAfter(last: number): number {
    return this.#arrivals.after(last);
  }

  async enqueue(entries: NewEntry[]): Promise<boolean> {
    const shared = sharedBodiesOf(entries);
    const row = await this.#write<{ enqueue: boolean }>(
      'enqueue',
      arrayOf('text', entries, ({ id }) => id),
      arrayOf('text', entries, ({ destination }) => toColumn(destination)),
      arrayOf('integer', entries, ({ bucket }) => bucket),
      arrayOf('text', entries, ({ fields }) => fields),
      arrayOf('bytea', entries, ownBodyOf),
      arrayOf('text', entries, ({ sharedBody }) => sharedBody),
      arrayOf('text', shared, ({ id }) => id),
      arrayOf('integer', shared, ({ holders }) => holders),
      arrayOf('bytea', shared, ({ body }) => body),
    );
    return row.enqueue;
  }

  async post(requests: Parameters<Mail['post']>[0]): Promise<boolean> {
    const row = await this.#write<{ post: boolean }>(
      'post',
      arrayOf('bigint', requests, ({ number }) => number),
      arrayOf('integer', requests, ({ partition }) => partition),
      arrayOf('bytea', requests, ({ payload }) => payload),
    );
    return row.post;
  }

  async trim(seq: number): Promise<void> {
    await this.#write('trim_journal', seq);
  }

  backUp(path: string): Promise<void> {
    return backUp(this.connections, path);
  }

  close(): Promise<void> {
    return this.connections.close();
  }

  /** Calls a function of the schema, with this replica as its first argument. */
  async #write<Row>(name: string, ...args: unknown[]): Promise<Row> {
    const values = [this.replica, ...args];
    const [row] = await this.connections.query<Row>(
      `select * from ${this.connections.schema}.${name}(${placeholdersFor(values)})`,
      values,
    );
    return row as Row;
  }

  /** Renewals and polls are safe to repeat, and never wait for the pool. */
  #onKept<Row>(text: string, args: unknown[]): Promise<Row[]> {
    return repeatIfDropped(() => this.connections.queryOnKept<Row>(text, [this.replica, ...args]));
  }
}
