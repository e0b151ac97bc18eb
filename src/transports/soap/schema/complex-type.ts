import type { QName } from '../../../xml/namespaces.js';
import { attributeOf } from '../../../xml/tree.js';
import { ANY_SIMPLE_TYPE, ANY_TYPE, SOAP_ENCODING, XSD } from './builtins.js';
import { DeclaredElement, impliedElement } from './element.js';
import {
  type Attribute,
  type ComplexType,
  expandedName,
  type Group,
  type Particle,
  type SimpleType,
  type Type,
  type Wildcard,
} from './model.js';
import type { Resolver } from './resolver.js';
import { restricted, textOf } from './simple-type.js';
import type { Source } from './source.js';

type Definition = Pick<ComplexType, 'base' | 'content' | 'text' | 'attributes' | 'anyAttribute' | 'arrayOf'>;

const GROUPS = ['sequence', 'choice', 'all', 'group'];

/** A complex type whose definition is read lazily, so that types can contain themselves. */
export class DeclaredComplexType implements ComplexType {
  readonly kind = 'complex';
  readonly name: QName | undefined;
  readonly abstract: boolean;
  readonly #schema: Resolver;
  readonly #source: Source;
  #read: Definition | undefined;
  #derived: ComplexType[] | undefined;

  constructor(schema: Resolver, source: Source) {
    this.name = source.get('name') ? source.name(true) : undefined;
    this.abstract = source.is('abstract');
    this.#schema = schema;
    this.#source = source;
  }

  get derived(): ComplexType[] {
    this.#derived ??= this.name ? this.#schema.derivedFrom(this.name) : [];
    return this.#derived;
  }

  get base(): Type | undefined {
    return this.#definition.base;
  }

  get content(): Particle | undefined {
    return this.#definition.content;
  }

  get text(): SimpleType | undefined {
    return this.#definition.text;
  }

  get attributes(): readonly Attribute[] {
    return this.#definition.attributes;
  }

  get anyAttribute(): Wildcard | undefined {
    return this.#definition.anyAttribute;
  }

  get arrayOf(): Type | undefined {
    return this.#definition.arrayOf;
  }

  get #definition(): Definition {
    this.#read ??= this.#schema.nested(() => readDefinition(this.#schema, this.#source));
    return this.#read;
  }
}

/** A complex type's `extension` or `restriction`. */
export const derivationOf = (type: Source): Source | undefined =>
  type.child('complexContent', 'simpleContent')?.child('extension', 'restriction');

function readDefinition(schema: Resolver, source: Source): Definition {
  const step = derivationOf(source);
  const baseName = step?.reference('base');
  if (step && baseName?.uri === SOAP_ENCODING && baseName.local === 'Array') return readArray(schema, step);

  const base = step && schema.typeIn(step, 'base');
  const isAnyType = baseName?.uri === XSD && baseName.local === 'anyType';
  const parent = base?.kind === 'complex' && !isAnyType ? base : undefined;
  // A restriction states all its content again, and only inherits attributes.
  const extended = step?.tag === 'extension' ? parent : undefined;
  const group = (step ?? source).child(...GROUPS);
  const own = group && readParticle(schema, group);
  const { attributes, anyAttribute } = readAttributes(schema, step ?? source, parent?.attributes ?? []);
  const definition = { base, attributes, anyAttribute: anyAttribute ?? extended?.anyAttribute };
  if (step && source.child('simpleContent')) return { ...definition, text: restricted(textOf(base), step) };

  const isMixed = source.is('mixed') || source.child('complexContent')?.is('mixed');
  const inherited = extended?.content;
  return {
    ...definition,
    content: inherited && own ? sequenceOf([inherited, own]) : (inherited ?? own),
    text: isMixed ? ANY_SIMPLE_TYPE : extended?.text,
  };
}

export const sequenceOf = (particles: Particle[]): Particle => ({
  term: { kind: 'sequence', particles },
  min: 1,
  max: 1,
});

function readArray(schema: Resolver, step: Source): Definition {
  const declared = step.children('attribute').find(({ element }) => attributeOf(element, 'arrayType'));
  const itemName = attributeOf(declared?.element, 'arrayType')?.replace(/\[[\d,]*\]$/, '');
  const element = step.child(...GROUPS)?.child('element');
  const arrayOf =
    (declared && itemName
      ? schema.type(declared.resolve(itemName))
      : element && schema.typeIn(element, 'type')) ?? ANY_TYPE;
  const term = impliedElement({ uri: '', local: 'item' }, arrayOf);
  return { arrayOf, attributes: [], content: { term, min: 0, max: Number.POSITIVE_INFINITY } };
}

function readParticle(schema: Resolver, source: Source): Particle | undefined {
  const maxOccurs = source.get('maxOccurs') ?? '1';
  const max = maxOccurs === 'unbounded' ? Number.POSITIVE_INFINITY : Number(maxOccurs);
  const term = max > 0 ? readTerm(schema, source) : undefined;
  return term && { term, min: Number(source.get('minOccurs') ?? '1'), max };
}

function readTerm(schema: Resolver, source: Source): Particle['term'] | undefined {
  const name = source.reference('ref');
  if (source.tag === 'any') return readWildcard(source);
  if (source.tag === 'element')
    return name ? (schema.element(name) ?? impliedElement(name)) : new DeclaredElement(schema, source, false);
  if (source.tag === 'group') {
    const group = schema.find('group', name, source)?.child(...GROUPS);
    return group ? schema.once(group, () => readTerm(schema, group)) : ANY_TYPE.content?.term;
  }
  const children = source.children('element', 'any', ...GROUPS);
  return {
    kind: source.tag as Group['kind'],
    particles: children.flatMap((child) => schema.nested(() => readParticle(schema, child)) ?? []),
  };
}

function readWildcard(source: Source): Wildcard {
  const targetNamespace = source.document.namespace;
  const wildcard = { kind: 'any', strict: (source.get('processContents') ?? 'strict') === 'strict' } as const;
  const namespaces = source.get('namespace') ?? '##any';
  if (namespaces === '##any') return { ...wildcard, except: [] };
  if (namespaces === '##other') return { ...wildcard, except: [targetNamespace, ''] };
  const only = namespaces
    .split(/\s+/)
    .map((uri) => (uri === '##targetNamespace' ? targetNamespace : uri === '##local' ? '' : uri));
  return { ...wildcard, only, except: [] };
}

function readAttributes(
  schema: Resolver,
  owner: Source,
  inherited: readonly Attribute[],
): Pick<Definition, 'attributes' | 'anyAttribute'> {
  const attributes = new Map(inherited.map((each) => [expandedName(each), each]));
  let anyAttribute: Wildcard | undefined;
  // Attribute groups are added to the set during the loop, so each is read once even if they are circular.
  const owners = new Set([owner]);
  for (const each of owners) {
    for (const use of each.children('attribute', 'attributeGroup', 'anyAttribute')) {
      if (use.tag === 'anyAttribute') anyAttribute ??= readWildcard(use);
      else if (use.tag === 'attributeGroup')
        owners.add(schema.find(use.tag, use.reference('ref'), use) ?? owner);
      else {
        const attribute = readAttribute(schema, use);
        if (use.get('use') === 'prohibited') attributes.delete(expandedName(attribute));
        else attributes.set(expandedName(attribute), attribute);
      }
    }
  }
  return { attributes: [...attributes.values()], anyAttribute };
}

function readAttribute(schema: Resolver, use: Source): Attribute {
  const name = use.reference('ref');
  const declaration = schema.find('attribute', name) ?? use;
  return {
    ...(name ?? use.name(false)),
    type: textOf(schema.typeIn(declaration, 'type')),
    required: use.get('use') === 'required',
    fixed: use.get('fixed') ?? declaration.get('fixed'),
  };
}
