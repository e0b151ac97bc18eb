import { escapeText } from '../xml/write.js';

// Finds secrets in text that a receiver has written, and masks them.

/** A secret of this length is masked wherever it occurs. A shorter secret may occur in any text by chance. */
export const LONG_SECRET = 8;
/** Less of a secret's start than this gives nothing away, and may end any text by chance. */
const TELLING_START = 4;
/** Six or more characters with both a digit and a letter are unlikely to occur in a reply by chance. */
const DISTINCTIVE = /^(?=.*\d)(?=.*[a-z]).{6}/i;
/** What comes just before a quoted credential, as in `password=`, `"token": "`, `#PasswordText">` or `Bearer `. */
const LABEL = String.raw`(?:pass(?:word(?:text)?|wd)?|pwd|secret|token|(?:api|subscription).?key|auth(?:orization)?|bearer)(?:[\s"':=>\\]|&#?\w+;|%\w\w| is\b){1,16}`;
/** Matches just before an unquoted JSON value. Masking a number or a keyword there would make the JSON invalid. */
const JSON_NAME = String.raw`"\s{0,4}:\s{0,4}`;

/** The mask has only letters, so that XML, JSON and multipart all stay valid. */
const placeholder = ({ length }: string): string => 'REDACTED'.padEnd(length, 'X');

/**
 * The forms in which a reply may quote a secret: plain, as UTF-8 misread as Latin-1, and escaped for JSON (PHP's
 * too), XML, HTML and URLs.
 */
function spellingsOf(secret: string): string[] {
  if (/^[\w.-]*$/.test(secret)) return [secret];
  const json = JSON.stringify(secret).slice(1, -1);
  const ascii = json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const least = secret.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const xml = least.replaceAll('>', '&gt;');
  const quoted = xml.replaceAll('"', '&quot;');
  const spellings = [
    ...[secret, json, ascii, ascii.replaceAll('/', '\\/'), encodeURIComponent(secret.toWellFormed())],
    ...[least, xml, quoted, quoted.replaceAll("'", '&apos;'), quoted.replaceAll("'", '&#39;')],
  ];
  return [...new Set(spellings)].flatMap((each) => [each, Buffer.from(each).toString('latin1')]);
}

/** Matches a short secret as a whole word. A secret that could be an ordinary word matches only after a label. */
function shortPattern(secret: string, spelling: string): RegExp {
  const start = DISTINCTIVE.test(secret)
    ? '(?<![a-z\\d])|(?<=%\\w\\w|\\\\[nrt])'
    : `(?<=${LABEL})(?<!${JSON_NAME})`;
  const literal = spelling.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(`(?=${literal})(?:${start})${literal}(?![a-z\\d])`, 'gi');
}

type Mask = (text: string) => string;

/** A short secret that could be an ordinary word is not found without a label, or as a JSON number. */
export function masker(secrets: readonly string[]): Mask {
  const patterns = new Map<string, string | RegExp>();
  for (const secret of secrets.filter(Boolean))
    for (const spelling of spellingsOf(secret))
      patterns.set(spelling, secret.length >= LONG_SECRET ? spelling : shortPattern(secret, spelling));
  // Longest first: masking `password&` before `password&amp;` would leave half an escape.
  const ordered = [...patterns].sort(([a], [b]) => b.length - a.length);
  return (text) =>
    ordered.reduce(
      (result, [spelling, pattern]) =>
        result.includes(spelling) ? result.replaceAll(pattern, placeholder) : result,
      text,
    );
}

/** Masks secrets in bytes. Only lossless encodings are used to read them, so that nothing else changes. */
export function maskInBytes(original: Uint8Array, mask: Mask): Buffer {
  const recode = (bytes: Buffer, encoding: BufferEncoding): Buffer =>
    Buffer.from(mask(bytes.toString(encoding)), encoding);
  const bytes = recode(Buffer.from(original.buffer, original.byteOffset, original.length), 'latin1');

  // UTF-16 shows in its first two bytes: a byte order mark, or the two halves of an ASCII character.
  const [first, second] = bytes;
  const isBigEndian = first === 0xfe || first === 0;
  if (!isBigEndian && first !== 0xff && second !== 0) return bytes;
  const units = bytes.subarray(0, bytes.length - (bytes.length % 2));
  const masked = isBigEndian ? recode(units.swap16(), 'utf16le').swap16() : recode(units, 'utf16le');
  return Buffer.concat([masked, bytes.subarray(units.length)]);
}

/** Drops the start of a secret from the end of a body that was cut in the middle of it, since no mask matches that. */
export function withoutCutSecret(bytes: Buffer, secrets: readonly string[]): Buffer {
  let end = bytes.length;
  for (const spelling of secrets.filter(({ length }) => length >= TELLING_START).flatMap(spellingsOf)) {
    const secret = Buffer.from(spelling);
    const tail = Math.max(0, bytes.length - secret.length);
    const start = secret.subarray(0, TELLING_START);
    for (let at = bytes.indexOf(start, tail); at >= 0 && at < end; at = bytes.indexOf(start, at + 1))
      if (secret.subarray(0, bytes.length - at).equals(bytes.subarray(at))) end = at;
  }
  return bytes.subarray(0, end);
}

/** The forms in which a SOAP fault may quote a secret: plain, escaped as in the request's XML, and escaped twice. */
export function xmlSpellings(secret: string): string[] {
  return [secret, escapeText(secret), escapeText(escapeText(secret))];
}
