import * as inputs from '../engine/inputs/entities.js';
import type { Operation, Router } from '../engine/operation.js';
import type { Alert } from '../model/health.js';
import type { Entity } from '../model/message.js';
import type { EntityKey } from '../store/records.js';
import type { DestinationStatus } from '../store/store.js';
import { statuses } from './stats.js';

// These ask the actors, since a sequencer's state is not stored.

const ARRIVALS_COMPARED = 50;

interface Limited {
  destination: string;
  limit: number;
}

export const entity: Operation<EntityKey, Entity | undefined> = {
  name: 'entity',
  isRepeatable: true,
  async run(engine, key) {
    const described = await engine.submit(inputs.describeEntity(key.destination, key.entity));
    // A message that was cancelled, or that came before a `forget`, has left no mark.
    const query = { ...engine.withGroup(key), order: 'newest', limit: ARRIVALS_COMPARED } as const;
    const { items } = await engine.readEvenIfClosing((store) => store.list(query));
    const stored = items.map(({ record }) => record).filter((each) => each.destination === key.destination);
    if (!described.isKnown && stored.length === 0) return undefined;
    return { ...described.entity, newest: described.newestWith(stored) };
  },
};

export const blocked: Operation<Limited, Entity[]> = {
  name: 'blocked',
  isRepeatable: true,
  run: (engine, { destination, limit }) => engine.submit(inputs.blockedEntities(destination, limit)),
};

export const stuck: Operation<Limited, Alert[]> = {
  name: 'stuck',
  isRepeatable: true,
  run: (engine, { destination, limit }) => engine.submit(inputs.standingAlerts(destination, limit)),
};

export const blockedEntities = (router: Router, limit: number): Promise<Entity[]> =>
  collect(router, blocked, limit, (status) => status.blockedEntities > 0);

export const standingAlerts = (router: Router, limit: number): Promise<Alert[]> =>
  collect(
    router,
    stuck,
    limit,
    (status) => status.stuckEntities > 0 || status.record.stuckSince !== undefined,
  );

/** Up to `limit` of each destination. Only those are asked whose status says that they have some. */
async function collect<Item>(
  router: Router,
  operation: Operation<Limited, Item[]>,
  limit: number,
  hasSome: (status: DestinationStatus) => boolean,
): Promise<Item[]> {
  const answers = (await statuses(router)).filter(hasSome).map(async ({ record: { name: destination } }) => {
    const items = await router.ask({ destination }, operation, { destination, limit });
    return items.flat().slice(0, limit);
  });
  return (await Promise.all(answers)).flat();
}
