import { type MessageState, messageStates } from '../../../machines/message.js';
import { sequencerStates } from '../../../machines/sequencer.js';
import { isFinal, type MemberCounts } from '../../model/message.js';
import { FaultCounts } from '../../store/fault-counts.js';
import type { DestinationStatus } from '../../store/store.js';
import { type SortedSet, sortedSet } from '../base/sorted.js';
import type { DestinationActor } from '../destination/destination-actor.js';

const LIVE_STATES = messageStates.filter((state) => !isFinal(state));

/** What one member adds to the totals. One that has nothing unsettled adds nothing. */
export interface Share {
  /** Tells apart those that have waited equally long. */
  readonly number: number;
  /** In the order of `LIVE_STATES`, and of `sequencerStates`. */
  readonly counts: number[];
  readonly entities: number[];
  readonly faults: DestinationStatus['faults'];
  readonly blockedEntities: number;
  readonly stuckEntities: number;
  readonly isIdle: boolean;
  readonly waitingSince: number | undefined;
  readonly stuckSince: number | undefined;
  readonly trouble: 'paused' | 'failing' | undefined;
}

/** The sum over a group's members, kept as they change, so that no commit has to walk them all. */
export class MemberTotals {
  readonly #counts = LIVE_STATES.map(() => 0);
  readonly #entities = sequencerStates.map(() => 0);
  readonly #faults = new FaultCounts();
  readonly #members: MemberCounts = { waiting: 0, failing: 0, paused: 0, stuck: 0 };
  readonly #waiting = sortedBy('waitingSince');
  readonly #stuck = sortedBy('stuckSince');
  #blockedEntities = 0;
  #stuckEntities = 0;
  #busy = 0;
  #lastNumber = 0;

  /** How many of the members' messages are not final. */
  get backlog(): number {
    return this.#counts.reduce((sum, count) => sum + count);
  }

  /** Counts the member as it is now, in place of its former share. */
  replace(former: Share | undefined, member: DestinationActor): Share | undefined {
    const share =
      member.isEmpty && member.record.stuckSince === undefined ? undefined : this.#shareOf(member);
    if (former) this.#count(former, -1);
    if (share) this.#count(share, 1);
    return share;
  }

  /** As a status of its own, to be merged with the group's. Final messages are counted in the group's record. */
  status(none: DestinationStatus): DestinationStatus {
    return {
      record: { ...none.record, stuckSince: this.#stuck.minKey()?.stuckSince },
      state: none.state,
      counts: { ...none.counts, ...named<MessageState>(LIVE_STATES, this.#counts) },
      entities: named(sequencerStates, this.#entities),
      faults: this.#faults.groups,
      blockedEntities: this.#blockedEntities,
      stuckEntities: this.#stuckEntities,
      waitingSince: this.#waiting.minKey()?.waitingSince,
      isIdle: this.#busy === 0,
      members: { ...this.#members, waiting: this.#waiting.size, stuck: this.#stuck.size },
    };
  }

  #shareOf({ record, backlog, tallies, troubles, watchdog }: DestinationActor): Share {
    return {
      number: ++this.#lastNumber,
      counts: LIVE_STATES.map((state) => backlog.counts[state]),
      entities: sequencerStates.map((state) => tallies.entities.get(state) ?? 0),
      faults: tallies.faults.groups,
      blockedEntities: tallies.blocked.size,
      stuckEntities: troubles.alerted.size,
      isIdle: tallies.isIdle,
      waitingSince: watchdog.waitingSince,
      stuckSince: record.stuckSince,
      trouble: record.paused ? 'paused' : record.failing && 'failing',
    };
  }

  #count(share: Share, change: 1 | -1): void {
    addTo(this.#counts, share.counts, change);
    addTo(this.#entities, share.entities, change);
    for (const group of share.faults) this.#faults.add(group, change * group.count);
    this.#blockedEntities += change * share.blockedEntities;
    this.#stuckEntities += change * share.stuckEntities;
    if (!share.isIdle) this.#busy += change;
    if (share.stuckSince !== undefined) place(this.#stuck, share, change);
    if (share.waitingSince === undefined) return;
    place(this.#waiting, share, change);
    if (share.trouble) this.#members[share.trouble] += change;
  }
}

function sortedBy(field: 'waitingSince' | 'stuckSince'): SortedSet<Share> {
  return sortedSet((a, b) => (a[field] as number) - (b[field] as number) || a.number - b.number);
}

function place(shares: SortedSet<Share>, share: Share, change: 1 | -1): void {
  if (change > 0) shares.set(share, undefined);
  else shares.delete(share);
}

function addTo(sums: number[], counts: number[], change: 1 | -1): void {
  for (let index = 0; index < sums.length; index++)
    (sums[index] as number) += change * (counts[index] as number);
}

/** Leaves out the counts that are 0. */
function named<Name extends string>(names: readonly Name[], counts: number[]): Partial<Record<Name, number>> {
  const entries = names.map((name, index) => [name, counts[index]]).filter(([, count]) => count !== 0);
  return Object.fromEntries(entries);
}
