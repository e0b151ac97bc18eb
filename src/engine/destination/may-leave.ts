import type { MessageRecord } from '../../store/records.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import { openDoubt, repeatWindowMs } from '../message/retry.js';
import type { Departure } from './departures.js';
import type { DestinationCore } from './destination-core.js';

/** A note is of use once its commit has ended, and has to last until the next one has. The rest lets the rate grow. */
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
  readonly #notes = new Map<Sequencer, Departure>();
  #bytes = 0;
  #hasChanged = false;
  /** The requests that have ended since `#measuredAt`, which is a monotonic time. */
  #ended = 0;
  #measuredAt = Number.NEGATIVE_INFINITY;
  #endsPerCommit = 0;

  constructor(destination: DestinationCore) {
    this.#destination = destination;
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

  /** To be called once in a round, with the time that the last one took. */
  measure(roundMs: number): void {
    const now = this.#destination.context.clock.monotonic();
    const elapsedMs = now - this.#measuredAt;
    const share = elapsedMs > roundMs ? roundMs / elapsedMs : 1;
    this.#endsPerCommit = share * Math.max(this.#ended, DECAY * this.#endsPerCommit);
    this.#ended = 0;
    this.#measuredAt = now;
  }

  /** Whether the first in line, which has to be loaded, lacks a note and may be given one. */
  accepts(sequencer: Sequencer): boolean {
    if (this.#notes.has(sequencer) || this.#notes.size >= MAX_NOTES) return false;
    const record = (sequencer.head as Message).record();
    return this.#bytes + record.size <= MAX_BYTES && this.#mayGoUnrecorded(record) && sequencer.isClear;
  }

  add(sequencer: Sequencer, departure: Departure): void {
    this.#notes.set(sequencer, departure);
    this.#bytes += departure.record.size;
    this.#hasChanged = true;
    // The request's number has to be on disk before it leaves, or a later one could be lower.
    sequencer.raiseFence();
  }

  /** Takes the entity's note back, and returns it if there was one. */
  remove(sequencer: Sequencer): Departure | undefined {
    const departure = this.isEmpty ? undefined : this.#notes.get(sequencer);
    if (!departure) return undefined;
    this.#notes.delete(sequencer);
    this.#bytes -= departure.record.size;
    this.#hasChanged = true;
    return departure;
  }

  clear(): void {
    for (const sequencer of this.#notes.keys()) this.remove(sequencer);
  }

  /** To be called as a commit is sealed. */
  save(): void {
    if (!this.#hasChanged) return;
    this.#hasChanged = false;
    const arrivals = Array.from(this.#notes.values(), ({ record }) => record.arrival);
    this.#destination.update().mayLeave = arrivals.length > 0 ? arrivals : undefined;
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

/**
 * For a message that had a note when the last process ended. It may have left, so it counts for ordering as a request
 * that may be running, and keeps its wire key. It spends no attempt, since most such messages never left.
 */
export function presumeLeft(message: Message): void {
  const { sequencer, context } = message;
  const record = message.record();
  sequencer.markSent(message, record);
  sequencer.holdOthers(record);
  // Had it left before the last commit was sealed, that commit would have its `sending`.
  const { wall, steady } = context.data.counters.clock?.last ?? context.steady.read();
  if (!openDoubt(record))
    record.doubt = { number: (record.attempt?.number ?? 0) + 1, startedAt: wall, steadyAt: steady };
  context.data.putRecord(record);
}
