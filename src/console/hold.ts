import { useRef, useState } from 'preact/hooks';

// Lists are live, but a row must not move while someone aims at it.

/** Whether the pointer is over the element that gets `handlers`. */
export function usePointer() {
  const [isOver, setOver] = useState(false);
  const enter = () => setOver(true);
  return { isOver, handlers: { onPointerOver: enter, onPointerLeave: () => setOver(false) } };
}

/** The last value that came while it was not held. */
export function useHeld<Value>(value: Value, isHeld: boolean): Value {
  const held = useRef(value);
  if (!isHeld) held.current = value;
  return held.current;
}

export interface Row<Item> {
  item: Item;
  /** It is no longer among the fresh items, and shows as it last was. */
  isStale: boolean;
}

/** While they are aimed at, rows keep their places and only their contents change. `unseen` counts those kept out. */
export function useRows<Item>(fresh: Item[], keyOf: (item: Item) => string, isAimedAt: boolean) {
  const shown = useRef(fresh);
  const isHeld = isAimedAt && shown.current.length > 0;
  const byKey = new Map(fresh.map((item) => [keyOf(item), item]));
  shown.current = isHeld ? shown.current.map((item) => byKey.get(keyOf(item)) ?? item) : fresh;
  const rows = shown.current.map((item): Row<Item> => ({ item, isStale: !byKey.has(keyOf(item)) }));
  return { rows, isHeld, unseen: fresh.length - rows.filter(({ isStale }) => !isStale).length };
}
