// Columns travel as arrays in PostgreSQL's binary form, which neither side has to escape or parse.

const OIDS = { boolean: 16, bytea: 17, bigint: 20, integer: 23, text: 25, float8: 701 };
const WIDTHS = { boolean: 1, bigint: 8, integer: 4, float8: 8 };
const LENGTH_BYTES = 4;
const NULL_LENGTH = -1;

interface Values {
  boolean: boolean;
  bytea: Uint8Array;
  bigint: number;
  integer: number;
  text: string;
  float8: number;
}

export type ElementType = keyof Values;
/** `undefined` is stored as null. */
export type Element<Type extends ElementType> = Values[Type] | undefined;

/** A copy of some values, to be joined with others into one array. */
export interface Elements {
  type: ElementType;
  count: number;
  bytes: Buffer;
}

export function toElements<Type extends ElementType>(type: Type, values: readonly Element<Type>[]): Elements {
  let size = values.length * LENGTH_BYTES;
  for (const value of values) if (value !== undefined) size += sizeOf(type, value);
  const bytes = Buffer.allocUnsafe(size);
  let offset = 0;
  for (const value of values) {
    const start = offset + LENGTH_BYTES;
    const length = value === undefined ? NULL_LENGTH : write(type, value, bytes, start);
    bytes.writeInt32BE(length, offset);
    offset = start + Math.max(length, 0);
  }
  return { type, count: values.length, bytes };
}

/** The parts have one type, and there is at least one. */
export function joinElements(parts: Elements[]): Buffer {
  const count = parts.reduce((sum, part) => sum + part.count, 0);
  // The number of dimensions, whether there may be nulls, the type, the length and the first subscript.
  const fields = [1, 1, OIDS[(parts[0] as Elements).type], count, 1];
  const header = Buffer.allocUnsafe(fields.length * LENGTH_BYTES);
  for (const [index, field] of fields.entries()) header.writeInt32BE(field, index * LENGTH_BYTES);
  return Buffer.concat([header, ...parts.map(({ bytes }) => bytes)]);
}

/** The value for a parameter of the type `type[]`. */
export const toArray = <Type extends ElementType>(type: Type, values: readonly Element<Type>[]): Buffer =>
  joinElements([toElements(type, values)]);

/** The same for one column of some rows. */
export function arrayOf<Type extends ElementType, Row>(
  type: Type,
  rows: readonly Row[],
  column: (row: Row) => Element<Type>,
): Buffer {
  return toArray(type, rows.map(column));
}

function sizeOf(type: ElementType, value: Values[ElementType]): number {
  if (type === 'text') return Buffer.byteLength(value as string);
  return type === 'bytea' ? (value as Uint8Array).length : WIDTHS[type];
}

/** Returns how many bytes it has written. */
function write(type: ElementType, value: Values[ElementType], bytes: Buffer, offset: number): number {
  if (type === 'text') return bytes.write(value as string, offset);
  if (type === 'bytea') bytes.set(value as Uint8Array, offset);
  else if (type === 'boolean') bytes[offset] = Number(value);
  else if (type === 'integer') bytes.writeInt32BE(value as number, offset);
  else if (type === 'float8') bytes.writeDoubleBE(value as number, offset);
  else bytes.writeBigInt64BE(BigInt(value as number), offset);
  return sizeOf(type, value);
}
