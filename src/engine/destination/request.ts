import { withoutContext } from '../../model/context.js';
import { reasonOf } from '../../model/errors.js';
import type { ClockReading, MessageRecord } from '../../store/records.js';
import { RequestTrace } from '../../tracing/request-trace.js';
import { findTracer } from '../../tracing/tracer.js';
import type { AttemptControl, Delivery, Outcome, Transport } from '../../transports/transport.js';
import type { Needs } from '../base/needs.js';
import type { Sleeper } from '../base/scheduler.js';
import type { Verdict } from '../message/retry.js';
import type { DestinationCore } from './destination-core.js';

const CLOSED = { code: 'closed', reason: 'The broker closed during the attempt.' };
const LEASE_LAPSED = { code: 'lease_lapsed', reason: "The replica's lease lapsed before the request left." };

/** An attempt, as the request that carries it sees it. */
export interface CarriedAttempt {
  readonly record: MessageRecord;
  readonly hasEnded: boolean;
  /** Called when the transport gives its outcome, even if the engine has been restarted meanwhile. */
  readonly onReturn: (() => void) | undefined;
  delivery(body: Uint8Array): Delivery;
  mayRepeat(): boolean;
  /** Asks for all that ending the attempt will touch, and returns whether that is loaded. */
  checkLoaded(needs: Needs): boolean;
  /** The transport has given its outcome. */
  answer(outcome: Outcome): void;
  timeOut(outcome: Outcome): void;
  /** It has been cut off for a reason that says nothing of the receiver. */
  interrupt(outcome: Outcome): void;
  /** Its message was cancelled while the request went on, and that request is over now. */
  letGo(mayBeRunning: boolean): void;
}

/** How a message goes on after its batch has failed. */
export interface Sequel {
  /** The id of the batch that it has to go in next. Without one it can go in any. */
  batch: string | undefined;
  /** The failure may be another message's, so this one is tried again and has spent no attempt. */
  isSpared?: boolean;
  /** Replaces its backoff. */
  waitMs?: number;
}

/** The dispatcher, as a request sees it. */
export interface Slots {
  release(request: OutboundRequest): void;
  refill(): void;
}

/**
 * One call of a transport. It has the slot, the timeout and the abort, while each message in it has an attempt.
 * This one carries a single message, and a `BatchRequest` several.
 */
export class OutboundRequest implements AttemptControl, Sleeper {
  readonly attempts: CarriedAttempt[] = [];
  /** The size of its bodies. */
  bytes = 0;
  /** What it holds of the outflow: its bodies, and the reply that is expected. */
  heldBytes = 0;
  /** The size of the replies that have come. */
  replyBytes = 0;
  readonly order: number;
  /** Its deadline. */
  wakeAt: number | undefined = undefined;
  /** Its neighbours among the requests that take up a slot. */
  previous: OutboundRequest | undefined = undefined;
  next: OutboundRequest | undefined = undefined;
  /** Whether the receiver may have seen it. */
  hasLeft = false;
  /** Whether its permit was a note that it may leave. */
  leftOnNote = false;
  /** Whether the transport has given its outcome. That may still wait for a load. */
  hasReturned = false;
  /** Absent until it is launched, and unless the app has an OpenTelemetry SDK. */
  trace: RequestTrace | undefined = undefined;
  protected readonly destination: DestinationCore;
  readonly #slots: Slots;
  #timeoutMs = 0;
  /** The status is in. An abort then makes the transport end with what it has, and that outcome counts. */
  #isAnswered = false;
  #abortReason: Error | undefined;
  #controller: AbortController | undefined;
  #abortListener: (() => void) | undefined;

  constructor(destination: DestinationCore, slots: Slots) {
    this.destination = destination;
    this.#slots = slots;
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

  protected get isBatch(): boolean {
    return false;
  }

  /** Whether several messages have had one outcome, which then says nothing about any one of them. */
  get sharesOutcome(): boolean {
    return false;
  }

  /** What the breaker counts its failure against: its first message's entity, or else that message's arrival number. */
  get subject(): string | number {
    const { entity, arrival } = (this.attempts[0] as CarriedAttempt).record;
    return entity ?? arrival;
  }

  carry(attempt: CarriedAttempt): void {
    this.attempts.push(attempt);
    this.bytes += attempt.record.size;
  }

  /** The time from which the waits after its failure count. */
  now(): ClockReading {
    return this.destination.context.steady.read();
  }

  jitter(): number {
    return this.destination.context.clock.random();
  }

  /** A message is to take no further part in it. Returns the outcome that this leaves its attempt with. */
  withdraw(_attempt: CarriedAttempt, code: string, reason: string): Outcome {
    return this.cutOff(code, reason);
  }

  /** Whether it has left with this attempt's message, and goes on although that has been withdrawn. */
  goesOnWith(_attempt: CarriedAttempt): boolean {
    return false;
  }

  sequel(_attempt: CarriedAttempt, _outcome: Outcome, _verdict: Verdict): Sequel | undefined {
    return undefined;
  }

  onAbort(listener: () => void): void {
    this.#abortListener = listener;
  }

  /** Fetching a token or connecting can take long enough for the lease to lapse. */
  leaving(): void {
    if (this.aborted) return;
    if (this.destination.context.placement?.lease.isHeld !== false) {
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

  /** To be called only once each message's `sending`, or the note that it may leave, is on disk. */
  launch(bodies: Uint8Array[]): void {
    if (this.aborted) return;
    const { context, settings } = this.destination;
    const lease = context.placement?.lease;
    if (lease?.isHeld === false) {
      void lease.renewed().then(() => this.launch(bodies));
      return;
    }
    this.#timeoutMs = settings.timeoutMs;
    context.scheduler.setDeadline(this, context.steady.now() + settings.timeoutMs);
    withoutContext(() => this.#tryToCall(bodies)).then(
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
    this.whenLoaded(() => {
      const outcome = this.cutOff(code, reason);
      for (const attempt of this.#unanswered()) attempt.interrupt(outcome);
    });
  }

  /** Stops the request, and returns the outcome that this leaves its attempts with. */
  cutOff(code: string, reason: string): Outcome {
    this.#clearDeadline();
    this.abort(new DOMException(reason, code === 'timeout' ? 'TimeoutError' : 'AbortError'));
    return this.outcomeIfCutOff(code, reason);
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

  protected outcomeIfCutOff(code: string, reason: string): Outcome {
    return { kind: this.#kindIfCutOff, code, reason, mayBeRunning: this.hasLeft };
  }

  protected call([body]: Uint8Array[]): Promise<Outcome | Outcome[]> {
    const delivery = (this.attempts[0] as CarriedAttempt).delivery(body as Uint8Array);
    return (this.destination.transport as Transport).attempt(delivery, this);
  }

  /** Ends its attempts with what the transport has given. */
  protected conclude(outcome: Outcome | Outcome[]): void {
    this.attempts[0]?.answer(outcome as Outcome);
  }

  #tryToCall(bodies: Uint8Array[]): Promise<Outcome | Outcome[]> {
    try {
      this.trace = this.#startTrace();
      return this.trace ? this.trace.run(() => this.call(bodies)) : this.call(bodies);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #startTrace(): RequestTrace | undefined {
    const tracer = findTracer();
    if (!tracer) return undefined;
    const records = this.attempts.filter(({ hasEnded }) => !hasEnded).map(({ record }) => record);
    const { name, ownName } = this.destination;
    return new RequestTrace(tracer, records, name === ownName ? undefined : ownName, this.isBatch);
  }

  #return(outcome: Outcome | Outcome[]): void {
    this.hasReturned = true;
    this.replyBytes = replyBytesOf(outcome);
    // Through its listener the request would keep all of the transport's objects alive.
    this.#abortListener = undefined;
    this.#clearDeadline();
    this.whenLoaded(() => {
      this.conclude(outcome);
      this.#slots.refill();
    });
    for (const attempt of this.attempts) attempt.onReturn?.();
  }

  /** The attempts for which no outcome of the transport is on its way. */
  #unanswered(): CarriedAttempt[] {
    return this.#isAnswered || this.hasReturned ? [] : this.attempts.filter(({ hasEnded }) => !hasEnded);
  }

  protected whenLoaded(decide: () => void): void {
    this.destination.context.handle({ declare: (needs) => this.canWake(needs), decide });
  }

  #clearDeadline(): void {
    this.destination.context.scheduler.waits.set(this, undefined);
  }
}

function replyBytesOf(outcome: Outcome | Outcome[]): number {
  if (Array.isArray(outcome)) return outcome.reduce((sum, each) => sum + replyBytesOf(each), 0);
  const { reply } = outcome;
  return reply ? reply.attachments.reduce((sum, { bytes }) => sum + bytes.length, reply.bytes.length) : 0;
}
