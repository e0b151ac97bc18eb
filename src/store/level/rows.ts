// Values are JSON arrays with the rarest fields last. Beside JSON objects, that halves both the bytes and
// the time. New fields go at the end.

/** What `JSON.parse` gives. The checksum vouches for its types. */
export type Row = ReturnType<typeof JSON.parse>;

/** Leaves off the absent fields at the end. */
export function trimmed(row: unknown[]): unknown[] {
  while (row.length > 0 && row[row.length - 1] === undefined) row.pop();
  return row;
}

/** JSON writes `undefined` in an array as `null`. */
export function revived(row: Row): Row {
  for (let index = 0; index < row.length; index++) row[index] ??= undefined;
  return row;
}
