import type { Environment } from '../engine/engine.js';
import { previewOf } from '../engine/inputs/intake.js';
import type { IntakeEntry, SharedQueries } from '../store/shared.js';
import { mergeStatuses } from '../store/statuses.js';
import type { DestinationStatus, MaintainedStore, QueryStore, WholeMessage } from '../store/store.js';
import { type Clock, within } from '../time/clock.js';
import { toArrival } from './arrivals.js';
import { PATIENCE_MS } from './calls.js';
import type { Lanes } from './lanes.js';
import { arrive } from './operations.js';
import type { View } from './view.js';

/** The replica, as its queries see it. */
export interface QueryHost {
  readonly environment: Environment;
  readonly leaseClock: Clock;
  readonly lanes: Lanes;
  readonly view: View;
  /** Runs a query in the present session. */
  query<Result>(query: (store: SharedQueries) => Promise<Result>): Promise<Result>;
  /** The destinations that have partitions, the configured ones first. */
  destinationNames(): string[];
  /** Whether retention is this replica's chore now. */
  readonly isCaretaker: boolean;
}

/** All partitions of a shared store, and its intake, as one store that can be queried. */
export function queriesOf(host: QueryHost): QueryStore & MaintainedStore {
  /** The store is asked again after the intake, since the message may have moved in between. */
  async function lookUp<Result>(
    id: string,
    find: (store: SharedQueries) => Promise<Result | undefined>,
    show: (waiting: WholeMessage) => Result,
  ): Promise<Result | undefined> {
    const stored = await host.query(find);
    if (stored) return stored;
    const entry = await host.query((store) => store.entry(id));
    if (entry) await letArrive(host, entry);
    const arrived = await host.query(find);
    if (arrived || !entry) return arrived;
    const { submission } = await toArrival(entry, host.environment);
    return show(previewOf(submission, host.environment.steady));
  }

  const afterArrivals = <Result>(query: (store: SharedQueries) => Promise<Result>): Promise<Result> =>
    letAllArrive(host).then(() => host.query(query));

  return {
    record: (id) =>
      lookUp(
        id,
        (store) => store.record(id),
        ({ record }) => record,
      ),
    message: (id) =>
      lookUp(
        id,
        (store) => store.message(id),
        (message) => message,
      ),
    list: (query) => afterArrivals((store) => store.list(query)),
    members: (query) => afterArrivals((store) => store.members(query)),
    transitionsAfter: (seq) => host.query((store) => store.transitionsAfter(seq)),
    statuses: async () => statusesOf(await host.query((store) => store.overview()), host.destinationNames()),
    schedules: () => host.query((store) => store.schedules()),
    isIdle: () => host.query((store) => store.isIdle()),
    expiredChunks: async (cutOff) =>
      host.isCaretaker ? host.query((store) => store.expiredChunks(cutOff)) : [],
    backUp: (path) => afterArrivals((store) => store.backUp(path)),
    // The database reclaims and verifies its own files.
    isReclaimDue: () => false,
    reclaim: async () => {},
    verifyMore: async () => false,
  };
}

/** Gives a message in the intake a moment to arrive, if anyone delivers to its destination. */
async function letArrive(host: QueryHost, { destination, bucket }: IntakeEntry): Promise<void> {
  if (!host.view.isDelivered(destination)) return;
  await within(host.leaseClock, PATIENCE_MS, host.lanes.askOne(destination, bucket, arrive, []));
}

async function letAllArrive(host: QueryHost): Promise<void> {
  const { intake } = await host.query((store) => store.overview());
  const known = intake.filter(({ destination }) => host.view.destinations.has(destination));
  const arrivals = known.map(({ destination }) => host.lanes.askEach(destination, arrive, () => []));
  if (arrivals.length > 0) await within(host.leaseClock, PATIENCE_MS, Promise.allSettled(arrivals));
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
