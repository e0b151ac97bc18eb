import type { DestinationState } from '../../machines/destination.js';

// How a broker is put together: its topics, its batches and its replicas.

export interface TopicInfo {
  name: string;
  /** Absent if `to` is a function, which chooses them for each message. */
  subscribers?: { name: string; hasWhen: boolean; hasMap: boolean }[];
}

export interface Batches {
  /** Absent without a `batch` option, for a group, and for a member that has had no work lately. */
  limits?: { max: number; maxBytes: number; waitMs: number };
  /** The oldest first. A group has those of all its members. */
  inFlight: BatchInFlight[];
}

export interface BatchInFlight {
  id: string;
  destination: string;
  startedAt: number;
  /** How many messages it has, and the bytes of their bodies. */
  size: number;
  bytes: number;
  /** The first ten. */
  messages: { id: string; entity?: string }[];
}

/** Both lists are empty for a broker on a folder. */
export interface Cluster {
  /** In the order in which they joined. */
  replicas: ReplicaInfo[];
  partitions: PartitionInfo[];
}

export interface ReplicaInfo {
  /** It is new each time that the replica joins. */
  id: string;
  host: string;
  pid: number;
  /** It is the one that answered. */
  isSelf: boolean;
  /** The destinations and groups whose partitions it may own. */
  delivers: string[];
}

export interface PartitionInfo {
  destination: string;
  /** From 0, and below `count`, which is how many the destination has. */
  index: number;
  count: number;
  /** The id of the replica that delivers its messages. Absent during a takeover, and if no replica can. */
  owner?: string;
  state: DestinationState;
  /** All of it is alerted as stuck. */
  isStuck: boolean;
}
