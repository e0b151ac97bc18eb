import { withoutContext } from '../../model/context.js';
import { reasonOf } from '../../model/errors.js';
import type { Reply } from '../../model/reply.js';
import type { MarksRecord, MessageRecord } from '../../store/records.js';
import { redactOutcome } from '../../transports/redact.js';
import type { AttemptControl, Outcome, Transport } from '../../transports/transport.js';
import type { Sleeper } from '../base/scheduler.js';
import type { Sequencer } from '../entity/sequencer.js';
import { diagnose } from '../message/diagnosis.js';
import type { MessageActor } from '../message/message-actor.js';
import {
  attemptsSpent,
  backoffMs,
  judge,
  noteStrike,
  repeatWindowMs,
  retryFacts,
  type Verdict,
} from '../message/retry.js';
import { failureOf, traceEnd, withReplyText } from '../message/trace.js';
import { deliveryOf } from './delivery.js';
import type { DestinationActor } from './destination-actor.js';

/** One attempt, from the decision to make it until its outcome is decided on. */
export class Flight implements AttemptControl {
  readonly message: MessageActor;
  readonly record: MessageRecord;
  /** What the entity's marks return to if the attempt is certainly not applied. */
  readonly marksBefore: MarksRecord;
  /** The last transition before it left, by which attempts are put in order. */
  readonly seq: number;
  readonly #destination: DestinationActor;
  /** In steady time. */
  readonly #startedAt: number;
  #timeoutMs = 0;
  #deadline: Sleeper | undefined;
  #left = false;
  /** The status is in. An abort then makes the transport end with what it has, and that outcome counts. */
  #isAnswered = false;
  #ended = false;
  #landed = false;
  /** The entity's sequencer after a restart, whose recovery has already accounted for this attempt. */
  #heir: Sequencer | undefined;
  #abortReason: Error | undefined;
  #controller: AbortController | undefined;
  #abortListener: (() => void) | undefined;

  constructor(message: MessageActor, record: MessageRecord, marksBefore: MarksRecord) {
    this.message = message;
    this.record = record;
    this.marksBefore = marksBefore;
    this.#destination = message.sequencer.destination;
    this.seq = message.runtime.ledger.counters.seq;
    this.#startedAt = message.sequencer.now;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  get aborted(): boolean {
    return this.#abortReason !== undefined;
  }

  get hasLeft(): boolean {
    return this.#left;
  }

  get hasEnded(): boolean {
    return this.#ended;
  }

  onAbort(listener: () => void): void {
    this.#abortListener = listener;
  }

  leaving(): void {
    this.#left = true;
  }

  answered(): void {
    this.#isAnswered = true;
  }

  mayRepeat(): boolean {
    return !retryFacts(this.record, this.#destination).unrepeatable;
  }

  /** To be called only once `sending` is on disk. */
  launch(bytes: Uint8Array): void {
    if (this.aborted) return;
    const { runtime, settings, transport } = this.#destination;
    this.#timeoutMs = settings.timeoutMs;
    this.message.sleep(runtime.steady.now() + settings.timeoutMs);
    const land = (outcome: Outcome): void => {
      this.#landed = true;
      runtime.input(() => this.#land(outcome));
      const heir = this.#heir;
      if (heir?.flight === this) heir.destination.runtime.input(() => heir.release());
    };
    withoutContext(() => this.#attempt(transport as Transport, bytes)).then(land, (error) =>
      land({ kind: this.#left ? 'unknown' : 'transient', code: 'transport_error', reason: reasonOf(error) }),
    );
  }

  timeOut(): void {
    const cutOff = this.#cutOff('timeout', `The attempt did not end within ${this.#timeoutMs} ms.`);
    if (this.#isAnswered) return;
    const overran = this.#destination.definition?.isLocal === true && this.record.entity !== undefined;
    const outcome: Outcome = { ...cutOff, basis: 'error' };
    this.#end(outcome, this.#learnFrom(outcome, overran), overran);
  }

  /** The broker is closing, and the grace period is over. */
  interrupt(): void {
    const outcome = this.#cutOff('closed', 'The broker closed during the attempt.');
    if (!this.#isAnswered) this.#end(outcome);
  }

  /** The attempt was under way when the last process died. */
  recover(): void {
    this.#end(this.#cutOff('crash', 'The process ended during the attempt.'));
  }

  /** The engine has restarted. If the handler is still running, it holds the entity's new sequencer. */
  holdAgain(destination: DestinationActor): void {
    if (!this.#left || this.#landed) return;
    this.#heir = destination.sequencer(this.record.entity);
    this.#heir.adopt(this);
  }

  /** The message has been cancelled, so the outcome matters only to the trace and the entity. */
  cancel(): void {
    const outcome = this.#cutOff('cancelled', 'The message was cancelled during the attempt.');
    const verdict = this.#judge(outcome);
    this.#trace(outcome, verdict);
    this.message.sequencer.finish(this.message, verdict);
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

  /** A callback has come before the answer. A request that has left may end by itself, or at its deadline. */
  concede(): void {
    if (!this.#left) {
      this.#trace(this.#cutOff('called_back', 'A callback came before the request left.'));
      return;
    }
    const { waits } = this.#destination.runtime.scheduler;
    // The callback may be about an earlier request, and then says nothing of this one.
    const repeat = {
      kind: 'unknown',
      code: 'called_back',
      reason: 'A callback came during a repeat.',
    } as const;
    this.#trace(this.record.correlation?.open ? repeat : { kind: 'success' });
    this.#destination.noteSuccess(this, this.#destination.runtime.clock.now());
    this.#deadline = waits.alarm(() => this.#cutOff('timeout', 'The attempt outlived its callback.'));
    waits.set(this.#deadline, this.message.wakeAt);
  }

  #attempt(transport: Transport, bytes: Uint8Array): Promise<Outcome> {
    try {
      return transport.attempt(deliveryOf(this.record, bytes, this.message.sequencer), this);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #cutOff(code: string, reason: string): Outcome {
    this.abort(new DOMException(reason, code === 'timeout' ? 'TimeoutError' : 'AbortError'));
    return { kind: this.#left ? 'unknown' : 'transient', code, reason, mayBeRunning: this.#left };
  }

  #land(outcome: Outcome): void {
    const { sequencer } = this.message;
    if (this.#ended) {
      if (this.#deadline) this.#destination.runtime.scheduler.waits.set(this.#deadline, undefined);
      if (sequencer.flight === this) sequencer.release();
      return;
    }
    const secret = this.record.correlation?.secret;
    const redacted = secret ? redactOutcome(outcome, [secret]) : outcome;
    this.#end(redacted, this.#learnFrom(redacted));
  }

  /** Judges an outcome that says something of the receiver, and tells the destination what that is. */
  #learnFrom(outcome: Outcome, overran = false): Verdict {
    const { record } = this;
    const destination = this.#destination;
    const verdict = this.#judge(outcome);
    const isHandler = destination.definition?.isLocal === true;
    const diagnosis = diagnose(outcome, { kind: verdict.kind, hasLeft: this.#left, isHandler });
    const at = destination.runtime.clock.now();
    if (verdict.throttled) destination.hold(verdict.retryAfter as number);

    if (diagnosis === 'took') {
      destination.noteSuccess(this, at);
    } else if (diagnosis === 'deferred') {
      record.deferrals = (record.deferrals ?? 0) + 1;
      destination.watchdog.troubles.noteDeferral(this.message, failureOf(outcome, at));
      destination.breaker.send('answer');
    } else {
      if (diagnosis !== 'unwilling') noteStrike(record, destination);
      destination.noteFailure(this, {
        diagnosis,
        failure: failureOf(withReplyText(outcome), at),
        holdsEntity: overran || (verdict.retryAfter !== undefined && !verdict.throttled),
        isUnrepeatable:
          verdict.kind === 'unknown' && (!verdict.retry || repeatWindowMs(record, destination) === 0),
      });
    }
    // When every message gets a 403 or a 404, it is the address or the account that is wrong.
    const isSpared = diagnosis === 'denied' && destination.record.tripped;
    return isSpared ? { ...verdict, kind: 'transient', retry: true } : verdict;
  }

  #judge(outcome: Outcome): Verdict {
    const { runtime, settings } = this.#destination;
    return judge(outcome, this.record, settings.retry, runtime.steady.read());
  }

  #end(outcome: Outcome, verdict = this.#judge(outcome), overran = false): void {
    const { message, record } = this;
    const { sequencer } = message;
    this.#trace(outcome, verdict);

    if (verdict.kind === 'success') {
      this.#keep(outcome.reply);
      const isCallbackDue = outcome.provisional && record.correlation && this.#destination.settings.callback;
      message.send(isCallbackDue ? 'acknowledge' : 'succeed', undefined, { record });
    } else {
      const stale = sequencer.isObsolete(message);
      if (verdict.retry || verdict.kind === 'unknown') {
        const inMs = this.#retryInMs(outcome, verdict);
        const retryAt = sequencer.now + inMs;
        const { unrepeatable, exhausted } = retryFacts(record, this.#destination, inMs);
        const facts = { stale, unrepeatable: unrepeatable || !verdict.retry, exhausted };
        // The last answer is all that a sender who waits can be told.
        if (exhausted && !stale && outcome.reply) this.#keep(outcome.reply);
        message.send('fail', facts, { record, retryAt, outcome });
      } else {
        this.#keep(outcome.reply);
        message.send('reject', { stale }, { record, outcome });
      }
    }
    sequencer.finish(message, verdict, overran);
  }

  #trace(outcome: Outcome, { kind }: Verdict = this.#judge(outcome)): void {
    const { runtime, name } = this.#destination;
    const timing = { steadyAt: this.#startedAt, durationMs: runtime.steady.now() - this.#startedAt };
    const { durationMs } = traceEnd(this.record, outcome, kind, timing);
    if (durationMs !== undefined) runtime.host.meter?.attempt(name, kind, durationMs);
    this.#ended = true;
  }

  #retryInMs({ retryInMs }: Outcome, { retryAfter = 0 }: Verdict): number {
    const { runtime, settings } = this.#destination;
    const waitMs = retryInMs ?? backoffMs(settings.retry, attemptsSpent(this.record), runtime.clock.random());
    return Math.max(waitMs, retryAfter - runtime.steady.now());
  }

  #keep(reply: Reply | undefined): void {
    this.#destination.runtime.ledger.setReply(this.message.arrival, this.record, reply);
  }
}
