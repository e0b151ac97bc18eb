import { footprintOf, type Submission } from '../../input/submission.js';
import { arrivalOf, newId } from '../../model/id.js';
import type { Receipt } from '../../model/message.js';
import type { MessageRecord } from '../../store/records.js';
import { journal } from '../message/journal.js';
import { MessageActor } from '../message/message-actor.js';
import { newRecord } from '../message/new-record.js';
import { Admission } from './admission.js';
import type { Runtime } from './runtime.js';

/** Lets messages in, and hands them to their sequencers. */
export class Intake {
  readonly #runtime: Runtime;
  readonly #admission: Admission;
  #receipts: [Receipt, MessageRecord][] = [];

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#admission = new Admission(runtime);
  }

  /** Accepts all of them or, by throwing, none. */
  accept(submissions: Submission[]): Receipt[] {
    const digests = this.#admission.vet(submissions);
    return submissions.map((submission, index) => {
      const { destination, idempotencyKey: key } = submission;
      const { ledger } = this.#runtime;
      const original = key === undefined ? undefined : ledger.idempotency(destination, key);
      if (original?.purgedAs) return { id: original.id, state: original.purgedAs, duplicate: true };
      const record = original
        ? (ledger.message(arrivalOf(original.id)) as MessageRecord)
        : this.admit(submission);
      if (key !== undefined && !original) {
        ledger.putIdempotency(destination, key, {
          id: record.id,
          arrival: record.arrival,
          digest: digests[index] as string,
        });
      }
      const receipt = { id: record.id, state: record.state, duplicate: original !== undefined };
      this.#receipts.push([receipt, record]);
      return receipt;
    });
  }

  /** Throws unless so many more bytes may wait for the disk. */
  checkLoad(bytes: number): void {
    this.#admission.checkLoad(bytes);
  }

  /** Makes a message, with no questions asked. */
  admit(submission: Submission): MessageRecord {
    const { ledger, steady } = this.#runtime;
    const sequencer = this.#runtime.destination(submission.destination).sequencer(submission.entity);
    const arrival = ++ledger.counters.arrival;
    const record = newRecord(newId(arrival), submission, sequencer.marks.epoch, steady);
    ledger.addMessage(arrival, record, submission.payload.bytes, footprintOf(submission));
    journal(this.#runtime, record, null, 'accept');
    sequencer.arrive(new MessageActor(sequencer, record, submission.versionKey));
    sequencer.review();
    return record;
  }

  /** To be called as a commit is sealed, so that each receipt tells the state that reaches the disk. */
  stampReceipts(): void {
    for (const [receipt, record] of this.#receipts) receipt.state = record.state;
    this.#receipts = [];
  }
}
