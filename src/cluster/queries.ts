import type { SharedQueries } from '../store/shared.js';
import { mergeStatuses } from '../store/statuses.js';
import type { DestinationStatus, MaintainedStore, QueryStore } from '../store/store.js';

/** The replica, as its queries see it. */
export interface QueryHost {
  /** Runs a query in the present session. */
  query<Result>(query: (store: SharedQueries) => Promise<Result>): Promise<Result>;
  /** Waits until a message that may still be in the intake has arrived. Resolves with false if there is no such message. */
  letArrive(id: string): Promise<boolean>;
  /** Gives what is in the intake a moment to arrive. */
  letAllArrive(): Promise<void>;
  /** Those that have partitions, the configured ones first. */
  destinationNames(): string[];
  /** Whether retention is this replica's chore now. */
  readonly isCaretaker: boolean;
}

/** All partitions of a shared store, and its intake, as one store that can be queried. */
export function queriesOf(host: QueryHost): QueryStore & MaintainedStore {
  const lookUp = async <Result>(id: string, find: (store: SharedQueries) => Promise<Result>) =>
    (await host.query(find)) ?? ((await host.letArrive(id)) ? host.query(find) : undefined);

  return {
    record: (id) => lookUp(id, (store) => store.record(id)),
    message: (id) => lookUp(id, (store) => store.message(id)),
    list: (query) => host.letAllArrive().then(() => host.query((store) => store.list(query))),
    transitionsAfter: (seq) => host.query((store) => store.transitionsAfter(seq)),
    statuses: async () => statusesOf(await host.query((store) => store.overview()), host.destinationNames()),
    schedules: () => host.query((store) => store.schedules()),
    isIdle: () => host.query((store) => store.isIdle()),
    expiredChunks: async (cutOff) =>
      host.isCaretaker ? host.query((store) => store.expiredChunks(cutOff)) : [],
    backUp: (path) => host.query((store) => store.backUp(path)),
    // The database reclaims and verifies its own files.
    isReclaimDue: () => false,
    reclaim: async () => {},
    verifyMore: async () => false,
  };
}

/** What waits in the intake counts as pending, so that a backlog shows also while nobody delivers. */
function statusesOf(
  { partitions, intake }: Awaited<ReturnType<SharedQueries['overview']>>,
  names: string[],
): DestinationStatus[] {
  const parts = new Map(names.map((name): [string, DestinationStatus[]] => [name, []]));
  for (const { destination, status } of partitions) if (status) parts.get(destination)?.push(status);
  const statuses = new Map([...parts].map(([name, all]) => [name, mergeStatuses(name, all)]));
  for (const { destination, count, since } of intake) {
    const status = statuses.get(destination);
    if (!status) continue;
    status.counts.pending += count;
    status.waitingSince = Math.min(status.waitingSince ?? since, since);
    status.isIdle = false;
  }
  return [...statuses.values()];
}
