/** An item of a `LinkedList`. Only the list sets these. */
export interface Linked<Item> {
  previous: Item | undefined;
  next: Item | undefined;
}

/**
 * A queue whose items hold their own links. It takes no other memory, and removes any item at once.
 *
 * It also lets go of them at once, which a busy `Set` does not. V8 links a set's outgrown tables to each other, so once
 * one is in the old generation, all that passes through the set is kept until a full collection.
 */
export class LinkedList<Item extends Linked<Item>> {
  first: Item | undefined;
  size = 0;
  #last: Item | undefined;

  *[Symbol.iterator](): Generator<Item> {
    for (let item = this.first; item; item = item.next) yield item;
  }

  has(item: Item): boolean {
    return item.previous !== undefined || item === this.first;
  }

  /** An item that is in the list already keeps its place. */
  add(item: Item): void {
    if (this.has(item)) return;
    item.previous = this.#last;
    if (this.#last) this.#last.next = item;
    else this.first = item;
    this.#last = item;
    this.size++;
  }

  delete(item: Item): void {
    if (!this.has(item)) return;
    const { previous, next } = item;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.#last = previous;
    item.previous = item.next = undefined;
    this.size--;
  }
}
