import { quote } from '../../../model/errors.js';
import { invalidBody } from '../../../model/payload.js';
import { finishNow, type Work } from '../../../model/work.js';
import { localOf, SOAP } from '../../../xml/namespaces.js';
import type { OutgoingElement } from '../../../xml/write-tree.js';
import type { Message } from '../operation.js';
import { ANY_TYPE, SOAP_ENCODING } from '../schema/builtins.js';
import { elementFieldsOf, fieldsOf } from '../schema/fields.js';
import type { ElementDeclaration, Type } from '../schema/model.js';
import { missingIn } from './derived-type.js';
import { readName, TOP_SCOPE } from './names.js';
import { isObject, type JsonObject } from './parse.js';
import { anyElement, type Target } from './targets.js';
import { ObjectWriter } from './writer.js';

/** Writes an object without a schema. Its only key names the root element. */
export function writeNamed(object: JsonObject): Work<string> {
  const [key, other] = Object.keys(object);
  if (key === undefined || other !== undefined || /^[@#]/.test(key) || Array.isArray(object[key]))
    throw invalidBody(
      "must have one key, the payload's element, as in { 'o:submit': { '@xmlns:o': 'urn:orders', id: 1 } }",
    );
  const writer = new ObjectWriter({});
  const [value, place] = [object[key], { parent: undefined, key }];
  return writer.write(writer.root(anyElement(readName(key, TOP_SCOPE, place, value)), value, place));
}

/** The elements that one key stands for, without a schema. */
export function writeElement(key: string, value: unknown): string {
  return [value]
    .flat()
    .map((each) => finishNow(writeNamed({ [key]: each })))
    .join('');
}

/** Checks all that can be checked of an object whose schema is not at hand. */
export function writeUnchecked(object: JsonObject): Work<string> {
  const writer = new ObjectWriter({});
  return writer.write(writer.root(anyElement({ local: 'input' }), object));
}

/** Writes an object as its payload, or as a whole envelope if it has header parts or not exactly one body part. */
export function writeRequest(object: JsonObject, request: Message, lenient: boolean): Work<string> {
  const { schema, encoded, type, headers } = request;
  const writer = new ObjectWriter({ schema, encoded, lenient, headers });
  const [inHeader, inBody] = splitHeaders(object, request);
  // A stored object may be the content of the first part alone, which is how earlier releases read it.
  const element =
    request.element ?? (lenient && missingIn(type, Object.keys(inBody)) > 0 ? request.body[0] : undefined);
  const payload = element && payloadOf(writer, inBody, element, lenient);
  if (payload && encoded)
    payload.attributes?.push(['soap:encodingStyle', SOAP_ENCODING], ['xmlns:soap', SOAP['1.1']]);
  if (payload && !inHeader) return writer.write(payload);

  const parts: OutgoingElement[] = [
    payload ? { name: 'soap:Body', content: [payload].values() } : partOf(writer, 'Body', type, inBody),
  ];
  if (inHeader) parts.unshift(partOf(writer, 'Header', headers, inHeader));
  return writer.write({
    name: 'soap:Envelope',
    attributes: [['xmlns:soap', SOAP['1.1']]],
    content: parts.values(),
  });
}

function partOf(writer: ObjectWriter, local: string, type: Type, object: JsonObject): OutgoingElement {
  const name = { uri: SOAP['1.1'], local, prefix: 'soap' };
  return writer.root({ ...anyElement(name), type }, { ...object, '@xmlns:soap': name.uri });
}

/** The object is the content of the input element, which it may also name. */
function payloadOf(
  writer: ObjectWriter,
  object: JsonObject,
  element: ElementDeclaration,
  lenient: boolean,
): OutgoingElement {
  const { uri, local, type, nillable } = element;
  const isDefault = sharesNamespace(element);
  const target: Target = {
    name: { uri, local },
    type,
    nillable,
    optional: false,
    repeatable: false,
    isDefault,
  };
  const [key, other] = Object.keys(object);
  if (
    key === undefined ||
    other !== undefined ||
    localOf(key) !== local ||
    !namesElement(object[key], local, type)
  )
    return writer.root(target, object);
  const [value, place] = [object[key], { parent: undefined, key }];
  const given = readName(key, TOP_SCOPE, place, value);
  if (given.uri !== undefined && given.uri !== uri) {
    // The element has a field of its own name, in another namespace.
    if (missingIn(type, [key]) === 0) return writer.root(target, object);
    if (lenient) return writer.root(anyElement(given), value, place);
    throw invalidBody(`has ${quote(key)} in another namespace than the operation's, ${quote(uri, 200)}`);
  }
  return writer.root({ ...target, name: { ...given, uri } }, value, place);
}

/** Whether the element's children have a namespace, so that a default namespace saves them a prefix. */
function sharesNamespace({ type, qualifiesChildren = false }: ElementDeclaration): boolean {
  const [child] = elementFieldsOf(type);
  return child ? child.name.uri !== '' : qualifiesChildren;
}

/**
 * Whether a key names the input element itself. If a field has the same name, the keys inside decide which is
 * meant.
 */
function namesElement(value: unknown, local: string, type: Type): boolean {
  const sameName = type.kind === 'complex' ? fieldsOf(type).byKey.get(local) : undefined;
  if (Array.isArray(value)) return !sameName && type.kind === 'simple';
  if (!isObject(value)) return !sameName && type !== ANY_TYPE;
  if (!sameName) return true;
  const keys = Object.keys(value);
  return missingIn(type, keys) === 0 && missingIn(sameName.type, keys) > 0;
}

/**
 * Splits an object into header parts and body. A key that names both a header part and a body field goes to the
 * body.
 */
export function splitHeaders(
  object: JsonObject,
  { headers, type }: Message,
): [JsonObject | undefined, JsonObject] {
  const isHeader = (key: string): boolean =>
    !key.startsWith('@') && missingIn(headers, [key]) === 0 && missingIn(type, [key]) > 0;
  if (fieldsOf(headers).byKey.size === 0 || !Object.keys(object).some(isHeader)) return [undefined, object];
  const entries = Object.entries(object);
  return [
    Object.fromEntries(entries.filter(([key]) => isHeader(key) || key.startsWith('@xmlns:'))),
    Object.fromEntries(entries.filter(([key]) => !isHeader(key))),
  ];
}
