import type { Alert } from '../../model/health.js';
import type { Entity } from '../../model/message.js';
import { NO_MARKS } from '../../store/marks.js';
import type { DestinationActor } from '../destination/destination-actor.js';
import type { Sequencer } from '../entity/sequencer.js';
import type { Input, Runtime } from '../loop/runtime.js';

// What callers ask about entities. These go to the actors, since a sequencer's state is not stored.

export const forget = (destination: string, entity: string): Input<void> =>
  onEntity(destination, entity, (sequencer, { placement, admission }) => {
    if (placement?.isFull) throw admission.backlogFull;
    sequencer.forget();
  });

/** `undefined` for an entity that nothing is known of. */
export const describeEntity = (destination: string, entity: string): Input<Entity | undefined> =>
  onEntity(destination, entity, (sequencer) =>
    sequencer.marks === NO_MARKS && sequencer.backlog === 0 ? undefined : describe(sequencer),
  );

/** The entities that have been blocked the longest. */
export const blockedEntities = (name: string, limit: number): Input<Entity[]> =>
  onSome(
    name,
    ({ tallies }) => take(tallies.blocked, limit),
    (_destination, sequencers) => sequencers.map(describe),
  );

/** The destination's own alert, and then its entities'. */
export const standingAlerts = (name: string, limit: number): Input<Alert[]> =>
  onSome(
    name,
    ({ troubles, watchdog }) => take(troubles.alerted, watchdog.alert ? limit - 1 : limit),
    ({ troubles, watchdog: { alert } }, sequencers) => [
      ...(alert ? [alert] : []),
      ...sequencers.map((sequencer) => troubles.alertOf(sequencer, 'stuck')),
    ],
  );

function onEntity<Result>(
  name: string,
  entity: string,
  decide: (sequencer: Sequencer, runtime: Runtime) => Result,
): Input<Result> {
  return {
    declare: ({ destinations }, needs) => destinations.get(name).sequencer(entity).checkLoaded(needs),
    decide: (runtime) => decide(runtime.destinations.get(name).sequencer(entity), runtime),
  };
}

function onSome<Item>(
  name: string,
  choose: (destination: DestinationActor) => Sequencer[],
  show: (destination: DestinationActor, sequencers: Sequencer[]) => Item[],
): Input<Item[]> {
  return {
    declare({ destinations }, needs) {
      for (const sequencer of choose(destinations.get(name))) sequencer.checkLoaded(needs);
    },
    decide: ({ destinations }) => show(destinations.get(name), choose(destinations.get(name))),
  };
}

function take<Item>(items: Iterable<Item>, count: number): Item[] {
  const taken: Item[] = [];
  for (const item of items) {
    if (taken.length >= count) break;
    taken.push(item);
  }
  return taken;
}

function describe(sequencer: Sequencer): Entity {
  const { destination, entity, state, marks, head, backlog, heldUntil, now } = sequencer;
  return {
    destination: destination.name,
    key: entity as string,
    state,
    complete: sequencer.completeMark(),
    sent: marks.sent && { id: marks.sent.id, version: marks.sent.version },
    head: (sequencer.holderRecord() ?? head?.record())?.id,
    backlog,
    heldUntil: heldUntil > now ? destination.context.steady.toWall(heldUntil) : undefined,
  };
}
