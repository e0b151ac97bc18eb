import type { InboxDatabase } from '../store/inbox.js';
import { PostgresDatabase } from '../store/postgres/database.js';
import type { PostgresOptions } from '../store/postgres/options.js';

export type { PostgresOptions, PostgresPool } from '../store/postgres/options.js';
export type { Transaction } from '../store/shared.js';
export * from './adapters.js';

/**
 * A store in PostgreSQL, for `openBroker` and `openInbox`. It connects only when one of them opens it. A broker keeps one
 * client of a given `pool`, so that it works even while the app holds all the others. Close the broker before the pool.
 */
export function postgres(options: PostgresOptions): InboxDatabase {
  return new PostgresDatabase(options);
}
