import { numberMap, type SortedMap } from './sorted.js';

/** A `suspect` was in flight when the process died, and may be the cause. Suspects go one at a time. */
export type Standing = 'untried' | 'tried' | 'suspect';

export interface Candidate {
  /** The queue's to write: a place among the untried, or an arrival number made negative. */
  turn: number | undefined;
}

/**
 * The entities that wait for a slot at one destination. Untried messages go first come, first served. Retries
 * are swept in the order of their arrival, round and round: that is their order on disk, where the order of
 * their due times is random. The two take turns, so neither starves.
 */
export class ReadyQueue<Item extends Candidate> {
  readonly #untried = numberMap<Item>();
  readonly #tried = numberMap<Item>();
  readonly #suspect = numberMap<Item>();
  #favourite: Item | undefined;
  #turns = 0;
  #swept = 0;
  #isRetrysTurn = true;

  get isEmpty(): boolean {
    return this.#untried.isEmpty && this.#tried.isEmpty && this.#suspect.isEmpty;
  }

  offer(item: Item, { standing, arrival }: { standing: Standing; arrival: number }): void {
    if (standing === 'untried') {
      // An entity that is updated while it waits keeps its turn, or a busy one would never get to the front.
      if (item.turn === undefined || item.turn < 0) item.turn = ++this.#turns;
      this.#untried.set(item.turn, item);
    } else {
      item.turn = -arrival;
      (standing === 'tried' ? this.#tried : this.#suspect).set(arrival, item);
    }
  }

  /** Returns false if it was not in the queue. */
  withdraw({ turn }: Item): boolean {
    if (turn === undefined) return false;
    return turn > 0 ? this.#untried.delete(turn) : this.#tried.delete(-turn) || this.#suspect.delete(-turn);
  }

  /** This one goes next, if it is in the queue by then. */
  favour(item: Item): void {
    this.#favourite = item;
  }

  /** `untried` says whether untried messages take turns with retries, go before them, or are all that may go. */
  take(wanted: { untried: 'equal' | 'first' | 'only'; suspects: boolean }): Item | undefined {
    const favourite = this.#favourite;
    this.#favourite = undefined;
    if (favourite && this.withdraw(favourite)) return Object.assign(favourite, { turn: undefined });

    const retries = wanted.suspects && !this.#suspect.isEmpty ? this.#suspect : this.#tried;
    const mayRetry = !retries.isEmpty && wanted.untried !== 'only';
    const takesRetry =
      mayRetry && (this.#untried.isEmpty || (this.#isRetrysTurn && wanted.untried === 'equal'));
    this.#isRetrysTurn = !takesRetry;
    if (!takesRetry) return remove(this.#untried, this.#untried.minKey());
    this.#swept = retries.nextHigherKey(this.#swept) ?? (retries.minKey() as number);
    return remove(retries, this.#swept);
  }
}

function remove<Item extends Candidate>(
  queue: SortedMap<number, Item>,
  key: number | undefined,
): Item | undefined {
  if (key === undefined) return undefined;
  const item = queue.get(key) as Item;
  queue.delete(key);
  item.turn = undefined;
  return item;
}
