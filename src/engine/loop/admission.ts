import { createHash } from 'node:crypto';
import { bodyDigestOf } from '../../input/opened-envelope.js';
import { footprintOf, type Submission } from '../../input/submission.js';
import { LastwordError, mapBatch, overloaded, quote } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import { finishNow } from '../../model/work.js';
import type { IdempotencyRecord } from '../../store/records.js';
import { envelopeIn } from '../../xml/outline.js';
import { scopedKey } from '../base/cache.js';
import type { Context } from '../base/context.js';
import type { Needs } from '../base/needs.js';
import { BACKLOG_HEAP_BYTES, messageBytes } from '../base/occupancy.js';
import { including, type Line, neighbours, sizeOf } from '../entity/line.js';
import { mismatchAmong, type Rank } from '../entity/rank.js';
import type { Destinations } from './destinations.js';

/** Checks new messages against those already here: their idempotency keys, their versions, and the room left. */
export class Admission {
  readonly #context: Context;
  readonly #destinations: Destinations;
  // Made once: an error's stack would keep each refused body alive for as long as its producer does not yield.
  readonly backlogFull: LastwordError;
  readonly #heapFull = new LastwordError(
    'backlog_full',
    `The backlog would take more than ${Math.floor(BACKLOG_HEAP_BYTES / 2 ** 20)} MiB, a third of this process's heap. ` +
      'Wait for deliveries, cancel what is faulted or no longer wanted, or raise --max-old-space-size.',
  );
  readonly #overloaded = overloaded();

  constructor(context: Context, destinations: Destinations) {
    this.#context = context;
    this.#destinations = destinations;
    this.backlogFull = new LastwordError(
      'backlog_full',
      `The backlog would pass its limit of ${context.environment.maxBacklog} messages. ` +
        'Wait for deliveries, or cancel what is faulted or no longer wanted.',
    );
  }

  /** Asks for all that checking and accepting the submission will touch. `digest` is its `digestOf`. */
  declare(submission: Submission, digest: string | undefined, needs: Needs): void {
    const { destination, entity, idempotencyKey: key } = submission;
    const actor = this.#destinations.get(destination);
    (entity === undefined ? actor : actor.sequencer(entity)).checkLoaded(needs);
    if (key === undefined || !needs.idempotencyKey(destination, key)) return;
    const original = this.#context.data.idempotency(destination, key);
    if (!original || original.purgedAs) return;
    needs.record(original.arrival);
    if (original.digest !== digest && submission.bodyDigest !== undefined) needs.body(original.arrival);
  }

  /** Throws unless so many more bytes may wait for the disk. */
  checkLoad(bytes: number): void {
    if (this.#context.data.uncommittedBytes + bytes > limits.uncommittedBytes) throw this.#overloaded;
  }

  /** Throws unless all of them may come in. Those that are `promised` pass a member's limit, or it would hold up the intake. */
  check(submissions: Submission[], digests: (string | undefined)[], arePromised = false): void {
    // What the earlier submissions of this batch would have left in the store.
    const batch =
      submissions.length > 1
        ? { digests: new Map<string, string>(), lines: new Map<string, Line<Rank>>() }
        : undefined;
    const byMember = submissions.length > 1 ? new Map<string, number>() : undefined;
    let count = 0;
    let heapBytes = 0;
    let bytes = 0;

    mapBatch(submissions, (submission, index) => {
      // A report or an alert from another partition. It must get in just when the backlog is full.
      if (submission.report) return;
      const digest = digests[index];
      if (digest !== undefined && this.#isRepeat(submission, digest, batch?.digests)) return;
      if (submission.member) this.#checkMember(submission, arePromised, byMember);
      this.#checkVersion(submission, batch?.lines);
      if (submission.relatesTo === undefined) count++;
      heapBytes += messageBytes(submission.versionKey, submission.entity);
      bytes += footprintOf(submission);
    });
    this.#checkRoom(count, heapBytes, bytes);
  }

  #isRepeat(submission: Submission, digest: string, batch?: Map<string, string>): boolean {
    const { destination, idempotencyKey } = submission;
    const key = idempotencyKey as string;
    const original = this.#context.data.idempotency(destination, key);
    const known = original?.digest ?? batch?.get(scopedKey(destination, key));
    batch?.set(scopedKey(destination, key), digest);
    if (known === undefined || known === digest) return known !== undefined;
    if (original && this.#matchesOtherwise(submission, original)) return true;
    throw new LastwordError(
      'idempotency_conflict',
      `The idempotencyKey ${quote(key)} was used for another body or entity` +
        `${original ? `, by message ${original.id}` : ' in this batch'}. Give each message a key of its own.`,
    );
  }

  /** A digest is of the Body if its message came from a SOAP sender, and otherwise, as in older stores, of all its bytes. */
  #matchesOtherwise(submission: Submission, { arrival, digest, purgedAs }: IdempotencyRecord): boolean {
    const { entity, bodyDigest } = submission;
    if (bodyDigest === undefined) return false;
    if (digest === digestOf({ ...submission, bodyDigest: undefined })) return true;
    const { data } = this.#context;
    const record = purgedAs ? undefined : data.record(arrival);
    if (!record || record.entity !== entity) return false;
    const envelope = finishNow(envelopeIn(data.body(record), record.contentType));
    return envelope !== undefined && finishNow(bodyDigestOf(envelope)) === bodyDigest;
  }

  #checkMember(submission: Submission, isPromised: boolean, earlier?: Map<string, number>): void {
    const { destination } = submission;
    const count = (earlier?.get(destination) ?? 0) + 1;
    earlier?.set(destination, count);
    this.#destinations.get(destination).checkAdmits(submission, isPromised ? 0 : count);
  }

  #checkVersion(submission: Submission, batch?: Map<string, Line<Rank>>): void {
    const { destination, entity, version, versionKey } = submission;
    if (entity === undefined) return;
    const problem =
      this.#destinations.get(destination).sequencer(entity).mismatch(versionKey) ??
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
    const key = scopedKey(destination, entity as string);
    const line = batch.get(key);
    const newcomer = { epoch: 0, versionKey, arrival: sizeOf(line) };
    const { versionFormat } = this.#destinations.get(destination).settings;
    const problem = mismatchAmong(newcomer, neighbours(line, newcomer), versionFormat);
    batch.set(key, including(line, newcomer));
    return problem;
  }

  /** The entities are counted already, since loading their marks has made their sequencers. */
  #checkRoom(count: number, heapBytes: number, bytes: number): void {
    const { occupancy, maxBacklog } = this.#context.environment;
    if (count > 0 && occupancy.messages + count > maxBacklog) throw this.backlogFull;
    if (heapBytes > 0 && occupancy.bytes + heapBytes > BACKLOG_HEAP_BYTES) throw this.#heapFull;
    this.checkLoad(bytes);
  }
}

/** What a repeat under the submission's idempotency key has to match, if it has a key. */
export function digestOf({ idempotencyKey, entity, payload, bodyDigest }: Submission): string | undefined {
  if (idempotencyKey === undefined) return undefined;
  return createHash('sha256')
    .update(JSON.stringify(entity ?? null))
    .update(bodyDigest ?? payload.bytes)
    .digest('base64url');
}
