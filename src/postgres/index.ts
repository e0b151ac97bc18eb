import { PostgresDatabase } from '../store/postgres/database.js';
import type { PostgresOptions } from '../store/postgres/target.js';

export type { PostgresOptions, PostgresPool } from '../store/postgres/target.js';
export type { Transaction } from '../store/shared.js';
export * from './adapters.js';

/** A store in PostgreSQL, for `openBroker` and `openInbox`. It connects only when one of them opens it. */
export function postgres(options: PostgresOptions): PostgresDatabase {
  return new PostgresDatabase(options);
}
