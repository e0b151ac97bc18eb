import { randomUUID } from 'node:crypto';
import type { Engine, EngineListener } from '../engine/engine.js';
import { invalidOption, type LastwordError } from '../model/errors.js';
import type { Gap, Transition } from '../model/message.js';
import type { TransitionBatch } from '../model/subscription.js';
import type { Restore } from '../store/records.js';
import { PacedWaiters, Waiters } from './waiters.js';

/** Readers that are this close to the present are served from memory, and share its arrays. */
const RECENT_TRANSITIONS = 4096;

/** The stream of transitions. Each reader pulls at its own pace, so a slow one slows nobody. */
export class Feed implements EngineListener {
  /**
   * Names this opening of the store. A position from an earlier one cannot lie beyond where this one began. Replicas
   * all have the same, so that a reader can go on at any of them.
   */
  readonly opening: string;
  readonly #seqAtOpening: number;
  readonly #engine: Engine;
  readonly #restores: readonly Restore[];
  readonly #recent: (readonly Transition[])[] = [];
  readonly #prompt = new Waiters();
  readonly #paced = new PacedWaiters(RECENT_TRANSITIONS);
  #recentCount = 0;
  /** The recent transitions that a reader last asked for, up to the newest. Those in step with it get the same array. */
  #tail: readonly Transition[] = [];
  #readers = 0;
  #stopped: LastwordError | undefined;

  /** To be made before the engine's first round. */
  constructor(engine: Engine) {
    this.#engine = engine;
    this.opening = engine.sharedStoreId ?? randomUUID();
    this.#seqAtOpening = engine.seq;
    this.#restores = engine.restores;
  }

  /** The last transition that is on disk. */
  get seq(): number {
    return this.#engine.seq;
  }

  get wantsTransitions(): boolean {
    return this.#readers > 0;
  }

  get #lastRecentSeq(): number {
    return this.#recent.at(-1)?.at(-1)?.seq ?? 0;
  }

  committed(transitions: readonly Transition[]): void {
    if (transitions.length === 0) return;
    if (transitions[0]?.seq !== this.#lastRecentSeq + 1) this.#forgetRecent();
    this.#recent.push(transitions);
    this.#recentCount += transitions.length;
    this.#tail = [];
    // The newest run stays whatever its size, or live readers would each load and serialise it.
    const keep = this.#readers > 0 ? RECENT_TRANSITIONS + transitions.length : 0;
    while (this.#recentCount > keep) this.#recentCount -= this.#recent.shift()?.length ?? 0;
    this.#prompt.wake();
    this.#paced.wakeSoon(transitions.length);
  }

  missed(): void {
    this.#wakeReaders();
  }

  stopped(reason: LastwordError): void {
    this.#stopped = reason;
    this.#wakeReaders();
  }

  restarted(): void {
    this.#stopped = undefined;
    this.#forgetRecent();
  }

  /** The cursor from which a new reader begins, once its filter has been checked against the store. */
  start(after: number | undefined, destination: string | undefined, opening = this.opening): number {
    this.#engine.assertOpen();
    if (destination !== undefined) this.#engine.destination(destination);
    const last = opening === this.opening ? this.seq : this.#seqAtOpening;
    if (after === undefined || after <= last) return after ?? this.seq;
    // Another replica may have heard of more. `confirm` finds out.
    if (opening === this.#engine.sharedStoreId) return after;
    // Another restore of the same backup may have given it out.
    const restore = this.#restores.at(-1);
    if (restore) return restore.from - 1;
    throw beyondTheEnd(after, last, last === this.seq ? 'is' : 'on opening was');
  }

  /** Rejects if a cursor that `start` has let pass lies beyond the end of a shared store. */
  async confirm(cursor: number): Promise<void> {
    const last = cursor > this.seq ? await this.#engine.latestSeq() : cursor;
    if (cursor > last) throw beyondTheEnd(cursor, last, 'is');
  }

  /**
   * Every transition after `after`, in runs. Ends when `signal` aborts or the broker closes. Under load, a `paced`
   * reader gets fewer and longer runs.
   */
  async *read(after: number, signal: AbortSignal, { paced = false } = {}): AsyncGenerator<TransitionBatch> {
    this.#readers++;
    try {
      yield* this.#follow(after, signal, paced ? this.#paced : this.#prompt);
    } finally {
      this.#readers--;
    }
  }

  async *#follow(after: number, signal: AbortSignal, waiters: Waiters): AsyncGenerator<TransitionBatch> {
    if (after > this.seq) await this.confirm(after);
    let cursor = after;
    while (!signal.aborted) {
      const run = this.#fromMemory(cursor) ?? (await this.#fromDisk(cursor));
      if (run) {
        yield run;
        cursor = 'from' in run ? run.to : (run.at(-1) as Transition).seq;
      } else if (this.#stopped) {
        if (this.#stopped.code === 'broker_closed') return;
        throw this.#stopped;
      } else if (cursor >= this.seq) {
        await waiters.wait(signal);
      }
    }
  }

  #fromMemory(cursor: number): readonly Transition[] | undefined {
    if (cursor >= this.#lastRecentSeq || cursor < this.#lastRecentSeq - this.#recentCount) return undefined;
    if (this.#tail[0]?.seq !== cursor + 1) {
      const first = this.#recent.findLastIndex((run) => (run[0] as Transition).seq <= cursor + 1);
      this.#tail = ([] as Transition[])
        .concat(...this.#recent.slice(first))
        .slice(cursor - this.#lastRecentSeq);
    }
    return this.#tail;
  }

  async #fromDisk(cursor: number): Promise<Transition[] | Gap | undefined> {
    if (cursor >= this.seq || this.#stopped) return undefined;
    const restore = this.#restores.find(({ to }) => cursor < to);
    if (restore && cursor >= restore.from - 1) return { ...restore, restored: true };
    const seq = restore ? restore.from - 1 : this.seq;
    const page = await this.#engine
      .readEvenIfClosing((store) => store.transitionsAfter(cursor))
      .catch((error) => {
        if (!this.#stopped) throw error;
      });
    if (!page) return undefined;
    const run = page.filter((each) => each.seq <= seq);
    const next = run[0]?.seq ?? seq + 1;
    return next === cursor + 1 ? run : { from: cursor + 1, to: next - 1 };
  }

  #wakeReaders(): void {
    this.#prompt.wake();
    this.#paced.wake();
  }

  #forgetRecent(): void {
    this.#recent.length = 0;
    this.#tail = [];
    this.#recentCount = 0;
  }
}

function beyondTheEnd(after: number, last: number, verb: string): LastwordError {
  return invalidOption(
    'transitions()',
    `after is ${after}, but this store's last transition ${verb} ${last}. It may have been replaced by an older copy`,
  );
}
