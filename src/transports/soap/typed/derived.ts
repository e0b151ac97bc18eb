import type { QName } from '../../../xml/namespaces.js';
import { type ComplexType, expandedName } from '../schema/model.js';
import type { Schema } from '../schema/schema.js';

/** The key by which an object says that it is of a type derived from the declared one. */
export const TYPE_KEY = '@xsi:type';

/** The value of `@xsi:type`: the type's name, with its namespace if another type has that name too. */
export function typeLabel(type: ComplexType, schema: Schema): string {
  const name = type.name as QName;
  return schema.typesNamed(name.local).length > 1 ? expandedName(name) : name.local;
}
