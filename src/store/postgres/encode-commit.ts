import { bucketIn, isIn } from '../bucket.js';
import { causeOf } from '../fault-counts.js';
import type { MessageRecord } from '../records.js';
import type { Partition, SharedCommit } from '../shared.js';
import type { Changes, DestinationStatus } from '../store.js';
import { type Element, type Elements, type ElementType, toElements } from './arrays.js';
import { encodeSubject, encodeTransitions, MAX_CHUNK_LENGTH, memberColumn } from './codec.js';
import { ownBodyOf, sharedBodiesOf } from './shared-bodies.js';
import { SECTIONS, type Section } from './sql/commit.js';
import { toColumn, toOptionalColumn } from './text.js';

/** One partition's commit, copied into the arguments of `commit_changes`. A section without rows has none. */
export type EncodedCommit = (Elements | undefined)[];

/** For each column of a section, how a row's value is found. */
type Columns<Name extends Section, Row> = {
  [Column in keyof (typeof SECTIONS)[Name]]: (
    row: Row,
  ) => Element<(typeof SECTIONS)[Name][Column] & ElementType>;
};

const json = (value: unknown): string | undefined =>
  value === undefined ? undefined : JSON.stringify(value);

const recordColumns: Columns<'updated', MessageRecord> = {
  arrival: ({ arrival }) => arrival,
  state: ({ state }) => state,
  fault_kind: ({ fault }) => fault?.kind,
  fault_code: ({ fault }) => fault && toColumn(fault.code ?? ''),
  fault_pattern: (record) => causeOf(record)?.reason,
  record: json,
};

/** What the row of a partition says beside its status, so that nobody has to parse that. */
export const statusColumns = {
  state: (status?: DestinationStatus) => status?.state,
  is_stuck: (status?: DestinationStatus) => status && status.record.stuckSince !== undefined,
  is_idle: (status?: DestinationStatus) => status?.isIdle,
  status: json,
};

export function encodeCommit(partition: Partition, commit: SharedCommit): EncodedCommit {
  const { changes, status, taken, forwarded, begun, answers } = commit;
  const name = toColumn(partition.destination);
  const encoded = new Map<Section, Elements[]>();
  const put: Put = (section, rows, columns) => {
    if (rows.length === 0) return;
    const encode = ([column, type]: [string, ElementType]) =>
      toElements(type, rows.map((columns as object)[column as never]));
    encoded.set(section, (Object.entries(SECTIONS[section]) as [string, ElementType][]).map(encode));
  };

  put('partitions', [status], {
    ...statusColumns,
    id: () => partition.id,
    epoch: () => partition.epoch,
    arrival: () => changes?.counters.arrival,
    steady: () => changes?.counters.clock.last.steady,
    clock: () => json(changes?.counters.clock),
    record: () => json(changes?.destinations[0]),
  });
  if (changes) putChanges(put, partition, changes);
  put('taken', taken, { destination: () => name, position: (position) => position });
  put('forwarded', forwarded, {
    position: ({ position }) => position,
    id: ({ id }) => id,
    destination: ({ destination }) => toColumn(destination),
    bucket: ({ bucket }) => bucket,
    fields: ({ fields }) => fields,
    body: ownBodyOf,
    shared_body: ({ sharedBody }) => sharedBody,
  });
  const sharing = (changes?.added ?? []).filter(({ record }) => record.sharedBody);
  const holders = [
    ...forwarded,
    ...sharing.map(({ record: { sharedBody }, body }) => ({ sharedBody, body })),
  ];
  put('held', sharedBodiesOf(holders), {
    id: ({ id }) => id,
    holders: ({ holders }) => holders,
    body: ({ body }) => body,
  });
  put('begun', begun, { position: (position) => position });
  put('answers', answers, { position: ({ position }) => position, payload: ({ payload }) => payload });
  return Object.entries(SECTIONS).flatMap(
    ([section, columns]): EncodedCommit =>
      encoded.get(section as Section) ?? Object.keys(columns).map(() => undefined),
  );
}

type Put = <Name extends Section, Row>(
  section: Name,
  rows: readonly Row[],
  columns: Columns<Name, Row>,
) => void;

function putChanges(put: Put, partition: Partition, changes: Changes): void {
  const home = partition.destination;
  const name = toColumn(home);
  const destination = (): string => name;
  const memberOrHome = ([key]: [{ destination: string }, unknown]): string => memberColumn(home, key) ?? name;
  const bodies = new Map(changes.added.map(({ record, body }) => [record, body]));
  const added = new Set(changes.added.map(({ record }) => record.arrival));
  const ownBucket = (bucket: number): number => (isIn(partition, bucket) ? bucket : partition.index);

  put('added', [...bodies.keys()], {
    ...recordColumns,
    accepted_at: ({ acceptedAt }) => acceptedAt,
    bucket: (record) => ownBucket(bucketIn(home, record)),
    destination,
    member: (record) => memberColumn(home, record),
    topic: ({ topic }) => toOptionalColumn(topic),
    id: ({ id }) => toColumn(id),
    entity: ({ entity }) => toOptionalColumn(entity),
    body: (record) => (record.sharedBody ? undefined : bodies.get(record)),
    shared_body: ({ sharedBody }) => sharedBody,
  });
  const updated = changes.updated.filter(({ arrival }) => !added.has(arrival));
  put('updated', updated, recordColumns);
  put('attempts', changes.attempts, {
    arrival: ({ arrival }) => arrival,
    number: ({ attempt }) => attempt.number,
    record: ({ attempt }) => json(attempt),
  });
  put('replies', changes.replies, { arrival: ([arrival]) => arrival, bytes: ([, bytes]) => bytes });
  put('marks', changes.marks, {
    destination: memberOrHome,
    entity: ([{ entity }]) => toColumn(entity),
    record: valueJson,
  });
  put('keys', changes.keys, {
    destination: memberOrHome,
    key: ([{ key }]) => toColumn(key),
    record: valueJson,
  });
  put('purged', changes.purgedKeys, {
    id: ([id]) => toColumn(id),
    destination,
    bucket: () => partition.index,
    record: valueJson,
  });
  put('troubles', changes.troubles, {
    destination,
    subject: ([subject]) => encodeSubject(home, subject),
    bucket: ([subject]) =>
      subject.entity === undefined ? partition.index : bucketIn(home, { ...subject, id: '' }),
    arrival: ([, trouble]) => trouble?.arrival,
    record: valueJson,
  });
  put('members', changes.members, { name: ([each]) => toColumn(each), record: valueJson });
  put('schedules', changes.schedules, { name: ([each]) => toColumn(each), record: valueJson });
  put('erased', changes.erased, { arrival: ({ arrival }) => arrival });

  const { transitions, counters } = changes;
  const chunks = Array.from({ length: Math.ceil(transitions.length / MAX_CHUNK_LENGTH) }, (_, index) =>
    transitions.slice(index * MAX_CHUNK_LENGTH, (index + 1) * MAX_CHUNK_LENGTH),
  );
  put('journal', chunks, {
    steady: () => counters.clock.last.steady,
    count: ({ length }) => length,
    transitions: encodeTransitions,
  });
}

const valueJson = ([, value]: [key: unknown, value: unknown]): string | undefined => json(value);
