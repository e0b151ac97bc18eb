import { isInsidePair, Malformed } from '../model/text.js';
import { STEP_LENGTH } from '../model/work.js';

/** The kinds of character data. Comments and processing instructions are read as CDATA is. */
export type DataKind = 'text' | 'attribute' | 'cdata';

/**
 * Which characters are allowed. `1.1` allows references to control characters. `reply` allows any character, since
 * services copy text unchecked from their databases. `tolerant` also leaves unknown entities as they are written.
 */
export type Dialect = '1.0' | '1.1' | 'reply' | 'tolerant';

const takesStrays = (dialect: Dialect): boolean => dialect === 'reply' || dialect === 'tolerant';

export const NOT_XML = String.raw`\0-\x08\x0B\x0C\x0E-\x1F\uD800-\uDFFF\uFFFE\uFFFF`;
/** The characters that need decoding or checking. Most data has none, and is returned as it is. */
const SPECIAL: Record<DataKind, RegExp> = {
  text: new RegExp(String.raw`[${NOT_XML}\r&\]]`, 'u'),
  attribute: new RegExp(String.raw`[${NOT_XML}\r&<\t\n]`, 'u'),
  cdata: new RegExp(String.raw`[${NOT_XML}\r]`, 'u'),
};
const FORBIDDEN: Record<DataKind, RegExp> = {
  text: new RegExp(String.raw`[${NOT_XML}]|\]\]>`, 'u'),
  attribute: new RegExp(`[${NOT_XML}<]`, 'u'),
  cdata: new RegExp(`[${NOT_XML}]`, 'u'),
};
const REFERENCE = /&(?:(lt|gt|amp|quot|apos)|#(\d+)|#x([\da-fA-F]+));/y;
/** A reference to the second half of a surrogate pair. */
export const LOW_HALF = /&#(?:x[dD][c-fC-F][\da-fA-F]{2}|5[67]\d{3});/y;
const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

/** Decodes the data from `start` to `end`: references are replaced, and line ends are normalised. */
export function readData(
  source: string,
  start: number,
  end: number,
  kind: DataKind,
  dialect: Dialect,
): string {
  const raw = source.slice(start, end);
  if (!SPECIAL[kind].test(raw)) return raw;
  const forbidden = !takesStrays(dialect) && FORBIDDEN[kind].exec(raw);
  if (forbidden) throw new Malformed(`${nameOf(forbidden[0])} is not allowed here`, start + forbidden.index);
  if (kind === 'cdata') return withLineFeeds(raw);

  const normalise = kind === 'text' ? withLineFeeds : withSpaces;
  const pieces: string[] = [];
  let from = 0;
  for (let at = raw.indexOf('&'); at >= 0; at = raw.indexOf('&', at + 1)) {
    REFERENCE.lastIndex = at;
    const reference = REFERENCE.exec(raw);
    const character = reference && referredTo(reference, dialect);
    if (character) {
      pieces.push(normalise(raw.slice(from, at)), character);
      from = REFERENCE.lastIndex;
    } else if (dialect !== 'tolerant') {
      const problem = reference ? 'reference to a disallowed character' : 'undefined entity, or a bare "&"';
      throw new Malformed(problem, start + at);
    }
  }
  pieces.push(normalise(raw.slice(from)));
  // Some writers give each half of a surrogate pair a reference of its own.
  return pieces.join('').toWellFormed();
}

/** Where to end a step through long data, so as not to part a reference, a surrogate pair, a CRLF or a `]]>`. */
export function endOfStep(source: string, start: number, end: number): number {
  let cut = start + STEP_LENGTH;
  if (cut >= end) return end;
  const ampersand = source.slice(start, cut).lastIndexOf('&');
  REFERENCE.lastIndex = start + ampersand;
  if (ampersand >= 0 && REFERENCE.test(source)) cut = Math.max(cut, REFERENCE.lastIndex);
  LOW_HALF.lastIndex = cut;
  if (LOW_HALF.test(source)) cut = LOW_HALF.lastIndex;
  if (source.startsWith(']]>', cut - 1)) cut += 2;
  else if (source.startsWith(']]>', cut - 2) || source.startsWith('\r\n', cut - 1)) cut += 1;
  else if (isInsidePair(source, cut)) cut += 1;
  return Math.min(cut, end);
}

function referredTo([, entity, decimal, hex]: RegExpExecArray, dialect: Dialect): string | undefined {
  if (entity) return ENTITIES[entity];
  const code = Number(decimal ?? `0x${hex}`);
  if (code > 0x10ffff) return undefined;
  const character = String.fromCodePoint(code);
  if (!FORBIDDEN.cdata.test(character)) return character;
  if (takesStrays(dialect)) return code < 0xfffe ? character : '\uFFFD';
  return dialect === '1.1' && code > 0 && code < 0x20 ? character : undefined;
}

// These use `split` and `join`, since `replace` would give a rope that costs 32 bytes for each part.
const withLineFeeds = (text: string): string => (text.includes('\r') ? text.split(/\r\n?/).join('\n') : text);
const withSpaces = (text: string): string => text.split(/\r\n|[\r\n\t]/).join(' ');

function nameOf(found: string): string {
  if (found === '<' || found === ']]>') return `"${found}"`;
  return `the character U+${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`;
}
