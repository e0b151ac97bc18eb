import { quote } from '../../../model/errors.js';
import { localOf } from '../../../xml/namespaces.js';
import { ANY_TYPE, builtinType, XSD } from '../schema/builtins.js';
import { fieldsOf } from '../schema/fields.js';
import { type ComplexType, expandedName, type Type } from '../schema/model.js';
import type { Schema } from '../schema/schema.js';
import type { GivenName } from './names.js';
import { alternatives, invalidValue, listed, type Place } from './place.js';

/** The type that `@xsi:type` names. `undefined` for a full name that we do not know, where any type may stand. */
export function namedType(
  { uri, local }: GivenName,
  declared: Type,
  schema: Schema | undefined,
  place: Place | undefined,
): Type | undefined {
  const isOpen = declared === ANY_TYPE || declared.kind === 'simple';
  const family = isOpen
    ? [...(schema?.typesNamed(local) ?? []), builtinType({ uri: uri ?? XSD, local }) ?? []].flat()
    : [declared, ...declared.derived].filter(({ abstract }) => !abstract);
  const found = family.filter(({ name }) => name?.local === local && (uri === undefined || name.uri === uri));
  if (found.length === 1) return found[0];
  if (found.length === 0 && isOpen && (uri !== undefined || !schema)) return undefined;

  const what = `the type ${quote(local)}`;
  if (found.length > 1) {
    const names = found.flatMap(({ name }) => (name ? expandedName(name) : []));
    throw invalidValue(what, place, `, which is ambiguous. Write one of: ${listed(names)}`);
  }
  const others = isOpen ? '' : alternatives(local, namesOf(family), 'types');
  throw invalidValue(what, place, `, which the schema does not allow there${others}`);
}

/**
 * Infers the concrete type for an abstract one: the only derived type that has these keys, or the common base of
 * those that do.
 */
export function inferredType(declared: ComplexType, keys: string[], place: Place | undefined): ComplexType {
  const concrete = declared.derived.filter(({ abstract }) => !abstract);
  const fitting = concrete.filter((type) => missingIn(type, keys) === 0);
  const simplest = fitting.filter(
    (type) => !fitting.some((other) => other !== type && comesFrom(type, other)),
  );
  if (simplest.length === 1) return simplest[0] as ComplexType;
  // No key belongs to a derived type. The service is left to judge that, as it is for a missing element.
  if (missingIn(declared, keys) === 0) return declared;
  if (simplest.length > 1)
    throw invalidValue(
      'an object',
      place,
      ` that needs "@xsi:type", with one of: ${listed(namesOf(fitting))}`,
    );
  // The nearest type gives the most useful refusal.
  const nearest = concrete
    .map((type) => ({ type, missing: missingIn(type, keys) }))
    .sort((a, b) => a.missing - b.missing);
  return nearest[0]?.type ?? declared;
}

/** The names of the concrete derived types that have this key. */
export const typesWith = (key: string, { derived }: ComplexType): string[] =>
  namesOf(derived.filter((type) => !type.abstract && fieldsOf(type).byKey.has(key)));

/** How many of the keys are no fields of a type. */
export function missingIn(type: Type, keys: string[]): number {
  if (type.kind === 'simple') return keys.length;
  const { byKey } = fieldsOf(type);
  const isField = (key: string): boolean =>
    byKey.has(key) ||
    /^@(xmlns|xsi:)/.test(key) ||
    byKey.has((key.startsWith('@') ? '@' : '') + localOf(key));
  return keys.reduce((count, key) => count + Number(!isField(key)), 0);
}

function comesFrom({ base }: ComplexType, ancestor: ComplexType): boolean {
  return base === ancestor || (base?.kind === 'complex' && comesFrom(base, ancestor));
}

const namesOf = (types: Type[]): string[] => types.flatMap(({ name }) => name?.local ?? []);
