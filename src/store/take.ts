/** Removes the items that pass from the front of the list, and returns them. */
export function takeWhile<Item>(items: Item[], passes: (item: Item, index: number) => boolean): Item[] {
  const firstLeft = items.findIndex((item, index) => !passes(item, index));
  return items.splice(0, firstLeft < 0 ? items.length : firstLeft);
}

/** The same for as many as fit into `maxBytes`. The first is taken whatever its size. */
export function takeUpTo<Item>(items: Item[], maxBytes: number, sizeOf: (item: Item) => number): Item[] {
  let bytes = 0;
  return takeWhile(items, (item, index) => {
    bytes += sizeOf(item);
    return index === 0 || bytes <= maxBytes;
  });
}
