import type { Transition } from '../../model/message.js';
import type { CopiedChunk } from '../copy/snapshot.js';
import type { JournalChunk } from '../store.js';
import { readCounters } from './counters.js';
import { chunksAfter } from './journal.js';
import type { DatedChunk } from './journal-chunks.js';
import { type KeyValueStore, readJson, type Writes, writeJson } from './key-value.js';
import { keys } from './keys.js';
import type { Writer } from './writer.js';

/** How many reads of the journal are spent searching for a date that can be believed. */
const LOOK_AHEAD_READS = 16;

/** As it is stored. Times are in steady time. */
interface JournalDates {
  /** The date of the last chunk of format 1 that was removed. */
  lastAt?: number;
  /** The chunks up to the transition `through` were written by `at`, whatever their own dates say. */
  bound?: { through: number; at: number };
}

/**
 * Finds the chunks of the journal that are old enough to go. A chunk of format 1 has only the wall clock's time, which
 * may have been wrong. If that lies in the future, or before the chunk ahead of it, the chunk counts as no older than
 * the next one that is sound. If none is, it takes the time at which this was noticed.
 */
export class JournalExpiry {
  readonly #store: KeyValueStore;
  readonly #writer: Writer;
  readonly #dates: JournalDates;
  /** The dates of the format 1 chunks that have been reported as expired, by their last `seq`. */
  readonly #reported = new Map<number, number>();

  constructor(store: KeyValueStore, writer: Writer) {
    this.#store = store;
    this.#writer = writer;
    this.#dates = readJson(store, keys.journalDates) ?? {};
  }

  async expired(trimmed: number, cutOff: number, now: number): Promise<JournalChunk[]> {
    const chunks = await chunksAfter(this.#store, trimmed);
    let { lastAt } = this.#dates;
    if (chunks[0] && this.#dateOf(chunks[0], lastAt, now) === undefined)
      await this.#lookAhead(chunks[0], now);

    const expired: JournalChunk[] = [];
    for (const chunk of chunks) {
      const at = this.#dateOf(chunk, lastAt, now);
      if (at === undefined || at > cutOff) break;
      expired.push({ transitions: chunk.transitions });
      if (chunk.steadyAt !== undefined) continue;
      this.#reported.set(chunk.lastSeq, at);
      lastAt = at;
    }
    return expired;
  }

  /** The whole journal in pages, with the dates that retention would go by. It is for a scratch store, which it changes. */
  async *allDated(now: number): AsyncGenerator<CopiedChunk[]> {
    let chunks = await chunksAfter(this.#store, 0);
    for (let last = chunks.at(-1); last; last = chunks.at(-1)) {
      const dated: CopiedChunk[] = [];
      for (const chunk of chunks) {
        if (this.#dateOf(chunk, this.#dates.lastAt, now) === undefined) await this.#lookAhead(chunk, now);
        const steadyAt = this.#dateOf(chunk, this.#dates.lastAt, now) ?? now;
        if (chunk.steadyAt === undefined) this.#dates.lastAt = steadyAt;
        dated.push({ transitions: chunk.transitions, steadyAt });
      }
      yield dated;
      chunks = await chunksAfter(this.#store, last.lastSeq);
    }
  }

  /** To be called in the turn of the commit that removes these chunks. */
  remove(writes: Writes, lastSeqs: number[]): void {
    const { lastAt } = this.#dates;
    for (const seq of lastSeqs) {
      writes.delete(keys.journalChunk(seq));
      this.#dates.lastAt = this.#reported.get(seq) ?? this.#dates.lastAt;
      this.#reported.delete(seq);
    }
    if (this.#dates.lastAt !== lastAt) writeJson(writes, keys.journalDates, this.#dates);
  }

  /** `undefined` until `lookAhead` has dated it. */
  #dateOf(chunk: DatedChunk, lastAt: number | undefined, now: number): number | undefined {
    const { bound } = this.#dates;
    return ownDate(chunk, lastAt, now) ?? (bound && chunk.lastSeq <= bound.through ? bound.at : undefined);
  }

  async #lookAhead(chunk: DatedChunk, now: number): Promise<void> {
    // Whatever is on disk was written by now.
    const latest = { through: readCounters(this.#store).seq, at: now };
    const bound = (await this.#nextSound(chunk, now)) ?? latest;
    await this.#writer.commit((batch) => {
      this.#dates.bound = bound;
      writeJson(batch, keys.journalDates, this.#dates);
    });
  }

  async #nextSound(from: DatedChunk, now: number): Promise<JournalDates['bound']> {
    let seq = from.lastSeq;
    for (let reads = 0; reads < LOOK_AHEAD_READS; reads++) {
      for (const chunk of await chunksAfter(this.#store, seq)) {
        const at = ownDate(chunk, this.#dates.lastAt, now);
        if (at !== undefined) return { through: seq, at };
        seq = chunk.lastSeq;
      }
    }
    return undefined;
  }
}

/** `undefined` if the chunk's time cannot be believed. `lastAt` is the date of the chunk ahead of it. */
function ownDate(
  { transitions, steadyAt }: DatedChunk,
  lastAt: number | undefined,
  now: number,
): number | undefined {
  const { at } = transitions.at(-1) as Transition;
  return steadyAt ?? (at <= now && at >= (lastAt ?? at) ? at : undefined);
}
