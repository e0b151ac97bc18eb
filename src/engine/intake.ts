import { createHash, randomUUID } from 'node:crypto';
import type { Submission } from '../input/submission.js';
import { LastwordError, mapBatch, quote } from '../model/errors.js';
import { arrivalOf, newId } from '../model/id.js';
import { limits } from '../model/limits.js';
import type { Receipt } from '../model/message.js';
import { mismatch, type VersionKey } from '../model/version.js';
import type { MessageRecord } from '../store/records.js';
import { extendTrail } from '../store/trail.js';
import { messageChart } from './chart.js';
import { journal } from './journal.js';
import { MessageActor } from './message-actor.js';
import type { Runtime } from './runtime.js';

/** Roughly what a message costs beside its body and headers, until it is committed. */
const OVERHEAD_BYTES = 3072;

/** Lets messages in: checks them against those already here, and hands them to their sequencers. */
export class Intake {
  readonly #runtime: Runtime;
  // Made once: an error's stack would keep each refused body alive for as long as its producer does not yield.
  readonly #backlogFull: LastwordError;
  readonly #overloaded = new LastwordError(
    'overloaded',
    `More than ${limits.uncommittedBytes} bytes would be waiting for the disk. ` +
      'Await earlier sends before making more, and keep batches smaller.',
  );
  #receipts: [Receipt, MessageRecord][] = [];

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#backlogFull = new LastwordError(
      'backlog_full',
      `The backlog would pass its limit of ${runtime.host.maxBacklog} messages. ` +
        'Wait for deliveries, or cancel what is faulted or no longer wanted.',
    );
  }

  /** Accepts all of them or, by throwing, none. */
  accept(submissions: Submission[]): Receipt[] {
    const digests = this.#checkOrUndo(submissions);
    return submissions.map((submission, index) => {
      const { destination, idempotencyKey: key } = submission;
      const { ledger } = this.#runtime;
      const original = key === undefined ? undefined : ledger.idempotency(destination, key);
      if (original?.purgedAs) return { id: original.id, state: original.purgedAs, duplicate: true };
      const record = original
        ? (ledger.message(arrivalOf(original.id)) as MessageRecord)
        : this.admit(submission);
      if (key !== undefined && !original) {
        ledger.putIdempotency(destination, key, { id: record.id, digest: digests[index] as string });
      }
      const receipt = { id: record.id, state: record.state, duplicate: original !== undefined };
      this.#receipts.push([receipt, record]);
      return receipt;
    });
  }

  /** Makes a message, with no questions asked. */
  admit(submission: Submission): MessageRecord {
    const { ledger, clock } = this.#runtime;
    const sequencer = this.#runtime.destination(submission.destination).sequencer(submission.entity);
    const arrival = ++ledger.counters.arrival;
    const record = newRecord(newId(arrival), submission, sequencer.marks.epoch, clock.now());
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

  /** Checking wakes the entities' sequencers, so that their marks are read only once. */
  #checkOrUndo(submissions: Submission[]): (string | undefined)[] {
    try {
      return this.#check(submissions);
    } catch (error) {
      for (const { destination, entity } of submissions)
        this.#runtime.destination(destination).peek(entity).retire();
      throw error;
    }
  }

  /** Returns the digest of each submission that has an idempotency key. */
  #check(submissions: Submission[]): (string | undefined)[] {
    // What the earlier submissions of this batch would have left in the store.
    const batch =
      submissions.length > 1
        ? { digests: new Map<string, string>(), versions: new Map<string, VersionKey>() }
        : undefined;
    let count = 0;
    let bytes = 0;

    const digests = mapBatch(submissions, (submission) => {
      const { idempotencyKey: key } = submission;
      const digest = key === undefined ? undefined : digestOf(submission);
      if (digest !== undefined && this.#isRepeat(submission, digest, batch?.digests)) return digest;
      this.#checkVersion(submission, batch?.versions);
      if (submission.relatesTo === undefined) count++;
      bytes += footprintOf(submission);
      return digest;
    });
    this.#checkRoom(count, bytes);
    return digests;
  }

  #isRepeat(
    { destination, idempotencyKey }: Submission,
    digest: string,
    batch?: Map<string, string>,
  ): boolean {
    const key = idempotencyKey as string;
    const original = this.#runtime.ledger.idempotency(destination, key);
    const known = original?.digest ?? swap(batch, destination, key, digest);
    if (known === undefined || known === digest) return known !== undefined;
    throw new LastwordError(
      'idempotency_conflict',
      `The idempotencyKey ${quote(key)} was used for another body or entity` +
        `${original ? `, by message ${original.id}` : ' in this batch'}. Give each message a key of its own.`,
    );
  }

  #checkVersion(
    { destination, entity, version, versionKey }: Submission,
    batch?: Map<string, VersionKey>,
  ): void {
    if (entity === undefined) return;
    const problem =
      this.#runtime.destination(destination).sequencer(entity).mismatch(versionKey) ??
      mismatch(versionKey, swap(batch, destination, entity, versionKey) ?? '');
    if (!problem) return;
    throw new LastwordError(
      'version_mismatch',
      `The message for entity ${quote(entity)}${version === undefined ? '' : `, version ${quote(version)},`} ` +
        `cannot be ordered: ${problem}, or call forget() to start the entity afresh.`,
    );
  }

  #checkRoom(count: number, bytes: number): void {
    if (count > 0 && this.#runtime.backlog + count > this.#runtime.host.maxBacklog) {
      throw this.#backlogFull;
    }
    if (this.#runtime.ledger.uncommittedBytes + bytes > limits.uncommittedBytes) {
      throw this.#overloaded;
    }
  }
}

/** Stores a value under a destination and a key, and returns the one that it replaces. */
function swap(
  map: Map<string, string> | undefined,
  destination: string,
  key: string,
  value: string,
): string | undefined {
  if (!map) return undefined;
  const both = JSON.stringify([destination, key]);
  const replaced = map.get(both);
  map.set(both, value);
  return replaced;
}

function footprintOf({ payload, headers }: Submission): number {
  return payload.bytes.length + OVERHEAD_BYTES + (headers ? 2 * JSON.stringify(headers).length : 0);
}

function digestOf({ entity, payload }: Submission): string {
  return createHash('sha256')
    .update(JSON.stringify(entity ?? null))
    .update(payload.bytes)
    .digest('base64url');
}

/** Names every field, so that all records have one shape. */
function newRecord(
  id: string,
  submission: Submission,
  epoch: number | undefined,
  now: number,
): MessageRecord {
  const { destination, entity, version, payload, headers, idempotencyKey, dueAt, expiresAt, report } =
    submission;
  const key = randomUUID();
  return {
    id,
    destination,
    entity,
    version,
    epoch,
    partial: submission.partial || undefined,
    report,
    relatesTo: submission.relatesTo,
    format: payload.format,
    contentType: payload.contentType,
    size: payload.bytes.length,
    bundle: 0,
    offset: 0,
    headers,
    idempotencyKey,
    acceptedAt: now,
    firstKey: key,
    state: messageChart.initial,
    trail: extendTrail('', messageChart.initial),
    updatedAt: now,
    dueAt,
    expiresAt,
    key,
    attempt: undefined,
    forgiven: undefined,
    doubt: undefined,
    crashes: undefined,
    reply: undefined,
    fault: undefined,
    supersededBy: undefined,
    correlation: undefined,
    callbacks: undefined,
  };
}
