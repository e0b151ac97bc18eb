import { Budget } from '../base/budget.js';
import type { Needs } from '../base/needs.js';
import type { WorkingSet } from '../base/working-set.js';
import type { MessageActor, Owner } from '../message/message-actor.js';

/** What superseding needs of a sequencer. */
interface Entity extends Owner {
  oldestBefore(message: MessageActor): MessageActor | undefined;
  olderThan(message: MessageActor): Iterable<MessageActor>;
  review(): void;
}

/**
 * Supersedes what a complete message replaces. That can be a million patches, so a round takes only some of them.
 * Meanwhile nothing of the entity leaves, and the complete message cannot be cancelled, so recovery finds the rest.
 */
export class Supersessions<Message extends MessageActor<Entity>> {
  readonly #data: WorkingSet;
  readonly #stepsPerRound: number;
  /** The newest complete message of each entity that still has older ones. */
  readonly #unfinished = new Map<object, Message>();
  #budget: Budget;

  constructor(data: WorkingSet, stepsPerRound: number) {
    this.#data = data;
    this.#stepsPerRound = stepsPerRound;
    this.#budget = new Budget(stepsPerRound);
  }

  get isBehind(): boolean {
    return this.#unfinished.size > 0;
  }

  successorIn(sequencer: object): Message | undefined {
    return this.isBehind ? this.#unfinished.get(sequencer) : undefined;
  }

  /** The usual one message is replaced at once, however much else the round has replaced. */
  begin(successor: Message): void {
    const previous = this.successorIn(successor.sequencer);
    if (previous) successor.takeOverWait(previous);
    const oldest = successor.sequencer.oldestBefore(successor);
    if (!oldest && !previous) return;
    const needs = this.#data.newNeeds();
    this.postpone(successor);
    if (!oldest || this.#supersede(oldest, successor, needs)) this.#carryOn(successor, needs);
  }

  /** Leaves the work to the rounds. */
  postpone(successor: Message): void {
    this.#unfinished.set(successor.sequencer, successor);
  }

  startRound(): void {
    this.#budget = new Budget(this.#stepsPerRound);
  }

  /** Supersedes as much as is loaded and the round's budget allows, and asks for the records that come next. */
  proceed(needs: Needs): void {
    for (const successor of this.#unfinished.values()) {
      if (this.#budget.isSpent || needs.isFull) return;
      if (this.#carryOn(successor, needs)) successor.sequencer.review();
      else this.#lookAhead(successor, needs);
    }
  }

  /** Returns true once nothing older is left. */
  #carryOn(successor: Message, needs: Needs): boolean {
    const { sequencer } = successor;
    for (let oldest = sequencer.oldestBefore(successor); oldest; oldest = sequencer.oldestBefore(successor)) {
      if (this.#budget.isSpent || !this.#supersede(oldest, successor, needs)) return false;
      this.#budget.spend();
    }
    this.#unfinished.delete(sequencer);
    return true;
  }

  /** Returns false if it has to wait for a load. */
  #supersede(oldest: MessageActor, successor: Message, needs: Needs): boolean {
    return oldest.checkLoaded(needs) && oldest.send('supersede', undefined, { successor });
  }

  #lookAhead(successor: Message, needs: Needs): void {
    // Each step also needs the message that follows in line.
    let left = this.#budget.left + 1;
    for (const { arrival } of successor.sequencer.olderThan(successor)) {
      if (left-- === 0 || needs.isFull) return;
      needs.record(arrival);
    }
  }
}
