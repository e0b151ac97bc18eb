import type { MessageState } from '../../../machines/message.js';
import { arrivalOf } from '../../model/id.js';
import type { MessageRecord } from '../../store/records.js';
import type { Backlog } from '../destination/backlog.js';
import type { Engine } from '../engine.js';

/** Which messages there were at one moment, and the state of each. */
export class Snapshot {
  readonly lastArrival: number;
  readonly #backlogs: Map<string, Backlog>;

  constructor({ ledger, destinations }: Engine) {
    this.lastArrival = ledger.counters.arrival;
    this.#backlogs = new Map(destinations.map(({ name, backlog }) => [name, backlog.snapshot()]));
  }

  backlogOf(destination: string): Backlog {
    return this.#backlogs.get(destination) as Backlog;
  }

  /** `undefined` for a message that came later. One that was in no backlog was already final. */
  stateOf({ id, destination, state }: MessageRecord): MessageState | undefined {
    const arrival = arrivalOf(id);
    return arrival > this.lastArrival ? undefined : (this.backlogOf(destination).stateOf(arrival) ?? state);
  }
}
