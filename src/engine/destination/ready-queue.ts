import { numberMap } from '../base/sorted.js';

/** A `suspect` was in flight when the process died, and may be the cause. Suspects go one at a time. */
export type Standing = 'untried' | 'tried' | 'suspect';

export interface Candidate {
  /** The queue's to write: a place among the untried, or an arrival number made negative. */
  turn: number | undefined;
}

interface Wanted {
  untried: 'equal' | 'first' | 'only';
  suspects: boolean;
}

/**
 * The entities that wait for a slot at one destination. Untried messages go first come, first served. Retries
 * are swept in the order of their arrival, round and round: that is their order on disk, where the order of
 * their due times is random. The two take turns, so neither starves.
 *
 * An entity that has failed keeps its place in the sweep through its new versions. If each of those went ahead as
 * untried, or joined the end of the sweep, one bad entity that is updated often would take every probe.
 */
export class ReadyQueue<Item extends Candidate> {
  readonly #untried = numberMap<Item>();
  readonly #tried = numberMap<Item>();
  /** Those of the tried whose first in line is a new version. */
  readonly #renewed = numberMap<Item>();
  readonly #suspect = numberMap<Item>();
  #favourite: Item | undefined;
  #turns = 0;
  #swept = 0;
  #isRetrysTurn = true;

  get isEmpty(): boolean {
    return this.#untried.isEmpty && this.#tried.isEmpty && this.#suspect.isEmpty;
  }

  offer(
    item: Item,
    { standing, arrival }: { standing: Standing; arrival: number },
    hasFailed: boolean,
  ): void {
    if (standing === 'untried' && !hasFailed) {
      // An entity that is updated while it waits keeps its turn, or a busy one would never get to the front.
      if (item.turn === undefined || item.turn < 0) item.turn = ++this.#turns;
      this.#untried.set(item.turn, item);
    } else {
      if (item.turn === undefined || item.turn > 0) item.turn = -arrival;
      (standing === 'suspect' ? this.#suspect : this.#tried).set(-item.turn, item);
      if (standing === 'untried') this.#renewed.set(-item.turn, item);
    }
  }

  /** Returns false if it was not in the queue. */
  withdraw({ turn }: Item): boolean {
    if (turn === undefined) return false;
    if (turn > 0) return this.#untried.delete(turn);
    this.#renewed.delete(-turn);
    return this.#tried.delete(-turn) || this.#suspect.delete(-turn);
  }

  /** This one goes next, if it is in the queue by then. */
  favour(item: Item): void {
    this.#favourite = item;
  }

  /** `untried` says whether untried messages take turns with retries, go before them, or are all that may go. */
  take(wanted: Wanted): Item | undefined {
    const favourite = this.#favourite;
    this.#favourite = undefined;
    if (favourite && this.#remove(favourite)) return favourite;
    const item = this.#next(wanted);
    if (item) this.#remove(item);
    return item;
  }

  #next({ untried, suspects }: Wanted): Item | undefined {
    const retries = suspects && !this.#suspect.isEmpty ? this.#suspect : this.#tried;
    const swept = untried === 'only' ? this.#renewed : retries;
    const sweeps = !swept.isEmpty && (this.#untried.isEmpty || (this.#isRetrysTurn && untried === 'equal'));
    this.#isRetrysTurn = !sweeps;
    if (!sweeps)
      return this.#untried.isEmpty ? undefined : this.#untried.get(this.#untried.minKey() as number);
    this.#swept = swept.nextHigherKey(this.#swept) ?? (swept.minKey() as number);
    return swept.get(this.#swept);
  }

  /** A place among the untried is used up. One in the sweep is kept. */
  #remove(item: Item): boolean {
    if (!this.withdraw(item)) return false;
    if ((item.turn as number) > 0) item.turn = undefined;
    return true;
  }
}
