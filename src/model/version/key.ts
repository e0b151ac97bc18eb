/**
 * A version as text that sorts in the version's order, so that no comparison goes through floating point.
 * Its first letter is its kind. No version at all is the empty string, which is older than any.
 *
 * Where the value does not tell how the version was written, as with `1.10`, the key ends with that spelling.
 * It has no part in the order, so keys are compared with `compareVersions`.
 */
export type VersionKey = string;

export const NUMBER = 'n';
export const INSTANT = 'i';
export const LOCAL_TIME = 'l';
export const DOTTED = 'd';
export const HEX = 'h';
export const TEXT = 't';
/** A stored version that the present format cannot read. It sorts after every other kind. */
export const UNREADABLE = '~';

const BEFORE_SPELLING = ' ';

export function compareVersions(a: VersionKey, b: VersionKey): number {
  const [first, second] = [withoutSpelling(a), withoutSpelling(b)];
  if (first === second) return 0;
  return first < second ? -1 : 1;
}

/** Stored versions can be of different kinds, or have no known order, once `versionFormat` has changed. */
export function areComparable(a: VersionKey, b: VersionKey): boolean {
  if (a === '' || b === '') return true;
  const kindAt = isReadable(a) ? 0 : UNREADABLE.length;
  return a[0] === b[0] && a[kindAt] !== undefined && a[kindAt] === b[kindAt];
}

export function isReadable(key: VersionKey): boolean {
  return !key.startsWith(UNREADABLE);
}

export function withSpelling(key: VersionKey, text: string): VersionKey {
  return flatString(key, BEFORE_SPELLING, text);
}

export function spellingOf(key: VersionKey): string | undefined {
  const at = spellingAt(key);
  return at < 0 ? undefined : key.slice(at + 1);
}

function withoutSpelling(key: VersionKey): VersionKey {
  const at = spellingAt(key);
  return at < 0 ? key : key.slice(0, at);
}

function spellingAt(key: VersionKey): number {
  return key[0] === TEXT ? -1 : key.indexOf(BEFORE_SPELLING);
}

export function withoutTrailingZeros(digits: string): string {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end);
}

/** `join` makes a flat string, where `+` makes a rope that would cost memory for every waiting message. */
export function flatString(...parts: string[]): string {
  return parts.join('');
}
