import { quote } from '../model/errors.js';
import { invalidBody } from '../model/payload.js';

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
