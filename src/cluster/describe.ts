import type { Cluster } from '../model/topology.js';
import type { View } from './view.js';

/** The view as users are shown it, by the replica with the id `self`. */
export function describeCluster({ profiles, destinations }: View, self: string | undefined): Cluster {
  const replicas = [...profiles].map(([id, { host, pid, delivers }]) => ({
    id,
    host,
    pid,
    isSelf: id === self,
    delivers: delivers.map(([name]) => name),
  }));
  const partitions = [...destinations.values()].flatMap((layout) =>
    layout.partitions.map(({ destination, index, count, owner, state, isStuck }) => ({
      destination,
      index,
      count,
      // A replica that holds a partition only to answer calls about it delivers nothing.
      owner: layout.deliverers.find((id) => id === owner),
      state,
      isStuck,
    })),
  );
  return { replicas, partitions };
}
