import { isWritableName } from '../../../xml/names.js';
import { isReserved, type QName, XSI } from '../../../xml/namespaces.js';
import type { OutgoingElement, Text } from '../../../xml/write-tree.js';
import { type GivenName, isDeclaration, type Prefixes, readName, type Scope, withDefault } from './names.js';
import type { JsonObject } from './parse.js';
import { invalidValue, type Place } from './place.js';

/** An element's name and attributes, and the namespaces that they and the object's own declarations leave in scope. */
export class StartTag {
  scope: Scope;
  readonly #outer: Scope;
  readonly #prefixes: Prefixes;
  readonly #attributes: [string, Text][] = [];
  #names: Set<string> | undefined;
  #name = '';
  #leftOut = 0;

  constructor(outer: Scope, prefixes: Prefixes) {
    this.scope = this.#outer = outer;
    this.#prefixes = prefixes;
  }

  /** Takes the object's `@xmlns` keys. They are kept, since values may use their prefixes. */
  declare(object: JsonObject, keys: string[], place: Place | undefined): void {
    let prefixes: Map<string, string> | undefined;
    for (const key of keys.filter(isDeclaration)) {
      const [uri, prefix] = [object[key], key.slice('@xmlns:'.length)];
      if (typeof uri !== 'string' || !isWritableName(key.slice(1)) || !mayDeclare(prefix, uri.trim()))
        throw invalidValue('a namespace declaration', { parent: place, key }, ' that XML does not allow');
      if (!prefix) this.scope = withDefault(this.scope, uri);
      else {
        prefixes = (prefixes ?? new Map()).set(prefix, uri);
        this.#attributes.push([key.slice(1), uri]);
      }
    }
    if (prefixes) this.scope = { unprefixed: this.scope.unprefixed, prefixes, outer: this.#outer };
  }

  /** The object's `xsi:type`, under whatever prefix. */
  typeKey(keys: string[], place: Place | undefined): string | undefined {
    const isType = (key: string) => readName(key.slice(1), this.scope, { parent: place, key }).uri === XSI;
    return keys.find(
      (key) => key.startsWith('@') && key.endsWith(':type') && !isDeclaration(key) && isType(key),
    );
  }

  /**
   * Sets the element's name. `types` are the type names that its attributes will hold: if one has no namespace, the
   * default namespace must be cleared.
   */
  name({ uri, local, prefix }: GivenName, ...types: (QName | undefined)[]): void {
    const own = uri ?? this.scope.unprefixed;
    if (own === '' || types.some((type) => type?.uri === '')) this.scope = withDefault(this.scope, '');
    const isBare = own === this.scope.unprefixed && !prefix;
    this.#name = isBare || !own ? local : this.#prefixes.qualify({ uri: own, local }, this.scope, prefix);
  }

  qualify(name: QName, prefix?: string): string {
    return name.uri ? this.#prefixes.qualify(name, this.scope, prefix) : name.local;
  }

  add(name: QName, value: Text, place: Place | undefined, prefix?: string): void {
    const key = `${name.uri} ${name.local}`;
    this.#names ??= new Set();
    if (this.#names.has(key) || key === ' xmlns')
      throw invalidValue('an attribute', place, ' that is there already');
    this.#names.add(key);
    this.#attributes.push([this.qualify(name, prefix), value]);
  }

  leaveOut(): void {
    this.#leftOut++;
  }

  around(content: OutgoingElement['content']): OutgoingElement {
    const { unprefixed } = this.scope;
    if (unprefixed !== this.#outer.unprefixed) this.#attributes.unshift(['xmlns', unprefixed]);
    return { name: this.#name, attributes: this.#attributes, content, leftOut: this.#leftOut };
  }
}

function mayDeclare(prefix: string, uri: string): boolean {
  return (!prefix || uri !== '') && !isReserved(`${prefix}:`, uri);
}
