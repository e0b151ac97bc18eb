import type { QName } from '../../../xml/namespaces.js';
import {
  type ComplexType,
  type ElementDeclaration,
  expandedName,
  type Particle,
  type Type,
  type Wildcard,
} from './model.js';
import { invalidSchema } from './source.js';

/** A key of the object that stands for a complex type. */
export interface Field {
  readonly kind: 'attribute' | 'element' | 'text';
  /** `name`, `@name` or `#text`. A later field with the same local name has its namespace too: `{urn:shop}name`. */
  readonly key: string;
  /** Empty for text. */
  readonly name: QName;
  readonly type: Type;
  /** The field may be left out: by itself, with its group, as a branch of a choice, or in favour of a substitute. */
  readonly optional: boolean;
  /** The field may occur more than once: by itself, with its group, or in several places. */
  readonly repeatable: boolean;
  readonly nillable: boolean;
  readonly fixed?: string;
}

/** The fields of a complex type, with its groups flattened. */
export interface Fields {
  /** Attributes, then text, then elements in the schema's order. Each substitute is a field, and no abstract element is. */
  readonly byKey: ReadonlyMap<string, Field>;
  /** The wildcards among its elements. */
  readonly wildcards: readonly Wildcard[];
}

/** Groups that each refer to the next twice expand exponentially, so the expansion is limited. */
const MAX_PARTICLES = 100_000;

const known = new WeakMap<ComplexType, Fields>();

export function fieldsOf(type: ComplexType): Fields {
  const fields = known.get(type) ?? flatten(type);
  known.set(type, fields);
  return fields;
}

/** The fields of a type that are child elements, in the schema's order. */
export const elementFieldsOf = (type: Type): Field[] =>
  type.kind === 'complex' ? [...fieldsOf(type).byKey.values()].filter(({ kind }) => kind === 'element') : [];

/** The elements that may stand where this one is declared. */
export const candidatesFor = (element: ElementDeclaration): ElementDeclaration[] =>
  [element, ...element.substitutes].filter(({ abstract }) => !abstract);

function flatten({ attributes, text, content }: ComplexType): Fields {
  const byKey = new Map<string, Field>();
  const add = (mark: string, field: Omit<Field, 'key'>): void => {
    const key = mark + (byKey.has(mark + field.name.local) ? expandedName(field.name) : field.name.local);
    byKey.set(key, { ...field, key });
  };
  const single = { repeatable: false, nillable: false };
  for (const { uri, local, type, required, fixed } of attributes)
    add('@', { kind: 'attribute', name: { uri, local }, type, optional: !required, fixed, ...single });
  if (text)
    add('#text', { kind: 'text', name: { uri: '', local: '' }, type: text, optional: true, ...single });

  const wildcards = new Set<Wildcard>();
  for (const { element, min, max } of content ? occurrencesIn(content, wildcards).values() : []) {
    const { uri, local, type, nillable, fixed } = element;
    add('', {
      kind: 'element',
      name: { uri, local },
      type,
      optional: min === 0,
      repeatable: max > 1,
      nillable,
      fixed,
    });
  }
  return { byKey, wildcards: [...wildcards] };
}

/** How often each element can occur, by its expanded name. */
type Occurrences = Map<string, { element: ElementDeclaration; min: number; max: number }>;

function occurrencesIn(content: Particle, wildcards: Set<Wildcard>): Occurrences {
  let count = 0;
  const visit = ({ term, min, max }: Particle): Occurrences => {
    if (++count > MAX_PARTICLES) throw invalidSchema(`has a type with more than ${MAX_PARTICLES} particles`);
    if (term.kind === 'any') {
      wildcards.add(term);
      return new Map();
    }
    const branches: Occurrences[] =
      term.kind === 'element'
        ? candidatesFor(term).map(
            (element) => new Map([[expandedName(element), { element, min: 1, max: 1 }]]),
          )
        : term.particles.map(visit);
    const joined = join(branches, term.kind === 'choice' || term.kind === 'element');
    for (const each of joined.values()) Object.assign(each, { min: each.min * min, max: each.max * max });
    return joined;
  };
  return visit(content);
}

function join(branches: Occurrences[], isChoice: boolean): Occurrences {
  const joined: Occurrences = new Map();
  for (const branch of branches) {
    for (const [name, next] of branch) {
      const seen = joined.get(name);
      if (!seen) joined.set(name, next);
      else if (isChoice)
        Object.assign(seen, { min: Math.min(seen.min, next.min), max: Math.max(seen.max, next.max) });
      else Object.assign(seen, { min: seen.min + next.min, max: seen.max + next.max });
    }
  }
  if (isChoice)
    for (const [name, each] of joined) if (!branches.every((branch) => branch.has(name))) each.min = 0;
  return joined;
}
