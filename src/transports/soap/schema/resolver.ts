import type { QName } from '../../../xml/namespaces.js';
import type { ComplexType, ElementDeclaration, Type } from './model.js';
import type { Source } from './source.js';

/** The kinds of global definition. Each kind has its own set of names. */
export type DefinitionKind = 'element' | 'attribute' | 'type' | 'group' | 'attributeGroup';

/** Follows the references from one definition to others, for the code that reads types and elements. */
export interface Resolver {
  element(name: QName): ElementDeclaration | undefined;
  type(name: QName | undefined, from?: Source): Type | undefined;
  /** Finds a global definition. `from` holds the reference: inside a `redefine`, it means the replaced definition. */
  find(kind: DefinitionKind, name: QName | undefined, from?: Source): Source | undefined;
  /** The type that a `simpleType` or `complexType` element defines. */
  typeAt(source: Source): Type;
  /** The type that an attribute such as `type` or `base` names, or else the type that is defined inline. */
  typeIn(source: Source, attribute: string): Type | undefined;
  derivedFrom(name: QName): ComplexType[];
  substitutesFor(name: QName): ElementDeclaration[];
  /** Builds a definition on the first call, and returns the same object on later calls. */
  once<Built>(source: Source, build: () => Built): Built;
  /** Runs a step that follows a reference, and throws if such steps nest too deeply, as circular references do. */
  nested<Result>(step: () => Result): Result;
}
