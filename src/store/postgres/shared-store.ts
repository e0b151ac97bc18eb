import { randomUUID } from 'node:crypto';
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
import { MAX_OWNERS } from '../shared.js';
import { arrayOf, toArray } from './arrays.js';
import { Committer } from './committer.js';
import { type Connections, repeatIfDropped } from './connections.js';
import { backUp } from './copy-backup.js';
import { statusColumns } from './encode-commit.js';
import { type NewsRow, type PartitionRow, toNews, toPartition } from './news.js';
import { backlogOf, PostgresPartition } from './partition.js';
import { PostgresQueries } from './queries.js';
import { ownBodyOf, sharedBodiesOf } from './shared-bodies.js';
import { toColumn } from './text.js';
import { Vacuum } from './vacuum.js';

const ANSWERS_PER_DROP = 32;

/** One replica's membership of a store in PostgreSQL. Each method is one statement, so a frozen replica holds no lock. */
export class PostgresStore extends PostgresQueries implements SharedStore {
  readonly replica: string = randomUUID();
  readonly storeId: string;
  restores: Restore[] = [];
  readonly #committer = new Committer(this.connections, this.replica, (highest) => this.#see(highest));
  readonly #vacuum = new Vacuum(this.connections);
  /** The numbers of the answers that have been heard, and are still in the table. */
  readonly #heard: number[] = [];
  /** A Lamport clock: the highest arrival number that the replica has given out or seen. */
  #arrival = 0;
  #slot = 0;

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
      ...[revision, after],
      ...[toArray('integer', busy), toArray('bigint', held), toArray('bigint', this.#heard)],
    ]);
    const [news, highest] = toNews(rows, after);
    this.#see(highest);
    return news;
  }

  async register(destinations: Parameters<Partitions['register']>[0]): Promise<void> {
    await this.#write(
      'register',
      toArray(
        'text',
        destinations.map(({ name }) => toColumn(name)),
      ),
      toArray(
        'integer',
        destinations.map(({ count }) => count),
      ),
      toArray(
        'boolean',
        destinations.map(({ isConfigured }) => isConfigured),
      ),
      toArray(
        'boolean',
        destinations.map(({ isGroup = false }) => isGroup),
      ),
    );
  }

  async claim(ids: number[]): Promise<Partition[]> {
    type Row = { my_slot: number; highest: number; claimed: string | null };
    const row = await this.#write<Row>('claim', toArray('integer', ids));
    if (row.claimed === null) return [];
    this.#slot = row.my_slot;
    this.#see(row.highest);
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
    const ids = toArray(
      'integer',
      partitions.map(({ id }) => id),
    );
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
      toArray(
        'integer',
        partitions.map(({ epoch }) => epoch),
      ),
      JSON.stringify(clocks.sort((a, b) => b.last.steady - a.last.steady)[0]),
      toArray(
        'text',
        statuses.map((status) => statusColumns.state(status) ?? 'healthy'),
      ),
      toArray(
        'boolean',
        statuses.map((status) => statusColumns.is_stuck(status) ?? false),
      ),
      toArray(
        'boolean',
        statuses.map((status) => statusColumns.is_idle(status) ?? true),
      ),
      toArray(
        'text',
        states.map(({ record }) => JSON.stringify(record)),
      ),
      toArray('text', statuses.map(statusColumns.status)),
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
    const highest = Math.max(last, this.#arrival);
    const inSameRound = highest - (highest % MAX_OWNERS) + this.#slot;
    this.#arrival = inSameRound > highest ? inSameRound : inSameRound + MAX_OWNERS;
    return this.#arrival;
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
      toArray(
        'bigint',
        requests.map(({ number }) => number),
      ),
      toArray(
        'integer',
        requests.map(({ partition }) => partition),
      ),
      toArray(
        'bytea',
        requests.map(({ payload }) => payload),
      ),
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

  #see(arrival: number): void {
    this.#arrival = Math.max(this.#arrival, arrival);
  }

  /** Calls a function of the schema, with this replica as its first argument. */
  async #write<Row>(name: string, ...args: unknown[]): Promise<Row> {
    const values = [this.replica, ...args];
    const list = values.map((_, index) => `$${index + 1}`).join(', ');
    const [row] = await this.connections.query<Row>(
      `select * from ${this.connections.schema}.${name}(${list})`,
      values,
    );
    return row as Row;
  }

  /** Renewals and polls are safe to repeat, and never wait for the pool. */
  #onKept<Row>(text: string, args: unknown[]): Promise<Row[]> {
    return repeatIfDropped(() => this.connections.queryOnKept<Row>(text, [this.replica, ...args]));
  }
}
