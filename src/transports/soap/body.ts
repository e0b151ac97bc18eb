import { isNumberAt, scanJson } from '../../input/scan-json.js';
import { invalidBody, type Payload } from '../../model/payload.js';
import { decodeText } from '../../model/text.js';
import { localOf } from '../../xml/namespaces.js';
import { writeElement } from '../../xml/write.js';
import type { InputElement } from './operation.js';

/** JSON numbers that a JavaScript number would not give back as they are written. */
const FRAGILE_NUMBER = /[:,[]\s*(-0|-?(\d{16}|\d+[.eE]))/;

/** The XML of a stored body: the user's own, or what their object becomes. */
export function xmlOf({ bytes, format, contentType }: Payload, input: InputElement | undefined): string {
  // A string was stored as UTF-8, whatever its declaration says.
  const text = decodeText(bytes, format === 'text' ? '; charset=utf-8' : contentType);
  if (format !== 'json') return text;
  return objectXml(JSON.parse(FRAGILE_NUMBER.test(text) ? withNumbersQuoted(text) : text), input);
}

function withNumbersQuoted(json: string): string {
  const pieces: string[] = [];
  let position = 0;
  const literal = (start: number, end: number): void => {
    const token = json.slice(start, end);
    if (!isNumberAt(json, start) || String(Number(token)) === token) return;
    pieces.push(json.slice(position, start), token);
    position = end;
  };
  scanJson(json, { literal }, invalidBody);
  pieces.push(json.slice(position));
  return pieces.join('"');
}

/** With a WSDL the object is the content of the input element, which it may also name. Without, it must name it. */
function objectXml(value: unknown, input: InputElement | undefined): string {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw invalidBody('must be XML, or a plain object');
  const [first, second] = Object.entries(value);
  const named = first && !second && !/^[@#]/.test(first[0]) && !Array.isArray(first[1]) ? first : undefined;
  if (!input) {
    if (named) return writeElement(...named);
    throw invalidBody(
      "must have one key, the payload's element, as in { 'o:submit': { '@xmlns:o': 'urn:orders', id: 1 } }",
    );
  }
  const isWrapped = named !== undefined && localOf(named[0]) === input.local && typeof named[1] === 'object';
  if (isWrapped && named[0].includes(':')) return writeElement(...named);
  const content = isWrapped ? named[1] : value;
  if (input.qualified || !input.uri) return writeElement(input.local, { '@xmlns': input.uri, ...content });
  return writeElement(`in:${input.local}`, { '@xmlns:in': input.uri, ...content });
}
