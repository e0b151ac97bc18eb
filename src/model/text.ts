// In a browser bundle this module uses the browser's own decoder, so the bundle needs no encoding tables.
import {
  getBOMEncoding,
  legacyHookDecode,
  normalizeEncoding,
  TextDecoder,
} from '@exodus/bytes/encoding-browser.js';
import { STEP_LENGTH, type Work } from './work.js';

const CHARSET = /;\s*charset\s*=\s*"?([\w.:-]+)/i;
/** Decoding is far quicker than parsing, so its steps are longer. */
const STEP_BYTES = 8 * STEP_LENGTH;
const OPENING_BRACE = 0x7b;
const XML_ENCODING = /^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)/;

/** Decodes as RFC 7303 orders it: by the BOM, the content type, the XML declaration, or as UTF-8. */
export function decodeText(bytes: Uint8Array, contentType = ''): string {
  return legacyHookDecode(bytes, encodingOf(bytes, contentType));
}

export function* decodeTextInSteps(bytes: Uint8Array, contentType = ''): Work<string> {
  const encoding = encodingOf(bytes, contentType);
  // An encoding that the standard bans has no decoder, and reads as one replacement character.
  if (bytes.length <= STEP_BYTES || encoding === 'replacement') return legacyHookDecode(bytes, encoding);
  return yield* decodeWith(new TextDecoder(encoding), bytes);
}

export function* decodeWith(decoder: InstanceType<typeof TextDecoder>, bytes: Uint8Array): Work<string> {
  const pieces: string[] = [];
  let at = 0;
  for (; at + STEP_BYTES < bytes.length; at += STEP_BYTES) {
    pieces.push(decoder.decode(bytes.subarray(at, at + STEP_BYTES), { stream: true }));
    yield;
  }
  pieces.push(decoder.decode(bytes.subarray(at)));
  return pieces.join('');
}

/** Encodes text as UTF-8. */
export function* encodeInSteps(text: string): Work<Buffer> {
  if (text.length <= STEP_BYTES) return Buffer.from(text);
  const pieces: Buffer[] = [];
  for (let at = 0, end = 0; at < text.length; at = end) {
    yield;
    end = at + STEP_BYTES;
    if (isInsidePair(text, end)) end++;
    pieces.push(Buffer.from(text.slice(at, end)));
  }
  return Buffer.concat(pieces);
}

/** Whether a cut at this offset would part the halves of a surrogate pair. */
export const isInsidePair = (text: string, offset: number): boolean =>
  (text.codePointAt(offset - 1) ?? 0) > 0xffff;

function encodingOf(bytes: Uint8Array, contentType: string): string {
  const label = getBOMEncoding(bytes) ?? CHARSET.exec(contentType)?.[1] ?? declaredEncoding(bytes);
  return normalizeEncoding(label ?? 'utf-8') ?? 'utf-8';
}

function declaredEncoding(bytes: Uint8Array): string | undefined {
  if (bytes[0] === OPENING_BRACE) return undefined;
  const label = XML_ENCODING.exec(legacyHookDecode(bytes.subarray(0, 128)))?.[1];
  // A declaration that reads as ASCII is not UTF-16, whatever it says. .NET's StringWriter writes such files.
  return label?.toLowerCase().startsWith('utf-16') ? undefined : label;
}

/** The first `maxBytes` as text for a person to read. `undefined` if they are not text. */
export function readableText(
  bytes: Uint8Array,
  contentType: string | undefined,
  maxBytes: number,
): string | undefined {
  try {
    const decoder = new TextDecoder(encodingOf(bytes, contentType ?? ''), { fatal: true });
    // The cut may fall inside a character, which a stream holds back.
    const text = decoder.decode(bytes.subarray(0, maxBytes), { stream: bytes.length > maxBytes });
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

/** Cuts text to `length` characters. The cut text is a copy, so that it does not keep the original in memory. */
export function excerpt(text: string, length: number): string {
  return text.length > length ? `${[...text.slice(0, length - 1)].join('')}…` : text;
}

/**
 * Thrown to stop a parser. The offset is turned into a line and a column afterwards, since counting lines can take
 * long.
 */
export class Malformed {
  readonly problem: string;
  readonly offset: number;

  constructor(problem: string, offset: number) {
    this.problem = problem;
    this.offset = offset;
  }
}

/** An offset as `line 3, column 14`. */
export function* findLineAndColumn(text: string, offset: number): Work<string> {
  let line = 1;
  let lineStart = 0;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) {
    if (++line % STEP_LENGTH === 0) yield;
    lineStart = at + 1;
  }
  return `line ${line}, column ${offset - lineStart + 1}`;
}
