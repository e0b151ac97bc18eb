import { PAGE } from '../copy/snapshot.js';
import type { Connection } from './connections.js';

export interface Selection {
  columns: string;
  /** An expression for roughly how many bytes a row has. */
  size: string;
  /** The table, with an order that has no ties. */
  from: string;
}

/**
 * All rows, in pages that are bounded in bytes. One cursor runs ahead with the rows' sizes, and tells how many to fetch
 * from the other. It needs a transaction with one snapshot, and only one can run in that at a time.
 */
export async function* rowsInPages<Row>(
  connection: Connection,
  { columns, size, from }: Selection,
): AsyncGenerator<Row[]> {
  await connection.query(`declare sizes no scroll cursor for select ${size} as size from ${from}`);
  await connection.query(`declare contents no scroll cursor for select ${columns} from ${from}`);
  const nextSizes = () => connection.query<{ size: number }>(`fetch ${PAGE.items} from sizes`);
  for (let sizes = await nextSizes(); sizes.length > 0; sizes = await nextSizes()) {
    let [count, bytes] = [0, 0];
    for (const row of sizes) {
      count++;
      bytes += row.size;
      if (bytes < PAGE.bytes && row !== sizes.at(-1)) continue;
      yield await connection.query<Row>(`fetch ${count} from contents`);
      [count, bytes] = [0, 0];
    }
  }
  await connection.query('close all');
}
