import { quote } from '../errors.js';
import { storedVersionKey, type VersionFormat } from './formats.js';
import {
  compareVersions,
  DOTTED,
  INSTANT,
  isReadable,
  LOCAL_TIME,
  NUMBER,
  spellingOf,
  TEXT,
  type VersionKey,
} from './key.js';
import { integerDigits, isPlainInteger, MAX_RELEASE_DIGITS, numberText } from './numbers.js';
import { differInWords, dottedKey, hexKey } from './runs.js';
import { epochKey, localOdataKey, stampKey, timeKey } from './times.js';

const KINDS: Record<string, string> = {
  [NUMBER]: 'a number',
  [INSTANT]: 'a time with an offset',
  [LOCAL_TIME]: 'a time without an offset',
};

const RELEASE = new RegExp(`^0*\\d{1,${MAX_RELEASE_DIGITS}}(?:\\.\\d+)?$`);
const HEX_OR_EXPONENT = /^\d+(?:e\d+)?$/i;
const STAMP_OF_ANY_LENGTH = /^(?:19|20)\d{6}(?:\d\d|\d{4}|\d{6,}(?:\.\d+)?)?$/;

interface Reading {
  read(text: string): VersionKey | undefined;
  remedy: string;
}

/**
 * Other plausible ways to read a version that the default format takes for a number. Each reading is a total order,
 * so it is enough to compare a new version with its two neighbours. A reading that cannot parse a neighbour is
 * ruled out.
 */
const otherReadings: Reading[] = [
  {
    read: (text) => (RELEASE.test(text) ? dottedKey(text) : undefined),
    remedy: "Set versionFormat: 'dotted' for release numbers or 'decimal' for fractions",
  },
  {
    read: (text) => (HEX_OR_EXPONENT.test(text) ? hexKey(text) : undefined),
    remedy: "Set versionFormat: 'hex' if E is a digit or 'decimal' if it starts an exponent",
  },
  {
    read: anyStampKey,
    remedy:
      "Set versionFormat: 'text' for dates and times that begin yyyyMMdd or 'decimal' for plain numbers",
  },
  {
    read: (text) => epochKey(text) ?? anyStampKey(text),
    remedy: "Send times in one unit, set versionFormat: 'decimal' if they are plain numbers",
  },
];

/** Why `arriving` cannot be ordered against `known`, if it cannot, and what to do about it. */
export function mismatch(
  arriving: VersionKey,
  known: VersionKey,
  format?: VersionFormat,
): string | undefined {
  if (known === '') return undefined;
  if (arriving === '') return 'it has no version, but earlier messages had one. Give it a version';
  const [kind, knownKind] = [arriving.charAt(0), known.charAt(0)];
  if (!isReadable(known) || predatesFormat(known, arriving)) {
    return 'an earlier version was written for another versionFormat. Go back to that format';
  }
  if (kind !== knownKind) {
    return `its version is ${KINDS[kind]}, but an earlier one is ${KINDS[knownKind]}. Use one form`;
  }
  if (kind === DOTTED && differInWords(arriving, known)) {
    return (
      'it differs from an earlier version in more than digits, as 1.0.0-rc1 does from 1.0.0. ' +
      'Turn such words into numbers in a version function'
    );
  }
  if (format) return undefined;
  return kind === NUMBER ? numberMismatch(arriving, known) : offsetMismatch(arriving, known);
}

function numberMismatch(arriving: VersionKey, known: VersionKey): string | undefined {
  const [digits, knownDigits] = [integerDigits(arriving), integerDigits(known)];
  if (digits === knownDigits && isPlainInteger(arriving) && isPlainInteger(known)) return undefined;
  const [text, knownText] = [numberText(arriving), numberText(known)];
  if (text === undefined || knownText === undefined) return undefined;

  const [fewer, more] = [Math.min(digits, knownDigits), Math.max(digits, knownDigits)];
  const areStamps = fewer >= 14 && fewer !== more && anyStampKey(text) && anyStampKey(knownText);
  if (areStamps || (fewer === 14 && more === 17)) {
    return (
      `its version has ${digits} digits, but an earlier one has ${knownDigits}. ` +
      "Set versionFormat: 'timestamp' for yyyyMMddHHmmss stamps or 'decimal' for plain numbers"
    );
  }

  const order = compareVersions(arriving, known);
  const conflicting = otherReadings.find(({ read }) => {
    const [ours, theirs] = [read(text), read(knownText)];
    return ours !== undefined && theirs !== undefined && compareVersions(ours, theirs) !== order;
  });
  return (
    conflicting &&
    `how it compares with ${quote(knownText)} depends on how they are read. ${conflicting.remedy}`
  );
}

/** .NET writes `/Date(…+0200)/` in UTC, and Apache Olingo in local time. */
function offsetMismatch(arriving: VersionKey, known: VersionKey): string | undefined {
  const asLocal = (key: VersionKey) => localOdataKey(spellingOf(key) ?? '') ?? key;
  if (spellingOf(arriving) === undefined && spellingOf(known) === undefined) return undefined;
  if (compareVersions(asLocal(arriving), asLocal(known)) === compareVersions(arriving, known))
    return undefined;
  return (
    'how it compares with an earlier version depends on whether /Date(…)/ counts in UTC or in local time. ' +
    "Set versionFormat: 'timestamp' for UTC, convert local time in a version function"
  );
}

/**
 * Whether `known` looks like a time or a counter from before `versionFormat` was set. `dotted` and `text` can read
 * nearly anything, so every version in the new form would be dropped as older than it.
 */
function predatesFormat(known: VersionKey, arriving: VersionKey): boolean {
  const kind = known.charAt(0);
  if ((kind !== DOTTED && kind !== TEXT) || compareVersions(arriving, known) >= 0) return false;
  if (kind === DOTTED) return isTime(spellingOf(known)) && !isTime(spellingOf(arriving));
  const isNumberOrTime = (key: VersionKey) => isReadable(storedVersionKey(key.slice(1)));
  return known.length !== arriving.length && isNumberOrTime(known) && !isNumberOrTime(arriving);
}

function isTime(text = ''): boolean {
  return timeKey(text) !== undefined;
}

/** Reads `yyyyMMdd`, and as much of `HHmmss` and a fraction as follows. */
function anyStampKey(text: string): VersionKey | undefined {
  return STAMP_OF_ANY_LENGTH.test(text) ? stampKey(text.replace('.', '').padEnd(14, '0')) : undefined;
}
