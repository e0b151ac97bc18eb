import type { ContentModel, Node, Slot } from './content-model.js';

// An object says how many of each element there are, and not in which order. For `(key, value)*`, two keys and two
// values must become key, value, key, value. So we work out, from the leaves up, how many times each group can
// occur with those counts, and then deal the elements out evenly, from the top down.

/** The least and the most times that something can occur. If `least` is the greater, elements are missing. */
type Range = [least: number, most: number];

type Counts = ReadonlyMap<Node, number>;

/** A node with the number of times that its term is still to occur, in so many turns of its parent. */
interface Plan {
  node: Node;
  /** For the term. */
  range: Range;
  /** For the particle. */
  turnRange: Range;
  children: Plan[];
  left: number;
  turns: number;
}

/** Bounds the search for a way to share elements that may stand in several places. */
const MAX_TRIES = 256;

/** The order of the elements, as runs of one slot. `undefined` marks a step of the search. */
export function* arrange(
  model: ContentModel,
  totals: ReadonlyMap<Slot, number>,
  onConflict: (one: Slot, other: Slot) => void,
): Generator<[slot: Slot, count: number] | undefined> {
  let best: Plan | undefined;
  let tries = 0;
  for (const counts of sharings(model, totals)) {
    const plan = measure(model.root, counts);
    const isValid = plan.turnRange[0] <= 1 && plan.turnRange[1] >= 1;
    if (!best || isValid || (conflictIn(best) && !conflictIn(plan))) best = plan;
    if (isValid || ++tries >= MAX_TRIES) break;
    yield;
  }
  const conflict = conflictIn(best as Plan);
  if (conflict) onConflict(...conflict);
  settle(best as Plan, 1);
  yield* takeTurn(best as Plan);
}

/** The ways to share each slot's elements among its leaves, with the earliest leaves filled first. */
function sharings({ leaves }: ContentModel, totals: ReadonlyMap<Slot, number>): Iterable<Counts> {
  const counts = new Map<Node, number>();
  const shared: Sharing[] = [];
  for (const [slot, total] of totals) {
    const nodes = leaves.get(slot) as Node[];
    if (nodes.length === 1) counts.set(nodes[0] as Node, total);
    else shared.push({ nodes, total });
  }
  return shared.length === 0 ? [counts] : share(shared, counts);
}

interface Sharing {
  nodes: Node[];
  total: number;
}

function* share([first, ...others]: Sharing[], counts: Map<Node, number>): Generator<Counts> {
  if (!first) return yield counts;
  const [node, ...nodes] = first.nodes as [Node, ...Node[]];
  const least = Math.max(first.total - nodes.reduce((sum, { capacity }) => sum + capacity, 0), 0);
  for (let count = Math.max(Math.min(first.total, node.capacity), least); count >= least; count--) {
    counts.set(node, count);
    yield* share(nodes.length > 0 ? [{ nodes, total: first.total - count }, ...others] : others, counts);
  }
}

function measure(node: Node, counts: Counts): Plan {
  const children = node.children.map((child) => measure(child, counts));
  const count = counts.get(node) ?? 0;
  let [least, most] = node.slot ? [count, count] : [0, node.isChoice ? 0 : Number.POSITIVE_INFINITY];
  for (const { turnRange } of children) {
    const [atLeast, atMost] = turnRange;
    least = node.isChoice ? least + atLeast : Math.max(least, atLeast);
    most = node.isChoice ? most + (atMost < atLeast ? Number.NaN : atMost) : Math.min(most, atMost);
  }
  const fewest = least === 0 ? 0 : Math.max(Math.ceil(least / node.max), 1);
  const isPossible = least <= most;
  const turnRange: Range = [
    fewest,
    !isPossible ? -1 : node.min === 0 ? Number.POSITIVE_INFINITY : Math.floor(most / node.min),
  ];
  return { node, range: [least, isPossible ? most : least], turnRange, children, left: 0, turns: 0 };
}

/** Two slots from different branches of a choice that is made only once. */
function conflictIn({ node, children }: Plan): [Slot, Slot] | undefined {
  if (node.max > 1) return undefined;
  const used = children.filter(({ range }) => range[0] > 0);
  const [one, other] = used;
  if (node.isChoice && one && other) return [firstSlot(one), firstSlot(other)];
  return used.map(conflictIn).find(Boolean);
}

const firstSlot = ({ node, children }: Plan): Slot =>
  node.slot ?? firstSlot(children.find(({ range }) => range[0] > 0) as Plan);

/** Decides how often each term occurs, given that the particle has so many turns. */
function settle(plan: Plan, turns: number): void {
  const { node, range, children } = plan;
  plan.turns = turns;
  // A group with nothing in it needs no turns, whatever its `min`.
  plan.left = range[0] === 0 ? 0 : Math.min(Math.max(range[0], turns * node.min), range[1]);
  // Surplus elements stay together, and do not make their sequence repeat.
  if (!node.slot && !node.isChoice) plan.left = Math.min(plan.left, turns * node.max || 0);
  let spare = Math.max(plan.left - range[0], 0);
  for (const child of children) {
    const [least, most] = child.turnRange;
    const extra = Math.min(spare, Math.max(most - least, 0));
    spare -= extra;
    settle(child, node.isChoice ? least + extra : plan.left);
  }
  // Branches that are never taken would be looked at on every turn.
  plan.children = children.filter((child) => (node.isChoice ? child.turns : child.left) > 0);
}

function* takeTurn(plan: Plan): Generator<[Slot, number] | undefined> {
  const count = Math.ceil(plan.left / plan.turns--);
  plan.left -= count;
  const { slot, isChoice } = plan.node;
  if (slot) return yield count > 0 ? [slot, count] : undefined;
  for (let time = 0; time < count; time++) {
    const { children } = plan;
    if (isChoice) while (children[0]?.turns === 0) children.shift();
    for (const child of isChoice ? children.slice(0, 1) : children) yield* takeTurn(child);
  }
}
