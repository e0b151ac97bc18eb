import { isFinal } from '../../model/message.js';
import { missing } from '../../store/failures.js';
import type { MessageRecord } from '../../store/records.js';
import type { EngineStore } from '../../store/store.js';
import type { Cache } from '../base/cache.js';
import { type Deferred, deferred } from '../base/deferred.js';

/**
 * A message's permission to leave. It takes effect once the commit that records it is on disk. It is a class because V8
 * would allocate an object literal that outlives a commit straight into old space, and so keep its body for long.
 */
export class SendPermit {
  readonly record: MessageRecord;
  /** Never resolves if that commit fails. */
  readonly released: Promise<void>;
  /** There once `released` has resolved. */
  body: Uint8Array | undefined = undefined;

  constructor(record: MessageRecord, released: Promise<void>) {
    this.record = record;
    this.released = released;
  }
}

/** A shared body is loaded once for all of its messages, but for those that the same commit may erase. */
const bodyKeyOf = ({ sharedBody, arrival, state }: MessageRecord): string | number =>
  sharedBody && !isFinal(state) ? sharedBody : arrival;

/** The permits that one commit records, be it by a `sending` or by a note that the message may leave. */
export class PendingPermits {
  readonly #all: SendPermit[] = [];
  readonly #committed = deferred();
  #notesReleased: Deferred | undefined;

  /** Never resolves if the commit fails. */
  get committed(): Promise<void> {
    return this.#committed.promise;
  }

  get hasNotes(): boolean {
    return this.#notesReleased !== undefined;
  }

  add(record: MessageRecord, released = this.committed): SendPermit {
    const permit = new SendPermit(record, released);
    this.#all.push(permit);
    return permit;
  }

  addNote(record: MessageRecord): SendPermit {
    this.#notesReleased ??= deferred();
    return this.add(record, this.#notesReleased.promise);
  }

  /** Runs beside the commit. A body that is not on disk yet is in the cache. */
  async fetchBodies({ bodies }: Cache, store: EngineStore): Promise<void> {
    for (const each of this.#all)
      if (bodies.has(each.record.arrival)) each.body = bodies.get(each.record.arrival);
    const lacking = this.#all.filter(({ body }) => !body);
    if (lacking.length === 0) return;
    const wanted = new Map(lacking.map(({ record }) => [bodyKeyOf(record), record.arrival]));
    const keys = lacking.map(({ record }) => bodyKeyOf(record));
    const loaded = await store.load({ bodies: [...wanted.values()] });
    const found = new Map([...wanted.keys()].map((key, index) => [key, loaded.bodies[index]]));
    for (const [index, each] of lacking.entries()) each.body = found.get(keys[index] as string | number);
  }

  /** The commit is on disk. Its `sending` messages leave now, and its notes take effect with `releaseNotes`. */
  release({ bodies }: Cache): void {
    for (const { record, body } of this.#all) {
      // The same commit may have cancelled and purged the message.
      if (!body && (record.state === 'sending' || record.state === 'pending')) missing('the body', record.id);
      // A handler may change the bytes that it is given, so a retry has to read them again.
      bodies.delete(record.arrival);
    }
    this.#committed.resolve();
  }

  /** To be called after `release`. */
  releaseNotes(): void {
    this.#notesReleased?.resolve();
  }
}
