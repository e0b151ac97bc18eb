import { limits } from '../model/limits.js';
import { localOf, type SoapVersion, soapVersionOf } from './namespaces.js';
import { attributeOf, type Element } from './tree.js';

/** The attributes that SOAP encoding adds to a referenced value. They are not part of the value. */
const ENCODING_ATTRIBUTES = ['id', 'root', 'encodingStyle'];
/** The rough length of an element's tags, so that empty elements count towards the limit too. */
const TAGS_LENGTH = 32;

/**
 * An envelope in SOAP encoding, with each reference replaced by the value that it names. A reference stays if it
 * leads back to itself, too deep, or to more than `maxLength` of copies. Any other document is left alone. The depth
 * is 100 levels, and the length 16 MiB for a result and 512 KiB for a fault.
 */
export function followReferences(root: Element, maxLength: number): Element {
  const version = soapVersionOf(root);
  if (!version || !isEncoded(root)) return root;
  const values = referredValues(root, version);
  const followed = new Set<Element>();
  let allowance = maxLength;

  const expand = (element: Element, depth: number): Element => {
    const value = values.get(referenceOf(element, version));
    if (!value || followed.has(value.element) || depth > limits.xmlDepth || value.length > allowance)
      return copy(element, depth);
    allowance -= value.length;
    followed.add(value.element);
    const { uri, local, textOffset } = element;
    const expanded = { ...copy(value.element, depth), uri, local, textOffset };
    followed.delete(value.element);
    return expanded;
  };
  const copy = (element: Element, depth: number): Element => ({
    ...element,
    attributes: values.has(attributeOf(element, 'id')) ? ownAttributes(element) : element.attributes,
    children: element.children.map((child) => expand(child, depth + 1)),
  });
  return expand(root, 1);
}

const ownAttributes = ({ attributes }: Element): Element['attributes'] =>
  new Map([...attributes].filter(([name]) => !ENCODING_ATTRIBUTES.includes(localOf(name))));

/** Whether the Envelope, the Body or a child of the Body has an `encodingStyle`. */
function isEncoded(element: Element, depth = 1): boolean {
  if (attributeOf(element, 'encodingStyle')) return true;
  return depth < 3 && element.children.some((child) => isEncoded(child, depth + 1));
}

/**
 * The id that an empty element refers to: `href="#id"` in SOAP 1.1, or `ref="id"` in 1.2, where PHP adds the `#`
 * too.
 */
function referenceOf(element: Element, version: SoapVersion): string | undefined {
  if (element.children.length > 0 || element.text.trim()) return undefined;
  if (version === '1.2') return attributeOf(element, 'ref')?.replace(/^#/, '');
  return attributeOf(element, 'href')?.match(/^#(.*)/s)?.[1];
}

interface Value {
  element: Element;
  /** The rough length of the element as XML. */
  length: number;
}

/** The referenced values, by id. An `id` that nothing refers to is the service's own data. */
function referredValues(root: Element, version: SoapVersion): Map<string | undefined, Value> {
  const values: [string, Value][] = [];
  const references = new Set<string | undefined>();
  function measure(element: Element): number {
    let length = TAGS_LENGTH + element.local.length + element.text.length;
    for (const [name, value] of element.attributes) length += name.length + value.length;
    for (const child of element.children) length += measure(child);
    const id = attributeOf(element, 'id');
    if (id) values.push([id, { element, length }]);
    references.add(referenceOf(element, version));
    return length;
  }
  measure(root);
  return new Map(values.filter(([id]) => references.has(id)));
}
