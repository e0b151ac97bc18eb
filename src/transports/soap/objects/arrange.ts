import type { Layout, Node, Slot } from './content-model.js';

// An object says how many of each element there are, but not in which order. For `(key, value)*`, two keys and two
// values must become key, value, key, value. So we work out, from the leaves up, how many times each group can occur
// with those counts, and then distribute the elements from the top down. A "turn" is one repetition of a group.

/** The least and the most times that something can occur. If `least` is the greater, elements are missing. */
type Range = [least: number, most: number];

type Counts = ReadonlyMap<Node, number>;

/** What is distributed: the elements of a slot, or the turns of a sequence that the object lists one by one. */
export type Unit = Slot | Node;

/** The units that an object supplies, and the handlers for counts that do not fit the schema. */
export interface Supply {
  /** How many there are of each unit, in the order of the keys. */
  totals: ReadonlyMap<Unit, number>;
  /** The units that were given in nested arrays, whose groups an even distribution would split. */
  grouped: ReadonlySet<Unit>;
  onConflict(one: Unit, other: Unit): void;
  onGuess(unit: Unit, turns: number): void;
}

/** Says to write `count` of one unit next. `undefined` marks a step that placed nothing. */
type Placement = [unit: Unit, count: number] | undefined;

/**
 * A node of the content model with its counts: its term must occur `left` more times over `turns` turns of its
 * parent.
 */
interface Plan {
  node: Node;
  unit: Unit | undefined;
  /** Where its first key stands in the object. */
  position: number;
  /** How often the node's term (its element or group) can occur in all. */
  range: Range;
  /** How many turns of the parent those occurrences can fill, given the node's `min` and `max`. */
  turnRange: Range;
  children: Plan[];
  left: number;
  turns: number;
}

/** Bounds the search for a way to share elements that may stand in several places. */
const MAX_TRIES = 256;

/**
 * Yields the units in schema order. Yields no units and returns false if the counts leave open which turn a unit is
 * in.
 */
export function* arrange({ root, leaves }: Layout, supply: Supply): Generator<Placement, boolean> {
  const positions = new Map<Unit, number>();
  for (const unit of supply.totals.keys()) positions.set(unit, positions.size);
  let best: Plan | undefined;
  let tries = 0;
  for (const counts of distributions(leaves, supply.totals)) {
    const plan = measure(root, counts, positions);
    const isValid = plan.turnRange[0] <= 1 && plan.turnRange[1] >= 1;
    if (!best || isValid || (conflictIn(best) && !conflictIn(plan))) best = plan;
    if (isValid || ++tries >= MAX_TRIES) break;
    yield;
  }
  const conflict = conflictIn(best as Plan);
  if (conflict) supply.onConflict(...conflict);
  assignCounts(best as Plan, 1);
  const guess = guessIn(best as Plan, supply.grouped);
  if (guess) supply.onGuess(...guess);
  else yield* takeTurn(best as Plan);
  return !guess;
}

/** The ways to share each slot's elements among its leaves, with the earliest leaves filled first. */
function distributions(leaves: Layout['leaves'], totals: Supply['totals']): Iterable<Counts> {
  const counts = new Map<Node, number>();
  const shared: SharedSlot[] = [];
  for (const [unit, total] of totals) {
    const nodes = leaves.get(unit as Slot) ?? [unit as Node];
    if (nodes.length === 1) counts.set(nodes[0] as Node, total);
    else shared.push({ nodes, total });
  }
  return shared.length === 0 ? [counts] : distribute(shared, counts);
}

interface SharedSlot {
  nodes: Node[];
  total: number;
}

function* distribute([first, ...others]: SharedSlot[], counts: Map<Node, number>): Generator<Counts> {
  if (!first) return yield counts;
  const [node, ...nodes] = first.nodes as [Node, ...Node[]];
  const least = Math.max(first.total - nodes.reduce((sum, { capacity }) => sum + capacity, 0), 0);
  for (let count = Math.max(Math.min(first.total, node.capacity), least); count >= least; count--) {
    counts.set(node, count);
    yield* distribute(nodes.length > 0 ? [{ nodes, total: first.total - count }, ...others] : others, counts);
  }
}

function measure(node: Node, counts: Counts, positions: ReadonlyMap<Unit, number>): Plan {
  const unit = counts.has(node) ? (node.slot ?? node) : node.slot;
  const children = unit ? [] : node.children.map((child) => measure(child, counts, positions));
  const count = counts.get(node) ?? 0;
  let position = (count > 0 ? positions.get(unit as Unit) : undefined) ?? positions.size;
  for (const child of children) position = Math.min(position, child.position);
  let [least, most] = unit ? [count, count] : [0, node.isChoice ? 0 : Number.POSITIVE_INFINITY];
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
  return {
    node,
    unit,
    position,
    range: [least, isPossible ? most : least],
    turnRange,
    children,
    left: 0,
    turns: 0,
  };
}

/** Two units from different branches of a choice that is made only once. */
function conflictIn({ node, children }: Plan): [Unit, Unit] | undefined {
  if (node.max > 1) return undefined;
  const used = children.filter(({ range }) => range[0] > 0);
  const [one, other] = used;
  if (node.isChoice && one && other) return [firstUnit(one), firstUnit(other)];
  return used.map(conflictIn).find(Boolean);
}

const firstUnit = ({ unit, children }: Plan): Unit =>
  unit ?? firstUnit(children.find(({ range }) => range[0] > 0) as Plan);

/** Finds a unit that could be spread in several ways over the turns of a sequence, and the number of those turns. */
function guessIn(plan: Plan, grouped: Supply['grouped'], outerTurns = 0): [Unit, number] | undefined {
  const { node, unit, left, turns } = plan;
  if (unit && outerTurns === 0) return undefined;
  const used = plan.children.filter(({ range }) => range[0] > 0);
  if (outerTurns > 0) {
    const isEven = left === turns || left === turns * node.min || left === turns * node.max;
    if (!isEven || (unit && grouped.has(unit)) || (node.isChoice && used.length > 1))
      return [firstUnit(plan), outerTurns];
  }
  const ownTurns = !node.isChoice && left > 1 && used.length > 1 ? left : 0;
  return used.map((child) => guessIn(child, grouped, outerTurns || ownTurns)).find(Boolean);
}

/** Decides how often each term occurs, given the number of turns of its parent. */
function assignCounts(plan: Plan, turns: number): void {
  const { node, range, children } = plan;
  plan.turns = turns;
  // A group with nothing in it needs no turns, whatever its `min`.
  plan.left = range[0] === 0 ? 0 : Math.min(Math.max(range[0], turns * node.min), range[1]);
  // Surplus elements stay together, and do not make their sequence repeat.
  if (!plan.unit && !node.isChoice) plan.left = Math.min(plan.left, turns * node.max || 0);
  let spare = Math.max(plan.left - range[0], 0);
  for (const child of children) {
    const [least, most] = child.turnRange;
    const extra = Math.min(spare, Math.max(most - least, 0));
    spare -= extra;
    assignCounts(child, node.isChoice ? least + extra : plan.left);
  }
  // Unused branches are dropped, or they would be visited on every turn.
  plan.children = children.filter((child) => (node.isChoice ? child.turns : child.left) > 0);
  // A repeated choice keeps the order of the object's keys, since the schema allows any order and the service may care.
  if (node.isChoice && turns * node.max > 1) plan.children.sort((a, b) => a.position - b.position);
}

function* takeTurn(plan: Plan): Generator<Placement> {
  const count = Math.ceil(plan.left / plan.turns--);
  plan.left -= count;
  if (plan.unit) return yield count > 0 ? [plan.unit, count] : undefined;
  const { isChoice } = plan.node;
  for (let time = 0; time < count; time++) {
    const { children } = plan;
    if (isChoice) while (children[0]?.turns === 0) children.shift();
    for (const child of isChoice ? children.slice(0, 1) : children) yield* takeTurn(child);
  }
}
