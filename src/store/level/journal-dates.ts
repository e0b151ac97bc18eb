import type { Transition } from '../../model/message.js';
import type { Archive } from './archive.js';
import type { DatedRun } from './journal-chunks.js';

/** How many pages of the journal are searched for a date that can be believed. */
const LOOK_AHEAD_PAGES = 16;

/** As it is stored. Times are in steady time. */
export interface RunDatesRecord {
  /** The date of the last run of format 1 that was removed. */
  lastAt?: number;
  /** The runs up to the transition `through` were written by `at`, whatever their own dates say. */
  bound?: { through: number; at: number };
}

const lastOf = ({ transitions }: DatedRun): Transition => transitions.at(-1) as Transition;

/**
 * Tells retention how old a run of the journal is. One of format 1 has only the wall clock's time, which may have been
 * wrong. If that lies in the future, or before the run ahead of it, the run counts as no older than the next that is sound.
 */
export class RunDates {
  readonly record: RunDatesRecord;
  readonly #archive: Archive;

  constructor(archive: Archive) {
    this.#archive = archive;
    this.record = archive.runDates();
  }

  /** `undefined` until `lookAhead` has dated it. */
  dateOf(run: DatedRun, now: number): number | undefined {
    const { bound } = this.record;
    return this.#ownDate(run, now) ?? (bound && lastOf(run).seq <= bound.through ? bound.at : undefined);
  }

  async lookAhead(run: DatedRun, now: number): Promise<void> {
    // Whatever is on disk was written by now.
    const bound = { through: this.#archive.counters().seq, at: now };
    this.record.bound = (await this.#nextSound(run, now)) ?? bound;
  }

  /** Notes the date of a run of format 1 that has been removed, and returns what is to be stored. */
  removed(at: number): RunDatesRecord {
    this.record.lastAt = at;
    return this.record;
  }

  async #nextSound(from: DatedRun, now: number): Promise<RunDatesRecord['bound']> {
    let { seq } = lastOf(from);
    for (let pages = 0; pages < LOOK_AHEAD_PAGES; pages++) {
      for (const run of await this.#archive.datedJournal(seq)) {
        const at = this.#ownDate(run, now);
        if (at !== undefined) return { through: seq, at };
        seq = lastOf(run).seq;
      }
    }
    return undefined;
  }

  #ownDate(run: DatedRun, now: number): number | undefined {
    const { at } = lastOf(run);
    return run.steadyAt ?? (at <= now && at >= (this.record.lastAt ?? at) ? at : undefined);
  }
}
