import { LastwordError, quote } from '../errors.js';
import { looksRounded } from '../rounding.js';
import { flatString, TEXT, UNREADABLE, type VersionKey } from './key.js';
import { numberKey } from './numbers.js';
import { dottedKey, hexKey } from './runs.js';
import { stampKey, timeKey } from './times.js';

export const versionFormats = ['timestamp', 'decimal', 'dotted', 'hex', 'text'] as const;
/**
 * How a destination reads versions. Under `'dotted'`, `1.2` equals `v1.2.0`. Give versions as text for `'hex'` and
 * `'text'`, and for `'dotted'` unless they are integers.
 *
 * Without a format, a pair whose order depends on how it is read is a `version_mismatch`:
 *
 * - `1.9` and `1.10` need `'dotted'` or `'decimal'`.
 * - `12E3` and `1300` need `'hex'` or `'decimal'`.
 * - Epoch times in two units need one unit, or `'decimal'`.
 * - Stamps of two lengths need `'timestamp'` or `'decimal'`, and a stamp and a date `'text'` or `'decimal'`.
 * - `/Date(…)/` with two offsets needs `'timestamp'`, which reads it in UTC.
 *
 * When the format changes, stored marks and waiting messages are read under the new one. An entity refuses new messages
 * until it is forgotten if it has a version that cannot be read, or a time or number that would outrank the new form
 * under `'dotted'` or `'text'`. A waiting message that can no longer be compared with the last one sent faults as
 * `out_of_order`.
 */
export type VersionFormat = (typeof versionFormats)[number];

interface Reader {
  read(text: string): VersionKey | undefined;
  /** What is wrong with text that it cannot read. */
  problem: string;
}

const byDefault: Reader = {
  read: (text) => numberKey(text) ?? timeKey(text),
  problem: 'is neither a number nor a valid ISO 8601 time',
};

const readers: Record<VersionFormat, Reader> = {
  timestamp: {
    read: (text) => stampKey(text) ?? timeKey(text),
    problem: 'is neither a valid yyyyMMddHHmmss stamp nor a valid ISO 8601 time',
  },
  decimal: { read: numberKey, problem: 'is not a decimal number' },
  dotted: { read: dottedKey, problem: 'has no digits' },
  hex: { read: hexKey, problem: 'is not hexadecimal' },
  text: { read: textKey, problem: 'is empty' },
};

const DAY_OR_MONTH_FIRST = /^\d\d?([/.-])\d\d?\1(?:\d\d|\d{4})\b/;
const ULID = /^[0-7][\dA-HJKMNP-TV-Z]{25}$/i;
const ORDERED_UUID = /^[\da-f]{8}-[\da-f]{4}-[67][\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/i;
/**
 * No format is suggested for a mistyped time, a decimal comma or a random UUID, since each would be put in a wrong
 * order.
 */
const MISLEADING = /^\d{4}[-/]\d\d[-/]\d\d|\d:\d\d:\d\d\b|^\d+,\d+$|^[\da-f]{8}(?:-[\da-f]{4}){3}-/i;
const DOTTED_LOOK = /^(?:W\/)?"?(?:[a-z]+[-. ]?)?\d+(?:[-./:_]\d+)*(?:[-+][\w.]+)?"?$/i;

/** The key of a version that is being sent. Refuses what it cannot read exactly. */
export function versionKey(text: string, format?: VersionFormat): VersionKey {
  const { read, problem } = format ? readers[format] : byDefault;
  const key = read(text);
  if (key === undefined) throw invalidVersion(text, explain(text, problem));
  if (!format && looksRounded(text)) {
    throw invalidVersion(
      text,
      "looks rounded. Send all its digits, or set versionFormat: 'decimal' if it is exact",
    );
  }
  return key;
}

/**
 * The key of a version that was accepted earlier, perhaps under another `versionFormat`. Numbers and times that
 * this format cannot read keep their order among themselves.
 */
export function storedVersionKey(text: string | undefined, format?: VersionFormat): VersionKey {
  if (text === undefined) return '';
  return (
    (format ? readers[format] : byDefault).read(text) ?? flatString(UNREADABLE, byDefault.read(text) ?? '')
  );
}

/** Strings compare by UTF-16 code units, so surrogates are shifted above U+E000 to U+FFFF to give code point order. */
function textKey(text: string): VersionKey | undefined {
  const moved = text.replace(/[\ud800-\uffff]/g, (unit) =>
    String.fromCharCode(unit.charCodeAt(0) + (unit < '\ue000' ? 0x2000 : -0x800)),
  );
  return text === '' ? undefined : flatString(TEXT, moved);
}

function explain(text: string, problem: string): string {
  const format = likelyFormat(text);
  if (DAY_OR_MONTH_FIRST.test(text)) {
    return (
      'is ambiguous: the day or the month may come first. Use ISO 8601 (2026-04-03T09:00:00Z)' +
      (format === 'dotted' ? ", or set versionFormat: 'dotted' if it is a release number" : '')
    );
  }
  const remedy = format ? `Set versionFormat: '${format}' to read it, or convert` : 'Convert';
  return `${problem}. ${remedy} it in a version function`;
}

function likelyFormat(text: string): VersionFormat | undefined {
  if (ULID.test(text) || ORDERED_UUID.test(text)) return 'text';
  if (stampKey(text) ?? timeKey(text)) return 'timestamp';
  if (MISLEADING.test(text)) return undefined;
  if (numberKey(text)) return 'decimal';
  // Digits alone have one order in either base, but the next of 16/3002D50 or 0027:0758 may have a letter.
  if (hexKey(text) && /[a-fx/:]/i.test(text.replace(/^W\/|-(?:a|b)\d*$/, ''))) return 'hex';
  return DOTTED_LOOK.test(text) ? 'dotted' : undefined;
}

export function invalidVersion(version: unknown, problem: string): LastwordError {
  return new LastwordError('invalid_version', `The version ${quote(version)} ${problem}.`);
}
