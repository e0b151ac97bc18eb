import { OLD_ID } from '../../model/id-pattern.js';

// The ids of formats 1 and 2 need no index, and the rows of those formats name a message by its id alone.
// Such an id is the arrival number in base 36, a hyphen and a random part.

/** `undefined` for an id of any other shape. */
export function arrivalInOldId(id: string): number | undefined {
  return OLD_ID.test(id) ? Number.parseInt(id, 36) : undefined;
}

/** Fills in the `arrival` of a decoded row that has only an old id. */
export function withArrival<Row extends { id?: string; arrival?: number } | undefined>(row: Row): Row {
  if (row?.id !== undefined) row.arrival ??= arrivalInOldId(row.id);
  return row;
}
