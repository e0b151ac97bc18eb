import { footprintOf, type Submission } from '../../input/submission.js';
import type { Receipt } from '../../model/message.js';
import type { MessageRecord } from '../../store/records.js';
import type { Context } from '../base/context.js';
import { journal } from '../message/journal.js';
import { MessageActor } from '../message/message-actor.js';
import { newRecord } from '../message/new-record.js';
import type { Destinations } from './destinations.js';

/** Turns submissions into messages, and hands them to their sequencers. */
export class Intake {
  readonly #context: Context;
  readonly #destinations: Destinations;
  #receipts: [Receipt, MessageRecord][] = [];

  constructor(context: Context, destinations: Destinations) {
    this.#context = context;
    this.#destinations = destinations;
  }

  /** Makes a message of a submission that has passed admission, unless its idempotency key names one already. */
  accept(submission: Submission, digest: string | undefined): Receipt {
    const { destination, idempotencyKey: key } = submission;
    const { data } = this.#context;
    const original = key === undefined ? undefined : data.idempotency(destination, key);
    if (original?.purgedAs) return { id: original.id, state: original.purgedAs, duplicate: true };
    const record = original ? (data.record(original.arrival) as MessageRecord) : this.admit(submission);
    if (key !== undefined && !original)
      data.putIdempotency(destination, key, {
        id: record.id,
        arrival: record.arrival,
        digest: digest as string,
      });
    const receipt = { id: record.id, state: record.state, duplicate: original !== undefined };
    this.#receipts.push([receipt, record]);
    return receipt;
  }

  /** Makes a message, with no checks. Its entity has to be loaded. */
  admit(submission: Submission): MessageRecord {
    const { data, steady } = this.#context;
    const sequencer = this.#destinations.get(submission.destination).sequencer(submission.entity);
    const record = newRecord(submission, ++data.counters.arrival, sequencer.marks.epoch, steady);
    data.addMessage(record, submission.payload.bytes, footprintOf(submission));
    journal(data, record, null, 'accept');
    sequencer.arrive(new MessageActor(sequencer, record, submission.versionKey));
    return record;
  }

  /** To be called as a commit is sealed, so that each receipt tells the state that reaches the disk. */
  stampReceipts(): void {
    for (const [receipt, record] of this.#receipts) receipt.state = record.state;
    this.#receipts = [];
  }
}
