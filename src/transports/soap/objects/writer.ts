import { LastwordError, quote } from '../../../model/errors.js';
import type { Work } from '../../../model/work.js';
import { type QName, XSI } from '../../../xml/namespaces.js';
import { type OutgoingElement, piecesOf, type Text, writeTree } from '../../../xml/write-tree.js';
import { ANY_SIMPLE_TYPE, ANY_TYPE, SOAP_ENCODING } from '../schema/builtins.js';
import { fieldsOf } from '../schema/fields.js';
import type { ComplexType, SimpleType, Type } from '../schema/model.js';
import type { Schema } from '../schema/schema.js';
import { type Child, inOrder, type Run } from './children.js';
import { inferredType, namedType } from './derived-type.js';
import { type GivenName, isDeclaration, Prefixes, readName, type Scope, TOP_SCOPE } from './names.js';
import { checkKeys, isObject, type JsonObject } from './parse.js';
import { misfit, type Place } from './place.js';
import { StartTag } from './start-tag.js';
import { anyElement, fieldNamed, type Target, unknownField, wildAttribute, wildcardFor } from './targets.js';
import { describe, formatValue, isBytes, isList } from './values.js';

export interface WriterOptions {
  schema?: Schema;
  /** Values name their types, as SOAP's encoding wants. */
  encoded?: boolean;
  /** What does not fit the schema is written as it would be without one, and not refused. */
  lenient?: boolean;
}

type Content = Generator<OutgoingElement | string, undefined>;

const XSI_TYPE = { uri: XSI, local: 'type' };
const ARRAY_TYPE = { uri: SOAP_ENCODING, local: 'arrayType' };
const NIL: [string, string][] = [
  ['xsi:nil', 'true'],
  ['xmlns:xsi', XSI],
];

/** Writes one document. Without a schema, every element has `ANY_TYPE`. */
export class ObjectWriter {
  readonly #options: WriterOptions;
  readonly #prefixes = new Prefixes();

  constructor(options: WriterOptions) {
    this.#options = options;
  }

  write(root: OutgoingElement): Work<string> {
    return writeTree(root, () => this.#prefixes.declarations);
  }

  /** An element that stands by itself. With `isDefault`, its namespace becomes the default one. */
  root(target: Target, value: unknown, place?: Place, isDefault = false): OutgoingElement {
    const { uri, prefix } = target.name;
    const declares = isDefault && uri && !prefix && isObject(value) && !isBytes(value);
    return this.#element(target, declares ? { '@xmlns': uri, ...value } : value, TOP_SCOPE, place);
  }

  #element(target: Target, value: unknown, scope: Scope, place: Place | undefined): OutgoingElement {
    const { name, type } = target;
    try {
      // Most elements are text with no attributes.
      if (typeof value !== 'object' && type.kind === 'simple' && !name.prefix && !this.#options.encoded) {
        const { uri, local } = name;
        const written =
          uri === scope.unprefixed ? local : uri && this.#prefixes.qualify({ uri, local }, scope);
        if (written) return { name: written, content: formatValue(value, type, place) };
      }
      return this.#describe(target, value, scope, place);
    } catch (error) {
      if (!this.#options.lenient || type === ANY_TYPE || !(error instanceof LastwordError)) throw error;
      return this.#describe(anyElement(name), value, scope, place);
    }
  }

  #describe(target: Target, value: unknown, outer: Scope, place: Place | undefined): OutgoingElement {
    const tag = new StartTag(outer, this.#prefixes);
    if (value === null) return this.#nil(tag, target, place);
    const object = this.#objectFor(value, target.type, place);
    const keys = Object.keys(object);
    checkKeys(keys.length);
    const hasAttributes = keys.some((key) => key.startsWith('@'));
    if (hasAttributes) tag.declare(object, keys, place);

    const typeKey = hasAttributes ? tag.typeKey(keys, place) : undefined;
    const given = typeKey
      ? typeNameIn(object[typeKey], tag.scope, { parent: place, key: typeKey })
      : undefined;
    const { type, name: typeName } = this.#actualType(target.type, given, keys, place);
    const items = type.kind === 'complex' ? type.arrayOf : undefined;
    const itemName = items && (items.name ?? ANY_TYPE.name);

    tag.name(target.name, typeName, itemName);
    if (typeName) tag.add(XSI_TYPE, tag.qualify(typeName, given?.prefix), place);
    if (itemName) tag.add(ARRAY_TYPE, `${tag.qualify(itemName)}[${lengthOf(object.item)}]`, place);
    for (const key of hasAttributes ? keys : []) {
      if (key.startsWith('@') && !isDeclaration(key) && !(key === typeKey && typeName))
        this.#attribute(tag, type, object[key], { parent: place, key });
    }

    const content = hasAttributes ? keys.filter((key) => !key.startsWith('@')) : keys;
    if (type === ANY_TYPE) return tag.around(this.#anyContent(object, content, tag.scope, place));
    if (type.kind === 'complex') return tag.around(this.#content(type, object, content, tag.scope, place));
    if (keys.length === 0 || content.some((key) => key !== '#text'))
      return tag.around(formatValue(value, type, place));
    return tag.around(formatValue(object['#text'] ?? '', type, place));
  }

  #nil(tag: StartTag, { name, nillable }: Target, place: Place | undefined): OutgoingElement {
    if (!nillable) throw misfit('null', place, ', which the schema neither lets be nil nor be left out');
    tag.name(name);
    const { name: written, attributes = [] } = tag.around(undefined);
    return { name: written, attributes: [...attributes, ...NIL] };
  }

  /** Every value as an object: text and bytes go under `#text`, and an encoded array under `item`. */
  #objectFor(value: unknown, type: Type, place: Place | undefined): JsonObject {
    const hasText = type.kind === 'simple' || type.text !== undefined;
    if (isObject(value) && !isBytes(value)) return value;
    if (type.kind === 'complex' && type.arrayOf && Array.isArray(value)) return { item: value };
    if (hasText) return { '#text': value };
    // It is what an empty element of a reply reads as.
    if (value === '') return {};
    throw misfit(describe(value), place, ', which takes an object');
  }

  /** The type that an element has, and its name if `xsi:type` must give it. */
  #actualType(
    declared: Type,
    given: GivenName | undefined,
    keys: string[],
    place: Place | undefined,
  ): { type: Type; name?: QName } {
    const { schema, encoded } = this.#options;
    if (given) {
      const { uri, local } = given;
      const type = namedType(given, declared, schema, place);
      return { type: type ?? declared, name: type?.name ?? (uri === undefined ? undefined : { uri, local }) };
    }
    const type =
      declared.kind === 'complex' && declared.abstract ? inferredType(declared, keys, place) : declared;
    return { type, name: type !== declared || (encoded && type !== ANY_TYPE) ? type.name : undefined };
  }

  #attribute(tag: StartTag, type: Type, value: unknown, place: Place): void {
    const given = readName(place.key.slice(1), tag.scope, place);
    const field = type.kind === 'complex' ? fieldNamed(type, '@', given) : undefined;
    const isFree = given.uri === XSI || this.#options.lenient;
    const name =
      field?.name ??
      (type.kind === 'complex' ? wildAttribute(type, given) : undefined) ??
      (isFree ? { uri: given.uri ?? '', local: given.local } : undefined);
    if (!name)
      throw type.kind === 'complex'
        ? unknownField(type, given, place)
        : misfit('an attribute', place, ', where the schema has none');
    if (value === null) tag.leaveOut();
    else
      tag.add(
        name,
        formatValue(value, (field?.type ?? ANY_SIMPLE_TYPE) as SimpleType, place),
        place,
        given.prefix,
      );
  }

  /** Text and elements in the order of the keys. */
  *#anyContent(object: JsonObject, keys: string[], scope: Scope, parent: Place | undefined): Content {
    for (const key of keys) {
      const [value, place] = [object[key], { parent, key }];
      if (key === '#text') yield* piecesOf(formatValue(value, ANY_SIMPLE_TYPE, place));
      else yield this.#anyElements(anyElement(readName(key, scope, place, value)), value, scope, place);
    }
  }

  /** Arrays inside arrays are flattened. */
  #anyElements(target: Target, value: unknown, scope: Scope, place: Place): OutgoingElement {
    if (!Array.isArray(value)) return this.#element(target, value, scope, place);
    return { name: '', content: this.#anyItems(target, value, scope, place) };
  }

  *#anyItems(target: Target, items: unknown[], scope: Scope, { parent, key }: Place): Content {
    for (let index = 0; index < items.length; index++)
      yield this.#anyElements(target, items[index], scope, { parent, key, index });
  }

  #content(
    type: ComplexType,
    object: JsonObject,
    keys: string[],
    scope: Scope,
    parent: Place | undefined,
  ): OutgoingElement['content'] {
    const children: Child[] = [];
    let text: Text = '';
    for (const key of keys) {
      if (key !== '#text') children.push(this.#child(type, object[key], scope, { parent, key }));
      else if (type.text) text = formatValue(object[key], type.text, parent);
      else throw misfit('text', parent, ', where the schema has only elements');
    }
    if (children.length === 0) return text;
    const onConflict = (one: string, other: string): void => {
      if (!this.#options.lenient)
        throw misfit(`both ${quote(one)} and ${quote(other)}`, parent, ', of which the schema allows one');
    };
    return this.#children(text, inOrder(type, children, onConflict), scope);
  }

  #child(type: ComplexType, value: unknown, scope: Scope, place: Place): Child {
    const { schema, lenient } = this.#options;
    const field = fieldsOf(type).byKey.get(place.key);
    let [slot, target]: [Child['slot'], Target | undefined] = [field, field];
    if (!field) {
      const given = readName(place.key, scope, place, value);
      const named = fieldNamed(type, '', given);
      const renamed = named && { ...named, name: given };
      [slot, target] = renamed
        ? [named, renamed]
        : (wildcardFor(type, given, value, scope, schema) ?? [undefined, undefined]);
      if (!target && !lenient) throw unknownField(type, given, place);
      target ??= anyElement(given);
    }
    const { repeatable, type: own } = target as Target;
    const isOneValue = !Array.isArray(value) || takesArray(own, repeatable, value);
    const values = isOneValue ? [value] : (value as unknown[]);
    if (values.length > 1 && !repeatable && !lenient)
      throw misfit('an array', place, ', which takes one value');
    return { slot, target: target as Target, place, values, isArray: !isOneValue };
  }

  *#children(text: Text, runs: Iterable<Run | undefined>, scope: Scope): Content {
    if (text !== '') yield* piecesOf(text);
    for (const run of runs) {
      // Empty text lets the writer count a step that gave no element.
      if (!run || run.from === run.to) yield '';
      if (!run) continue;
      const { target, place, values, isArray } = run.child;
      for (let index = run.from; index < run.to; index++) {
        const value = values[index];
        if (value === null && !target.nillable && target.optional) yield '';
        else
          yield this.#element(
            target,
            value,
            scope,
            isArray ? { parent: place.parent, key: place.key, index } : place,
          );
      }
    }
  }
}

function typeNameIn(value: unknown, scope: Scope, place: Place): GivenName {
  if (typeof value === 'string') return readName(value, scope, place);
  throw misfit(describe(value), place, ", which takes a type's name");
}

const lengthOf = (items: unknown): number =>
  Array.isArray(items) ? items.length : Number(items !== undefined);

/** Whether an array is the content of one element, as a list or an encoded array, and not several elements. */
function takesArray(type: Type, repeatable: boolean, value: unknown[]): boolean {
  const text = type.kind === 'simple' ? type : type.text;
  if (type.kind === 'complex' && type.arrayOf) return !repeatable;
  return !repeatable && text !== undefined && isList(text) && !isObject(value[0]);
}
