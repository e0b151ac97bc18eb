import type { SequencerState } from '../../../machines/sequencer.js';
import { type Linked, LinkedList } from '../base/linked-list.js';
import { numberMap } from '../base/sorted.js';
import type { Standing } from '../message/retry.js';

/** A sequencer, as the queue sees it. It is linked among the untried, or has a position in the sweep, but never both. */
export interface Candidate<Item> extends Linked<Item> {
  readonly state: SequencerState;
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
export class ReadyQueue<Item extends Candidate<Item>> {
  readonly #untried = new LinkedList<Item>();
  readonly #tried = numberMap<Item>();
  /** Those of the tried whose first in line is a new version. */
  readonly #renewed = numberMap<Item>();
  readonly #suspect = numberMap<Item>();
  #favourite: Item | undefined;
  /** The position that the sweep has reached. */
  #swept = 0;
  #isRetrysTurn = true;

  get isEmpty(): boolean {
    return !this.#readyFrom(this.#untried.first) && this.#tried.isEmpty && this.#suspect.isEmpty;
  }

  offer(
    item: Item,
    { standing, arrival }: { standing: Standing; arrival: number },
    hasFailed: boolean,
  ): void {
    if (standing === 'untried' && !hasFailed) {
      item.sweepPosition = undefined;
      // An entity that is updated while it waits keeps its turn, or a busy one would never get to the front.
      this.#untried.add(item);
    } else {
      this.#untried.delete(item);
      item.sweepPosition ??= arrival;
      (standing === 'suspect' ? this.#suspect : this.#tried).set(item.sweepPosition, item);
      if (standing === 'untried') this.#renewed.set(item.sweepPosition, item);
    }
  }

  /** The item keeps its place, for when it is offered again. */
  withdraw({ sweepPosition }: Item): void {
    if (sweepPosition === undefined) return;
    for (const lane of [this.#renewed, this.#tried, this.#suspect]) lane.delete(sweepPosition);
  }

  /** The item has no messages in line any more, and gives up its place. */
  forget(item: Item): void {
    this.#untried.delete(item);
    item.sweepPosition = undefined;
  }

  /** This one goes next, if it is in the queue by then. */
  favour(item: Item): void {
    this.#favourite = item;
  }

  /** The item that goes next. */
  peek({ untried, suspects }: Preference): Item | undefined {
    if (this.#favourite?.state === 'ready') return this.#favourite;
    const firstUntried = this.#readyFrom(this.#untried.first);
    const retries = suspects && !this.#suspect.isEmpty ? this.#suspect : this.#tried;
    const lane = untried === 'only' ? this.#renewed : retries;
    const sweeps = !lane.isEmpty && (!firstUntried || (this.#isRetrysTurn && untried === 'equal'));
    return sweeps ? lane.get(lane.nextHigherKey(this.#swept) ?? (lane.minKey() as number)) : firstUntried;
  }

  /** Removes the item that `peek` has given. A turn among the untried is used up, and a position in the sweep is kept. */
  take(item: Item): void {
    this.withdraw(item);
    this.#untried.delete(item);
    if (item !== this.#favourite) {
      this.#isRetrysTurn = item.sweepPosition === undefined;
      this.#swept = item.sweepPosition ?? this.#swept;
    }
    this.#favourite = undefined;
  }

  /** Removes an item that goes in another's batch, which uses up no turn. */
  takeAlong(item: Item): void {
    this.withdraw(item);
    this.#untried.delete(item);
    if (item === this.#favourite) this.#favourite = undefined;
  }

  /** The first `count` of the untried. */
  nextUntried(count: number): Item[] {
    const items: Item[] = [];
    for (
      let item = this.#readyFrom(this.#untried.first);
      item && items.length < count;
      item = this.#readyFrom(item.next)
    )
      items.push(item);
    return items;
  }

  /** The next `count` that the sweep will reach before it turns round. */
  nextRetries(count: number): Item[] {
    const items: Item[] = [];
    for (const item of this.#tried.values(this.#tried.nextHigherKey(this.#swept))) {
      if (items.length >= count) break;
      items.push(item);
    }
    return items;
  }

  /** The same, but it goes on where the sweep turns round. */
  retriesRound(count: number): Item[] {
    const items = new Set(this.nextRetries(count));
    for (const item of this.#tried.values()) {
      if (items.size >= count) break;
      items.add(item);
    }
    return [...items];
  }

  /** The first from here on that is ready. Those before it have been withdrawn, and now miss their turn. */
  #readyFrom(start: Item | undefined): Item | undefined {
    let item = start;
    while (item && item.state !== 'ready') {
      const { next } = item;
      this.#untried.delete(item);
      item = next;
    }
    return item;
  }
}
