import { randomUUID } from 'node:crypto';
import type { Clock } from '../../time/clock.js';
import { Database, type IntakeEntry, type NewEntry, type SharedStore, type Transaction } from '../shared.js';
import { MemorySharedStore } from './memory-shared-store.js';
import type { MemoryStoreOptions } from './memory-store.js';
import { type IntakeRow, SharedTables } from './shared-tables.js';

export interface MemoryTransaction extends Transaction {
  commit(): void;
  rollBack(): void;
}

/** The plainest database that replicas can share. They all have to be in this process. */
export class MemoryDatabase extends Database {
  readonly tables: SharedTables;
  readonly #storeId = randomUUID();
  readonly #options: MemoryStoreOptions;

  /** Leases go by this clock. `pageSize` bounds the pages of the intake too. */
  constructor(clock: Pick<Clock, 'now'>, options: Omit<MemoryStoreOptions, 'isOwn'> = {}) {
    super();
    this.tables = new SharedTables(() => clock.now());
    this.#options = options;
  }

  async join(profile: string): Promise<SharedStore> {
    const { tables } = this;
    const replica = `replica-${tables.next('replica')}`;
    tables.replicas.set(replica, { profile, renewedAt: tables.now(), answers: [] });
    tables.revision++;
    return new MemorySharedStore(tables, { replica, storeId: this.#storeId }, this.#options);
  }

  /** An entry with `isRaw` stands for a send from SQL. */
  async enqueue(
    transaction: Transaction,
    entries: (NewEntry & Partial<Pick<IntakeEntry, 'isRaw'>>)[],
  ): Promise<void> {
    await transaction.query(
      'insert',
      entries.map((entry) => this.tables.newIntakeRow(entry)),
    );
  }

  /** Starts a user's transaction. Its entries have their positions at once, and become visible when it commits. */
  begin(): MemoryTransaction {
    const rows: IntakeRow[] = [];
    return {
      query: (_text, values) => rows.push(...(values as IntakeRow[])),
      commit: () => this.tables.addToIntake(rows.splice(0)),
      rollBack: () => void rows.splice(0),
    };
  }
}
