import { withOpenRequest } from '../../store/marks.js';
import type { MarksRecord, MessageRecord } from '../../store/records.js';
import { redactOutcome } from '../../transports/redact.js';
import type { Delivery, Outcome } from '../../transports/transport.js';
import type { Needs } from '../base/needs.js';
import type { HoldingAttempt, Message } from '../entity/sequencer.js';
import { CRASHED } from '../message/faults.js';
import { attemptsSpent, backoffMs, type Ending, judge, retryFacts, type Verdict } from '../message/retry.js';
import { traceEnd } from '../message/trace.js';
import { deliveryOf } from './delivery.js';
import type { DestinationCore } from './destination-core.js';
import type { Health } from './health.js';
import type { CarriedAttempt, OutboundRequest } from './request.js';

type AttemptHost = DestinationCore & { readonly health: Health };

/** One message's share of a request: it turns the way in which that ends into the message's next event. */
export class RunningAttempt implements HoldingAttempt, CarriedAttempt {
  readonly request: OutboundRequest;
  readonly message: Message;
  readonly record: MessageRecord;
  /** What the entity's marks return to if the attempt is certainly not applied. */
  readonly marksBefore: MarksRecord | undefined;
  /** The last transition before it left. */
  readonly seq: number;
  hasEnded = false;
  onReturn: (() => void) | undefined = undefined;
  readonly #destination: AttemptHost;
  /** In steady time. */
  readonly #startedAt: number;

  constructor(
    destination: AttemptHost,
    request: OutboundRequest,
    message: Message,
    record: MessageRecord,
    marksBefore: MarksRecord | undefined,
  ) {
    this.#destination = destination;
    this.request = request;
    this.message = message;
    this.record = record;
    this.marksBefore = marksBefore;
    this.seq = destination.context.data.counters.seq;
    this.#startedAt = destination.context.steady.now();
    request.carry(this);
  }

  delivery(body: Uint8Array): Delivery {
    const { name, ownName } = this.#destination;
    return deliveryOf(this.record, body, this.message.sequencer, name !== ownName);
  }

  mayRepeat(): boolean {
    return !retryFacts(this.record, this.#destination).unrepeatable;
  }

  checkLoaded(needs: Needs): boolean {
    const { sequencer } = this.message;
    return sequencer.attempt !== this || sequencer.checkLoaded(needs);
  }

  answer(outcome: Outcome): void {
    const { sequencer } = this.message;
    if (this.hasEnded) {
      // It still holds its entity only if it is a handler that overran.
      if (sequencer.attempt === this) sequencer.release();
      return;
    }
    const secret = this.record.correlation?.secret;
    const redacted = secret ? redactOutcome(outcome, [secret]) : outcome;
    this.#end(redacted, this.#destination.health.learn(this, redacted, this.#judge(redacted)));
  }

  timeOut(cutOff: Outcome): void {
    const outcome: Outcome = { ...cutOff, basis: 'error' };
    const overran = this.#destination.isLocal && this.record.entity !== undefined;
    this.#end(outcome, this.#destination.health.learn(this, outcome, { ...this.#judge(outcome), overran }));
  }

  interrupt(outcome: Outcome): void {
    this.#end(outcome, this.#judge(outcome));
  }

  /** The attempt was under way when the last process died. */
  recover(): void {
    this.interrupt(this.request.cutOff(CRASHED.code, CRASHED.error));
  }

  /** The message is being cancelled, so the outcome matters only to the trace and the entity. */
  cancel(): Ending {
    const { request, message, record } = this;
    const outcome = request.withdraw(this, 'cancelled', 'The message was cancelled during the attempt.');
    const verdict = this.#judge(outcome);
    this.#trace(outcome, verdict);
    if (!request.goesOnWith(this)) return verdict;
    message.sequencer.marks = withOpenRequest(message.sequencer.marks, record.arrival);
    return { ...verdict, overran: true };
  }

  letGo(mayBeRunning: boolean): void {
    const { sequencer } = this.message;
    if (sequencer.attempt !== this) return;
    sequencer.marks = { ...sequencer.marks, settling: this.marksBefore?.settling };
    if (mayBeRunning) sequencer.holdOthers(this.record);
    sequencer.release();
  }

  /** A callback has come before the answer. A request that has left may end by itself, or at its deadline. */
  yieldToCallback(): void {
    if (!this.request.hasLeft) {
      this.#trace(this.request.withdraw(this, 'called_back', 'A callback came before the request left.'));
      return;
    }
    // The callback may be about an earlier request, and then says nothing of this one.
    const repeat = {
      kind: 'unknown',
      code: 'called_back',
      reason: 'A callback came during a repeat.',
    } as const;
    this.#trace(this.record.correlation?.open ? repeat : { kind: 'success' });
    this.#destination.health.noteSuccess(this);
  }

  #judge(outcome: Outcome): Verdict {
    return judge(outcome, this.record, this.#destination.settings.retry, this.request.now());
  }

  #end(outcome: Outcome, ending: Verdict): void {
    const { message, record } = this;
    const { context, settings } = this.#destination;
    this.#trace(outcome, ending);

    if (ending.kind === 'success') {
      record.batch = undefined;
      context.data.setReply(record, outcome.reply);
      const isCallbackDue = outcome.provisional && record.correlation && settings.callback;
      message.send(isCallbackDue ? 'acknowledge' : 'succeed', undefined, { ending });
      return;
    }
    const stale = message.sequencer.isObsolete(message);
    const sequel = this.request.sequel(this, outcome, ending);
    if (sequel) record.batch = sequel.batch;
    if (sequel?.isSpared) record.deferrals = (record.deferrals ?? 0) + 1;
    const retry = ending.retry || sequel?.isSpared;
    if (!retry && ending.kind !== 'unknown') {
      context.data.setReply(record, outcome.reply);
      const unsent = !this.request.hasLeft;
      message.send('reject', { stale }, { ending, outcome: { ...outcome, unsent } });
      return;
    }
    const now = this.request.now().steady;
    const waitMs = sequel?.waitMs ?? outcome.retryInMs ?? this.#backoffMs();
    const inMs = Math.max(waitMs, (ending.retryAfter ?? 0) - now);
    const { unrepeatable, exhausted } = retryFacts(record, this.#destination, inMs);
    // The last answer is all that a sender who waits can be told.
    if (exhausted && !stale && outcome.reply) context.data.setReply(record, outcome.reply);
    const facts = { stale, unrepeatable: unrepeatable || !retry, exhausted };
    message.send('fail', facts, { ending, outcome, retryAt: now + inMs });
  }

  #trace(outcome: Outcome, { kind }: Verdict = this.#judge(outcome)): void {
    const { context, ownName } = this.#destination;
    const timing = { steadyAt: this.#startedAt, durationMs: context.steady.now() - this.#startedAt };
    const ended = traceEnd(this.record, outcome, kind, timing);
    const { durationMs } = ended;
    this.request.trace?.end(this.record, ended);
    if (durationMs !== undefined) context.environment.meter?.attempt(ownName, kind, durationMs);
    this.hasEnded = true;
    this.request.noteEnd();
  }

  #backoffMs(): number {
    return backoffMs(this.#destination.settings.retry, attemptsSpent(this.record), this.request.jitter());
  }
}
