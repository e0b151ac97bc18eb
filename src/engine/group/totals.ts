import { type MessageState, messageStates } from '../../../machines/message.js';
import type { SequencerState } from '../../../machines/sequencer.js';
import { isFinal, type MemberCounts } from '../../model/message.js';
import type { DestinationStatus } from '../../store/store.js';
import { sortedSet } from '../base/sorted.js';

const LIVE_STATES = messageStates.filter((state) => !isFinal(state));

const bySince = (a: DestinationStatus, b: DestinationStatus): number =>
  (a.waitingSince as number) - (b.waitingSince as number) ||
  (a.record.name < b.record.name ? -1 : +(a !== b));

/** The sum of the statuses of a group's members, kept as they change, so that no commit has to walk them all. */
export class MemberTotals {
  readonly #counts = Object.fromEntries(LIVE_STATES.map((state) => [state, 0])) as Record<
    MessageState,
    number
  >;
  readonly #entities: DestinationStatus['entities'] = {};
  readonly #faults = new Map<string, DestinationStatus['faults'][number]>();
  readonly #members: MemberCounts = { waiting: 0, failing: 0, paused: 0, stuck: 0 };
  readonly #waiting = sortedSet(bySince);
  /** The `stuckSince` of each member that has one. */
  readonly #stuck = new Map<string, number>();
  #blockedEntities = 0;
  #stuckEntities = 0;
  #busy = 0;

  /** How many of the members' messages are not final. */
  get backlog(): number {
    return LIVE_STATES.reduce((sum, state) => sum + this.#counts[state], 0);
  }

  /** Takes a member's status out of the sum, or puts it in. */
  count(status: DestinationStatus, change: 1 | -1): void {
    const { record, counts, entities, waitingSince } = status;
    for (const state of LIVE_STATES) this.#counts[state] += change * counts[state];
    for (const state in entities) this.#countEntities(state as SequencerState, change, status);
    for (const group of status.faults) this.#countFaults(group, change);
    this.#blockedEntities += change * status.blockedEntities;
    this.#stuckEntities += change * status.stuckEntities;
    if (!status.isIdle) this.#busy += change;
    if (record.stuckSince !== undefined) {
      this.#members.stuck += change;
      if (change > 0) this.#stuck.set(record.name, record.stuckSince);
      else this.#stuck.delete(record.name);
    }
    if (waitingSince === undefined) return;
    this.#members.waiting += change;
    if (record.paused) this.#members.paused += change;
    else if (record.failing) this.#members.failing += change;
    if (change > 0) this.#waiting.set(status, undefined);
    else this.#waiting.delete(status);
  }

  /** As a status of its own, to be merged with the group's. Final messages are counted in the group's record. */
  status(none: DestinationStatus): DestinationStatus {
    let stuckSince: number | undefined;
    for (const since of this.#stuck.values()) stuckSince = Math.min(since, stuckSince ?? since);
    return {
      ...none,
      record: { ...none.record, stuckSince },
      counts: { ...none.counts, ...this.#counts },
      entities: { ...this.#entities },
      faults: [...this.#faults.values()],
      blockedEntities: this.#blockedEntities,
      stuckEntities: this.#stuckEntities,
      waitingSince: this.#waiting.minKey()?.waitingSince,
      isIdle: this.#busy === 0,
      members: { ...this.#members },
    };
  }

  #countEntities(state: SequencerState, change: 1 | -1, { entities }: DestinationStatus): void {
    this.#entities[state] = (this.#entities[state] ?? 0) + change * (entities[state] as number);
  }

  #countFaults(group: DestinationStatus['faults'][number], change: 1 | -1): void {
    const key = `${group.kind} ${group.code}`;
    const count = (this.#faults.get(key)?.count ?? 0) + change * group.count;
    if (count === 0) this.#faults.delete(key);
    else this.#faults.set(key, { ...group, count });
  }
}
