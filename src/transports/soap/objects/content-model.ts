import { candidatesFor, type Field, fieldsOf } from '../schema/fields.js';
import { type ComplexType, expandedName, type Particle, type Wildcard } from '../schema/model.js';

/** What a child element of an object counts as. */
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

/** A complex type's content, made ready for putting an object's fields in order. */
export interface ContentModel {
  root: Node;
  /** Where each slot may stand. */
  leaves: Map<Slot, Node[]>;
  /** The position of each slot's first leaf. */
  ranks: Map<Slot, number>;
  /** It has no choice, no group that repeats and no slot in two places, so to sort by rank is enough. */
  isFlat: boolean;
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

function build(type: ComplexType): ContentModel {
  const elements = [...fieldsOf(type).byKey.values()].filter(({ kind }) => kind === 'element');
  const fields = new Map(elements.map((field) => [expandedName(field.name), field]));
  const leaves = new Map<Slot, Node[]>();
  let isFlat = true;

  const leaf = (slot: Slot, min: number, max: number, times: number): Node => {
    const node = { min, max, isChoice: false, children: [], slot, capacity: max * times };
    if (leaves.get(slot)?.push(node)) isFlat = false;
    else leaves.set(slot, [node]);
    return node;
  };
  const visit = ({ term, min, max }: Particle, times: number): Node => {
    if (term.kind === 'any') return leaf(term, min, max, times);
    const slots =
      term.kind === 'element'
        ? candidatesFor(term).map((each) => fields.get(expandedName(each)) as Slot)
        : [];
    if (slots.length === 1) return leaf(slots[0] as Slot, min, max, times);
    const children =
      term.kind === 'element'
        ? slots.map((slot) => leaf(slot, 1, 1, times * max))
        : term.particles.map((particle) => visit(particle, times * max));
    const isChoice = term.kind === 'element' || term.kind === 'choice';
    if (children.length > 0 && (max > 1 || (isChoice && children.length > 1))) isFlat = false;
    return { min, max, isChoice, children, capacity: 0 };
  };
  const root = visit(type.content ?? { term: { kind: 'sequence', particles: [] }, min: 1, max: 1 }, 1);
  return { root, leaves, ranks: new Map([...leaves.keys()].map((slot, rank) => [slot, rank])), isFlat };
}
