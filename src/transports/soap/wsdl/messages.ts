import { childOf, childrenOf, type Element } from '../../../xml/tree.js';
import type { Message } from '../operation.js';
import { sequenceOf } from '../schema/complex-type.js';
import { impliedElement } from '../schema/element.js';
import type { ComplexType, ElementDeclaration } from '../schema/model.js';
import type { Schema } from '../schema/schema.js';
import { childNamed, lookUp, nameOf, reference } from './names.js';

/** An operation as its binding and its port type have it. */
export interface BoundOperation {
  definitions: Element[];
  schema: Schema;
  isRpc: boolean;
  bound: Element;
  abstract: Element | undefined;
}

export function messageOf(operation: BoundOperation, direction: 'input' | 'output'): Message {
  const { definitions, schema, isRpc, bound, abstract } = operation;
  const messageIn = (user: Element | undefined) =>
    lookUp(definitions, 'message', reference(user, 'message'))?.element;
  const binding = childOf(bound, direction);
  // With attachments, the body is described in the first MIME part.
  const described = childOf(childOf(binding, 'multipartRelated'), 'part') ?? binding;
  const body = childOf(described, 'body');

  const headerParts = childrenOf(described, 'header').flatMap((header) => {
    const message = messageIn(header);
    return (message && childNamed(message, 'part', header.attributes.get('part') ?? '')) ?? [];
  });
  const listed = body?.attributes.get('parts')?.split(/\s+/);
  const bodyParts = childrenOf(messageIn(childOf(abstract, direction)), 'part').filter(
    (part) => listed?.includes(nameOf(part)) ?? !headerParts.includes(part),
  );

  const elementOf = (part: Element): ElementDeclaration => {
    const name = reference(part, 'element');
    if (name) return schema.element(name) ?? impliedElement(name);
    return impliedElement({ uri: '', local: nameOf(part) }, schema.type(reference(part, 'type')));
  };
  const parts = bodyParts.map(elementOf);
  const wrapper = {
    uri: body?.attributes.get('namespace') ?? '',
    local: nameOf(bound) + (direction === 'output' ? 'Response' : ''),
  };
  const elements = isRpc ? [impliedElement(wrapper, typeWith(parts, 1))] : parts;
  const element = elements.length === 1 ? elements[0] : undefined;
  const headers = headerParts.map(elementOf);
  return {
    schema,
    body: elements,
    element,
    type: element?.type ?? typeWith(elements, 1),
    headers: typeWith(headers, 0),
    encoded: body?.attributes.get('use') === 'encoded',
  };
}

function typeWith(elements: ElementDeclaration[], min: number): ComplexType {
  const content = sequenceOf(elements.map((term) => ({ term, min, max: 1 })));
  return { kind: 'complex', abstract: false, derived: [], attributes: [], content };
}
