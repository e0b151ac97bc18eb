import { LastwordError, quote } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { invalidBody } from '../model/payload.js';
import { XSI } from './namespaces.js';

/** XML's own ranges, short of the astral planes. Unicode's letters are neither enough for Thai nor all allowed. */
const NAME_START = String.raw`A-Z_a-z\xC0-\xD6\xD8-\xF6\xF8-\u02FF\u0370-\u037D\u037F-\u1FFF\u2070-\u218F\u2C00-\u2FEF\u3001-\uD7FF\uF900-\uFDCF\uFDF0-\uFFFD`;
const NAME_PART = String.raw`[${NAME_START}][\u0300-\u036F${NAME_START}\d.\xB7-]*`;
const NAME = new RegExp(`^(?:${NAME_PART}:)?${NAME_PART}$`);
const NOT_XML = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/u;
const ESCAPES: Record<string, string> = {
  '<': '&lt;',
  '>': '&gt;',
  '&': '&amp;',
  '"': '&quot;',
  '\r': '&#13;',
  '\n': '&#10;',
  '\t': '&#9;',
};

/** Most text has nothing to escape or refuse, and one test says so. */
const PLAIN = /^[ !#-%'-;=?-\uD7FF]*$/;
const SLICE_LENGTH = 64 * 1024;

/** With or without a prefix. */
export const isName = (name: string): boolean => NAME.test(name);

export function escapeText(text: string): string {
  return escaped(text, /[<>&\r]/g);
}

/** A parser would turn raw line ends and tabs in an attribute into spaces. */
export function escapeAttribute(text: string): string {
  return escaped(text, /[<>&"\r\n\t]/g);
}

/** For text of our own that quotes a user's, and must be written whatever that holds. */
export function escapeLossily(text: string): string {
  return escapeText(text.replace(new RegExp(NOT_XML, 'gu'), '\uFFFD'));
}

function escaped(text: string, special: RegExp): string {
  if (PLAIN.test(text)) return text;
  const stranger = NOT_XML.exec(text)?.[0];
  if (stranger !== undefined)
    throw invalidBody(`holds the character ${quote(stranger)}, which XML cannot carry`);
  // `replace` lists all its matches first, so it is given a slice at a time.
  let result = '';
  for (let at = 0; at < text.length; at += SLICE_LENGTH)
    result += text.slice(at, at + SLICE_LENGTH).replace(special, (char) => ESCAPES[char] as string);
  return result;
}

/** The reverse of `toValue`, for JSON values. Names are checked, since they may be users' text too. */
export function writeElement(name: string, value: unknown): string {
  const parts: string[] = [];
  let length = 0;
  writeTo(name, value, 1, (part) => {
    // Each item of an array repeats its name, so a small object can stand for any amount of XML.
    length += part.length;
    if (length > limits.bodyBytes)
      throw new LastwordError(
        'limit_exceeded',
        `As XML, the body is over the limit of ${limits.bodyBytes} bytes (16 MiB). Split it.`,
      );
    parts.push(part);
  });
  return parts.join('');
}

function writeTo(name: string, value: unknown, depth: number, write: (part: string) => void): void {
  if (depth > limits.xmlDepth) throw invalidBody(`is nested more than ${limits.xmlDepth} levels deep`);
  if (Array.isArray(value)) {
    for (const item of value) writeTo(name, item, depth + Number(Array.isArray(item)), write);
    return;
  }
  checkName(name);
  if (value === null) write(`<${name} xsi:nil="true" xmlns:xsi="${XSI}"/>`);
  else if (typeof value !== 'object') write(`<${name}>${escapeText(String(value))}</${name}>`);
  else {
    const fields = Object.entries(value);
    let attributes = '';
    for (const [key, field] of fields)
      if (key.startsWith('@'))
        attributes += ` ${checkName(key.slice(1))}="${escapeAttribute(scalar(key, field))}"`;
    write(`<${name}${attributes}>`);
    for (const [key, field] of fields) {
      if (key === '#text') write(escapeText(scalar(key, field)));
      else if (!key.startsWith('@')) writeTo(key, field, depth + 1, write);
    }
    write(`</${name}>`);
  }
}

function checkName(name: string): string {
  if (NAME.test(name)) return name;
  throw invalidBody(`has the key ${quote(name)}, which is not a name in XML`);
}

function scalar(key: string, value: unknown): string {
  if (typeof value !== 'object') return String(value);
  throw invalidBody(`has ${quote(key)} with a value that is not text, a number or a boolean`);
}
