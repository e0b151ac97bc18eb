import type { DestinationState } from '../../machines/destination.js';
import type { Transition } from '../model/message.js';
import type { Cause } from './fault-counts.js';
import type { DestinationRecord, MessageRecord, Restore } from './records.js';
import type { Changes, DestinationStatus, EngineStore, JournalChunk, QueryStore } from './store.js';

/** A database that replicas share, as `postgres()` describes it. It holds no connection until it is joined. */
export abstract class Database {
  /** Makes or migrates the schema, and adds a replica. `profile` is text that only the other replicas read. */
  abstract join(profile: string): Promise<SharedStore>;
  /** Adds to the intake within a user's transaction, in one statement, and takes no lock that another sender waits for. */
  abstract enqueue(transaction: Transaction, entries: NewEntry[]): Promise<void>;
}

/** A connection that is in a transaction, such as a `pg` client after `begin`. */
export interface Transaction {
  query(text: string, values: unknown[]): unknown;
}

/** A replica that has not renewed its membership for this long, by the database's clock, can be removed. */
export const LEASE_MS = 7000;

/**
 * How many replicas can own partitions. Each gives out the arrival numbers that have its own remainder by this, from a
 * Lamport clock, so the numbers are unique and rise across takeovers.
 */
export const MAX_OWNERS = 256;

/**
 * One replica's membership of a shared store. Each method is atomic, sees all that had resolved anywhere when it was
 * called, and rejects with `store_failed` if it cannot do its job. A write that has been rejected may still land, but
 * not after the replica has been removed. Once it has been removed, it can change nothing.
 */
export interface SharedStore extends SharedQueries, Membership, Mail, Partitions {
  /** Drops the connections at once. What is in flight rejects. The replica stays until it leaves or expires. */
  close(): Promise<void>;
}

export interface Membership {
  /** Unique to this membership. */
  readonly replica: string;
  /** Names the store. It is the same for every replica, and for as long as the schema lasts. */
  readonly storeId: string;
  /** Those of the folder that the store was copied from, if any. */
  readonly restores?: readonly Restore[];
  /**
   * Renews this replica's membership, even one that has run out, and then removes the replicas that have. Resolves with
   * the store's steady time: the database's clock, or the latest commit's time if that is later. Resolves with
   * `undefined` if this replica has been removed.
   */
  renew(): Promise<number | undefined>;
  setProfile(profile: string): Promise<void>;
  /** Frees the replica's partitions, and drops its requests and answers. It waits for its writes in flight. */
  remove(replica: string): Promise<void>;
  /** All that is news to this replica, as of one moment. */
  poll(cursor: PollCursor): Promise<News>;
}

export interface PollCursor {
  /** That of the last layout that the replica has seen. */
  revision: number;
  /** The transitions are wanted that follow this `seq`. */
  after: number | undefined;
  /** The ids of the replica's partitions that want nothing from the intake now. */
  busy: number[];
  /** The positions of the requests that it has been given already. */
  held: number[];
  /** The numbers of the answers that it has heard. They are dropped. */
  heard: number[];
}

export interface News {
  /** The store's last transition. */
  seq: number;
  /** As from `transitionsAfter`. */
  transitions: Transition[];
  /** Absent if its revision is the cursor's. */
  layout: Layout | undefined;
  /** No entry or request that is visible has a higher position. Both take theirs from one count. */
  lastPosition: number;
  /** For each of the replica's partitions that is not `busy`, unless nothing waits for it. */
  intake: IntakePage[];
  /** All that are for the replica's partitions and not `held`, in the order of their positions. */
  requests: ReceivedRequest[];
  answers: Answer[];
}

/** A partition's oldest entries, up to a bound, or up to another's `UNROUTED` one, which may turn out to be its own. */
export interface IntakePage {
  partition: number;
  entries: IntakeEntry[];
  /** The position of the entry before which it ends, if it does. */
  stopsAt: number | undefined;
}

/** Who is there, and who owns what. */
export interface Layout {
  /** It rises with every change of what follows. */
  revision: number;
  /** In the order in which they joined. */
  replicas: { id: string; profile: string }[];
  /** In the order of their ids. */
  partitions: Partition[];
}

/** A destination's messages whose bucket leaves the remainder `index` when divided by `count`. */
export interface Share {
  destination: string;
  index: number;
  count: number;
}

export interface Partition extends Share {
  id: number;
  owner: string | undefined;
  /** It rises with every claim. */
  epoch: number;
  /** From its last status: the state, and whether the record has `stuckSince`. */
  state: DestinationState;
  isStuck: boolean;
  /** Some replica has had the destination among its options, now or earlier. */
  wasConfigured: boolean;
  /** The same, as a group. The partition then also has those of its members whose names are in its buckets. */
  isGroup: boolean;
}

export interface Partitions {
  /** Gives each of these destinations its partitions, unless it has some. `wasConfigured` and `isGroup` are set for good. */
  register(
    destinations: { name: string; count: number; isConfigured: boolean; isGroup?: boolean }[],
  ): Promise<void>;
  /** Takes those that have no owner, and returns them. No commit of an earlier epoch lands after this. */
  claim(partitions: number[]): Promise<Partition[]>;
  release(partition: Partition): Promise<void>;
  /**
   * Replaces all of a destination's partitions with `count` new ones, if none has an owner or has had a claim since.
   * `divide` is given their records and statuses and the backlog, and returns the new ones' records and statuses. Their
   * requests get the answer `undefined`.
   */
  repartition(partitions: Partition[], count: number, divide: Divide): Promise<void>;
  /** For a partition that this replica has claimed. */
  open(partition: Partition): PartitionStore;
}

export type Divide = (states: PartitionState[], backlog: BacklogGroup[]) => PartitionState[];

/** Messages that are not final, and are alike. `index` is that of the new partition which has them. */
export interface BacklogGroup extends Pick<MessageRecord, 'state'> {
  index: number;
  fault?: Cause;
  count: number;
}

/** Each is absent until a commit has stored one. */
export interface PartitionState {
  record: DestinationRecord | undefined;
  status: DestinationStatus | undefined;
}

/**
 * One partition of a shared store. `backlog`, `troubles`, `list` and a load's `ids` give only what is the partition's own.
 * A message's bucket is `bucketIn` the partition. If that is another partition's, as it can be for a message that was
 * refused, it is this partition's `index`.
 *
 * `head` gives the store's last `seq` and `trimmed`, and the partition's own clock. The runtime counts on from that
 * `seq` by itself, and the store numbers each commit's transitions afresh, so that the stream has no gaps.
 */
export interface PartitionStore extends Omit<EngineStore, 'commit' | 'publish'>, Pick<QueryStore, 'list'> {
  /**
   * Fails unless the replica still owns the partition in this epoch. Otherwise it is as `EngineStore.commit`, but
   * ignores `counters.seq`, `counters.trimmed` and `trimmedChunks`. Resolves with the last `seq` that it gave out, or
   * else the store's. Partitions may commit side by side.
   */
  commit(commit: SharedCommit): Promise<number>;
}

export interface SharedCommit {
  changes: Changes | undefined;
  /** Absent if it has not changed. */
  status: DestinationStatus | undefined;
  /** The positions of the entries that leave the intake. */
  taken: number[];
  /** Added to the intake afterwards, in this order. One with a position takes the place of an entry that is `taken`. */
  forwarded: (NewEntry & { position?: number })[];
  /** The positions of the requests that become `isBegun`. */
  begun: number[];
  /** Each request is removed, and its sender gets the answer if it is still there. */
  answers: { position: number; payload: Uint8Array }[];
}

/** How messages and calls reach a partition's owner. */
export interface Mail {
  /** Adds to the intake, all or none, and in this order. Resolves with false if this replica has been removed. */
  enqueue(entries: NewEntry[]): Promise<boolean>;
  /**
   * Adds requests in this order. One for a partition that no longer exists gets the answer `undefined`. Resolves with
   * false, and adds none, if this replica has been removed.
   */
  post(requests: { number: number; partition: number; payload: Uint8Array }[]): Promise<boolean>;
  /** The destinations that have entries in the intake, and that no replica has ever had among its options. */
  strays(): Promise<string[]>;
}

/** A message that waits in the intake for its partition's owner. */
export interface NewEntry {
  id: string;
  /** Its partition's, which for a member is the group. */
  destination: string;
  bucket: number;
  /** JSON: the fields of a message that a broker has checked. */
  fields: string;
  body: Uint8Array;
  /** As in its message's record. All entries that have one id here are added together. */
  sharedBody?: string;
}

export interface IntakeEntry extends NewEntry {
  /** Entries are taken in this order, as far as they are visible. */
  position: number;
  /**
   * It was sent from SQL, so nothing has checked it. `fields` then holds `send`'s options as they were given, with times
   * as ISO 8601 text, and the bucket is its entity's, or `UNROUTED` if it names none. One for a group's member has
   * that name in the field `member`, and its bucket.
   */
  isRaw: boolean;
}

export interface ReceivedRequest {
  position: number;
  partition: number;
  payload: Uint8Array;
  /** An owner has begun to carry it out. */
  isBegun: boolean;
}

export interface Answer {
  /** The number that its sender gave the request. */
  number: number;
  /** `undefined` if the partition was replaced before the request was begun. One that was begun gets empty bytes. */
  payload: Uint8Array | undefined;
}

/** Queries over all partitions. `transitionsAfter` gives nothing that `trim` has removed, and has no gaps within a page. */
export interface SharedQueries
  extends Pick<QueryStore, 'record' | 'message' | 'list' | 'members' | 'transitionsAfter' | 'schedules'> {
  /** Where the message with this id is, be it stored or still in the intake. */
  locate(id: string): Promise<{ destination: string; bucket: number; isInIntake: boolean } | undefined>;
  /** The entry of the intake that has this id. */
  entry(id: string): Promise<IntakeEntry | undefined>;
  /** Every partition's last status, in the order of their ids, and how much waits in the intake. */
  overview(): Promise<{
    partitions: { destination: string; status: DestinationStatus | undefined }[];
    /** `since` is the database's time when the oldest entry was added. */
    intake: { destination: string; count: number; since: number }[];
  }>;
  /** Whether no status says otherwise, and the intake is empty. */
  isIdle(): Promise<boolean>;
  /** A bounded page of the journal's oldest chunks, as far as they were committed by the steady time `cutOff`. */
  expiredChunks(cutOff: number): Promise<JournalChunk[]>;
  /** Removes the chunks up to the one that ends with this `seq`. */
  trim(seq: number): Promise<void>;
  /** Writes a consistent copy into a new folder, as a LevelDB store that opens paused. It waits for the intake. */
  backUp(path: string): Promise<void>;
}
