import type { QName } from '../../../xml/namespaces.js';
import { type Element, resolve } from '../../../xml/tree.js';

// The parts of a WSDL refer to each other by name.

export const nameOf = (element: Element | undefined): string => element?.attributes.get('name') ?? '';

export interface Definition {
  element: Element;
  /** The `definitions` that holds it. */
  home: Element;
}

export function reference(element: Element | undefined, attribute: string): QName | undefined {
  const name = element?.attributes.get(attribute);
  return element && name ? resolve(name, element.scope) : undefined;
}

export function lookUp(homes: Element[], kind: string, name: QName | undefined): Definition | undefined {
  for (const home of homes) {
    if (!name || (home.attributes.get('targetNamespace') ?? name.uri) !== name.uri) continue;
    const element = childNamed(home, kind, name.local);
    if (element) return { element, home };
  }
  return undefined;
}

/** An index of children, since a service can have thousands of operations and each is looked up several times. */
const childrenByName = new WeakMap<Element, Map<string, Element>>();

export function childNamed(parent: Element, kind: string, name: string): Element | undefined {
  let index = childrenByName.get(parent);
  if (!index) {
    // Reversed, so that the first of a name wins.
    index = new Map(parent.children.toReversed().map((child) => [`${child.local} ${nameOf(child)}`, child]));
    childrenByName.set(parent, index);
  }
  return index.get(`${kind} ${name}`);
}
