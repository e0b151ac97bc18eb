import type { MessageState } from '../../../machines/message.js';
import type { Span } from '../../store/level/archive.js';
import { numberMap, type SortedMap } from '../base/sorted.js';
import type { MessageActor } from '../message/message-actor.js';

/** Pending messages that are not due yet are kept apart, since they are not waiting on anything. */
type Shelf = MessageState | 'delayed';

/** One destination's messages that are not final, by state and arrival. */
export class Backlog {
  readonly #shelves = new Map<Shelf, SortedMap<number, MessageActor>>();

  get size(): number {
    return [...this.#shelves.values()].reduce((sum, shelf) => sum + shelf.size, 0);
  }

  get sending(): SortedMap<number, MessageActor> {
    return this.#shelf('sending');
  }

  /** The messages as they are now. It costs nothing to make: the trees share their nodes until one changes. */
  snapshot(): Backlog {
    const copy = new Backlog();
    for (const [name, shelf] of this.#shelves) copy.#shelves.set(name, shelf.clone());
    return copy;
  }

  add(message: MessageActor): void {
    this.#shelf(message.isDelayed ? 'delayed' : message.state).set(message.arrival, message);
  }

  /** To be called before the message's state or delay changes. */
  remove(message: MessageActor): void {
    this.#shelf(message.isDelayed ? 'delayed' : message.state).delete(message.arrival);
  }

  find(arrival: number): MessageActor | undefined {
    for (const shelf of this.#shelves.values()) {
      const message = shelf.get(arrival);
      if (message) return message;
    }
    return undefined;
  }

  /** In a snapshot, the state that the message had then. */
  stateOf(arrival: number): MessageState | undefined {
    for (const [name, shelf] of this.#shelves)
      if (shelf.has(arrival)) return name === 'delayed' ? 'pending' : name;
    return undefined;
  }

  count(state: MessageState): number {
    return this.#shelvesOf(state).reduce((sum, shelf) => sum + shelf.size, 0);
  }

  /** The first `span.limit` arrival numbers of the span at least, in no particular order. */
  arrivals(state: MessageState, { after, before, newestFirst, limit }: Span): number[] {
    return this.#shelvesOf(state).flatMap((shelf) => {
      const found: number[] = [];
      for (const [arrival] of newestFirst ? shelf.entriesReversed(before - 1) : shelf.entries(after + 1)) {
        if (arrival <= after || arrival >= before || found.push(arrival) === limit) break;
      }
      return found;
    });
  }

  /** Whether nothing is left but dead letters and what is stuck behind them. */
  isIdle(): boolean {
    if ((['sending', 'awaiting', 'delayed'] as const).some((shelf) => this.#shelf(shelf).size > 0))
      return false;
    for (const state of ['retrying', 'pending'] as const) {
      for (const message of this.#shelf(state).values())
        if (message.sequencer.state !== 'blocked') return false;
    }
    return true;
  }

  #shelvesOf(state: MessageState): SortedMap<number, MessageActor>[] {
    return state === 'pending' ? [this.#shelf(state), this.#shelf('delayed')] : [this.#shelf(state)];
  }

  #shelf(name: Shelf): SortedMap<number, MessageActor> {
    let shelf = this.#shelves.get(name);
    if (!shelf) {
      shelf = numberMap();
      this.#shelves.set(name, shelf);
    }
    return shelf;
  }
}
