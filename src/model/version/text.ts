import { isCoarse } from '../rounding.js';
import { invalidVersion, type VersionFormat } from './formats.js';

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
