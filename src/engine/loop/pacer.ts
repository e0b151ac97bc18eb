import type { Clock } from '../../time/clock.js';
import type { PendingPermits } from '../destination/permits.js';

/** How long a round lets delivery catch up at most. Acknowledgements wait for it. */
const KEEP_UP_MS = 50;

/** The runtime, as its pacer sees it. */
interface Paced {
  readonly clock: Clock;
  readonly requestsEnded: number;
  readonly busy: Iterable<{ readonly isFlooded: boolean }>;
}

/** Shares the main thread between senders and delivery. It affects only the timing of work, never its result. */
export class Pacer {
  readonly #runtime: Paced;
  /** `requestsEnded` will be this once delivery has kept up with the last commit's new messages. */
  #keptUpAt = 0;
  #withheld: PendingPermits | undefined;

  constructor(runtime: Paced) {
    this.#runtime = runtime;
  }

  /**
   * Senders would outrun delivery, and each message would be evicted and read again. So a round waits for as many
   * requests as the last one let in, but only while every turn of the event loop ends one.
   */
  async letDeliveryKeepUp(): Promise<void> {
    const runtime = this.#runtime;
    const until = runtime.clock.monotonic() + KEEP_UP_MS;
    let endedBefore = -1;
    while (endedBefore < runtime.requestsEnded && runtime.requestsEnded < this.#keptUpAt) {
      if (!this.#isFlooded() || runtime.clock.monotonic() > until) return;
      endedBefore = runtime.requestsEnded;
      await runtime.clock.nextTurn();
    }
  }

  /** Delivery also makes up for what it had fallen behind, but by no more than as much again. */
  noteSealed(added: number): void {
    const { requestsEnded } = this.#runtime;
    const behind = Math.max(0, this.#keptUpAt - requestsEnded);
    this.#keptUpAt = requestsEnded + added + Math.min(added, behind);
  }

  /**
   * Senders that a commit acknowledges mostly send again, and the main thread would then idle through their sync. So its
   * noted messages wait, and leave during that sync. Returns true if they do, and another round then has to follow.
   */
  withholdNotes(permits: PendingPermits, added: number): boolean {
    if (added > 0 && permits.hasNotes) this.#withheld = permits;
    else permits.releaseNotes();
    return this.#withheld !== undefined;
  }

  /** To be called once the next commit has been handed to the store, which gets this turn to start writing it. */
  releaseWithheld(): Promise<void> | undefined {
    const permits = this.#withheld;
    this.#withheld = undefined;
    return permits && this.#runtime.clock.nextTurn().then(() => permits.releaseNotes());
  }

  #isFlooded(): boolean {
    for (const destination of this.#runtime.busy) if (destination.isFlooded) return true;
    return false;
  }
}
