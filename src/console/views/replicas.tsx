import type { Cluster, PartitionInfo, ReplicaInfo } from '../../client/index.js';
import { replicaName } from '../../model/notes.js';
import { number, plural } from '../../model/words.js';
import { isBreakerOpen } from '../condition.js';
import { useLoad } from '../hooks.js';
import { Await, Badge, Empty, Panel, Table } from '../parts/basics.js';
import { Verdict } from '../parts/verdict.js';
import { destinationLink } from '../route.js';

export function Replicas() {
  const loaded = useLoad((client) => client.cluster());
  return (
    <>
      <h1>Replicas</h1>
      <Await loaded={loaded}>
        {(cluster) =>
          cluster.replicas.length > 0 ? (
            <Shares {...cluster} />
          ) : (
            <Empty title="This broker runs on a folder">Only brokers on PostgreSQL have replicas.</Empty>
          )
        }
      </Await>
    </>
  );
}

function Shares({ replicas, partitions }: Cluster) {
  const ownedBy = (id?: string) => partitions.filter(({ owner }) => owner === id);
  const orphans = ownedBy(undefined);
  return (
    <>
      <Verdict severity={orphans.length > 0 ? 'critical' : 'healthy'}>
        {plural(replicas.length, 'replica')}.{' '}
        {orphans.length > 0
          ? `Nobody delivers for ${number(orphans.length)} of ${plural(partitions.length, 'partition')}.`
          : 'Every partition has an owner.'}
      </Verdict>
      {orphans.length > 0 && (
        <Panel
          title="Without an owner"
          aside={
            <span class="muted">
              A takeover is under way, or no replica that delivers has the destination.
            </span>
          }
        >
          <div class="padded">
            <Partitions partitions={orphans} />
          </div>
        </Panel>
      )}
      <Panel>
        <Table head={['Replica', 'Role', '#Owns', 'Partitions']}>
          {replicas.map((replica) => (
            <Replica key={replica.id} replica={replica} partitions={ownedBy(replica.id)} />
          ))}
        </Table>
      </Panel>
    </>
  );
}

function Replica({ replica, partitions }: { replica: ReplicaInfo; partitions: PartitionInfo[] }) {
  return (
    <tr>
      <td class="clip wide" title={`${replicaName(replica)}, ${replica.id}`}>
        {replicaName(replica)}
      </td>
      <td>
        {replica.delivers.length > 0 ? 'delivers' : 'only sends and looks'}{' '}
        {replica.isSelf && <Badge state="pending">answered this page</Badge>}
      </td>
      <td class="number" data-label="owns">
        {number(partitions.length)}
      </td>
      <td class="excerpt">
        <Partitions partitions={partitions} />
      </td>
    </tr>
  );
}

/** A chip has a colour only for trouble. A closed breaker does not show that a destination is healthy. */
function Partitions({ partitions }: { partitions: PartitionInfo[] }) {
  return (
    <span class="inline-list">
      {partitions.map((partition) => {
        const { destination, index, count } = partition;
        const trouble = troubleOf(partition);
        const text = `${destination}${count > 1 ? ` ${index + 1}/${count}` : ''}${trouble ? `, ${trouble}` : ''}`;
        const tone = trouble && (trouble === 'paused' ? 'warning' : 'critical');
        return (
          <a
            key={text}
            class={`chip clip tone-${tone || 'idle'}`}
            title={text}
            href={destinationLink(destination)}
          >
            {text}
          </a>
        );
      })}
    </span>
  );
}

function troubleOf({ state, isStuck }: PartitionInfo): string | undefined {
  if (isStuck) return 'stuck';
  if (isBreakerOpen(state)) return 'breaker open';
  return state === 'paused' ? state : undefined;
}
