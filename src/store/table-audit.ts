import { statSync } from 'node:fs';
import { join } from 'node:path';
import { damaged } from './failures.js';
import type { Table } from './tables.js';

/** Works through the tables that a store had before it was opened. */
export class TableAudit {
  readonly #folder: string;
  readonly #tables: AsyncIterator<Table>;

  constructor(folder: string, files: string[]) {
    this.#folder = folder;
    this.#tables = tablesAmong(folder, files);
  }

  /** Verifies tables until it has read `budgetBytes`. Returns false once there are no more. */
  async verify(budgetBytes: number): Promise<boolean> {
    for (let spentBytes = 0; spentBytes < budgetBytes; ) {
      const { done, value: table } = await this.#tables.next();
      if (done) return false;
      if (table.damage?.length !== 0)
        throw damaged(this.#folder, `its table ${table.file} fails its checksums`);
      spentBytes += table.bytes.length;
    }
    return true;
  }
}

/** A new store has no tables, and opens sooner without the code that reads them. */
async function* tablesAmong(folder: string, files: string[]): AsyncGenerator<Table> {
  if (!files.some((file) => file.endsWith('.ldb'))) return;
  const { verifiedTables } = await import('./tables.js');
  yield* verifiedTables(folder, files);
}

/** `listing` is LevelDB's own of its live tables, in which each line starts with a number and a size. */
export function tableOfWrongSize(folder: string, listing: string): string | undefined {
  for (const [, number = '', size] of listing.matchAll(/^ (\d+):(\d+)\[/gm)) {
    const file = `${number.padStart(6, '0')}.ldb`;
    const stats = statSync(join(folder, file), { throwIfNoEntry: false });
    if (stats && stats.size !== Number(size)) return file;
  }
  return undefined;
}
