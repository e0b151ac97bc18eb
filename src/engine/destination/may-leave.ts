import type { MessageRecord } from '../../store/records.js';
import type { OutflowShare } from '../base/outflow.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import { repeatWindowMs } from '../message/retry.js';
import type { DestinationCore } from './destination-core.js';
import type { SendPermit } from './permits.js';

/** Notes must cover two commits: the one that writes them, and the next. The third is headroom for a rising rate. */
const COMMITS_COVERED = 3;
/** How much of its estimate the rate keeps through a round in which fewer requests ended. */
const DECAY = 0.9;
const MAX_NOTES = 1024;
/** The bodies of noted messages wait in memory. */
const MAX_BYTES = 32 * 1024 * 1024;

/**
 * The notes that a destination's next few messages may leave. With its note on disk, a message takes a slot the moment
 * that one is free, and its `sending` follows in the next commit. A slot is then never held across a sync.
 *
 * Until it leaves, a noted message is `pending`, and whatever changes its entity's line takes the note back.
 */
export class MayLeaveNotes {
  readonly #destination: DestinationCore;
  readonly #memory: OutflowShare;
  #notes = new Map<Sequencer, SendPermit>();
  #bytes = 0;
  #hasChanged = false;
  /** The requests that have ended since `#measuredAt`, which is a monotonic time. */
  #ended = 0;
  #measuredAt = Number.NEGATIVE_INFINITY;
  #endsPerCommit = 0;

  constructor(destination: DestinationCore, memory: OutflowShare) {
    this.#destination = destination;
    this.#memory = memory;
  }

  get isEmpty(): boolean {
    return this.#notes.size === 0;
  }

  /** How many are needed at the present rate. For a slow receiver, to which a sync makes no difference, that is none. */
  get wanted(): number {
    return Math.min(Math.floor(COMMITS_COVERED * this.#endsPerCommit), MAX_NOTES);
  }

  countEnd(): void {
    this.#ended++;
  }

  /** Whether the first in line, which has to be loaded, lacks a note and may be given one. */
  accepts(sequencer: Sequencer): boolean {
    if (this.#notes.has(sequencer) || this.#notes.size >= MAX_NOTES) return false;
    const record = (sequencer.head as Message).record();
    const fits = this.#bytes + record.size <= MAX_BYTES && this.#memory.fits(record.size);
    return fits && this.#mayGoUnrecorded(record) && sequencer.isClear;
  }

  add(sequencer: Sequencer, permit: SendPermit): void {
    this.#notes.set(sequencer, permit);
    this.#bytes += permit.record.size;
    this.#memory.take(permit.record.size);
    this.#hasChanged = true;
    // The request's number has to be on disk before it leaves, or a later one could be lower.
    sequencer.raiseFence();
  }

  /** Takes the entity's note back, and returns it if there was one. */
  remove(sequencer: Sequencer): SendPermit | undefined {
    const permit = this.isEmpty ? undefined : this.#notes.get(sequencer);
    if (!permit) return undefined;
    this.#notes.delete(sequencer);
    this.#bytes -= permit.record.size;
    this.#memory.give(permit.record.size);
    this.#hasChanged = true;
    return permit;
  }

  clear(): void {
    for (const sequencer of this.#notes.keys()) this.remove(sequencer);
  }

  /** To be called as a commit is sealed, with the time that the last round took. */
  seal(roundMs: number): void {
    this.#measure(roundMs);
    // The rate varies from round to round, so only a clear surplus is taken back.
    if (this.#notes.size > 2 * this.wanted)
      for (const sequencer of [...this.#notes.keys()].slice(2 * this.wanted)) this.remove(sequencer);
    if (!this.#hasChanged) return;
    this.#hasChanged = false;
    // A new map, since a long-lived one would keep every body that passes through it: see `LinkedList`.
    this.#notes = new Map(this.#notes);
    const arrivals = Array.from(this.#notes.values(), ({ record }) => record.arrival);
    this.#destination.update().mayLeave = arrivals.length > 0 ? arrivals : undefined;
  }

  #measure(roundMs: number): void {
    const now = this.#destination.context.clock.monotonic();
    const elapsedMs = now - this.#measuredAt;
    const share = elapsedMs > roundMs ? roundMs / elapsedMs : 1;
    this.#endsPerCommit = share * Math.max(this.#ended, DECAY * this.#endsPerCommit);
    this.#ended = 0;
    this.#measuredAt = now;
  }

  /** A crash loses the record of a noted message's request, and the message is then sent again. That must be harmless. */
  #mayGoUnrecorded(record: MessageRecord): boolean {
    const { callback, retry } = this.#destination.settings;
    return (
      // One that was under way at a crash may have caused it, so from then on each of its attempts is counted.
      record.doubt === undefined &&
      retry.attempts > 1 &&
      // A callback's secret has to be on disk before anyone has it.
      !callback &&
      !record.correlation &&
      repeatWindowMs(record, this.#destination) === Number.POSITIVE_INFINITY
    );
  }
}
