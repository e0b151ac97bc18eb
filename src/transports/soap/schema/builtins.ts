import type { QName } from '../../../xml/namespaces.js';
import type { ComplexType, SimpleType, Type, Wildcard } from './model.js';

export const XSD = 'http://www.w3.org/2001/XMLSchema';
export const SOAP_ENCODING = 'http://schemas.xmlsoap.org/soap/encoding/';

const NAMES =
  `anySimpleType string normalizedString token language Name NCName NMTOKEN ID IDREF ENTITY anyURI QName
  NOTATION boolean decimal float double integer long int short byte nonNegativeInteger positiveInteger
  nonPositiveInteger negativeInteger unsignedLong unsignedInt unsignedShort unsignedByte duration dateTime date time
  gYear gYearMonth gMonth gMonthDay gDay base64Binary hexBinary`.split(/\s+/);

const simple = (local: string): SimpleType => ({ kind: 'simple', name: { uri: XSD, local }, builtin: local });

const SIMPLE = new Map(NAMES.map((local) => [local, simple(local)]));
for (const item of ['NMTOKEN', 'IDREF', 'ENTITY'])
  SIMPLE.set(`${item}S`, { ...simple(`${item}S`), builtin: 'anySimpleType', item: SIMPLE.get(item) });

export const ANY_SIMPLE_TYPE = SIMPLE.get('anySimpleType') as SimpleType;

const ANYTHING: Wildcard = { kind: 'any', except: [] };

/** Takes any attributes, elements and text. */
export const ANY_TYPE: ComplexType = {
  kind: 'complex',
  name: { uri: XSD, local: 'anyType' },
  abstract: false,
  derived: [],
  content: { term: ANYTHING, min: 0, max: Number.POSITIVE_INFINITY },
  text: ANY_SIMPLE_TYPE,
  attributes: [],
  anyAttribute: ANYTHING,
};

/** Looks up a built-in type. SOAP encoding repeats each simple type in its own namespace. */
export function builtinType({ uri, local }: QName): Type | undefined {
  if (uri === SOAP_ENCODING) return SIMPLE.get(local === 'base64' ? 'base64Binary' : local);
  if (uri !== XSD) return undefined;
  return local === 'anyType' ? ANY_TYPE : SIMPLE.get(local);
}

export type ValueKind = 'boolean' | 'integer' | 'decimal' | 'float' | 'time' | 'binary' | 'text';

const KINDS = new Map(NAMES.map((name) => [name, kindOf(name)]));

/** The family of JavaScript values that suits a type. */
export const valueKindOf = ({ builtin }: SimpleType): ValueKind => KINDS.get(builtin) ?? 'text';

function kindOf(builtin: string): ValueKind {
  if (builtin === 'boolean' || builtin === 'decimal') return builtin;
  if (/(integer|long|int|short|byte)$/i.test(builtin)) return 'integer';
  if (builtin === 'float' || builtin === 'double') return 'float';
  if (/^(date|time|g[YMD])/.test(builtin)) return 'time';
  return builtin.endsWith('Binary') ? 'binary' : 'text';
}
