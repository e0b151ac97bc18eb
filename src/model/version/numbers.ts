import {
  flatString,
  NUMBER,
  spellingOf,
  type VersionKey,
  withoutTrailingZeros,
  withSpelling,
} from './key.js';

const DECIMAL = /^([+-]?)(\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/i;

/** Added so that exponents are positive and of one width. */
const EXPONENT_BIAS = 5000;
const ZERO = `${NUMBER}1`;
const POSITIVE = `${NUMBER}2`;
const DIGITS_START = POSITIVE.length + String(EXPONENT_BIAS).length;

/** A date and a build number, `20260403.10`, is a release. Epoch seconds, which are longer, are not. */
export const MAX_RELEASE_DIGITS = 8;

export function numberKey(text: string): VersionKey | undefined {
  const [, sign, whole, fraction = '', exponent] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const key = valueKey(sign === '-', whole + fraction, whole.length + Number(exponent ?? 0));
  const hidesSpelling =
    exponent !== undefined || (fraction.endsWith('0') && integerDigits(key) <= MAX_RELEASE_DIGITS);
  return hidesSpelling ? withSpelling(key, text) : key;
}

/** Encodes the sign, the magnitude and the significant digits. For a negative number the last two sort in reverse. */
function valueKey(isNegative: boolean, digits: string, point: number): VersionKey {
  const start = digits.search(/[1-9]/);
  if (start < 0) return ZERO;
  const key = EXPONENT_BIAS + point - start + withoutTrailingZeros(digits.slice(start));
  return isNegative ? flatString(NUMBER, '0', complement(key), '~') : flatString(POSITIVE, key);
}

function complement(digits: string): string {
  return digits.replace(/\d/g, (digit) => String(9 - Number(digit)));
}

/** How many digits stand before the point. It is zero or less for any number below one. */
export function integerDigits(key: VersionKey): number {
  return key.startsWith(POSITIVE) ? Number(key.slice(POSITIVE.length, DIGITS_START)) - EXPONENT_BIAS : 0;
}

/** Whether the key is of a positive integer that was written without a point or an exponent. */
export function isPlainInteger(key: VersionKey): boolean {
  return key.length - DIGITS_START <= integerDigits(key) && key.startsWith(POSITIVE) && !spellingOf(key);
}

/**
 * Rebuilds a number's text from its key, exactly enough for the other readings. A negative number may give
 * `undefined`.
 */
export function numberText(key: VersionKey): string | undefined {
  const spelling = spellingOf(key);
  if (spelling !== undefined || !key.startsWith(POSITIVE)) return key === ZERO ? '0' : spelling;
  const [digits, point] = [key.slice(DIGITS_START), integerDigits(key)];
  if (point <= 0) return `0.${'0'.repeat(-point)}${digits}`;
  return digits.length <= point
    ? digits.padEnd(point, '0')
    : `${digits.slice(0, point)}.${digits.slice(point)}`;
}
