import { getHeapStatistics } from 'node:v8';

// Measured on V8, with the entries in the trees and maps that hold them.
const MESSAGE_BYTES = 220;
const SEQUENCER_BYTES = 240;

/** The rest of the heap is for the host, for the garbage collector, and for a commit's records. */
export const BACKLOG_HEAP_BYTES = Math.floor(oldSpaceBytes() / 3);

/** V8's limit includes the young generation, which does not shrink with the flag, and can be most of a small heap. */
function oldSpaceBytes(): number {
  const flags = `${process.env.NODE_OPTIONS} ${process.execArgv.join(' ')}`;
  const [, megabytes] = /.*--max[-_]old[-_]space[-_]size=([1-9]\d*)/.exec(flags) ?? [];
  return Math.min(
    getHeapStatistics().heap_size_limit,
    Number(megabytes ?? Number.POSITIVE_INFINITY) * 2 ** 20,
  );
}

/** A message without an entity has a sequencer to itself. */
export function messageBytes(versionKey: string, entity: string | undefined): number {
  return MESSAGE_BYTES + 2 * versionKey.length + (entity === undefined ? SEQUENCER_BYTES : 0);
}

/** How many messages are not final, and about how much of the heap they take. */
export class Occupancy {
  messages = 0;
  bytes = 0;
  #total: Occupancy | undefined;

  /** Whatever is counted here counts in `total` too. */
  constructor(total?: Occupancy) {
    this.#total = total;
  }

  countMessage(versionKey: string, entity: string | undefined, change: 1 | -1): void {
    this.#add(change, change * messageBytes(versionKey, entity));
  }

  countEntity(entity: string, change: 1 | -1): void {
    this.#add(0, change * (SEQUENCER_BYTES + 2 * entity.length));
  }

  /** Takes it all out of the total. */
  detach(): void {
    this.#add(-this.messages, -this.bytes);
    this.#total = undefined;
  }

  #add(messages: number, bytes: number): void {
    this.messages += messages;
    this.bytes += bytes;
    if (this.#total) this.#total.#add(messages, bytes);
  }
}
