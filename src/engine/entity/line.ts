import { type SortedSet, sortedSet } from '../base/sorted.js';
import { compareRanks, type Rank } from './rank.js';

/**
 * Messages in their entity's order. Nearly every entity has at most one, which is then held directly: a tree
 * for each entity would double the memory of a backlog.
 */
export type Line<Item extends Rank> = Item | SortedSet<Item> | undefined;

function isTree<Item extends Rank>(line: Line<Item>): line is SortedSet<Item> {
  return line !== undefined && !('arrival' in line);
}

export function first<Item extends Rank>(line: Line<Item>): Item | undefined {
  return isTree(line) ? line.minKey() : line;
}

export function last<Item extends Rank>(line: Line<Item>): Item | undefined {
  return isTree(line) ? line.maxKey() : line;
}

export function second<Item extends Rank>(line: Line<Item>): Item | undefined {
  return isTree(line) ? line.nextHigherKey(line.minKey()) : undefined;
}

/** The items in their order. */
export function itemsOf<Item extends Rank>(line: Line<Item>): Iterable<Item> {
  if (isTree(line)) return line.keys();
  return line ? [line] : [];
}

/**
 * The items that a newcomer's version has to be checked against: the two that it would stand between, and the
 * last, since versions that the format cannot read sort there.
 */
export function neighbours<Item extends Rank>(line: Line<Item>, newcomer: Rank): (Rank | undefined)[] {
  if (!isTree(line)) return [line];
  return [line.nextLowerKey(newcomer as Item), line.nextHigherKey(newcomer as Item), line.maxKey()];
}

export function sizeOf<Item extends Rank>(line: Line<Item>): number {
  return isTree(line) ? line.size : Number(line !== undefined);
}

export function has<Item extends Rank>(line: Line<Item>, item: Item): boolean {
  return isTree(line) ? line.has(item) : line === item;
}

export function including<Item extends Rank>(line: Line<Item>, item: Item): Line<Item> {
  if (line === undefined) return item;
  const tree = isTree(line) ? line : sortedSet<Item>(compareRanks);
  if (!isTree(line)) tree.set(line, undefined);
  tree.set(item, undefined);
  return tree;
}

export function excluding<Item extends Rank>(line: Line<Item>, item: Item): Line<Item> {
  if (!isTree(line)) return line === item ? undefined : line;
  line.delete(item);
  return line.size === 1 ? line.minKey() : line;
}
