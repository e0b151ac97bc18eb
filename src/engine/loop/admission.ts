import { createHash } from 'node:crypto';
import { bodyDigestOf } from '../../input/opened-envelope.js';
import { footprintOf, type Submission } from '../../input/submission.js';
import { LastwordError, mapBatch, quote } from '../../model/errors.js';
import { arrivalOf } from '../../model/id.js';
import { limits } from '../../model/limits.js';
import { finishNow } from '../../model/work.js';
import type { IdempotencyRecord } from '../../store/records.js';
import { envelopeIn } from '../../xml/outline.js';
import { BACKLOG_HEAP_BYTES, messageBytes } from '../base/occupancy.js';
import { including, type Line, neighbours, sizeOf } from '../entity/line.js';
import { mismatchAmong, type Rank } from '../entity/rank.js';
import type { Runtime } from './runtime.js';

/** Checks new messages against those already here: their idempotency keys, their versions, and the room left. */
export class Admission {
  readonly #runtime: Runtime;
  // Made once: an error's stack would keep each refused body alive for as long as its producer does not yield.
  readonly #backlogFull: LastwordError;
  readonly #heapFull = new LastwordError(
    'backlog_full',
    `The backlog would take more than ${Math.floor(BACKLOG_HEAP_BYTES / 2 ** 20)} MiB, a third of this process's heap. ` +
      'Wait for deliveries, cancel what is faulted or no longer wanted, or raise --max-old-space-size.',
  );
  readonly #overloaded = new LastwordError(
    'overloaded',
    `More than ${limits.uncommittedBytes} bytes would be waiting for the disk. ` +
      'Await earlier sends before making more, and keep batches smaller.',
  );

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#backlogFull = new LastwordError(
      'backlog_full',
      `The backlog would pass its limit of ${runtime.host.maxBacklog} messages. ` +
        'Wait for deliveries, or cancel what is faulted or no longer wanted.',
    );
  }

  /** Throws unless all of them may come in. Returns the digest of each that has an idempotency key. */
  vet(submissions: Submission[]): (string | undefined)[] {
    try {
      return this.#check(submissions);
    } catch (error) {
      // Checking has woken the entities' sequencers, so that their marks are read only once.
      for (const { destination, entity } of submissions)
        this.#runtime.destination(destination).peek(entity).retire();
      throw error;
    }
  }

  checkLoad(bytes: number): void {
    if (this.#runtime.ledger.uncommittedBytes + bytes > limits.uncommittedBytes) throw this.#overloaded;
  }

  #check(submissions: Submission[]): (string | undefined)[] {
    // What the earlier submissions of this batch would have left in the store.
    const batch =
      submissions.length > 1
        ? { digests: new Map<string, string>(), lines: new Map<string, Line<Rank>>() }
        : undefined;
    let count = 0;
    let heapBytes = 0;
    let bytes = 0;

    const digests = mapBatch(submissions, (submission) => {
      const { idempotencyKey: key } = submission;
      const digest = key === undefined ? undefined : digestOf(submission);
      if (digest !== undefined && this.#isRepeat(submission, digest, batch?.digests)) return digest;
      this.#checkVersion(submission, batch?.lines);
      if (submission.relatesTo === undefined) count++;
      heapBytes += messageBytes(submission.versionKey, submission.entity);
      bytes += footprintOf(submission);
      return digest;
    });
    this.#checkRoom(count, heapBytes, bytes);
    return digests;
  }

  #isRepeat(submission: Submission, digest: string, batch?: Map<string, string>): boolean {
    const { destination, idempotencyKey } = submission;
    const key = idempotencyKey as string;
    const original = this.#runtime.ledger.idempotency(destination, key);
    const known = original?.digest ?? swap(batch, destination, key, digest);
    if (known === undefined || known === digest) return known !== undefined;
    if (original && this.#matchesOtherwise(submission, original)) return true;
    throw new LastwordError(
      'idempotency_conflict',
      `The idempotencyKey ${quote(key)} was used for another body or entity` +
        `${original ? `, by message ${original.id}` : ' in this batch'}. Give each message a key of its own.`,
    );
  }

  /** A digest is of the Body if its message came from a SOAP sender, and otherwise, as in older stores, of all its bytes. */
  #matchesOtherwise(submission: Submission, { id, digest, purgedAs }: IdempotencyRecord): boolean {
    const { entity, bodyDigest } = submission;
    if (bodyDigest === undefined) return false;
    if (digest === digestOf({ ...submission, bodyDigest: undefined })) return true;
    const { ledger } = this.#runtime;
    const record = purgedAs ? undefined : ledger.message(arrivalOf(id));
    if (!record || record.entity !== entity) return false;
    const bytes = ledger.archive.bodies.readNow(record);
    const envelope = bytes && finishNow(envelopeIn(bytes, record.contentType));
    return envelope !== undefined && finishNow(bodyDigestOf(envelope)) === bodyDigest;
  }

  #checkVersion(submission: Submission, batch?: Map<string, Line<Rank>>): void {
    const { destination, entity, version, versionKey } = submission;
    if (entity === undefined) return;
    const problem =
      this.#runtime.destination(destination).sequencer(entity).mismatch(versionKey) ??
      (batch && this.#mismatchInBatch(submission, batch));
    if (!problem) return;
    throw new LastwordError(
      'version_mismatch',
      `The message for entity ${quote(entity)}${version === undefined ? '' : `, version ${quote(version)},`} ` +
        `cannot be ordered: ${problem}, or call forget() to start the entity afresh.`,
    );
  }

  #mismatchInBatch(
    { destination, entity, versionKey }: Submission,
    batch: Map<string, Line<Rank>>,
  ): string | undefined {
    const key = JSON.stringify([destination, entity]);
    const line = batch.get(key);
    const newcomer = { epoch: 0, versionKey, arrival: sizeOf(line) };
    const { versionFormat } = this.#runtime.destination(destination).settings;
    const problem = mismatchAmong(newcomer, neighbours(line, newcomer), versionFormat);
    batch.set(key, including(line, newcomer));
    return problem;
  }

  /** The entities are counted already, since checking their versions has woken their sequencers. */
  #checkRoom(count: number, heapBytes: number, bytes: number): void {
    const { occupancy, host } = this.#runtime;
    if (count > 0 && occupancy.messages + count > host.maxBacklog) throw this.#backlogFull;
    if (heapBytes > 0 && occupancy.bytes + heapBytes > BACKLOG_HEAP_BYTES) throw this.#heapFull;
    this.checkLoad(bytes);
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

function digestOf({ entity, payload, bodyDigest }: Submission): string {
  return createHash('sha256')
    .update(JSON.stringify(entity ?? null))
    .update(bodyDigest ?? payload.bytes)
    .digest('base64url');
}
