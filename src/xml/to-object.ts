import { localOf, XOP, XSI } from './namespaces.js';
import { type Element, resolve } from './tree.js';

/** XML as plain data: prefixes dropped, `@name` for attributes, an array for a repeated element, values as text. */
export type XmlValue = string | null | XmlObject;
export interface XmlObject {
  [name: string]: XmlValue | XmlValue[];
}

/** `attachment` gives the base64 text that an `xop:Include` stands for. */
export function toValue(element: Element, attachment?: (href: string) => string | undefined): XmlValue {
  if (element.children.length === 0 && element.attributes.size === 0) return element.text;
  const [first] = element.children;
  const included = first?.uri === XOP ? attachment?.(first.attributes.get('href') ?? '') : undefined;
  const fields: XmlObject = {};
  let hasAttributes = false;
  for (const [name, value] of element.attributes) {
    const isSchemaHint = name.includes(':') && resolve(name, element.scope).uri === XSI;
    if (isSchemaHint && localOf(name) === 'nil' && (value === 'true' || value === '1')) return null;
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
