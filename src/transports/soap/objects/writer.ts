import { LastwordError, quote } from '../../../model/errors.js';
import type { Work } from '../../../model/work.js';
import { type QName, SOAP, XSI } from '../../../xml/namespaces.js';
import { type OutgoingElement, piecesOf, type Text, writeTree } from '../../../xml/write-tree.js';
import { ANY_SIMPLE_TYPE, ANY_TYPE, SOAP_ENCODING } from '../schema/builtins.js';
import { fieldsOf } from '../schema/fields.js';
import type { ComplexType, SimpleType, Type } from '../schema/model.js';
import type { Schema } from '../schema/schema.js';
import { type Child, flattened, isLeftOut, isSeveral } from './child.js';
import { type ElementRun, inOrder, type MismatchHandlers } from './children.js';
import { inferredType, namedType } from './derived-type.js';
import {
  type GivenName,
  isDeclaration,
  ownDeclaration,
  Prefixes,
  readName,
  type Scope,
  TOP_SCOPE,
} from './names.js';
import { checkKeys, isObject, type JsonObject } from './parse.js';
import { invalidValue, itemOf, type Place } from './place.js';
import { StartTag } from './start-tag.js';
import { anyElement, fieldNamed, type Target, unknownField, wildAttribute, wildcardFor } from './targets.js';
import { describe, formatValue, isBytes } from './values.js';

export interface WriterOptions {
  schema?: Schema;
  /** Values name their types, as SOAP's encoding wants. */
  encoded?: boolean;
  /** What does not fit the schema is written as it would be without one, and not refused. */
  lenient?: boolean;
  /** The type whose fields are the header parts. */
  headers?: ComplexType;
}

type Content = Generator<OutgoingElement | string, undefined>;

const ENVELOPES: (string | undefined)[] = Object.values(SOAP);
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

  /** An element that stands by itself, with no namespaces in scope. */
  root(target: Target, value: unknown, place?: Place): OutgoingElement {
    return this.#element(target, value, TOP_SCOPE, place);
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
      return this.#fullElement(target, value, scope, place);
    } catch (error) {
      if (!this.#options.lenient || type === ANY_TYPE || !(error instanceof LastwordError)) throw error;
      return this.#fullElement(anyElement(name), value, scope, place);
    }
  }

  #fullElement(target: Target, value: unknown, outer: Scope, place: Place | undefined): OutgoingElement {
    const tag = new StartTag(outer, this.#prefixes);
    if (value === null) return this.#nil(tag, target, place);
    const { uri, prefix } = target.name;
    // A namespace becomes the default one as if the object had declared it.
    const declares =
      target.isDefault && uri && uri !== outer.unprefixed && !prefix && isObject(value) && !isBytes(value);
    const object = declares ? { '@xmlns': uri, ...value } : this.#objectFor(value, target.type, place);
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
        this.#attribute(tag, type, object[key], { parent: place, key }, target.isHeader);
    }

    const content = hasAttributes ? keys.filter((key) => !key.startsWith('@')) : keys;
    if (type === ANY_TYPE) return tag.around(this.#anyContent(object, content, tag.scope, place));
    if (type.kind === 'complex') return tag.around(this.#content(type, object, content, tag.scope, place));
    const text = content.some((key) => key !== '#text') ? value : (object['#text'] ?? '');
    return tag.around(formatValue(text, type, place, this.#options.lenient));
  }

  #nil(tag: StartTag, { name, nillable }: Target, place: Place | undefined): OutgoingElement {
    if (!nillable)
      throw invalidValue('null', place, ', which the schema neither lets be nil nor be left out');
    tag.name(name);
    const { name: written, attributes = [] } = tag.around(undefined);
    return { name: written, attributes: [...attributes, ...NIL] };
  }

  /** Wraps any value as an object: text and bytes go under `#text`, and an encoded array under `item`. */
  #objectFor(value: unknown, type: Type, place: Place | undefined): JsonObject {
    const hasText = type.kind === 'simple' || type.text !== undefined;
    if (isObject(value) && !isBytes(value)) return value;
    if (type.kind === 'complex' && type.arrayOf && Array.isArray(value)) return { item: value };
    if (hasText) return { '#text': value };
    // An empty element in a reply is read as an empty string, so that string is accepted for an empty object.
    if (value === '') return {};
    throw invalidValue(describe(value), place, ', which takes an object');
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

  #attribute(tag: StartTag, type: Type, value: unknown, place: Place, isHeader = false): void {
    const given = readName(place.key.slice(1), tag.scope, place);
    const field = type.kind === 'complex' ? fieldNamed(type, '@', given) : undefined;
    const isFree = given.uri === XSI || (isHeader && ENVELOPES.includes(given.uri)) || this.#options.lenient;
    const name =
      field?.name ??
      (type.kind === 'complex' ? wildAttribute(type, given) : undefined) ??
      (isFree ? { uri: given.uri ?? '', local: given.local } : undefined);
    if (!name)
      throw type.kind === 'complex'
        ? unknownField(type, given, place)
        : invalidValue('an attribute', place, ', where the schema has none');
    if (value === null) tag.leaveOut();
    else
      tag.add(
        name,
        formatValue(value, (field?.type ?? ANY_SIMPLE_TYPE) as SimpleType, place, this.#options.lenient),
        place,
        given.prefix,
      );
  }

  /** Text and elements in the order of the keys. */
  *#anyContent(object: JsonObject, keys: string[], scope: Scope, parent: Place | undefined): Content {
    for (const key of keys) {
      const [value, place] = [object[key], { parent, key }];
      if (key === '#text') yield* piecesOf(formatValue(value, ANY_SIMPLE_TYPE, place));
      else yield this.#anyElements(value, scope, place);
    }
  }

  /**
   * Flattens nested arrays. `known` is passed on only for a name without a prefix, since each item may declare the
   * prefix anew.
   */
  #anyElements(value: unknown, scope: Scope, place: Place, known?: Target): OutgoingElement {
    const read = (): Target => known ?? anyElement(readName(place.key, scope, place, value));
    if (!Array.isArray(value)) return this.#element(read(), value, scope, place);
    return {
      name: '',
      content: this.#anyItems(value, scope, place, place.key.includes(':') ? undefined : read()),
    };
  }

  *#anyItems(items: unknown[], scope: Scope, { parent, key }: Place, known: Target | undefined): Content {
    for (let index = 0; index < items.length; index++)
      yield this.#anyElements(items[index], scope, { parent, key, index }, known);
  }

  #content(
    type: ComplexType,
    object: JsonObject,
    keys: string[],
    scope: Scope,
    parent: Place | undefined,
  ): OutgoingElement['content'] {
    const children: Child[] = [];
    const { lenient } = this.#options;
    let text: Text = '';
    for (const key of keys) {
      if (key !== '#text') children.push(this.#child(type, object[key], scope, { parent, key }));
      else if (type.text) text = formatValue(object[key], type.text, parent, lenient);
      else throw invalidValue('text', parent, ', where the schema has only elements');
    }
    if (children.length === 0) return text;
    const runs = inOrder(type, children, lenient ? IGNORE_MISMATCHES : REFUSE_MISMATCHES);
    const afterText = text === '' ? undefined : new Set(keys.slice(keys.indexOf('#text')));
    return this.#children(runs, scope, text, afterText);
  }

  #child(type: ComplexType, value: unknown, scope: Scope, place: Place): Child {
    const { lenient, headers } = this.#options;
    const field = fieldsOf(type).byKey.get(place.key);
    const other = field ? undefined : this.#resolveAll(type, value, scope, place);
    const slot = field ?? other?.slot;
    const own = (field ?? other?.target) as Target;
    const target = type === headers ? { ...own, isHeader: true } : own;
    const isArray = target.repeatable ? Array.isArray(value) : isSeveral(value, target);
    const child = {
      slot,
      target,
      targetOf: other?.targetOf,
      place,
      values: isArray ? (value as unknown[]) : [value],
      isArray,
    };
    if (isArray && !target.repeatable && !lenient && flattened(child).values.length > 1)
      throw invalidValue('an array', place, ', which takes one value');
    return child;
  }

  /** Resolves a key that is not a field's own key. Its first element decides the slot for all of them. */
  #resolveAll(
    type: ComplexType,
    value: unknown,
    scope: Scope,
    place: Place,
  ): Pick<Child, 'slot' | 'target' | 'targetOf'> {
    let first = value;
    while (Array.isArray(first)) first = first[0];
    const [slot, target] = this.#resolve(type, first, scope, place);
    const declaration = target.name.prefix ? `@xmlns:${target.name.prefix}` : '@xmlns';
    const targetOf = (item: unknown, at: Place): Target => {
      if (ownDeclaration(item, declaration) === ownDeclaration(first, declaration)) return target;
      const [ownSlot, own] = this.#resolve(type, item, scope, at);
      if (ownSlot === slot || this.#options.lenient) return own;
      throw invalidValue(
        'an element',
        at,
        ' that belongs elsewhere than the first. Give it a key of its own',
      );
    };
    return { slot, target, targetOf };
  }

  #resolve(type: ComplexType, value: unknown, scope: Scope, place: Place): [Child['slot'], Target] {
    const { schema, lenient } = this.#options;
    const given = readName(place.key, scope, place, value);
    const named = fieldNamed(type, '', given);
    if (named) return [named, { ...named, name: given }];
    const wild = wildcardFor(type, given, value, scope, schema);
    if (!wild && !lenient) throw unknownField(type, given, place);
    return wild ?? [undefined, anyElement(given)];
  }

  /** The text stands before the first element whose key is in `afterText`, or else last. */
  *#children(
    runs: Iterable<ElementRun | undefined>,
    scope: Scope,
    text: Text,
    afterText: Set<string> | undefined,
  ): Content {
    let awaited = afterText;
    for (const run of runs) {
      // Empty text lets the writer count a step that gave no element.
      if (!run || run.from === run.to) yield '';
      if (!run) continue;
      const { target, targetOf, place, values, isArray } = run.child;
      if (awaited?.has(place.key)) {
        yield* piecesOf(text);
        awaited = undefined;
      }
      for (let index = run.from; index < run.to; index++) {
        const value = values[index];
        const at = isArray ? itemOf(place, index) : place;
        if (isLeftOut(value, target)) yield '';
        else yield this.#element(targetOf?.(value, at) ?? target, value, scope, at);
      }
    }
    if (awaited) yield* piecesOf(text);
  }
}

const IGNORE_MISMATCHES: MismatchHandlers = { onConflict() {}, onGuess() {} };

const REFUSE_MISMATCHES: MismatchHandlers = {
  onConflict({ key, parent }, other) {
    throw invalidValue(
      `both ${quote(key)} and ${quote(other.key)}`,
      parent,
      ', of which the schema allows one',
    );
  },
  onGuess(place, turns) {
    throw invalidValue(
      'values',
      place,
      ` that could belong to any of the ${turns} turns of their sequence. Give each of its fields one entry for each turn: a value, an array of values, or [] for none`,
    );
  },
};

function typeNameIn(value: unknown, scope: Scope, place: Place): GivenName {
  if (typeof value === 'string') return readName(value, scope, place);
  throw invalidValue(describe(value), place, ", which takes a type's name");
}

const lengthOf = (items: unknown): number =>
  Array.isArray(items) ? items.length : Number(items !== undefined);
