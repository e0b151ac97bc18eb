import { finishNow } from '../../../model/work.js';
import type { Message } from '../operation.js';
import { fieldsOf } from '../schema/fields.js';
import { ownDeclaration, readName, TOP_SCOPE } from './names.js';
import { alternatives, invalidValue } from './place.js';
import { writeElement } from './request.js';
import { anyElement, fieldNamed, type Target } from './targets.js';
import { ObjectWriter } from './writer.js';

/**
 * Writes a header by the schema if it is a header part of the operation or an element of the WSDL, and otherwise as
 * given.
 */
export function writeHeader(key: string, value: unknown, request: Message): string {
  if (Array.isArray(value)) return value.map((each) => writeHeader(key, each, request)).join('');
  const { schema, encoded, headers } = request;
  const place = { parent: undefined, key };
  const given = readName(key, TOP_SCOPE, place, value);
  const name = { ...given, uri: given.uri ?? (given.prefix ? undefined : ownDeclaration(value, '@xmlns')) };
  const part = fieldNamed(headers, '', name);
  const [element, another] = schema.elementsNamed(name.local).filter(({ uri }) => uri === (name.uri ?? uri));
  const declared = part ? { uri: part.name.uri, type: part.type } : another ? undefined : element;
  const parts = [...fieldsOf(headers).byKey.keys()];
  // A header needs a namespace, so an unknown name without a namespace is probably a misspelt header part.
  if (!declared && name.uri === undefined && parts.length > 0)
    throw invalidValue('an unknown header', place, alternatives(name.local, parts, 'headers'));
  if (!declared) return writeElement(key, value);

  const target: Target = {
    ...anyElement({ ...name, uri: declared.uri }),
    type: declared.type,
    isHeader: true,
  };
  const writer = new ObjectWriter({ schema, encoded });
  return finishNow(writer.write(writer.root(target, value, place)));
}
