import type { Layout, Partition } from '../store/shared.js';
import { decodeProfile, type Profile, type Tunable } from './profile.js';

/** One destination, as all replicas see it. */
export interface DestinationLayout {
  /** By their index. */
  readonly partitions: Partition[];
  /** The replicas that deliver to it, in the order in which they joined. */
  readonly deliverers: string[];
  /** The numbers of partitions that those are configured for. There are several only during a deploy. */
  readonly counts: Set<number>;
  /** One of its partitions cannot be given up now, so the others are not either. */
  isPinned?: boolean;
}

/** What a replica knows before its first poll. No store has this revision, so that poll brings the layout. */
const NO_LAYOUT: Layout = { revision: -1, replicas: [], partitions: [] };

/** A layout, arranged for look-ups. */
export class View {
  readonly revision: number;
  readonly destinations = new Map<string, DestinationLayout>();
  readonly groups = new Set<string>();
  readonly profiles = new Map<string, Profile>();

  constructor({ revision, replicas, partitions } = NO_LAYOUT) {
    this.revision = revision;
    for (const partition of partitions) {
      const layout = this.destinations.get(partition.destination) ?? {
        partitions: [],
        deliverers: [],
        counts: new Set(),
      };
      layout.partitions[partition.index] = partition;
      this.destinations.set(partition.destination, layout);
      if (partition.isGroup) this.groups.add(partition.destination);
    }
    for (const { id, profile: text } of replicas) {
      const profile = decodeProfile(text);
      this.profiles.set(id, profile);
      for (const [name, count] of profile.delivers) {
        this.destinations.get(name)?.deliverers.push(id);
        this.destinations.get(name)?.counts.add(count);
      }
      for (const layout of profile.pins.flatMap((name) => this.destinations.get(name) ?? []))
        layout.isPinned = true;
    }
  }

  /** The replica that does the chores which are needed only once: the longest-serving of those that deliver. */
  get caretaker(): string | undefined {
    return [...this.profiles].find(([, { delivers }]) => delivers.length > 0)?.[0];
  }

  /** Whether some destination has nobody who delivers to it. */
  get hasOrphans(): boolean {
    return [...this.destinations.values()].some(({ deliverers }) => deliverers.length === 0);
  }

  isDelivered(destination: string): boolean {
    return (this.destinations.get(destination)?.deliverers.length ?? 0) > 0;
  }
}

/** Of each destination that has been tuned at any of these replicas, the latest settings. */
export function latestTunings(profiles: Profile[]): Map<string, Tunable> {
  const all = profiles.flatMap(({ tuned }) => tuned).sort((a, b) => a[1] - b[1]);
  return new Map(all.map(([destination, , limits]) => [destination, limits]));
}

/** The number of partitions that all of its deliverers now want, if that is not what it has. */
export function wantedCount({ partitions, counts, isPinned }: DestinationLayout): number | undefined {
  const [count] = counts;
  return !isPinned && counts.size === 1 && count !== partitions.length ? count : undefined;
}
