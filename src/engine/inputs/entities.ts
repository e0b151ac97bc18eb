import type { Alert } from '../../model/health.js';
import type { Entity, Mark } from '../../model/message.js';
import { NO_MARKS } from '../../store/marks.js';
import type { MarkRecord } from '../../store/records.js';
import type { DestinationActor } from '../destination/destination-actor.js';
import { newestOf, type Rank, rankOf } from '../entity/rank.js';
import type { Sequencer } from '../entity/sequencer.js';
import type { Input, Runtime } from '../loop/runtime.js';

// What callers ask about entities. These go to the actors, since a sequencer's state is not stored.

export const forget = (name: string, entity: string): Input<void> => ({
  declare: ({ destinations }, needs) => destinations.get(name).sequencer(entity).checkLoaded(needs),
  decide({ destinations, placement, admission }) {
    const sequencer = destinations.get(name).sequencer(entity);
    if (placement?.isFull) throw admission.backlogFull;
    sequencer.forget();
  },
});

interface Described {
  entity: Entity;
  /** Whether it has marks, or messages that are not final. */
  isKnown: boolean;
  /** Gives the newest of these and of the messages that the actors know. */
  newestWith(stored: MarkRecord[]): Mark | undefined;
}

export const describeEntity = (name: string, entity: string): Input<Described> => ({
  declare({ destinations }, needs) {
    const sequencer = destinations.get(name).sequencer(entity);
    (sequencer.newest ?? sequencer).checkLoaded(needs);
  },
  decide({ destinations }) {
    const sequencer = destinations.get(name).sequencer(entity);
    const { marks, backlog, newest, destination } = sequencer;
    const known = [marks.sent, newest?.record()];
    return {
      entity: describe(sequencer),
      isKnown: marks !== NO_MARKS || backlog > 0,
      newestWith(stored) {
        const { versionFormat } = destination.settings;
        const ranked = [...known, ...stored].map(
          (mark) => mark && { ...(rankOf(mark, versionFormat) as Rank), mark },
        );
        const mark = newestOf(ranked)?.mark;
        return mark && { id: mark.id, version: mark.version };
      },
    };
  },
});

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
