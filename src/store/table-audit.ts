import { damaged } from './failures.js';
import { type Table, verifiedTables } from './tables.js';

/** Works through the tables that a store had before it was opened. */
export class TableAudit {
  readonly #folder: string;
  readonly #tables: AsyncIterator<Table>;

  constructor(folder: string, files: string[]) {
    this.#folder = folder;
    this.#tables = verifiedTables(folder, files);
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
