import { type Child, isLeftOut, isSeveral } from './child.js';
import type { Layout, Node, Slot } from './content-model.js';
import { itemOf } from './place.js';

// In a sequence that repeats, an object can say what each turn has: every field has one entry for each turn,
// which is a value, an array of values or `null`.

/** Maps each child that is given turn by turn to the outermost sequence that it is given for. */
export function givenByTurn({ root, leaves }: Layout, children: Child[]): Map<Child, Node> | undefined {
  if (!children.some(marksTurns)) return undefined;
  const sequences = new Map<Child, Node>();
  const marked = new Set(children.filter(marksTurns));
  const visit = (node: Node, isInRepeated: boolean): void => {
    if (node.slot) return;
    const repeats = isInRepeated || node.max > 1;
    if (repeats && !node.isChoice) {
      const own = leavesIn(node);
      const placesOf = ({ slot }: Child): Node[] => leaves.get(slot as Slot) ?? [];
      const members = children.filter((child) => placesOf(child).some((leaf) => own.has(leaf)));
      const fits = (child: Child): boolean =>
        child.values.length === members[0]?.values.length && placesOf(child).every((leaf) => own.has(leaf));
      if (members.length > 1 && members.some((child) => marked.has(child)) && members.every(fits)) {
        for (const child of members) sequences.set(child, node);
        return;
      }
    }
    for (const child of node.children) visit(child, repeats);
  };
  visit(root, false);
  return sequences;
}

/** What a child has in one turn. */
export function inTurn(child: Child, index: number): Child {
  if (!child.isArray) return child;
  const value = child.values[index];
  const isArray = isSeveral(value, child.target);
  return { ...child, place: itemOf(child.place, index), values: isArray ? value : [value], isArray };
}

const marksTurns = ({ values, target, isArray }: Child): boolean =>
  isArray && values.some((value) => isLeftOut(value, target) || isSeveral(value, target));

const known = new WeakMap<Node, Set<Node>>();

function leavesIn(node: Node): Set<Node> {
  const leaves =
    known.get(node) ?? new Set(node.slot ? [node] : node.children.flatMap((each) => [...leavesIn(each)]));
  known.set(node, leaves);
  return leaves;
}
