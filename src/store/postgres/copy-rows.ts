import { ownName } from '../../model/member.js';
import { isFinal } from '../../model/message.js';
import { bucketIn } from '../bucket.js';
import { changesOf } from '../copy/changes.js';
import { arrivalsNamedIn } from '../copy/renumber.js';
import type { CopiedChunk, Page } from '../copy/snapshot.js';
import { type ClockRecord, newCounters } from '../records.js';
import type { Partition } from '../shared.js';
import type { DestinationStatus } from '../store.js';
import { arrayOf } from './arrays.js';
import { encodeTransitions } from './codec.js';
import { Committer } from './committer.js';
import type { Connection } from './connections.js';
import { toColumn } from './text.js';

const REPLICA = 'copy';

/**
 * Writes pages as a replica writes its commits. For that it is a replica itself, though only within the copy's
 * transaction. Each destination gets one partition, which its replicas divide later.
 */
export class PageWriter {
  readonly #connection: Connection;
  readonly #schema: string;
  readonly #clock: ClockRecord;
  readonly #groups: ReadonlySet<string>;
  readonly #committer: Committer;
  readonly #partitions = new Map<string, Partition>();
  #hasPurgedKeys = false;

  constructor(connection: Connection, schema: string, clock: ClockRecord, groups: ReadonlySet<string>) {
    this.#groups = groups;
    this.#connection = connection;
    this.#schema = schema;
    this.#clock = clock;
    this.#committer = new Committer({ schema, query: connection.query }, REPLICA, () => {});
  }

  async join(): Promise<void> {
    await this.#connection.query(`insert into ${this.#schema}.replicas (id, profile) values ($1, '')`, [
      REPLICA,
    ]);
  }

  /** Writes all of a page but its destinations' records. */
  async write(page: Page): Promise<void> {
    for (const [destination, part] of byPartition(page, this.#groups))
      await this.#commit(destination, part, undefined);
    for (const [name, record] of page.schedules ?? [])
      await this.#connection.query(`insert into ${this.#schema}.schedules (name, record) values ($1, $2)`, [
        toColumn(name),
        JSON.stringify(record),
      ]);
    if (page.chunks) await this.#writeChunks(page.chunks);
  }

  /** Stores each destination's record and status, and frees its partition. */
  async leave(statuses: DestinationStatus[]): Promise<void> {
    for (const { record, ...rest } of statuses)
      await this.#commit(
        record.name,
        { destinations: [record] },
        { ...rest, record: { ...record, mayLeave: undefined } },
      );
    await this.#connection.query(`select ${this.#schema}.remove_replica($1, $1)`, [REPLICA]);
  }

  async #commit(destination: string, page: Page, status: DestinationStatus | undefined): Promise<void> {
    const arrival = arrivalsNamedIn(page).reduce((highest, each) => Math.max(highest, each), 0);
    const changes = { ...changesOf(page), counters: { ...newCounters(), arrival, clock: this.#clock } };
    this.#hasPurgedKeys ||= changes.purgedKeys.length > 0;
    const partition = this.#partitions.get(destination) ?? (await this.#addPartition(destination));
    await this.#committer.commit(partition, {
      changes,
      status,
      taken: [],
      forwarded: [],
      begun: [],
      answers: [],
    });
  }

  async #addPartition(destination: string): Promise<Partition> {
    const [row] = await this.#connection.query<Partition>(
      `insert into ${this.#schema}.partitions (destination, index, count, owner, was_configured, is_group)
      values ($1, 0, 1, $2, true, $3) returning id, index, count, epoch`,
      [toColumn(destination), REPLICA, this.#groups.has(destination)],
    );
    const partition = { ...(row as Partition), destination };
    this.#partitions.set(destination, partition);
    return partition;
  }

  /** A commit would number and date them afresh. */
  async #writeChunks(chunks: CopiedChunk[]): Promise<void> {
    await this.#connection.query(
      `insert into ${this.#schema}.journal (last_seq, steady, count, transitions)
      select * from unnest($1::bigint[], $2::float8[], $3::integer[], $4::text[])`,
      [
        chunks.map(({ transitions }) => transitions.at(-1)?.seq),
        chunks.map(({ steadyAt }) => steadyAt),
        chunks.map(({ transitions }) => transitions.length),
        arrayOf('text', chunks, ({ transitions }) => encodeTransitions(transitions)),
      ],
    );
    if (this.#hasPurgedKeys) await this.#placePurgedKeys(chunks);
  }

  /** Retention looks for a purged key in the partition of its message's entity, which only the journal still names. */
  async #placePurgedKeys(chunks: CopiedChunk[]): Promise<void> {
    const finals = chunks.flatMap(({ transitions }) => transitions).filter(({ to }) => isFinal(to));
    await this.#connection.query(
      `update ${this.#schema}.purged_keys purged set bucket = final.bucket
      from unnest($1::text[], $2::integer[]) final (id, bucket) where purged.id = final.id`,
      [
        finals.map(({ id }) => toColumn(id)),
        finals.map((each) => bucketIn(ownName(each.destination, this.#groups), each)),
      ],
    );
  }
}

function byPartition(page: Page, groups: ReadonlySet<string>): Map<string, Page> {
  const { messages = [], marks = [], keys = [], troubles = [], members = [] } = page;
  const parts = new Map<
    string,
    Required<Pick<Page, 'messages' | 'marks' | 'keys' | 'troubles' | 'members'>>
  >();
  const partOf = ({ destination }: { destination: string }) => {
    const home = ownName(destination, groups);
    const part = parts.get(home) ?? { messages: [], marks: [], keys: [], troubles: [], members: [] };
    parts.set(home, part);
    return part;
  };
  for (const member of members) partOf({ destination: member.name }).members.push(member);
  for (const message of messages) partOf(message.record).messages.push(message);
  for (const entry of marks) partOf(entry[0]).marks.push(entry);
  for (const entry of keys) partOf(entry[0]).keys.push(entry);
  for (const trouble of troubles) partOf(trouble).troubles.push(trouble);
  return parts;
}
