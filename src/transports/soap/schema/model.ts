import type { QName } from '../../../xml/namespaces.js';

// What XML Schema says about the shape of a document. References, groups, attribute groups and base types are
// already followed. Types may be recursive, and each is one object, so they can be compared and used as keys.

export type Type = SimpleType | ComplexType;

export interface SimpleType {
  readonly kind: 'simple';
  /** Absent for an anonymous type. */
  readonly name?: QName;
  /** The built-in type that it comes down to, such as `int`. For a list or a union it is `anySimpleType`. */
  readonly builtin: string;
  /** The values that it is restricted to. Other facets are not read. */
  readonly enumeration?: readonly string[];
  /** For a list, the type of its items. */
  readonly item?: SimpleType;
  /** For a union, the types that it joins. */
  readonly members?: readonly SimpleType[];
}

/** Its content and attributes include those that it inherits. */
export interface ComplexType {
  readonly kind: 'complex';
  /** Absent for an anonymous type. */
  readonly name?: QName;
  readonly abstract: boolean;
  /** What it extends or restricts. */
  readonly base?: Type;
  /** The named types that come from it, in any number of steps, abstract ones included. */
  readonly derived: readonly ComplexType[];
  /** Absent if it has no child elements. */
  readonly content?: Particle;
  /** The type of its text, if its content is simple or mixed. */
  readonly text?: SimpleType;
  readonly attributes: readonly Attribute[];
  readonly anyAttribute?: Wildcard;
  /** For an array of SOAP's encoding, the type of its items. Its content is then a repeatable `item`. */
  readonly arrayOf?: Type;
}

export interface ElementDeclaration extends QName {
  readonly kind: 'element';
  /** `ANY_TYPE` if it has none, or one whose schema is not at hand. */
  readonly type: Type;
  readonly nillable: boolean;
  /** Only its substitutes may appear. */
  readonly abstract: boolean;
  readonly fixed?: string;
  /** Its schema qualifies local elements, which is the best guess for children that nothing declares. */
  readonly qualifiesChildren?: boolean;
  /** The members of its substitution group, in any number of steps, abstract ones included. */
  readonly substitutes: readonly ElementDeclaration[];
}

export interface Attribute extends QName {
  readonly type: SimpleType;
  readonly required: boolean;
  readonly fixed?: string;
}

/** `any` or `anyAttribute`. The empty string stands for no namespace. */
export interface Wildcard {
  readonly kind: 'any';
  /** The namespaces that it takes. If absent, it takes all but those in `except`. */
  readonly only?: readonly string[];
  readonly except: readonly string[];
  /** An element that matches the wildcard must be declared. */
  readonly strict?: boolean;
}

export interface Group {
  readonly kind: 'sequence' | 'choice' | 'all';
  readonly particles: readonly Particle[];
}

/** A place in a type's content, and how often it occurs. `max` may be `Infinity`, and is never 0. */
export interface Particle {
  readonly term: ElementDeclaration | Group | Wildcard;
  readonly min: number;
  readonly max: number;
}

export const allows = ({ only, except }: Wildcard, uri: string): boolean =>
  only ? only.includes(uri) : !except.includes(uri);

/** A name as one string: `{urn:shop}item`. */
export const expandedName = ({ uri, local }: QName): string => `{${uri}}${local}`;
