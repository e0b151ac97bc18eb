import { ANY_SIMPLE_TYPE } from './builtins.js';
import type { SimpleType, Type } from './model.js';
import type { Resolver } from './resolver.js';
import type { Source } from './source.js';

export function readSimpleType(schema: Resolver, source: Source): SimpleType {
  const name = source.get('name') ? source.name(true) : undefined;
  const step = source.child('restriction', 'list', 'union');
  if (step?.tag === 'restriction') return { ...restricted(textOf(schema.typeIn(step, 'base')), step), name };
  if (step?.tag === 'list')
    return { ...ANY_SIMPLE_TYPE, name, item: textOf(schema.typeIn(step, 'itemType')) };
  const members = step && [
    ...(step.get('memberTypes')?.match(/\S+/g) ?? []).map((member) => schema.type(step.resolve(member))),
    ...step.children('simpleType').map((member) => schema.typeAt(member)),
  ];
  return { ...ANY_SIMPLE_TYPE, name, members: members?.map(textOf) };
}

export function restricted(base: SimpleType, restriction: Source): SimpleType {
  const values = restriction
    .children('enumeration')
    .map(({ element }) => element.attributes.get('value') ?? '');
  return values.length > 0 ? { ...base, name: undefined, enumeration: values } : base;
}

/** The type of the text that a type holds. */
export function textOf(type: Type | undefined): SimpleType {
  return (type?.kind === 'complex' ? type.text : type) ?? ANY_SIMPLE_TYPE;
}
