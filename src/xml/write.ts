import { quote } from '../model/errors.js';
import { invalidBody } from '../model/payload.js';
import { NOT_XML } from './characters.js';

const FORBIDDEN = new RegExp(`[${NOT_XML}]`, 'u');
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

export function escapeText(text: string): string {
  return escaped(text, /[<>&\r]/g);
}

/** A parser would turn raw line ends and tabs in an attribute into spaces. */
export function escapeAttribute(text: string): string {
  return escaped(text, /[<>&"\r\n\t]/g);
}

/** Replaces the characters that XML forbids and never throws, for text of ours that quotes a user's. */
export function escapeLossily(text: string): string {
  return escapeText(text.replace(new RegExp(FORBIDDEN, 'gu'), '\uFFFD'));
}

function escaped(text: string, special: RegExp): string {
  if (PLAIN.test(text)) return text;
  const forbidden = FORBIDDEN.exec(text)?.[0];
  if (forbidden !== undefined)
    throw invalidBody(`holds the character ${quote(forbidden)}, which XML cannot carry`);
  // `replace` lists all its matches first, so it is given a slice at a time.
  let result = '';
  for (let at = 0; at < text.length; at += SLICE_LENGTH)
    result += text.slice(at, at + SLICE_LENGTH).replace(special, (char) => ESCAPES[char] as string);
  return result;
}
