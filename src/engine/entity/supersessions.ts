import type { Budget } from '../base/budget.js';
import type { MessageActor } from '../message/message-actor.js';
import type { Sequencer } from './sequencer.js';

/**
 * Supersedes what a complete message replaces. That can be a million patches, so a round takes only some of them.
 * Meanwhile nothing of the entity leaves, and the complete message cannot be cancelled, so recovery finds the rest.
 */
export class Supersessions {
  readonly #newBudget: () => Budget;
  /** The newest complete message of each entity that still has older ones. */
  readonly #unfinished = new Map<Sequencer, MessageActor>();
  #budget: Budget;

  constructor(newBudget: () => Budget) {
    this.#newBudget = newBudget;
    this.#budget = newBudget();
  }

  get isBehind(): boolean {
    return this.#unfinished.size > 0;
  }

  successorIn(sequencer: Sequencer): MessageActor | undefined {
    return this.isBehind ? this.#unfinished.get(sequencer) : undefined;
  }

  /** The usual one message is replaced at once, however much else the round has replaced. */
  begin(successor: MessageActor): void {
    const previous = this.successorIn(successor.sequencer);
    if (previous) successor.takeOverWait(previous);
    this.#supersedeOldest(successor);
    this.#carryOn(successor);
  }

  /** Leaves all of the work to later rounds. */
  postpone(successor: MessageActor): void {
    this.#unfinished.set(successor.sequencer, successor);
  }

  nextRound(): void {
    this.#budget = this.#newBudget();
    for (const successor of this.#unfinished.values()) {
      if (this.#budget.isSpent) return;
      this.#carryOn(successor);
      successor.sequencer.review();
    }
  }

  #carryOn(successor: MessageActor): void {
    const { sequencer } = successor;
    while (sequencer.oldestBefore(successor)) {
      if (this.#budget.isSpent) {
        this.postpone(successor);
        return;
      }
      this.#budget.spend(() => this.#supersedeOldest(successor));
    }
    this.#unfinished.delete(sequencer);
  }

  #supersedeOldest(successor: MessageActor): void {
    successor.sequencer.oldestBefore(successor)?.send('supersede', undefined, { successor });
  }
}
