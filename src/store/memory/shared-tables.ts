import { ownName } from '../../model/member.js';
import { isFinal } from '../../model/message.js';
import { bucketOfText, isIn } from '../bucket.js';
import { causeOf } from '../fault-counts.js';
import type { ClockRecord, Subject } from '../records.js';
import type {
  Answer,
  BacklogGroup,
  IntakeEntry,
  Layout,
  NewEntry,
  Partition,
  PartitionState,
  ReceivedRequest,
  Share,
} from '../shared.js';
import { copy } from './copy.js';
import { MemoryDisk } from './memory-disk.js';

export interface ReplicaRow {
  profile: string;
  renewedAt: number;
  /** The remainder of the arrival numbers that it gives out. It has none before its first claim. */
  slot?: number;
  answers: Answer[];
}

export interface PartitionRow extends Share, PartitionState {
  id: number;
  owner: string | undefined;
  epoch: number;
  clock: ClockRecord | undefined;
}

export interface RequestRow extends ReceivedRequest {
  sender: string;
  number: number;
}

export interface IntakeRow {
  entry: IntakeEntry;
  addedAt: number;
}

/** Where a message is, or would be. */
export type Home = Pick<NewEntry, 'destination' | 'bucket'>;

export const holds = (share: Share, { destination, bucket }: Home): boolean =>
  destination === share.destination && isIn(share, bucket);

/** What a `MemoryDatabase` holds. All partitions' messages are on one disk. */
export class SharedTables {
  readonly disk = new MemoryDisk();
  /** By id, for as long as the disk has the message or its purged key. */
  readonly homes = new Map<string, Home>();
  /** In the order in which they joined. */
  readonly replicas = new Map<string, ReplicaRow>();
  /** In the order of their ids. */
  readonly partitions = new Map<number, PartitionRow>();
  /** The destinations that some replica has had among its options. */
  readonly configured = new Set<string>();
  /** The same, as groups. */
  readonly groups = new Set<string>();
  /** In the order of their positions. */
  readonly requests = new Map<number, RequestRow>();
  /** In the order of their positions. */
  intake: IntakeRow[] = [];
  revision = 0;
  /** The latest steady time of any commit. */
  committedAt = 0;
  readonly now: () => number;
  readonly #sequences = { replica: 0, partition: 0, position: 0 };

  constructor(now: () => number) {
    this.now = now;
  }

  next(sequence: 'replica' | 'partition' | 'position'): number {
    return ++this.#sequences[sequence];
  }

  get lastPosition(): number {
    return this.#sequences.position;
  }

  /** Gives an entry its position. Nobody sees it before `addToIntake`. */
  newIntakeRow(entry: NewEntry & Partial<IntakeEntry>): IntakeRow {
    const { position = this.next('position'), isRaw = false } = entry;
    return { entry: copy({ ...entry, position, isRaw }), addedAt: this.now() };
  }

  addToIntake(rows: IntakeRow[]): void {
    this.intake = [...this.intake, ...rows].sort((a, b) => a.entry.position - b.entry.position);
  }

  addPartitions(destination: string, states: Partial<PartitionState>[], clock?: ClockRecord): void {
    for (const [index, { record, status }] of copy(states).entries()) {
      const id = this.next('partition');
      const share = { destination, index, count: states.length };
      this.partitions.set(id, { ...share, id, owner: undefined, epoch: 0, record, status, clock });
    }
    this.revision++;
  }

  partitionsOf(destination: string): PartitionRow[] {
    return [...this.partitions.values()].filter((row) => row.destination === destination);
  }

  /** A group for each message that is not final, as `count` partitions would share them. */
  backlogOf(destination: string, count: number): BacklogGroup[] {
    const records = [...this.disk.messages.values()].map(({ record }) => record);
    return records
      .filter((record) => this.homes.get(record.id)?.destination === destination && !isFinal(record.state))
      .map(({ id, state, fault, attempt }) => ({
        index: (this.homes.get(id) as Home).bucket % count,
        state,
        ...(fault && { fault: causeOf({ fault, attempt }) }),
        count: 1,
      }));
  }

  describe({ id, destination, index, count, owner, epoch, status }: PartitionRow): Partition {
    return {
      ...{ id, destination, index, count, owner, epoch },
      state: status?.state ?? 'healthy',
      isStuck: status?.record.stuckSince !== undefined,
      wasConfigured: this.configured.has(destination),
      isGroup: this.groups.has(destination),
    };
  }

  layout(): Layout {
    return {
      revision: this.revision,
      replicas: [...this.replicas].map(([id, { profile }]) => ({ id, profile })),
      partitions: [...this.partitions.values()].map((row) => this.describe(row)),
    };
  }

  homeOf({ destination, entity, id }: Partial<Subject>): Home | undefined {
    if (destination === undefined || entity === undefined) return this.homes.get(id as string);
    const home = ownName(destination, this.groups);
    return { destination: home, bucket: bucketOfText(home === destination ? entity : destination) };
  }

  /** Removes the request. Its sender gets the answer if it is still there. */
  answer(position: number, payload: Uint8Array | undefined): void {
    const request = this.requests.get(position);
    this.requests.delete(position);
    if (request) this.replicas.get(request.sender)?.answers.push({ number: request.number, payload });
  }

  /** Answers the requests whose partitions no longer exist. */
  bounceRequests(): void {
    for (const { position, partition, isBegun } of this.requests.values())
      if (!this.partitions.has(partition)) this.answer(position, isBegun ? new Uint8Array() : undefined);
  }

  remove(replica: string): void {
    if (!this.replicas.delete(replica)) return;
    for (const row of this.partitions.values()) if (row.owner === replica) row.owner = undefined;
    for (const { position, sender } of this.requests.values())
      if (sender === replica) this.requests.delete(position);
    this.revision++;
  }
}
