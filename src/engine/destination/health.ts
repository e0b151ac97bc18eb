import type { Failure } from '../../model/health.js';
import { type MessageRecord, mayHaveFailed } from '../../store/records.js';
import type { Outcome } from '../../transports/transport.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import { type Diagnosis, diagnose } from '../message/diagnosis.js';
import { noteStrike, repeatWindowMs, type Verdict } from '../message/retry.js';
import { failureOf, withReplyText } from '../message/trace.js';
import type { Breaker } from './breaker.js';
import type { DestinationCore } from './destination-core.js';
import type { OutboundRequest } from './request.js';
import { type Troubles, withoutReason } from './troubles.js';

/** An attempt, as far as it says something of the receiver. */
interface Sample {
  readonly message: Message;
  readonly record: MessageRecord;
  readonly request: OutboundRequest;
  /** The last transition before it left, by which attempts are put in order. */
  readonly seq: number;
}

/** Learns from each outcome how the receiver is doing, and tells the breaker and the entities' troubles. */
export class Health {
  readonly #destination: DestinationCore;
  readonly #breaker: Breaker;
  readonly #troubles: Troubles;

  constructor(destination: DestinationCore, breaker: Breaker, troubles: Troubles) {
    this.#destination = destination;
    this.#breaker = breaker;
    this.#troubles = troubles;
  }

  /** Returns the verdict, which what is known of the receiver can soften. */
  learn(sample: Sample, outcome: Outcome, verdict: Verdict): Verdict {
    const { message, record, request } = sample;
    const destination = this.#destination;
    const { kind, throttled, retryAfter = 0 } = verdict;
    const diagnosis = diagnose(outcome, { kind, hasLeft: request.hasLeft, isHandler: destination.isLocal });
    if (throttled && retryAfter > destination.record.retryAfter) destination.update().retryAfter = retryAfter;

    if (diagnosis === 'took') {
      this.noteSuccess(sample);
    } else if (diagnosis === 'deferred') {
      record.deferrals = (record.deferrals ?? 0) + 1;
      this.#troubles.noteDeferral(message, failureOf(outcome, destination.context.clock.now()));
      this.#breaker.send('answer');
    } else {
      this.#noteFailure(
        sample,
        failureOf(withReplyText(outcome), destination.context.clock.now()),
        verdict,
        diagnosis,
      );
    }
    // When every message gets a 403 or a 404, it is the address or the account that is wrong.
    const isGone = diagnosis === 'declined' && outcome.basis && outcome.reply?.status === 410;
    const isSpared = isGone ? destination.noteGone() : diagnosis === 'denied' && destination.record.tripped;
    return isSpared ? { ...verdict, kind: 'transient', retry: true } : verdict;
  }

  noteSuccess({ seq }: Sample): void {
    const record = this.#destination.update();
    record.takenSeq = Math.max(record.takenSeq ?? 0, seq);
    record.lastSuccessAt = this.#destination.context.clock.now();
    record.failing = undefined;
    this.#breaker.reset();
  }

  /** A failure's reason can quote the body, and is copied into the last failure of its destination and its entity. */
  eraseFailure(record: MessageRecord, sequencer: Sequencer | undefined): void {
    if (!mayHaveFailed(record)) return;
    const destination = this.#destination;
    if (destination.record.failedId === record.id)
      Object.assign(destination.update(), withoutReason(destination.record));
    if (sequencer) this.#troubles.eraseFailure(sequencer, record.id);
  }

  #noteFailure(
    { message, record, request }: Sample,
    failure: Failure,
    verdict: Verdict,
    diagnosis?: Diagnosis,
  ): void {
    const destination = this.#destination;
    const isAnswering = diagnosis !== 'unreachable' && diagnosis !== 'unwilling';
    if (diagnosis !== 'unwilling' && !request.sharesOutcome) noteStrike(record, destination);
    Object.assign(destination.update(), {
      lastFailure: failure,
      failedId: record.id,
      failing: isAnswering ? 'answering' : 'down',
    });
    destination.quietUntil = 0;
    const holdsEntity = verdict.overran || (verdict.retryAfter !== undefined && !verdict.throttled);
    this.#troubles.noteFailure(message, failure, holdsEntity);

    // Where an error makes a dead letter of its message, trials would make dead letters of the backlog.
    const isUnrepeatable =
      verdict.kind === 'unknown' && (!verdict.retry || repeatWindowMs(record, destination) === 0);
    const event = isAnswering && !isUnrepeatable ? 'err' : 'fail';
    if (diagnosis === 'declined') this.#breaker.send('answer');
    else if (diagnosis) this.#breaker.countFailure(event, request);
  }
}
