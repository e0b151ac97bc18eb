import { quote } from '../../../model/errors.js';
import { JSON_DATE } from '../../../model/payload.js';
import { STEP_LENGTH } from '../../../model/work.js';
import { piecesOf, type Text } from '../../../xml/write-tree.js';
import { ANY_SIMPLE_TYPE, type ValueKind, valueKindOf } from '../schema/builtins.js';
import type { SimpleType } from '../schema/model.js';
import { ExactNumber, isObject, UnsafeInteger } from './parse.js';
import { invalidValue, itemOf, type Place } from './place.js';

/** Bytes in JSON: as Lastword stores them, or as a Buffer's `toJSON` gives them. */
type Bytes = { '#base64': string } | { type: 'Buffer'; data: unknown[] };

export const isBytes = (value: unknown): value is Bytes =>
  isObject(value) &&
  (typeof value['#base64'] === 'string' || (value.type === 'Buffer' && Array.isArray(value.data))) &&
  Object.keys(value).length === ('#base64' in value ? 1 : 2);

/** For each type that takes only part of a Date: a prefix, and the offsets of that part in the ISO text. */
const PARTS_OF_INSTANT: Record<string, [prefix: string, start: number, end: number]> = {
  date: ['', 0, 10],
  time: ['', 11, 24],
  gYear: ['', 0, 4],
  gYearMonth: ['', 0, 7],
  gMonth: ['--', 5, 7],
  gMonthDay: ['--', 5, 10],
  gDay: ['---', 8, 10],
};
/** Larger than any double's exponent. It bounds the zeros that a short number can expand to. */
const MAX_EXPONENT = 400;

/**
 * Formats a value for its type. A string is taken to be right already, unless JSON made it from a Date or the like.
 * A list's items are checked lazily as they are written, so `lenient` has to be passed in and cannot be applied by
 * catching.
 */
export function formatValue(
  value: unknown,
  type: SimpleType,
  place: Place | undefined,
  lenient = false,
): Text {
  const text = Array.isArray(value)
    ? formatList(value, type, place, lenient)
    : formatAtom(value, type.item ?? type, place);
  if (text !== undefined) return text;
  const wanted = type.builtin === 'anySimpleType' ? 'text, a number or a boolean' : `an xs:${type.builtin}`;
  const mayBeRounded = value instanceof UnsafeInteger && valueKindOf(type) === 'integer';
  const remedy = mayBeRounded ? '. JavaScript rounds numbers beyond 2^53, so give a bigint or a string' : '';
  throw invalidValue(describe(value), place, `, which takes ${wanted}${remedy}`);
}

export const isList = ({ item, members }: SimpleType): boolean =>
  item !== undefined || (members?.some(isList) ?? false);

export function describe(value: unknown): string {
  if (Array.isArray(value)) return 'an array';
  if (isObject(value)) return isBytes(value) ? 'bytes' : 'an object';
  if (value instanceof ExactNumber) return `the number ${quote(value.text)}`;
  return typeof value === 'string' ? 'text' : String(value);
}

function formatList(
  items: unknown[],
  type: SimpleType,
  place: Place | undefined,
  lenient: boolean,
): Text | undefined {
  if (type.members)
    return formatList(items, type.members.find(isList) ?? (type.members[0] as SimpleType), place, lenient);
  return type.builtin === 'anySimpleType' ? joined(items, type.item ?? type, place, lenient) : undefined;
}

function* joined(
  items: unknown[],
  type: SimpleType,
  place: Place | undefined,
  lenient: boolean,
): IterableIterator<string> {
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    const at = place && itemOf(place, index);
    if (Array.isArray(item) || (!lenient && typeof item === 'string' && /[ \t\r\n]|^$/.test(item)))
      throw invalidValue(describe(item), at, ' that is not one word, as an item of a list must be');
    const text = lenient
      ? (formatAtom(item, type, at) ?? formatValue(item, ANY_SIMPLE_TYPE, at))
      : formatValue(item, type, at);
    if (index > 0) yield ' ';
    yield* piecesOf(text);
  }
}

/** `undefined` if the type cannot hold it. */
function formatAtom(value: unknown, type: SimpleType, place: Place | undefined): Text | undefined {
  if (type.members?.length) return formatInUnion(value, type.members, place);
  if (type.builtin === 'duration')
    return typeof value === 'string' && !JSON_DATE.test(value) ? value : undefined;
  if (typeof value === 'string') return type.builtin === 'string' ? value : formatString(value, type);
  const kind = valueKindOf(type);
  if (typeof value === 'boolean') return kind === 'boolean' || kind === 'text' ? String(value) : undefined;
  if (typeof value === 'number') return formatNumber(String(value), kind, type);
  if (value instanceof UnsafeInteger && kind === 'integer') return undefined;
  if (value instanceof ExactNumber) return formatNumber(value.text, kind, type);
  if (!isBytes(value) || (kind !== 'binary' && kind !== 'text')) return undefined;
  return encodeBytes(value, type.builtin === 'hexBinary', place);
}

/** Text members are tried last, since they accept any value here while the service may allow only a few words. */
function formatInUnion(
  value: unknown,
  members: readonly SimpleType[],
  place: Place | undefined,
): Text | undefined {
  const isInstant = typeof value === 'string' && JSON_DATE.test(value);
  const rank = (member: SimpleType): number => {
    if (isInstant) return member.builtin === 'dateTime' ? 0 : valueKindOf(member) === 'time' ? 1 : 2;
    return Number(valueKindOf(member) === 'text');
  };
  for (const member of members.toSorted((a, b) => rank(a) - rank(b))) {
    const text = formatAtom(value, member, place);
    if (text !== undefined) return text;
  }
  return undefined;
}

function formatString(text: string, type: SimpleType): string | undefined {
  const part = PARTS_OF_INSTANT[type.builtin];
  if (JSON_DATE.test(text)) {
    if (part) return part[0] + text.slice(part[1], part[2]);
    return /time|text/.test(valueKindOf(type)) ? text : undefined;
  }
  const isNotFinite = text === 'NaN' || text === 'INF' || text === '-INF';
  return isNotFinite && !/float|text/.test(valueKindOf(type)) ? undefined : text;
}

function formatNumber(written: string, kind: ValueKind, { builtin }: SimpleType): string | undefined {
  if (kind === 'float' || (kind === 'integer' && /^\d+$/.test(written))) return written;
  const plain = withoutExponent(written);
  if (kind === 'text') return plain ?? written;
  if (kind === 'decimal') return plain;
  const whole = plain && /^(-?\d+)(\.0+)?$/.exec(plain)?.[1];
  if (kind === 'integer') return whole;
  if (kind === 'boolean') return whole === '0' || whole === '1' ? whole : undefined;
  return builtin === 'gYear' && whole?.length === 4 ? whole : undefined;
}

function withoutExponent(number: string): string | undefined {
  if (!/e/i.test(number)) return number;
  const [, sign, whole = '', fraction = '', exponent] = /^(-?)(\d+)\.?(\d*)e(.+)$/i.exec(number) ?? [];
  if (Math.abs(Number(exponent)) > MAX_EXPONENT) return undefined;
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(1 - point, 0)) + (whole + fraction).padEnd(point, '0');
  const [before, after] = [digits.slice(0, Math.max(point, 1)), digits.slice(Math.max(point, 1))];
  return `${sign}${before.replace(/^0+(?=\d)/, '')}${after && `.${after}`}`;
}

/** A multiple of 3 and of 4, so that each slice can be encoded or decoded by itself. */
const BYTES_SLICE = (STEP_LENGTH / 4) * 3;

function* encodeBytes(bytes: Bytes, isHex: boolean, place: Place | undefined): IterableIterator<string> {
  const source = '#base64' in bytes ? bytes['#base64'] : bytes.data;
  for (let at = 0; at < source.length; at += BYTES_SLICE) {
    const slice = source.slice(at, at + BYTES_SLICE);
    const buffer = typeof slice === 'string' ? Buffer.from(slice, 'base64') : Buffer.from(slice as number[]);
    const base64 = buffer.toString('base64');
    // Node silently skips what it cannot decode, so the result is compared with the input.
    if (typeof slice === 'string' ? slice !== base64 : slice.some((byte, index) => byte !== buffer[index]))
      throw invalidValue('bytes', place, ' that are not valid');
    yield isHex ? buffer.toString('hex').toUpperCase() : base64;
  }
}
