import { withoutContext } from '../../model/context.js';
import { reasonOf } from '../../model/errors.js';
import type { AttemptControl, Delivery, Outcome, Transport } from '../../transports/transport.js';
import type { Needs } from '../base/needs.js';
import type { Sleeper } from '../base/scheduler.js';
import type { DestinationCore } from './destination-core.js';

const CLOSED = { code: 'closed', reason: 'The broker closed during the attempt.' };
const LEASE_LAPSED = { code: 'lease_lapsed', reason: "The replica's lease lapsed before the request left." };

/** An attempt, as the request that carries it sees it. */
export interface CarriedAttempt {
  readonly hasEnded: boolean;
  delivery(body: Uint8Array): Delivery;
  mayRepeat(): boolean;
  /** Asks for all that ending the attempt will touch, and returns whether that is loaded. */
  checkLoaded(needs: Needs): boolean;
  /** The transport has given its outcome. */
  answer(outcome: Outcome): void;
  timeOut(outcome: Outcome): void;
  /** It has been cut off for a reason that says nothing of the receiver. */
  interrupt(outcome: Outcome): void;
}

/** The dispatcher, as a request sees it. */
export interface Slots {
  release(request: OutboundRequest): void;
  refill(): void;
}

/**
 * One call of a transport. It has the slot, the timeout and the abort, while each message in it has an attempt.
 * Every request is a batch of one message.
 */
export class OutboundRequest implements AttemptControl, Sleeper {
  readonly attempts: CarriedAttempt[] = [];
  /** The size of its bodies. */
  readonly bytes: number;
  readonly order: number;
  /** Its deadline. */
  wakeAt: number | undefined = undefined;
  /** Its neighbours among the requests that take up a slot. */
  previous: OutboundRequest | undefined = undefined;
  next: OutboundRequest | undefined = undefined;
  /** Whether the receiver may have seen it. */
  hasLeft = false;
  /** Whether the transport has given its outcome. That may still wait for a load. */
  hasReturned = false;
  /** Called then, even if the engine has been restarted meanwhile. */
  onReturn: (() => void) | undefined;
  readonly #destination: DestinationCore;
  readonly #slots: Slots;
  #timeoutMs = 0;
  /** The status is in. An abort then makes the transport end with what it has, and that outcome counts. */
  #isAnswered = false;
  #abortReason: Error | undefined;
  #controller: AbortController | undefined;
  #abortListener: (() => void) | undefined;

  constructor(destination: DestinationCore, slots: Slots, bytes: number) {
    this.#destination = destination;
    this.#slots = slots;
    this.bytes = bytes;
    this.order = destination.context.scheduler.waits.nextOrder();
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  get aborted(): boolean {
    return this.#abortReason !== undefined;
  }

  /** Whether all of its attempts have ended. */
  get hasEnded(): boolean {
    return this.attempts.every(({ hasEnded }) => hasEnded);
  }

  onAbort(listener: () => void): void {
    this.#abortListener = listener;
  }

  /** Fetching a token or connecting can take long enough for the lease to lapse. */
  leaving(): void {
    if (this.aborted) return;
    if (this.#destination.context.placement?.lease.isHeld !== false) {
      this.hasLeft = true;
      return;
    }
    this.abort(new DOMException(LEASE_LAPSED.reason, 'AbortError'));
    this.interrupt(LEASE_LAPSED);
  }

  answered(): void {
    this.#isAnswered = true;
  }

  mayRepeat(): boolean {
    return this.attempts.every((attempt) => attempt.mayRepeat());
  }

  /** To be called only once its message's `sending`, or the note that it may leave, is on disk. */
  launch(body: Uint8Array): void {
    if (this.aborted) return;
    const { context, settings } = this.#destination;
    const lease = context.placement?.lease;
    if (lease?.isHeld === false) {
      void lease.renewed().then(() => this.launch(body));
      return;
    }
    this.#timeoutMs = settings.timeoutMs;
    context.scheduler.setDeadline(this, context.steady.now() + settings.timeoutMs);
    withoutContext(() => this.#call(body)).then(
      (outcome) => this.#return(outcome),
      (error) => this.#return({ kind: this.#kindIfCutOff, code: 'transport_error', reason: reasonOf(error) }),
    );
  }

  /** One of its attempts has ended. The slot is free once all have. */
  noteEnd(): void {
    if (this.hasEnded) this.#slots.release(this);
  }

  canWake(needs: Needs): boolean {
    const { misses } = needs;
    for (const attempt of this.attempts) attempt.checkLoaded(needs);
    return needs.misses === misses;
  }

  /** The deadline has come. */
  wake(): void {
    const outcome = this.cutOff('timeout', `The attempt did not end within ${this.#timeoutMs} ms.`);
    for (const attempt of this.#unanswered()) attempt.timeOut(outcome);
  }

  /** Cuts the request off, for a reason that says nothing of the receiver. */
  interrupt({ code, reason } = CLOSED): void {
    this.#whenLoaded(() => {
      const outcome = this.cutOff(code, reason);
      for (const attempt of this.#unanswered()) attempt.interrupt(outcome);
    });
  }

  /** Stops the request, and returns the outcome that this leaves its attempts with. */
  cutOff(code: string, reason: string): Outcome {
    this.#clearDeadline();
    this.abort(new DOMException(reason, code === 'timeout' ? 'TimeoutError' : 'AbortError'));
    return { kind: this.#kindIfCutOff, code, reason, mayBeRunning: this.hasLeft };
  }

  /** Stops the request, and decides nothing. */
  abort(reason: Error): void {
    this.#abortReason = reason;
    // Listeners are users' code, which must not run in the middle of a decision.
    queueMicrotask(() =>
      withoutContext(() => {
        this.#abortListener?.();
        this.#controller?.abort(reason);
      }),
    );
  }

  get #kindIfCutOff(): Outcome['kind'] {
    return this.hasLeft ? 'unknown' : 'transient';
  }

  #call(body: Uint8Array): Promise<Outcome> {
    try {
      const delivery = (this.attempts[0] as CarriedAttempt).delivery(body);
      return (this.#destination.transport as Transport).attempt(delivery, this);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #return(outcome: Outcome): void {
    this.hasReturned = true;
    // Through its listener the request would keep all of the transport's objects alive.
    this.#abortListener = undefined;
    this.#clearDeadline();
    this.#whenLoaded(() => {
      for (const attempt of this.attempts) attempt.answer(outcome);
      this.#slots.refill();
    });
    this.onReturn?.();
  }

  /** The attempts for which no outcome of the transport is on its way. */
  #unanswered(): CarriedAttempt[] {
    return this.#isAnswered || this.hasReturned ? [] : this.attempts.filter(({ hasEnded }) => !hasEnded);
  }

  #whenLoaded(decide: () => void): void {
    this.#destination.context.handle({ declare: (needs) => this.canWake(needs), decide });
  }

  #clearDeadline(): void {
    this.#destination.context.scheduler.waits.set(this, undefined);
  }
}
