import { reasonOf } from '../model/errors.js';
import { finishNow, type Work } from '../model/work.js';
import { localOf, prefixOf, type QName } from './namespaces.js';
import { scanXmlInSteps, type Tag } from './scan.js';
import type { Strictness } from './scanner.js';

export interface Element extends QName {
  /** By name as written, with any prefix. */
  attributes: ReadonlyMap<string, string>;
  children: Element[];
  /** Its own text, without its children's. */
  text: string;
  /** How much of its parent's text comes before it. */
  textOffset: number;
  /** The namespaces in scope, by prefix with its colon. */
  scope: Scope;
}

type Scope = Record<string, string | undefined>;

/** Parses a document tolerantly, so that a forbidden character or a DOCTYPE does not make a reply unreadable. */
export function parseTree(text: string): Element {
  try {
    return finishNow(parseTreeInSteps(text, 'tolerant'));
  } catch (cause) {
    throw new SyntaxError(reasonOf(cause), { cause });
  }
}

/** The root of a document, with namespaces resolved. It is checked in the same pass. */
export function* parseTreeInSteps(text: string, strictness: Strictness): Work<Element> {
  const top: Element = {
    uri: '',
    local: '',
    attributes: new Map(),
    children: [],
    text: '',
    textOffset: 0,
    scope: Object.create(null),
  };
  const ancestors: Element[] = [];
  let current = top;
  yield* scanXmlInSteps(text, strictness, {
    open({ uri, local, attributes, declarations }) {
      const scope = declarations.size > 0 ? extend(current.scope, declarations) : current.scope;
      const textOffset = current.text.length;
      const element: Element = { uri, local, attributes, children: [], text: '', textOffset, scope };
      current.children.push(element);
      ancestors.push(current);
      current = element;
    },
    close() {
      current = ancestors.pop() as Element;
    },
    text(piece) {
      current.text += piece;
    },
  });
  return top.children[0] as Element;
}

function extend(inherited: Scope, declarations: Tag['declarations']): Scope {
  // The prototype is set last, or V8 would search every ancestor for a setter at each assignment.
  const scope: Scope = Object.create(null);
  for (const [prefix, uri] of declarations) scope[prefix] = uri;
  return Object.setPrototypeOf(scope, inherited);
}

/** A name such as `tns:order`, as it reads in a scope. */
export function resolve(name: string, scope: Scope): QName {
  return { uri: scope[prefixOf(name)] ?? '', local: localOf(name) };
}

/** The children with this local name. Without a `uri`, any namespace matches. */
export function childrenOf(element: Element | undefined, local: string, uri?: string): Element[] {
  return (
    element?.children.filter((each) => each.local === local && (uri === undefined || each.uri === uri)) ?? []
  );
}

export function childOf(element: Element | undefined, local: string, uri?: string): Element | undefined {
  return element?.children.find((each) => each.local === local && (uri === undefined || each.uri === uri));
}

/** Reads an attribute of the type `xs:boolean`. */
export const isTrue = (value: string | undefined): boolean => value === 'true' || value === '1';

/** The value of the attribute with this local name, whatever its prefix. */
export function attributeOf(element: Element | undefined, local: string): string | undefined {
  for (const [name, value] of element?.attributes ?? []) if (localOf(name) === local) return value;
  return undefined;
}
