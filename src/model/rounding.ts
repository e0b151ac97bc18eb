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
