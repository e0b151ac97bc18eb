import { quote } from '../../../model/errors.js';
import { isWritableName } from '../../../xml/names.js';
import { type QName, XML, XSI } from '../../../xml/namespaces.js';
import { escapeAttribute } from '../../../xml/write.js';
import { SOAP_ENCODING, XSD } from '../schema/builtins.js';
import { isObject } from './parse.js';
import { invalidValue, type Place } from './place.js';

/** The namespaces that hold at an element: the default one, and the prefixes that the object itself declares. */
export interface Scope {
  readonly unprefixed: string;
  readonly prefixes?: ReadonlyMap<string, string>;
  readonly outer?: Scope;
}

/** A key or a type's name as the object gives it. Without `uri`, the schema decides. */
export interface GivenName {
  uri?: string;
  local: string;
  prefix?: string;
}

/** The prefixes that an object may use without declaring them. */
const WELL_KNOWN = new Map([
  ['xml', XML],
  ['xsi', XSI],
  ['xsd', XSD],
  ['soapenc', SOAP_ENCODING],
]);

export const TOP_SCOPE: Scope = { unprefixed: '' };

export const isDeclaration = (key: string): boolean => key === '@xmlns' || key.startsWith('@xmlns:');

function declaredIn(scope: Scope | undefined, prefix: string): string | undefined {
  for (let at = scope; at; at = at.outer) {
    const uri = at.prefixes?.get(prefix);
    if (uri !== undefined) return uri;
  }
  return undefined;
}

export function withDefault(scope: Scope, unprefixed: string): Scope {
  return scope.unprefixed === unprefixed ? scope : { ...scope, unprefixed };
}

/** Reads `name`, `p:name` or `{urn:shop}name`. An element's own `value` may be what declares its prefix. */
export function readName(name: string, scope: Scope, place: Place | undefined, value?: unknown): GivenName {
  const brace = name.startsWith('{') ? name.lastIndexOf('}') : -1;
  const rest = name.slice(brace + 1);
  const colon = rest.indexOf(':');
  if (!isWritableName(rest) || (brace > 0 && colon > 0))
    throw invalidValue(quote(name), place?.parent, ', which is not a name in XML');
  if (brace > 0) return { uri: name.slice(1, brace), local: rest };
  if (colon < 0) return { local: name };

  const prefix = name.slice(0, colon);
  const uri =
    ownDeclaration(value, `@xmlns:${prefix}`) ?? declaredIn(scope, prefix) ?? WELL_KNOWN.get(prefix);
  if (uri !== undefined) return { uri, prefix, local: name.slice(colon + 1) };
  throw invalidValue(
    `the prefix ${quote(prefix)}`,
    place,
    `, which no ${quote(`@xmlns:${prefix}`)} declares`,
  );
}

export function ownDeclaration(value: unknown, key: string): string | undefined {
  const uri = isObject(value) ? value[key] : undefined;
  return typeof uri === 'string' ? uri : undefined;
}

/**
 * Chooses namespace prefixes. All are declared on the root, and none clashes with a prefix that the object
 * declares.
 */
export class Prefixes {
  readonly #chosen = new Map<string, string[]>();
  #declarations = '';
  #count = 0;

  get declarations(): string {
    return this.#declarations;
  }

  /** `preferred` is the prefix that the object wrote. */
  qualify({ uri, local }: QName, scope: Scope, preferred?: string): string {
    if (uri === XML) return `xml:${local}`;
    if (preferred && declaredIn(scope, preferred) === uri) return `${preferred}:${local}`;
    const chosen = this.#chosen.get(uri) ?? [];
    const usual = chosen.length === 0 ? [...WELL_KNOWN].find(([, known]) => known === uri)?.[0] : undefined;
    if (usual && declaredIn(scope, usual) === uri) return `${usual}:${local}`;
    const isFree = (prefix: string): boolean => declaredIn(scope, prefix) === undefined;
    let prefix = chosen.findLast(isFree);
    if (prefix === undefined) {
      for (prefix = usual ?? `ns${++this.#count}`; !isFree(prefix); ) prefix = `ns${++this.#count}`;
      this.#chosen.set(uri, [...chosen, prefix]);
      this.#declarations += ` xmlns:${prefix}="${escapeAttribute(uri)}"`;
    }
    return `${prefix}:${local}`;
  }
}
