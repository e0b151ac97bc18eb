import type { MessageRecord } from '../records.js';
import type { Changes } from '../store.js';
import { eraseBodies, NewBodyBlocks } from './body-blocks.js';
import type { BodyPlace } from './codec.js';
import { IdIndexChanges, idIndexKey } from './id-index.js';
import { type KeyValueStore, type Writes, writeJson } from './key-value.js';
import { keys } from './keys.js';
import type { StateChange } from './live-index.js';
import type { PageCache } from './page-cache.js';
import { pageOf, RecordPage } from './record-page.js';
import { type SharedBlocks, SharedBodyWrites } from './shared-bodies.js';

/** Writes one commit's messages, with their bodies, replies, attempts and index entries. */
export class MessageWrites {
  /** As they are after the commit. */
  readonly pages = new Map<number, RecordPage>();
  readonly stateChanges: StateChange[] = [];
  readonly sharedBodies: SharedBodyWrites;
  readonly #store: KeyValueStore;
  readonly #cache: PageCache;
  readonly #lastStoredArrival: number;
  readonly #ids: IdIndexChanges;

  /** A broker adds all messages of a shared body in one commit. A copy does not, and so passes on its `sharedBlocks`. */
  constructor(
    store: KeyValueStore,
    cache: PageCache,
    lastStoredArrival: number,
    sharedBlocks: SharedBlocks = new Map(),
  ) {
    this.sharedBodies = new SharedBodyWrites(store, sharedBlocks);
    this.#store = store;
    this.#cache = cache;
    this.#lastStoredArrival = lastStoredArrival;
    this.#ids = new IdIndexChanges(store);
  }

  write(writes: Writes, { added, updated, attempts, replies, erased }: Changes): void {
    this.#add(writes, added);
    for (const record of updated) {
      const { arrival, destination, state: to } = record;
      const from = this.#pageWith(arrival).update(record);
      if (from !== to) this.stateChanges.push({ arrival, destination, from, to });
    }
    for (const { arrival, attempt } of attempts)
      writeJson(writes, keys.attempt(arrival, attempt.number), attempt);
    for (const [arrival, bytes] of replies) {
      if (bytes) writes.put(keys.reply(arrival), [bytes]);
      else writes.delete(keys.reply(arrival));
    }
    // This comes last, so that it also removes what this commit has just written of these messages.
    this.#erase(writes, erased);
    for (const page of this.pages.values()) page.flush(writes);
    this.#ids.flush(writes);
    this.sharedBodies.flush(writes);
  }

  #add(writes: Writes, added: Changes['added']): void {
    const blocks = new NewBodyBlocks();
    for (const { record, body } of added) {
      const { arrival, sharedBody } = record;
      const place = sharedBody
        ? this.sharedBodies.add(writes, sharedBody, arrival, body)
        : blocks.add(arrival, body);
      this.#pageWith(arrival).add(record, place);
      this.#indexId(record, true);
    }
    blocks.flush(writes);
  }

  #erase(writes: Writes, erased: MessageRecord[]): void {
    const bodies = new Map<RecordPage, BodyPlace[]>();
    for (const record of erased) {
      const { arrival, destination, attempt, reply } = record;
      const page = this.#pageWith(arrival);
      const place = page.bodyPlace(arrival);
      if (place && record.sharedBody) this.sharedBodies.erase(place);
      else if (place) bodies.set(page, [...(bodies.get(page) ?? []), place]);
      this.stateChanges.push({ arrival, destination, from: page.erase(record), to: undefined });
      this.#indexId(record, false);
      if (reply && reply.inline === undefined) writes.delete(keys.reply(arrival));
      for (let number = 1; number < (attempt?.number ?? 0); number++)
        writes.delete(keys.attempt(arrival, number));
    }
    for (const [page, places] of bodies) eraseBodies(this.#store, writes, page, places);
  }

  #indexId(record: MessageRecord, isMember: boolean): void {
    const key = idIndexKey(record);
    if (key !== undefined) this.#ids.set(key, record.arrival, isMember);
  }

  #pageWith(arrival: number): RecordPage {
    const number = pageOf(arrival);
    let page = this.pages.get(number);
    if (!page) {
      // The disk has nothing of a page beyond the last arrival, which spares reading it.
      const isNew = this.#lastStoredArrival === 0 || number > pageOf(this.#lastStoredArrival);
      page = isNew ? new RecordPage(number) : this.#cache.edit(number);
      this.pages.set(number, page);
    }
    return page;
  }
}
