import type { QName } from '../../../xml/namespaces.js';
import { ANY_TYPE } from './builtins.js';
import type { ElementDeclaration, Type } from './model.js';
import type { Resolver } from './resolver.js';
import type { Source } from './source.js';

export class DeclaredElement implements ElementDeclaration {
  readonly kind = 'element';
  readonly uri: string;
  readonly local: string;
  readonly nillable: boolean;
  readonly abstract: boolean;
  readonly fixed: string | undefined;
  readonly qualifiesChildren: boolean;
  readonly #schema: Resolver;
  readonly #source: Source;
  #type: Type | undefined;
  #substitutes: ElementDeclaration[] | undefined;

  constructor(schema: Resolver, source: Source, isGlobal: boolean) {
    ({ uri: this.uri, local: this.local } = source.name(isGlobal));
    this.nillable = source.is('nillable');
    this.abstract = source.is('abstract');
    this.fixed = source.get('fixed');
    this.qualifiesChildren = source.document.root.attributes.get('elementFormDefault') === 'qualified';
    this.#schema = schema;
    this.#source = source;
    if (!isGlobal) this.#substitutes = [];
  }

  get type(): Type {
    this.#type ??= this.#schema.typeIn(this.#source, 'type') ?? this.#typeOfHead() ?? ANY_TYPE;
    return this.#type;
  }

  get substitutes(): ElementDeclaration[] {
    this.#substitutes ??= this.#schema.substitutesFor(this);
    return this.#substitutes;
  }

  #typeOfHead(): Type | undefined {
    const head = this.#source.reference('substitutionGroup');
    return head && this.#schema.nested(() => this.#schema.element(head)?.type);
  }
}

/** An element that no schema at hand declares, such as an rpc operation's or one of its parts. */
export function impliedElement({ uri, local }: QName, type: Type = ANY_TYPE): ElementDeclaration {
  return { kind: 'element', uri, local, type, nillable: true, abstract: false, substitutes: [] };
}
