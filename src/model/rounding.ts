/** Whether a number is so long that other decimals of its length would have become the same double. */
export function mayBeRounded(value: number): boolean {
  const size = Math.abs(value);
  if (!(size <= Number.MAX_SAFE_INTEGER)) return true;
  if (Number.isInteger(size)) return false;
  const [mantissa = '', exponent] = size.toExponential().split('e');
  const places = mantissa.replace('.', '').length - 1 - Number(exponent);
  const gapBetweenDoubles = 2 ** Math.floor(Math.log2(size)) * Number.EPSILON;
  // Rounding can leave a fraction that looks short, so there must be room for thousandths at least.
  return gapBetweenDoubles > 10 ** -Math.max(places, 3);
}

const SCIENTIFIC = /^-?\d\.\d+([eE]\+?)(\d+)$/;
/** From here on a spreadsheet shows, and saves, only the first six digits. */
const SPREADSHEET_EXPONENT = 11;

/** Whether text is what is left of a long integer after a double or a spreadsheet: `1.77521E+12`. */
export function looksRounded(text: string): boolean {
  const [, marker, exponent] = SCIENTIFIC.exec(text) ?? [];
  if (marker === 'E+' && Number(exponent) >= SPREADSHEET_EXPONENT) return true;
  return marker !== undefined && Math.abs(Number(text)) > Number.MAX_SAFE_INTEGER;
}
