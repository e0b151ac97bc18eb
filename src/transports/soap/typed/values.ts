import { quote } from '../../../model/errors.js';
import { valueKindOf } from '../schema/builtins.js';
import type { SimpleType } from '../schema/model.js';

/** Wider integers, and decimals, would lose digits in a number, and so stay text. */
const FITS_A_NUMBER = /^(unsigned)?(int|short|byte)$|^(float|double)$/i;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const NOT_IN = { hex: /[^\da-f]/i, base64: /[^\w+/=\s-]/ };
const SPECIAL = new Map([
  ['INF', Number.POSITIVE_INFINITY],
  ['+INF', Number.POSITIVE_INFINITY],
  ['-INF', Number.NEGATIVE_INFINITY],
  ['NaN', Number.NaN],
]);

export type ReadAs = 'boolean' | 'number' | 'Uint8Array' | 'string';

/** The JavaScript type of a value in a reply. */
export function readAs(type: SimpleType): ReadAs {
  if (FITS_A_NUMBER.test(type.builtin)) return 'number';
  const kind = valueKindOf(type);
  return kind === 'boolean' ? 'boolean' : kind === 'binary' ? 'Uint8Array' : 'string';
}

/** Returns `undefined` for an empty number or boolean, which is how services write a missing value. */
export function readValue(text: string, type: SimpleType, path: string): unknown {
  const { item, builtin } = type;
  if (item) return (text.match(/\S+/g) ?? []).map((each) => readValue(each, item, path));
  const kind = readAs(type);
  if (kind === 'string') return valueKindOf(type) === 'text' ? text : text.trim();
  const token = text.trim();
  const encoding = builtin === 'hexBinary' ? 'hex' : 'base64';
  if (kind === 'Uint8Array' && !NOT_IN[encoding].test(token)) return Buffer.from(token, encoding);
  if (token === '') return undefined;
  if (kind === 'boolean' && /^(true|false|0|1)$/i.test(token)) return /^[t1]/i.test(token);
  if (kind === 'number' && (NUMBER.test(token) || SPECIAL.has(token)))
    return SPECIAL.get(token) ?? Number(token);
  throw new SyntaxError(
    `The reply has ${quote(token)} at ${path}, which is no ${builtin}. payload() gives it as text.`,
  );
}
