import { applyEdits, format } from 'jsonc-parser';
import { syntaxOf } from '../model/payload.js';
import { readableText } from '../model/text.js';
import { fromWireBytes, type WireBytes } from '../model/wire.js';

const SHOWN_BYTES = 64 * 1024;
const DEEPEST_INDENT = 32;

/** A body laid out for reading. Only blank space changes, so a long number keeps its digits. */
export function pretty(
  wire: WireBytes,
  contentType: string | undefined,
): { text: string; size: number; isCut: boolean } {
  const bytes = fromWireBytes(wire);
  const text = readableText(bytes, contentType, SHOWN_BYTES);
  return {
    text: text === undefined ? hex(bytes) : indented(text),
    size: bytes.length,
    isCut: bytes.length > SHOWN_BYTES,
  };
}

function indented(text: string): string {
  const syntax = syntaxOf(text);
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
    bytes.subarray(0, 512),
    (byte, index) => byte.toString(16).padStart(2, '0') + (index % 16 === 15 ? '\n' : ' '.repeat(index % 2)),
  );
  return pairs.join('') + (bytes.length > 512 ? '…' : '');
}
