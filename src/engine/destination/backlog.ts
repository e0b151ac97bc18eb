import type { MessageState } from '../../../machines/message.js';
import { numberMap, type SortedMap } from '../base/sorted.js';
import type { Message } from '../entity/sequencer.js';

/** One destination's messages that are not final, by state and arrival. */
export class Backlog {
  readonly #byState = new Map<MessageState, SortedMap<number, Message>>();

  /** The messages as they are now. It costs nothing to make: the trees share their nodes until one changes. */
  snapshot(): Backlog {
    const copy = new Backlog();
    for (const [state, messages] of this.#byState)
      if (!messages.isEmpty) copy.#byState.set(state, messages.clone());
    return copy;
  }

  add(message: Message): void {
    const messages = this.#byState.get(message.state) ?? numberMap();
    this.#byState.set(message.state, messages);
    messages.set(message.arrival, message);
  }

  /** To be called before the message's state changes. */
  remove(message: Message): void {
    this.#byState.get(message.state)?.delete(message.arrival);
  }

  find(arrival: number): Message | undefined {
    const state = this.stateOf(arrival);
    return state && this.#byState.get(state)?.get(arrival);
  }

  /** In a snapshot, the state that the message had then. */
  stateOf(arrival: number): MessageState | undefined {
    for (const [state, messages] of this.#byState) if (messages.has(arrival)) return state;
    return undefined;
  }

  count(state: MessageState): number {
    return this.#byState.get(state)?.size ?? 0;
  }

  /** The arrival numbers of the messages in a state, in order. */
  arrivals(state: MessageState): number[] {
    return this.#byState.get(state)?.keysArray() ?? [];
  }
}
