import { customAlphabet } from 'nanoid';

export const RANDOM_ID_LENGTH = 14;
const TIME_LENGTH = 8;
const IDS_PER_TIME = 16;

const randomPart = customAlphabet('0123456789abcdefghijklmnopqrstuvwxyz', RANDOM_ID_LENGTH);

let time = 0;
let timePart = '';
let idsLeft = 0;
let source: (() => string) | undefined;

/** For the simulator: a message's partition can depend on its id, so a seed has to decide the ids too. */
export function takeIdsFrom(given: typeof source): void {
  source = given;
}

/**
 * An id starts with a time, which sixteen ids in a row share, so that a store can index them together. The random
 * part keeps ids unguessable, and distinct across senders, stores and restores.
 */
export function newId(): string {
  if (source) return source();
  if (idsLeft === 0) {
    time = Math.max(time + 1, Date.now());
    timePart = time.toString(36).padStart(TIME_LENGTH, '0');
    idsLeft = IDS_PER_TIME;
  }
  idsLeft--;
  return timePart + randomPart();
}
