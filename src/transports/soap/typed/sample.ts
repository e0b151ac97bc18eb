import type { Message } from '../operation.js';
import { ANY_TYPE, valueKindOf } from '../schema/builtins.js';
import { candidatesFor, type Field, fieldsOf } from '../schema/fields.js';
import {
  type ComplexType,
  expandedName,
  type Particle,
  type SimpleType,
  type Type,
} from '../schema/model.js';
import { TYPE_KEY, typeLabel } from './derived.js';

/** Real schemas reach thousands of optional fields, so a sample shows them only as deep as fits in this many values. */
const READABLE_VALUES = 200;
const MAX_OPTIONAL_DEPTH = 8;
/** Required fields are shown at any depth, up to this many values. */
const MAX_VALUES = 20_000;

const EXAMPLES: Record<string, unknown> = {
  dateTime: '2027-01-31T09:00:00Z',
  date: '2027-01-31',
  time: '09:00:00',
  gYear: '2027',
  gYearMonth: '2027-01',
  gMonth: '--01',
  gMonthDay: '--01-31',
  gDay: '---31',
  duration: 'P1D',
  language: 'en',
  anyURI: 'https://example.com/',
  base64Binary: 'dGV4dA==',
  hexBinary: '0A1B',
  negativeInteger: -1,
  nonPositiveInteger: -1,
  boolean: true,
};

/** An object that `send` takes for this request, as JSON. Of each choice it has the first branch. */
export function sampleOf(message: Message): unknown {
  let best = new Sampler(message, 0);
  for (let depth = 1; depth <= MAX_OPTIONAL_DEPTH; depth++) {
    const deeper = new Sampler(message, depth);
    if (depth > 1 && deeper.values > READABLE_VALUES) break;
    best = deeper;
  }
  return best.sample;
}

class Sampler {
  readonly sample: unknown;
  values = 0;
  readonly #message: Message;
  readonly #optionalDepth: number;
  /** The enclosing types, tracked to stop recursion. */
  readonly #path: ComplexType[] = [];

  constructor(message: Message, optionalDepth: number) {
    this.#message = message;
    this.#optionalDepth = optionalDepth;
    const { type } = message;
    this.sample =
      type.kind === 'simple' ? { '#text': textFor(type) } : type === ANY_TYPE ? {} : this.#value(type);
  }

  #value(declared: Type): unknown {
    this.values++;
    if (declared.kind === 'simple') return textFor(declared);
    if (declared === ANY_TYPE) return 'text';
    const type = concrete(declared) as ComplexType;
    if (this.#path.includes(type) || this.values > MAX_VALUES) return type.arrayOf ? [] : {};

    this.#path.push(type);
    const value = type.arrayOf ? [this.#value(type.arrayOf)] : this.#object(type, type !== declared);
    this.#path.pop();
    return value;
  }

  #object(type: ComplexType, isDerived: boolean): object {
    const hasOptional = this.#path.length <= this.#optionalDepth;
    const counts = new Map<string, number>();
    if (type.content) this.#count(type.content, 1, counts);
    const countOf = ({ kind, name, optional }: Field): number => {
      if (kind === 'element') return counts.get(expandedName(name)) ?? 0;
      return Number(kind === 'text' ? !type.content : hasOptional || !optional);
    };
    const entries = [...fieldsOf(type).byKey.values()].flatMap((field): [string, unknown][] => {
      const values = Array.from({ length: countOf(field) }, () => field.fixed ?? this.#value(field.type));
      return values.length === 0 ? [] : [[field.key, field.repeatable ? values : values[0]]];
    });
    if (isDerived) entries.unshift([TYPE_KEY, typeLabel(type, this.#message.schema)]);
    return Object.fromEntries(entries);
  }

  /** How often each element is to be written, by its expanded name. */
  #count({ term, min }: Particle, times: number, counts: Map<string, number>): void {
    if (term.kind === 'any' || (min === 0 && this.#path.length > this.#optionalDepth)) return;
    const count = Math.min(times * Math.max(min, 1), READABLE_VALUES);
    if (term.kind !== 'element') {
      const particles = term.kind === 'choice' ? term.particles.slice(0, 1) : term.particles;
      for (const particle of particles) this.#count(particle, count, counts);
      return;
    }
    const [element] = candidatesFor(term);
    if (!element || (min === 0 && this.#path.includes(concrete(element.type) as ComplexType))) return;
    counts.set(expandedName(element), (counts.get(expandedName(element)) ?? 0) + count);
  }
}

/** An abstract type cannot be written, so the first that is derived from it stands in. */
function concrete(type: Type): Type {
  return (type.kind === 'complex' && type.abstract && type.derived.find(({ abstract }) => !abstract)) || type;
}

function textFor(type: SimpleType): unknown {
  const { enumeration, item, members, builtin } = type;
  if (enumeration) return enumeration[0];
  if (item) return [textFor(item)];
  if (members?.[0]) return textFor(members[0]);
  return EXAMPLES[builtin] ?? (valueKindOf(type) === 'text' ? 'text' : 1);
}
