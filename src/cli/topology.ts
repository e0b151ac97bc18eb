import { replicaName } from '../model/notes.js';
import type { ReplicaInfo, TopicInfo } from '../model/topology.js';
import { number, span } from '../model/words.js';
import { clientOf, type RemoteFlags } from './remote.js';
import { table } from './table.js';
import { age, jsonLine, print, printList } from './terminal.js';

// The commands that show topics, batches and replicas.

export async function topics(flags: RemoteFlags): Promise<void> {
  const all = await clientOf(flags).topics();
  const rows = all.flatMap(subscriberRows);
  await printList(all, flags.json, () => table(['TOPIC', 'SUBSCRIBER', 'HAS'], rows), 'There are no topics.');
}

function subscriberRows({ name: topic, subscribers }: TopicInfo): string[][] {
  if (!subscribers?.length) return [[topic, subscribers ? '(none)' : '(chosen by a function)', '']];
  return subscribers.map(({ name, hasWhen, hasMap }) => [
    topic,
    name,
    [hasWhen && 'when', hasMap && 'map'].filter(Boolean).join(', '),
  ]);
}

export async function batches(name: string, flags: RemoteFlags): Promise<void> {
  const all = await clientOf(flags).destination(name).batches();
  if (flags.json) return void (await print(jsonLine(all)));
  const { limits, inFlight } = all;
  if (limits)
    await print(
      `A batch has up to ${number(limits.max)} messages and ${number(limits.maxBytes)} bytes, and waits up to ${span(limits.waitMs)} to fill.`,
    );
  const rows = inFlight.map(({ id, destination, size, bytes, startedAt }) => [
    id,
    destination,
    size,
    bytes,
    age(startedAt),
  ]);
  if (rows.length > 0) await print(table(['BATCH', 'DESTINATION', 'MESSAGES', 'BYTES', 'AGE'], rows));
  else console.error('No batch is in flight.');
}

export async function cluster(flags: RemoteFlags): Promise<void> {
  const all = await clientOf(flags).cluster();
  if (flags.json) return void (await print(jsonLine(all)));
  const { replicas, partitions } = all;
  if (replicas.length === 0) return console.error('This broker runs on a folder, so it has no replicas.');
  const nameOf = (replica?: ReplicaInfo): string => (replica ? replicaName(replica) : 'nobody');
  const replicaRows = replicas.map((replica) => [
    nameOf(replica),
    replica.id,
    partitions.filter(({ owner }) => owner === replica.id).length,
  ]);
  const partitionRows = partitions.map(({ destination, index, count, owner, state, isStuck }) => [
    destination,
    `${index + 1} of ${count}`,
    isStuck ? `${state}, stuck` : state,
    nameOf(replicas.find(({ id }) => id === owner)),
  ]);
  await print(`${table(['REPLICA', 'ID', 'PARTITIONS'], replicaRows)}\n`);
  await print(table(['DESTINATION', 'PARTITION', 'STATE', 'OWNER'], partitionRows));
}
