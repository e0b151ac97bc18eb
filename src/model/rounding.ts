/** Whether a number is so long that other decimals of its length would have become the same double. */
export function mayBeRounded(value: number): boolean {
  const size = Math.abs(value);
  if (!(size <= Number.MAX_SAFE_INTEGER)) return true;
  if (Number.isInteger(size)) return false;
  const [mantissa = '', exponent] = size.toExponential().split('e');
  const places = mantissa.replace('.', '').length - 1 - Number(exponent);
  return isCoarse(value) || gapBetweenDoubles(value) > 10 ** -places;
}

/**
 * Whether a number has a fraction, yet is too large for a double to hold thousandths, as a `yyyyMMddHHmmss.fff`
 * stamp is.
 */
export function isCoarse(value: number): boolean {
  return !Number.isInteger(value) && gapBetweenDoubles(value) > 1e-3;
}

function gapBetweenDoubles(value: number): number {
  return 2 ** Math.floor(Math.log2(Math.abs(value))) * Number.EPSILON;
}

const SCIENTIFIC = /^-?\d\.\d+([eE]\+?)(\d+)$/;
/** From this exponent on, a spreadsheet shows and saves only the first six digits. */
const SPREADSHEET_EXPONENT = 11;

/** Whether text looks like a long integer that a double or a spreadsheet has rounded, such as `1.77521E+12`. */
export function looksRounded(text: string): boolean {
  const [, marker, exponent] = SCIENTIFIC.exec(text) ?? [];
  if (marker === 'E+' && Number(exponent) >= SPREADSHEET_EXPONENT) return true;
  return marker !== undefined && Math.abs(Number(text)) > Number.MAX_SAFE_INTEGER;
}
