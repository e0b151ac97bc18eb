import { nanoid } from 'nanoid';
import { limits } from '../../model/limits.js';
import { BATCH_SIZE_HEADER, Reply } from '../../model/reply.js';
import { uuidOf } from '../../model/uuid.js';
import type { ClockReading } from '../../store/records.js';
import { INLINE_BYTES } from '../../store/replies.js';
import { redactOutcome } from '../../transports/redact.js';
import type { Outcome, Transport } from '../../transports/transport.js';
import { refusesCredentials } from '../message/diagnosis.js';
import { backoffMs, openDoubt, type Verdict } from '../message/retry.js';
import type { DestinationCore } from './destination-core.js';
import { type CarriedAttempt, OutboundRequest, type Sequel, type Slots } from './request.js';

/** A batch that has been repeated this often and is still in doubt may hold a message that breaks the receiver. */
const REPEATS_BEFORE_SPLIT = 2;

const REPACKED = {
  code: 'repacked',
  reason: 'Another message was taken out of its batch before the request left.',
};

/** Why these messages are together. */
export interface Origin {
  /** The id of the batch that they have been in, if they have stayed together. */
  repeats: string | undefined;
  /** The breaker is open, and lets it go as a trial. */
  isTrial: boolean;
}

/** A request for the first in line of several entities. It decides which of them stay together if it fails. */
export class BatchRequest extends OutboundRequest {
  /** Its messages' records keep this for as long as they are to be repeated together. */
  readonly id: string;
  onLeaving: (() => void) | undefined;
  readonly #origin: Origin;
  /** The attempts that the transport has been given, once it has. */
  #sent: CarriedAttempt[] | undefined;
  /** Those of them that were cancelled while the request went on. They hold their entities until it is over. */
  readonly #cancelled: CarriedAttempt[] = [];
  #isWornOut = false;
  #isRecalled = false;
  #hasOwnOutcomes = false;
  /** How many attempts, from the first, are known to have ended. */
  #ended = 0;
  #endedAt: ClockReading | undefined;
  #jitter: number | undefined;

  constructor(destination: DestinationCore, slots: Slots, origin: Origin) {
    super(destination, slots);
    this.id = origin.repeats ?? nanoid(12);
    this.#origin = origin;
  }

  override get hasEnded(): boolean {
    while (this.attempts[this.#ended]?.hasEnded) this.#ended++;
    return this.#ended === this.attempts.length;
  }

  protected override get isBatch(): boolean {
    return true;
  }

  override get sharesOutcome(): boolean {
    return !this.#hasOwnOutcomes && (this.#sent?.length ?? 0) > 1;
  }

  override leaving(): void {
    if (!this.hasLeft) this.onLeaving?.();
    super.leaving();
  }

  // With one time and one jitter, the messages of a failed batch fall due together.
  override now(): ClockReading {
    return this.#endedAt ?? super.now();
  }

  override jitter(): number {
    this.#jitter ??= super.jitter();
    return this.#jitter;
  }

  override withdraw(attempt: CarriedAttempt, code: string, reason: string): Outcome {
    if (this.attempts.every((each) => each === attempt || each.hasEnded)) return this.cutOff(code, reason);
    if (this.#sent && !this.aborted && !this.hasReturned) {
      if (!this.hasLeft) this.#recall();
      else if (attempt.record.entity !== undefined) this.#cancelled.push(attempt);
    }
    return this.outcomeIfCutOff(code, reason);
  }

  override goesOnWith(attempt: CarriedAttempt): boolean {
    return this.#cancelled.includes(attempt);
  }

  override cutOff(code: string, reason: string): Outcome {
    const outcome = super.cutOff(code, reason);
    this.#endedAt = super.now();
    if (this.#cancelled.length > 0)
      this.whenLoaded(() => {
        for (const attempt of this.#cancelled.splice(0)) attempt.letGo(true);
      });
    return outcome;
  }

  override sequel(attempt: CarriedAttempt, outcome: Outcome, verdict: Verdict): Sequel {
    const { repeats, isTrial } = this.#origin;
    if (this.#isRecalled) return { batch: repeats, isSpared: true, waitMs: 0 };
    // The receiver has answered for each message, and under the same key it would only give those answers again.
    if (this.#hasOwnOutcomes) return { batch: undefined };
    if (this.sharesOutcome && mayBeAboutOneMessage(outcome, verdict))
      return { batch: this.#halfOf(attempt), isSpared: true, waitMs: 0 };
    if (verdict.kind !== 'unknown')
      return { batch: verdict.retry || attempt.record.doubt ? repeats : undefined };

    const splits = this.sharesOutcome && this.#isWornOut;
    // A long outage would otherwise leave a backlog of batches of one.
    if (isTrial && (splits || !repeats)) return { batch: undefined };
    if (!splits) return { batch: this.id };
    return {
      batch: this.#halfOf(attempt),
      waitMs: backoffMs(this.destination.settings.retry, 1, this.jitter()),
    };
  }

  protected override call(bodies: Uint8Array[]): Promise<Outcome | Outcome[]> {
    const sent = this.attempts.filter(({ hasEnded }) => !hasEnded);
    this.#sent = sent;
    this.#isWornOut = sent.every(({ record }) => {
      const doubt = openDoubt(record);
      return doubt !== undefined && (record.attempt?.number ?? 0) - doubt.number >= REPEATS_BEFORE_SPLIT;
    });
    const deliveries = this.attempts.flatMap((attempt, index) =>
      attempt.hasEnded ? [] : attempt.delivery(bodies[index] as Uint8Array),
    );
    const key = uuidOf([this.id, ...deliveries.map((each) => each.key)].join());
    return (this.destination.transport as Required<Transport>).attemptBatch({ key, deliveries }, this);
  }

  protected override conclude(result: Outcome | Outcome[]): void {
    const sent = this.#sent as CarriedAttempt[];
    this.#endedAt = super.now();
    if (this.#isRecalled) {
      const outcome = this.outcomeIfCutOff(REPACKED.code, REPACKED.reason);
      for (const attempt of sent) if (!attempt.hasEnded) attempt.interrupt(outcome);
      return;
    }
    for (const attempt of this.#cancelled.splice(0))
      attempt.letGo(!Array.isArray(result) && result.mayBeRunning === true);
    if (!Array.isArray(result)) {
      const outcome = this.sharesOutcome ? shareOf(result, sent) : result;
      for (const attempt of sent) attempt.answer(outcome);
      return;
    }
    this.#hasOwnOutcomes = true;
    // Successes come last, since one of them shows that the receiver works.
    for (const isSuccess of [false, true]) {
      for (const [index, outcome] of result.entries())
        if ((outcome.kind === 'success') === isSuccess) sent[index]?.answer(outcome);
    }
  }

  /** Its body has been made, with a message that must not leave now. The others go again at once. */
  #recall(): void {
    this.#isRecalled = true;
    this.abort(new DOMException(REPACKED.reason, 'AbortError'));
    this.interrupt(REPACKED);
  }

  /** The id of the half that the attempt's message goes into. */
  #halfOf(attempt: CarriedAttempt): string {
    const sent = this.#sent as CarriedAttempt[];
    return `${this.id}${2 * sent.indexOf(attempt) < sent.length ? 0 : 1}`;
  }
}

/** Whether it is a refusal of what was sent. After a redirect the request may even have been applied. */
function mayBeAboutOneMessage(outcome: Outcome, { kind, retry }: Verdict): boolean {
  const status = outcome.reply?.status ?? 0;
  const isRedirect = outcome.basis === 'status' && status < 400;
  return (
    outcome.kind === 'rejected' &&
    kind === 'rejected' &&
    !retry &&
    !isRedirect &&
    !refusesCredentials(outcome)
  );
}

/** What each message keeps of an outcome that all have: a short reply, or the start of one that tells of a failure. */
function shareOf(whole: Outcome, sent: CarriedAttempt[]): Outcome {
  const secrets = sent.flatMap(({ record }) => record.correlation?.secret ?? []);
  const outcome = secrets.length > 0 ? redactOutcome(whole, secrets) : whole;
  if (!outcome.reply) return outcome;
  const { status, headers, bytes, truncated } = outcome.reply;
  const isWorthKeeping = outcome.kind !== 'success' || bytes.length <= INLINE_BYTES;
  const kept = Buffer.from(bytes.subarray(0, isWorthKeeping ? limits.excerptLength : 0));
  const needed = Object.entries(headers).filter(
    ([name]) => name === 'content-type' || name === 'retry-after',
  );
  const marked = { ...Object.fromEntries(needed), [BATCH_SIZE_HEADER]: String(sent.length) };
  const reply = new Reply(status, marked, kept, truncated || kept.length < bytes.length);
  return { ...outcome, reply };
}
