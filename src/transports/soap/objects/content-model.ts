import { append } from '../../../model/multimap.js';
import { sequenceOf } from '../schema/complex-type.js';
import { candidatesFor, elementFieldsOf, type Field } from '../schema/fields.js';
import { type ComplexType, expandedName, type Particle, type Wildcard } from '../schema/model.js';

/** The field or wildcard of the schema that a child element matches. */
export type Slot = Field | Wildcard;

/** A particle whose leaves are slots. A substitution group has become a choice. */
export interface Node {
  min: number;
  max: number;
  isChoice: boolean;
  children: Node[];
  slot?: Slot;
  /** How many elements a leaf can hold in all. */
  capacity: number;
}

/** A type's content, or one turn of a sequence in it. */
export interface Layout {
  root: Node;
  /** Where each slot may stand. */
  leaves: Map<Slot, Node[]>;
}

/** A complex type's content, made ready for putting an object's fields in order. */
export interface ContentModel extends Layout {
  /** The position of each slot's first leaf. */
  ranks: Map<Slot, number>;
  /** The slots that are in a choice, in a repeating group or in two places. Other slots only need sorting by rank. */
  needsArranging: Set<Slot | undefined>;
}

const known = new WeakMap<ComplexType, ContentModel>();

export function contentModelOf(type: ComplexType): ContentModel {
  let model = known.get(type);
  if (!model) {
    model = build(type);
    known.set(type, model);
  }
  return model;
}

/** Merges nested choices into one choice, so that all their branches can be taken in any order. */
function choiceOf(branches: Node[], min: number, max: number): Node {
  const merges = (node: Node): boolean =>
    node.isChoice && node.min <= 1 && (node.max === 1 || max === Number.POSITIVE_INFINITY);
  const mayBeEmpty = branches.some((node) => merges(node) && node.min === 0);
  const children = branches.flatMap((node) => (merges(node) ? node.children : node));
  return { min: mayBeEmpty ? 0 : min, max, isChoice: true, children, capacity: 0 };
}

function build(type: ComplexType): ContentModel {
  const fields = new Map(elementFieldsOf(type).map((field) => [expandedName(field.name), field]));
  const leaves = new Map<Slot, Node[]>();
  const needsArranging = new Set<Slot>();

  /** `times` is how often the groups around it can occur. */
  const leaf = (slot: Slot, min: number, max: number, times: number, isInChoice: boolean): Node => {
    const node = { min, max, isChoice: false, children: [], slot, capacity: max * times };
    if (times > 1 || isInChoice || leaves.has(slot)) needsArranging.add(slot);
    append(leaves, slot, node);
    return node;
  };
  const visit = ({ term, min, max }: Particle, times: number, isInChoice: boolean): Node => {
    if (term.kind === 'any') return leaf(term, min, max, times, isInChoice);
    if (term.kind !== 'element') {
      const isChoice = term.kind === 'choice';
      const children = term.particles.map((each) => visit(each, times * max, isInChoice || isChoice));
      return isChoice ? choiceOf(children, min, max) : { min, max, isChoice, children, capacity: 0 };
    }
    const slots = candidatesFor(term).map((each) => fields.get(expandedName(each)) as Slot);
    if (slots.length === 1) return leaf(slots[0] as Slot, min, max, times, isInChoice);
    const children = slots.map((slot) => leaf(slot, 1, 1, times * max, true));
    return choiceOf(children, min, max);
  };
  const root = visit(type.content ?? sequenceOf([]), 1, false);
  return {
    root,
    leaves,
    ranks: new Map([...leaves.keys()].map((slot, rank) => [slot, rank])),
    needsArranging,
  };
}
