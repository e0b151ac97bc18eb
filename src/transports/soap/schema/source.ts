import { LastwordError } from '../../../model/errors.js';
import { type QName, XML } from '../../../xml/namespaces.js';
import { type Element, isTrue, resolve } from '../../../xml/tree.js';
import { XSD } from './builtins.js';

export interface SchemaDocument {
  root: Element;
  /** The target namespace. A schema without one takes the namespace of the schema that includes it. */
  namespace: string;
}

/** An element of a schema, with the document that gives its names their meaning. */
export class Source {
  readonly element: Element;
  readonly document: SchemaDocument;
  /** The enclosing redefinition. Inside a redefinition, its own name refers to the definition that it replaces. */
  readonly redefinition: Element | undefined;

  constructor(element: Element, document: SchemaDocument, redefinition?: Element) {
    this.redefinition = redefinition;
    this.element = element;
    this.document = document;
  }

  get tag(): string {
    return this.element.local;
  }

  get(attribute: string): string | undefined {
    return this.element.attributes.get(attribute)?.trim();
  }

  is(attribute: string): boolean {
    return isTrue(this.get(attribute));
  }

  children(...tags: string[]): Source[] {
    return this.element.children
      .filter(({ uri, local }) => uri === XSD && tags.includes(local))
      .map((child) => new Source(child, this.document, this.#redefinitionOf(child)));
  }

  #redefinitionOf(child: Element): Element | undefined {
    if (this.tag === 'redefine') return child;
    return child.local === 'element' ? undefined : this.redefinition;
  }

  child(...tags: string[]): Source | undefined {
    return this.children(...tags)[0];
  }

  /** What an attribute such as `type` or `ref` names. */
  reference(attribute: string): QName | undefined {
    const name = this.get(attribute);
    return name ? this.resolve(name) : undefined;
  }

  resolve(name: string): QName {
    const { uri, local } = resolve(name, this.element.scope);
    if (name.startsWith('xml:')) return { uri: XML, local };
    const { root, namespace } = this.document;
    return { uri: uri || (root.attributes.get('targetNamespace') ? '' : namespace), local };
  }

  /** The name that it declares. A local element or attribute has a namespace only if its form says so. */
  name(isGlobal: boolean): QName {
    const form = this.get('form') ?? this.document.root.attributes.get(`${this.tag}FormDefault`);
    const uri = isGlobal || form === 'qualified' ? this.document.namespace : '';
    return { uri, local: this.get('name') ?? '' };
  }
}

export const invalidSchema = (problem: string): LastwordError =>
  new LastwordError('invalid_wsdl', `The WSDL's schema ${problem}.`);
