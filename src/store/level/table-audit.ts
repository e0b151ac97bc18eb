import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { LastwordError } from '../../model/errors.js';
import { damaged } from '../failures.js';
import { kinds } from './keys.js';
import type { TableEntry } from './manifest.js';
import type { Site } from './site.js';
import { verifyTable } from './tables.js';

/** So that opening does not slow as history grows, it waits for only this much of the tables that hold nothing else. */
const HISTORY_BYTES = 16 * 1024 * 1024;

/**
 * Damage can hide an entry. If that is a mark, an idempotency key, a schedule, an unsettled message or anything of an
 * inbox's, the wrong thing is sent or run. All of these but schedules sort before the records of messages.
 */
const decidesWhatIsSent = ({ firstKey, lastKey }: TableEntry): boolean =>
  firstKey < kinds.recordPage || (firstKey.charAt(0) <= kinds.schedule && kinds.schedule <= lastKey);

/** Works through the tables that a store had before it was opened. */
export class TableAudit {
  readonly #site: Site;
  /** The newest is last. */
  #waiting: [file: string, entry: TableEntry][];
  #steps: Promise<unknown> = Promise.resolve();

  constructor(site: Site, tables: Map<string, TableEntry> = new Map()) {
    this.#site = site;
    this.#waiting = [...tables].sort(([a], [b]) => Number.parseInt(a, 10) - Number.parseInt(b, 10));
  }

  /** Verifies what must be sound before the store is used. */
  async verifyForOpening(): Promise<void> {
    for (const [file, { size }] of this.#waiting) {
      // LevelDB reports one that is missing.
      const stats = statSync(join(this.#site.folder, file), { throwIfNoEntry: false });
      if (stats && stats.size !== size) throw this.#damage(file, 'is not the size that it was');
    }
    await this.verify(HISTORY_BYTES);
    for (const [file, entry] of this.#waiting) if (decidesWhatIsSent(entry)) await this.#verifyTable(file);
    this.#waiting = this.#waiting.filter(([, entry]) => !decidesWhatIsSent(entry));
  }

  /** Verifies tables until it has read `budgetBytes`. Returns false once there are no more. Damage fails every later call. */
  verify(budgetBytes: number): Promise<boolean> {
    const step = this.#steps.then(async () => {
      for (let spentBytes = 0; spentBytes < budgetBytes; ) {
        const next = this.#waiting.pop();
        if (!next) return false;
        await this.#verifyTable(next[0]);
        spentBytes += next[1].size;
      }
      return true;
    });
    this.#steps = step;
    return step;
  }

  async #verifyTable(file: string): Promise<void> {
    const { damage } = await verifyTable(join(this.#site.folder, file));
    if (damage?.length !== 0) throw this.#damage(file, 'fails its checksums');
  }

  #damage(file: string, finding: string): LastwordError {
    return damaged(this.#site.root, `its table ${file} ${finding}`);
  }
}
