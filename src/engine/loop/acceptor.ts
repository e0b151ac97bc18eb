import { footprintOf, type Submission } from '../../input/submission.js';
import type { Receipt } from '../../model/message.js';
import type { MessageRecord } from '../../store/records.js';
import type { Context } from '../base/context.js';
import { journal } from '../message/journal.js';
import { MessageActor } from '../message/message-actor.js';
import { newRecord } from '../message/new-record.js';
import type { Destinations } from './destinations.js';

/** Turns submissions into messages, and hands them to their sequencers. */
export class Acceptor {
  readonly #context: Context;
  readonly #destinations: Destinations;
  readonly #arrivalAfter: (last: number) => number;
  #receipts: [Receipt, MessageRecord][] = [];

  constructor(context: Context, destinations: Destinations, arrivalAfter: (last: number) => number) {
    this.#arrivalAfter = arrivalAfter;
    this.#context = context;
    this.#destinations = destinations;
  }

  /** Makes a message of a submission that has passed admission, unless its idempotency key names one already. */
  accept(submission: Submission, digest: string | undefined): Receipt {
    const repeated = this.repeatedBy(submission);
    if (repeated) return repeated;
    const { destination, idempotencyKey: key } = submission;
    const record = this.admit(submission).record();
    const { id, arrival } = record;
    if (key !== undefined)
      this.#context.data.putIdempotency(destination, key, { id, arrival, digest: digest as string });
    return this.#receipt(record, false);
  }

  /** The receipt of the message that the submission's idempotency key names, if it names one. */
  repeatedBy({ destination, idempotencyKey: key }: Submission): Receipt | undefined {
    const { data } = this.#context;
    const original = key === undefined ? undefined : data.idempotency(destination, key);
    if (original?.purgedAs) return { id: original.id, state: original.purgedAs, duplicate: true };
    return original && this.#receipt(data.record(original.arrival) as MessageRecord, true);
  }

  /** Makes a message, with no checks. Its entity has to be loaded. */
  admit(submission: Submission): MessageActor {
    const { data, steady } = this.#context;
    const sequencer = this.#destinations.get(submission.destination).sequencer(submission.entity);
    data.counters.arrival = this.#arrivalAfter(data.counters.arrival);
    const record = newRecord(submission, data.counters.arrival, sequencer.marks.epoch, steady);
    data.addMessage(record, submission.payload.bytes, footprintOf(submission));
    journal(data, record, null, 'accept');
    const message = new MessageActor(sequencer, record, submission.versionKey);
    sequencer.arrive(message);
    return message;
  }

  /** To be called as a commit is sealed, so that each receipt tells the state that reaches the disk. */
  stampReceipts(): void {
    for (const [receipt, record] of this.#receipts) receipt.state = record.state;
    this.#receipts = [];
  }

  #receipt(record: MessageRecord, duplicate: boolean): Receipt {
    const receipt = { id: record.id, state: record.state, duplicate };
    this.#receipts.push([receipt, record]);
    return receipt;
  }
}
