import { ownName } from '../../model/member.js';
import { isSettled } from '../../model/message.js';
import { causeOf, FaultCounts } from '../fault-counts.js';
import type { DestinationRecord, MessageRecord } from '../records.js';
import { mergeStatuses } from '../statuses.js';
import type { DestinationStatus } from '../store.js';
import type { Page } from './snapshot.js';

/**
 * Sums up each destination from a copy's pages. A shared store shows these statuses until an owner has published its
 * own, and without them a backlog would pass for idle. Only an owner can tell the states of entities.
 */
export class FirstStatuses {
  readonly #statuses = new Map<string, DestinationStatus>();
  readonly #faults = new Map<string, FaultCounts>();
  readonly #groups: ReadonlySet<string>;

  constructor(groups: ReadonlySet<string>) {
    this.#groups = groups;
  }

  add({ messages = [], marks = [], destinations = [] }: Page): void {
    for (const [{ destination }] of marks) this.#of(ownName(destination, this.#groups));
    for (const { record } of messages) this.#count(record);
    for (const record of destinations) this.#of(record.name).record = record;
  }

  /** Each has its destination's whole record. */
  all(areAllPaused: boolean): DestinationStatus[] {
    return [...this.#statuses].map(([name, status]) => {
      const record: DestinationRecord = { ...status.record, paused: areAllPaused || status.record.paused };
      const state = record.paused ? 'paused' : 'healthy';
      return { ...status, record, state, faults: this.#faults.get(name)?.groups ?? [] };
    });
  }

  #count(record: MessageRecord): void {
    const { state } = record;
    const destination = ownName(record.destination, this.#groups);
    const status = this.#of(destination);
    status.counts[state]++;
    status.isIdle &&= isSettled(state);
    const cause = state === 'faulted' && causeOf(record);
    if (!cause) return;
    const faults = this.#faults.get(destination) ?? new FaultCounts();
    faults.add(cause, 1);
    this.#faults.set(destination, faults);
  }

  #of(name: string): DestinationStatus {
    const status = this.#statuses.get(name) ?? mergeStatuses(name, []);
    this.#statuses.set(name, status);
    return status;
  }
}
