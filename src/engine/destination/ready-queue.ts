import { numberMap, type SortedMap } from '../base/sorted.js';
import type { Standing } from '../message/retry.js';

/** Its positions in the queue, of which it has one at most. Only the queue sets them. */
export interface Candidate {
  /** Its position among the untried. */
  turn: number | undefined;
  /** Its position in the sweep of the retries. */
  sweepPosition: number | undefined;
}

export interface Preference {
  /** Whether untried messages take turns with retries, go before them, or are all that may go. */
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
  /** The position that the sweep has reached. */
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
      item.sweepPosition = undefined;
      // An entity that is updated while it waits keeps its turn, or a busy one would never get to the front.
      item.turn ??= ++this.#turns;
      this.#untried.set(item.turn, item);
    } else {
      item.turn = undefined;
      item.sweepPosition ??= arrival;
      (standing === 'suspect' ? this.#suspect : this.#tried).set(item.sweepPosition, item);
      if (standing === 'untried') this.#renewed.set(item.sweepPosition, item);
    }
  }

  /** The item keeps its position, for when it is offered again. */
  withdraw({ turn, sweepPosition }: Item): void {
    if (turn !== undefined) this.#untried.delete(turn);
    if (sweepPosition === undefined) return;
    for (const lane of [this.#renewed, this.#tried, this.#suspect]) lane.delete(sweepPosition);
  }

  /** This one goes next, if it is in the queue by then. */
  favour(item: Item): void {
    this.#favourite = item;
  }

  /** The item that goes next. */
  peek({ untried, suspects }: Preference): Item | undefined {
    if (this.#favourite && this.#has(this.#favourite)) return this.#favourite;
    const retries = suspects && !this.#suspect.isEmpty ? this.#suspect : this.#tried;
    const lane = untried === 'only' ? this.#renewed : retries;
    const sweeps = !lane.isEmpty && (this.#untried.isEmpty || (this.#isRetrysTurn && untried === 'equal'));
    if (sweeps) return lane.get(lane.nextHigherKey(this.#swept) ?? (lane.minKey() as number));
    return this.#untried.isEmpty ? undefined : this.#untried.get(this.#untried.minKey() as number);
  }

  /** Removes the item that `peek` has given. A turn among the untried is used up, and a position in the sweep is kept. */
  take(item: Item): void {
    this.withdraw(item);
    if (item !== this.#favourite) {
      this.#isRetrysTurn = item.sweepPosition === undefined;
      this.#swept = item.sweepPosition ?? this.#swept;
    }
    this.#favourite = item.turn = undefined;
  }

  /** The first `count` of the untried. */
  nextUntried(count: number): Item[] {
    return firstFrom(this.#untried, 0, count);
  }

  /** The next `count` that the sweep will reach before it turns round. */
  nextRetries(count: number): Item[] {
    return firstFrom(this.#tried, this.#tried.nextHigherKey(this.#swept) ?? 0, count);
  }

  #has({ turn, sweepPosition }: Item): boolean {
    if (turn !== undefined) return this.#untried.has(turn);
    return (
      sweepPosition !== undefined && (this.#tried.has(sweepPosition) || this.#suspect.has(sweepPosition))
    );
  }
}

function firstFrom<Item>(lane: SortedMap<number, Item>, position: number, count: number): Item[] {
  const items: Item[] = [];
  if (count <= 0) return items;
  for (const item of lane.values(position)) if (items.push(item) === count) break;
  return items;
}
