import { applyEdits, format } from 'jsonc-parser';
import { syntaxOf } from '../model/payload.js';
import { decodeText, readableText } from '../model/text.js';
import { fromWireBytes, type WireBytes } from '../model/wire.js';
import { scanXml } from '../xml/scan.js';

const SHOWN_BYTES = 64 * 1024;
const SHOWN_HEX_BYTES = 4 * 1024;
const DEEPEST_INDENT = 32;

interface Shown {
  text: string;
  size: number;
  isCut: boolean;
  /** For its download. XML gets `txt`, since a browser would run the scripts in an `xml` file that it is to open. */
  extension: 'json' | 'txt' | 'bin';
}

/** A body laid out for reading. Only blank space changes, so a long number keeps its digits. */
export function pretty(wire: WireBytes, contentType: string | undefined): Shown {
  const bytes = fromWireBytes(wire);
  const size = bytes.length;
  const text = readableText(bytes, contentType, SHOWN_BYTES);
  if (text === undefined) return { text: hex(bytes), size, isCut: size > SHOWN_HEX_BYTES, extension: 'bin' };
  const isPlain = /^text\/plain\b/i.test(contentType ?? '');
  const syntax = isPlain ? undefined : provenSyntax(decodeText(bytes, contentType));
  const extension = syntax === 'json' ? 'json' : 'txt';
  return { text: indented(text, syntax), size, isCut: size > SHOWN_BYTES, extension };
}

/** A log line can start with `[` or `<` too, so the whole has to parse. */
function provenSyntax(whole: string): ReturnType<typeof syntaxOf> {
  const syntax = syntaxOf(whole);
  try {
    if (syntax === 'json') JSON.parse(whole);
    if (syntax === 'xml') scanXml(whole, 'reply', {});
    return syntax;
  } catch {
    return undefined;
  }
}

function indented(text: string, syntax: ReturnType<typeof syntaxOf>): string {
  if (syntax === 'json') return applyEdits(text, format(text, undefined, { insertSpaces: true, tabSize: 2 }));
  return syntax === 'xml' && !text.trim().includes('\n') ? indentedXml(text) : text;
}

/** Splits XML into lines. An element that holds only text stays whole, since a line break would change its text. */
const XML_PIECE =
  /<[^/?!<>][^<>]*(?<!\/)>(?:[^<]|<!\[CDATA\[(?:(?!\]\]>).)*\]\]>)*<\/[^<>]*>|<!\[CDATA\[.*?(?:\]\]>|$)|<[^<>]*>?|[^<]+/gs;

function indentedXml(text: string): string {
  let depth = 0;
  const pieces = (text.match(XML_PIECE) ?? []).filter((piece) => piece.trim() !== '');
  const lines = pieces.map((piece) => {
    if (piece.startsWith('</')) depth = Math.max(0, depth - 1);
    const line = '  '.repeat(Math.min(depth, DEEPEST_INDENT)) + piece;
    if (/^<[^/?!]/.test(piece) && !piece.endsWith('/>') && !piece.includes('</')) depth++;
    return line;
  });
  return lines.join('\n');
}

function hex(bytes: Uint8Array): string {
  const pairs = Array.from(
    bytes.subarray(0, SHOWN_HEX_BYTES),
    (byte, index) => byte.toString(16).padStart(2, '0') + (index % 16 === 15 ? '\n' : ' '.repeat(index % 2)),
  );
  return pairs.join('') + (bytes.length > SHOWN_HEX_BYTES ? '…' : '');
}
