import type { SequencerState } from '../../../machines/sequencer.js';
import { FaultCounts } from '../../store/fault-counts.js';
import type { Sequencer } from '../entity/sequencer.js';

/** In any other state a sequencer has a message that is under way, or will be. */
const RESTING: readonly SequencerState[] = ['idle', 'blocked', 'overrunning'];

/** Running totals of one destination, kept so that no query has to walk a backlog. */
export class Tallies {
  /** Entities in each state but `idle`. */
  readonly entities = new Map<SequencerState, number>();
  /** The entities that a faulted message holds, the earliest first. */
  readonly blocked = new Set<Sequencer>();
  readonly faults = new FaultCounts();
  /** Pending messages that are not due yet. */
  delayed = 0;
  readonly #overrunning = new Set<Sequencer>();
  /** The sequencers that are not resting, those of messages without an entity included. */
  #working = 0;

  /** Whether nothing is left but dead letters and what is stuck behind them. */
  get isIdle(): boolean {
    if (this.#working > 0 || this.delayed > 0) return false;
    for (const { head, hasFollowers } of this.#overrunning)
      if (hasFollowers || (head && head.state !== 'faulted')) return false;
    return true;
  }

  /** To be called before the sequencer's state changes. */
  moveSequencer(sequencer: Sequencer, to: SequencerState): void {
    const from = sequencer.state;
    if (from === to) return;
    this.#working += Number(RESTING.includes(from)) - Number(RESTING.includes(to));
    if (sequencer.entity === undefined) return;
    if (from !== 'idle') this.entities.set(from, (this.entities.get(from) ?? 0) - 1);
    if (to !== 'idle') this.entities.set(to, (this.entities.get(to) ?? 0) + 1);
    this.#setOf(from)?.delete(sequencer);
    this.#setOf(to)?.add(sequencer);
  }

  #setOf(state: SequencerState): Set<Sequencer> | undefined {
    if (state === 'blocked') return this.blocked;
    return state === 'overrunning' ? this.#overrunning : undefined;
  }
}
