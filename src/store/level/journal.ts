import type { Transition } from '../../model/message.js';
import { type DatedChunk, decodeChunk, encodeChunk } from './journal-chunks.js';
import type { KeyValueStore, Writes } from './key-value.js';
import { keys, kinds, under } from './keys.js';

/** Bounds what a reader of the journal has to hold, however large the commit. */
const TRANSITIONS_PER_CHUNK = 500;

export function appendTransitions(writes: Writes, transitions: Transition[], steadyAt: number): void {
  for (let start = 0; start < transitions.length; start += TRANSITIONS_PER_CHUNK) {
    const chunk = transitions.slice(start, start + TRANSITIONS_PER_CHUNK);
    writes.put(keys.journalChunk((chunk.at(-1) as Transition).seq), encodeChunk(chunk, steadyAt));
  }
}

/** A bounded number of chunks, from the one that holds the transition after `seq`. */
export async function chunksAfter(store: KeyValueStore, seq: number): Promise<DatedChunk[]> {
  const entries = await store.page({ ...under(kinds.journal), gt: keys.journalChunk(seq) });
  return entries.map(([, text]) => decodeChunk(text));
}
