import { append } from '../../../model/multimap.js';
import type { QName } from '../../../xml/namespaces.js';
import type { Element } from '../../../xml/tree.js';
import { ANY_TYPE, builtinType } from './builtins.js';
import { DeclaredComplexType, derivationOf } from './complex-type.js';
import { DeclaredElement } from './element.js';
import { type ComplexType, type ElementDeclaration, expandedName, type Type } from './model.js';
import type { DefinitionKind, Resolver } from './resolver.js';
import { readSimpleType } from './simple-type.js';
import { invalidSchema, type SchemaDocument, Source } from './source.js';

/** Limits nesting through references, which XML's own depth limit does not bound. */
const MAX_DEPTH = 200;

/** All the schemas of a WSDL. Only their global names are read at first, and each definition when it is needed. */
export class Schema implements Resolver {
  /** By kind and local name. */
  readonly #globals = new Map<string, Source[]>();
  readonly #built = new Map<SchemaDocument, Map<Element, unknown>>();
  /** The derived types and the substitutes, keyed by the kind and expanded name of their base type or head element. */
  #descendantIndex: Map<string, Source[]> | undefined;
  #depth = 0;

  constructor(documents: SchemaDocument[]) {
    const tags = ['element', 'attribute', 'complexType', 'simpleType', 'group', 'attributeGroup'];
    const roots = documents.map((document) => new Source(document.root, document));
    // Redefinitions come first, and so hide what they replace.
    for (const owner of [...roots.flatMap((root) => root.children('redefine')), ...roots]) {
      for (const source of owner.children(...tags))
        append(this.#globals, `${kindOf(source)} ${source.get('name')}`, source);
    }
  }

  element(name: QName): ElementDeclaration | undefined {
    const source = this.find('element', name);
    return source && this.#element(source);
  }

  type(name: QName | undefined, from?: Source): Type | undefined {
    const source = this.find('type', name, from);
    return (name && builtinType(name)) ?? (source && this.typeAt(source));
  }

  /** The global elements of that name, in any namespace. */
  elementsNamed(local: string): ElementDeclaration[] {
    return this.#named('element', local).map((source) => this.#element(source));
  }

  /** The schemas' own types of that name, in any namespace. */
  typesNamed(local: string): Type[] {
    return this.#named('type', local).map((source) => this.typeAt(source));
  }

  find(kind: DefinitionKind, name: QName | undefined, from?: Source): Source | undefined {
    const all = (name && this.#globals.get(`${kind} ${name.local}`)) ?? [];
    const own = from?.redefinition ? all.findIndex(({ element }) => element === from.redefinition) : -1;
    return all.find(({ document }, index) => index > own && document.namespace === name?.uri);
  }

  typeAt(source: Source): Type {
    return this.once(source, () =>
      source.tag === 'simpleType' ? readSimpleType(this, source) : new DeclaredComplexType(this, source),
    );
  }

  typeIn(source: Source, attribute: string): Type | undefined {
    const name = source.reference(attribute);
    if (name) return this.type(name, source) ?? ANY_TYPE;
    const inline = source.child('complexType', 'simpleType');
    return inline && this.typeAt(inline);
  }

  derivedFrom(name: QName): ComplexType[] {
    return this.#descendants('type', name).map((source) => this.typeAt(source) as ComplexType);
  }

  substitutesFor(name: QName): ElementDeclaration[] {
    return this.#descendants('element', name).map((source) => this.#element(source));
  }

  once<Built>(source: Source, build: () => Built): Built {
    const built = this.#built.get(source.document) ?? new Map<Element, unknown>();
    this.#built.set(source.document, built);
    if (!built.has(source.element)) built.set(source.element, this.nested(build));
    return built.get(source.element) as Built;
  }

  nested<Result>(step: () => Result): Result {
    if (this.#depth >= MAX_DEPTH)
      throw invalidSchema(`has definitions that are circular, or nested more than ${MAX_DEPTH} deep`);
    this.#depth++;
    try {
      return step();
    } finally {
      this.#depth--;
    }
  }

  #element(source: Source): ElementDeclaration {
    return this.once(source, () => new DeclaredElement(this, source, true));
  }

  /** Services often repeat a schema. The first definition of a name counts. */
  #named(kind: DefinitionKind, local: string): Source[] {
    const all = this.#globals.get(`${kind} ${local}`) ?? [];
    return all.filter((source) => source === this.find(kind, source.name(true)));
  }

  #descendants(kind: DefinitionKind, name: QName): Source[] {
    this.#descendantIndex ??= this.#buildDescendantIndex();
    const childrenOf = (parent: QName) => this.#descendantIndex?.get(`${kind} ${expandedName(parent)}`) ?? [];
    const found = new Set(childrenOf(name));
    for (const source of found) for (const child of childrenOf(source.name(true))) found.add(child);
    return [...found];
  }

  /** A redefined type keeps the base that it had. */
  #baseOf(type: Source): QName | undefined {
    const replaced = type.redefinition && this.find('type', type.name(true), type);
    return replaced ? this.#baseOf(replaced) : derivationOf(type)?.reference('base');
  }

  #buildDescendantIndex(): Map<string, Source[]> {
    const index = new Map<string, Source[]>();
    for (const source of [...this.#globals.values()].flat()) {
      const kind = kindOf(source);
      const parent = kind === 'type' ? this.#baseOf(source) : source.reference('substitutionGroup');
      if (parent && source === this.find(kind, source.name(true)))
        append(index, `${kind} ${expandedName(parent)}`, source);
    }
    return index;
  }
}

const kindOf = ({ tag }: Source): DefinitionKind => (tag.endsWith('Type') ? 'type' : (tag as DefinitionKind));
