import { localOf, XOP, XSI } from './namespaces.js';
import { type Element, isTrue, resolve } from './tree.js';

/** XML as plain data: prefixes dropped, `@name` for attributes, an array for a repeated element, values as text. */
export type XmlValue = string | null | XmlObject;
export interface XmlObject {
  [name: string]: XmlValue | XmlValue[];
}

/** Gives the base64 text of the attachment that a link names. */
type FindAttachment = (href: string) => string | undefined;

/** The base64 text of an element whose content is an `xop:Include`. */
export function includedIn({ children: [first] }: Element, attachment?: FindAttachment): string | undefined {
  return first?.uri === XOP ? attachment?.(first.attributes.get('href') ?? '') : undefined;
}

export function toValue(element: Element, attachment?: FindAttachment): XmlValue {
  if (element.children.length === 0 && element.attributes.size === 0) return element.text;
  const included = includedIn(element, attachment);
  const fields: XmlObject = {};
  let hasAttributes = false;
  for (const [name, value] of element.attributes) {
    const isSchemaHint = name.includes(':') && resolve(name, element.scope).uri === XSI;
    if (isSchemaHint && localOf(name) === 'nil' && isTrue(value)) return null;
    if (!isSchemaHint) fields[`@${localOf(name)}`] = value;
    hasAttributes ||= !isSchemaHint;
  }

  const children = included === undefined ? element.children : [];
  const text = included ?? element.text;
  if (!hasAttributes && children.length === 0) return text;
  for (const child of children) add(fields, child.local, toValue(child, attachment));
  if (children.length > 0 ? text.trim() : text) fields['#text'] = text;
  return fields;
}

function add(fields: XmlObject, name: string, value: XmlValue): void {
  if (Object.hasOwn(fields, name)) {
    const earlier = fields[name] as XmlValue | XmlValue[];
    if (Array.isArray(earlier)) earlier.push(value);
    else fields[name] = [earlier, value];
  } else if (name === '__proto__') {
    // Assigning would change the object's prototype.
    Object.defineProperty(fields, name, { value, writable: true, enumerable: true, configurable: true });
  } else fields[name] = value;
}
