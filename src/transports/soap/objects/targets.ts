import { quote } from '../../../model/errors.js';
import type { QName } from '../../../xml/namespaces.js';
import { ANY_TYPE } from '../schema/builtins.js';
import { type Field, fieldsOf } from '../schema/fields.js';
import { allows, type ComplexType, expandedName, type Type, type Wildcard } from '../schema/model.js';
import type { Schema } from '../schema/schema.js';
import type { Slot } from './content-model.js';
import { typesWith } from './derived-type.js';
import { type GivenName, ownDeclaration, type Scope } from './names.js';
import { alternatives, invalidValue, listed, type Place } from './place.js';

/** The element that a key stands for. */
export interface Target {
  /** A name without a namespace takes the default namespace in scope. */
  name: GivenName;
  type: Type;
  nillable: boolean;
  optional: boolean;
  repeatable: boolean;
  /**
   * The element is in SOAP's Header, where attributes such as `mustUnderstand` are allowed without being in the
   * schema.
   */
  isHeader?: boolean;
  /** Its namespace becomes the default one, so that children that no schema describes are in it too. */
  isDefault?: boolean;
}

export const anyElement = (name: GivenName): Target => ({
  name,
  type: ANY_TYPE,
  nillable: true,
  optional: true,
  repeatable: true,
});

/**
 * Finds a field by its local name and namespace, for a key that is not the field's own. `mark` is `@` for an
 * attribute.
 */
export function fieldNamed(type: ComplexType, mark: string, { uri, local }: GivenName): Field | undefined {
  const { byKey } = fieldsOf(type);
  const field = byKey.get(mark + local);
  if (uri === undefined || field?.name.uri === uri) return field;
  return byKey.get(mark + expandedName({ uri, local }));
}

/** The first wildcard that accepts a key, and the element that the key then stands for. */
export function wildcardFor(
  type: ComplexType,
  name: GivenName,
  value: unknown,
  scope: Scope,
  schema: Schema | undefined,
): [Slot, Target] | undefined {
  const given = name.uri ?? ownDeclaration(value, '@xmlns');
  for (const wildcard of fieldsOf(type).wildcards) {
    const declared = schema?.elementsNamed(name.local).filter(({ uri }) => allows(wildcard, uri)) ?? [];
    const usual = namespaceFor(wildcard, scope.unprefixed);
    const [only] = declared.length === 1 && (wildcard.strict || usual === undefined) ? declared : [];
    const uri = given ?? only?.uri ?? usual;
    if (uri === undefined || !allows(wildcard, uri)) continue;
    const element = declared.find((each) => each.uri === uri);
    return [
      wildcard,
      { ...anyElement({ ...name, uri }), type: element?.type ?? ANY_TYPE, isDefault: !element },
    ];
  }
  return undefined;
}

/** The name of an attribute that only `anyAttribute` takes. */
export function wildAttribute({ anyAttribute }: ComplexType, name: GivenName): QName | undefined {
  const uri = anyAttribute && (name.uri ?? namespaceFor(anyAttribute, ''));
  return anyAttribute && uri !== undefined && allows(anyAttribute, uri)
    ? { uri, local: name.local }
    : undefined;
}

/** The namespace to give an unqualified name. None can be guessed if the wildcard allows only other schemas' names. */
function namespaceFor(wildcard: Wildcard, inherited: string): string | undefined {
  if (wildcard.only) return wildcard.only.includes(inherited) ? inherited : wildcard.only[0];
  return wildcard.except.length === 0 ? inherited : undefined;
}

export function unknownField(type: ComplexType, { uri, local }: GivenName, place: Place): Error {
  const { byKey, wildcards } = fieldsOf(type);
  const key = (place.key.startsWith('@') ? '@' : '') + local;
  const sameName = byKey.get(key);
  if (sameName && uri !== undefined) {
    const right = sameName.name.uri ? quote(sameName.name.uri, 200) : 'none';
    return invalidValue(
      'a field',
      place,
      ` in the wrong namespace. The schema has ${right}, and ${quote(key)} is enough`,
    );
  }
  const owners = typesWith(key, type);
  if (owners.length > 0)
    return invalidValue(
      'a field',
      place,
      ` that only a derived type has. Set "@xsi:type" to one of: ${listed(owners)}`,
    );
  const hint = wildcards.length > 0 ? '. Any other needs its namespace, as in "{urn:other}name"' : '';
  return invalidValue('an unknown field', place, alternatives(key, [...byKey.keys()], 'fields there') + hint);
}
