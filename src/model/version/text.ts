import { isCoarse } from '../rounding.js';
import { invalidVersion, type VersionFormat } from './formats.js';

/**
 * A message's place in its entity's order. Space around it is trimmed. Without a `versionFormat` it is one of:
 *
 * - A number: `3`, `-1.5`, `10n ** 30n`, or as text `'007'`, `'+4'`, `'2.50'`, `'1e3'`.
 * - A time with an offset: a `Date`, `'2026-04-03 11:00:00.123456789+02:00'`, `'20260403T090000Z'`, or OData's
 *   `'/Date(1775206800000)/'`, which counts in UTC. An offset is `Z`, `+02`, `+0200` or `+02:00`, or after a time with
 *   colons also `UTC` or `GMT`. A fraction of a second follows a point or a comma.
 * - A time without an offset, which is compared as written: `'2026/04/03 09:00'`, `'20260403T090000'`, or
 *   `'2026-04-03'` for midnight.
 *
 * Any version is newer than none. Refused are a number that may have lost digits or looks rounded (`2 ** 53`,
 * `'1.77521E+12'`), a date with the day or month first, and a time that does not exist.
 */
export type Version = string | number | bigint | Date;

/** A version as it is stored and shown. Refuses a value whose text may not be what the sender meant. */
export function versionText(version: unknown, format?: VersionFormat): string {
  if (typeof version === 'string') {
    if (!version.isWellFormed()) throw invalidVersion(version, 'holds half of a surrogate pair');
    return version.trim();
  }
  if (version instanceof Date && !Number.isNaN(version.getTime())) return version.toISOString();
  if (typeof version !== 'bigint') checkNumber(version, format);
  if (format === 'hex' || format === 'text') {
    throw invalidVersion(
      version,
      `is a number, which versionFormat '${format}' would misread. Give it as text`,
    );
  }
  return String(version);
}

function checkNumber(version: unknown, format: VersionFormat | undefined): void {
  if (typeof version !== 'number' || !Number.isFinite(version)) {
    throw invalidVersion(version, 'is not a number, a bigint, a Date or text');
  }
  if (Math.abs(version) > Number.MAX_SAFE_INTEGER) {
    throw invalidVersion(
      version,
      'is beyond 2^53, where a number has lost digits. Give it as text or a bigint',
    );
  }
  // A clock's reading in seconds or milliseconds has a long fraction too, but it was a double from the start.
  if (isCoarse(version) && format !== 'decimal') {
    throw invalidVersion(
      version,
      'is too long for a number to hold, so it may have lost digits. Give it as text, ' +
        "or set versionFormat: 'decimal' if it is exact",
    );
  }
  if (format === 'dotted' && !Number.isInteger(version)) {
    throw invalidVersion(version, 'is a number, which cannot tell 1.10 from 1.1. Give it as text');
  }
}
