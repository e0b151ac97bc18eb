import { type MessageState, messageStates } from '../../../machines/message.js';
import { sortedSet } from '../base/sorted.js';
import type { Message } from '../entity/sequencer.js';

/** One destination's messages that are not final. */
export class Backlog {
  /** By state. The destination keeps them, since it hears of each transition. */
  readonly counts = Object.fromEntries(messageStates.map((state) => [state, 0])) as Record<
    MessageState,
    number
  >;
  readonly #messages = sortedSet<{ readonly arrival: number }>((a, b) => a.arrival - b.arrival);

  get size(): number {
    return this.#messages.size;
  }

  get isEmpty(): boolean {
    return this.size === 0;
  }

  add(message: Message): void {
    this.#messages.set(message, undefined);
  }

  remove(message: Message): void {
    this.#messages.delete(message);
  }

  find(arrival: number): Message | undefined {
    const [message] = this.#messages.getPairOrNextHigher({ arrival }) ?? [];
    return message?.arrival === arrival ? (message as Message) : undefined;
  }

  /** The arrival numbers of the messages that are in one of these states, in order. */
  arrivalsIn(states: readonly MessageState[]): number[] {
    const arrivals: number[] = [];
    if (states.every((state) => this.counts[state] === 0)) return arrivals;
    this.#messages.forEachPair((message) => {
      if (states.includes((message as Message).state)) arrivals.push(message.arrival);
    });
    return arrivals;
  }

  /** Returns a function that tells whether a message is here now. It is free: the trees share nodes until one changes. */
  snapshot(): (arrival: number) => boolean {
    const messages = this.#messages.clone();
    return (arrival) => messages.has({ arrival });
  }
}
