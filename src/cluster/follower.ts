import type { EngineListener } from '../engine/engine.js';
import type { Alert } from '../model/health.js';
import type { Transition } from '../model/message.js';
import type { News } from '../store/shared.js';

/** Tells a replica's listeners of every replica's transitions, in the order of the store's one stream. */
export class Follower {
  /** The last transition that they have been told of, or that none of them wanted. */
  seq = 0;
  readonly #listeners: readonly EngineListener[];

  constructor(listeners: readonly EngineListener[]) {
    this.#listeners = listeners;
  }

  /** What the next poll is to ask for. */
  get cursor(): number | undefined {
    return this.#isWanted ? this.seq : undefined;
  }

  get #isWanted(): boolean {
    return this.#listeners.some(({ wantsTransitions }) => wantsTransitions);
  }

  /** Takes a commit of this replica's, which ends with `lastSeq`. Returns false if others' come first, and need a poll. */
  hearOwn(transitions: readonly Transition[], lastSeq: number): boolean {
    if (this.#skipTo(lastSeq)) return true;
    const first = lastSeq - transitions.length + 1;
    if (first !== this.seq + 1) return false;
    // The runtime has numbered them by its own count.
    this.announce(transitions.map((transition, index) => ({ ...transition, seq: first + index })));
    return true;
  }

  /** Takes the news of a poll that had this cursor. Returns false if another poll has more to bring. */
  hear({ seq, transitions }: News, cursor: number | undefined): boolean {
    if (this.#skipTo(seq)) return true;
    if (cursor === undefined) return false;
    const firstKept = transitions[0]?.seq ?? seq + 1;
    if (firstKept > this.seq + 1) {
      this.seq = firstKept - 1;
      for (const listener of this.#listeners) listener.missed?.();
    }
    this.announce(transitions.filter((transition) => transition.seq > this.seq));
    return this.seq >= seq;
  }

  announce(transitions: readonly Transition[] = [], alerts: readonly Alert[] = []): void {
    this.seq = transitions.at(-1)?.seq ?? this.seq;
    // Every listener and reader is handed the same objects.
    for (const transition of transitions) Object.freeze(transition);
    for (const listener of this.#listeners) listener.committed?.(transitions, alerts);
  }

  /** Moves on to `seq` without telling anyone. Returns false, and stays, if a listener would miss a transition. */
  #skipTo(seq: number): boolean {
    if (seq > this.seq && this.#isWanted) return false;
    this.seq = Math.max(this.seq, seq);
    return true;
  }
}
