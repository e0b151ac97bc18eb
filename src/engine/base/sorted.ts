import sortedBtree, { type asSet } from 'sorted-btree';

// A B+ tree costs 10 to 20 bytes an entry and removes any entry in logarithmic time, which a heap cannot.
// Its package is CommonJS, so the class arrives wrapped under Node, and bare under most bundlers.
const BTree = sortedBtree.default ?? sortedBtree;

// The class's type is reached through a named export, which reads the same under a user's `moduleResolution`.
export type SortedMap<Key, Value> = Parameters<typeof asSet<Key, Value>>[0];
export type SortedSet<Item> = SortedMap<Item, undefined>;

/** Larger nodes than the default waste less on the spare capacity of their arrays. */
const NODE_SIZE = 128;

export function numberMap<Value>(): SortedMap<number, Value> {
  return new BTree<number, Value>(undefined, (a, b) => a - b, NODE_SIZE);
}

export function sortedSet<Item>(compare: (a: Item, b: Item) => number): SortedSet<Item> {
  return new BTree<Item, undefined>(undefined, compare, NODE_SIZE);
}
