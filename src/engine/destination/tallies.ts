import type { SequencerState } from '../../../machines/sequencer.js';
import type { Fault } from '../../model/message.js';
import type { FaultGroup } from '../../model/overview.js';
import type { Sequencer } from '../entity/sequencer.js';

/** Running totals of one destination, kept so that no dashboard has to walk a backlog. */
export class Tallies {
  /** Entities in each state but `idle`. */
  readonly sequencers = new Map<SequencerState, number>();
  readonly blocked = new Set<Sequencer>();
  readonly faults = new Map<string, Omit<FaultGroup, 'destination'>>();

  moveSequencer(sequencer: Sequencer, from: SequencerState, to: SequencerState): void {
    if (from === to || sequencer.entity === undefined) return;
    if (from !== 'idle') this.sequencers.set(from, (this.sequencers.get(from) ?? 0) - 1);
    if (to !== 'idle') this.sequencers.set(to, (this.sequencers.get(to) ?? 0) + 1);
    if (from === 'blocked') this.blocked.delete(sequencer);
    if (to === 'blocked') this.blocked.add(sequencer);
  }

  countFault({ kind, code = '' }: Fault, change: 1 | -1): void {
    const key = `${kind} ${code}`;
    const count = (this.faults.get(key)?.count ?? 0) + change;
    if (count === 0) this.faults.delete(key);
    else this.faults.set(key, { kind, code, count });
  }
}
