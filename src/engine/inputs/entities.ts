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
    limit,
    ({ tallies }, room) => ({ sequencers: take(tallies.blocked, room) }),
    (_destination, sequencer) => describe(sequencer),
  );

/** The destination's own alert, and then its entities'. */
export const standingAlerts = (name: string, limit: number): Input<Alert[]> =>
  onSome(
    name,
    limit,
    ({ troubles, watchdog: { alert } }, room) => ({
      own: alert,
      sequencers: take(troubles.alerted, alert ? room - 1 : room),
    }),
    ({ troubles }, sequencer) => troubles.alertOf(sequencer, 'stuck'),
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

/** Up to `limit` items of a destination, or of a group's members together. */
function onSome<Item>(
  name: string,
  limit: number,
  choose: (destination: DestinationActor, room: number) => { own?: Item; sequencers: Sequencer[] },
  show: (destination: DestinationActor, sequencer: Sequencer) => Item,
): Input<Item[]> {
  function* chosen({ destinations }: Runtime) {
    let room = limit;
    for (const destination of destinations.get(name).withMembers()) {
      if (room === 0) return;
      const { own, sequencers } = choose(destination, room);
      room -= sequencers.length + (own ? 1 : 0);
      yield { destination, own: own ? [own] : [], sequencers };
    }
  }
  return {
    declare(runtime, needs) {
      for (const { sequencers } of chosen(runtime))
        for (const sequencer of sequencers) sequencer.checkLoaded(needs);
    },
    decide: (runtime) =>
      [...chosen(runtime)].flatMap(({ destination, own, sequencers }) => [
        ...own,
        ...sequencers.map((sequencer) => show(destination, sequencer)),
      ]),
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
