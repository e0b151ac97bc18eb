import type { InboxDatabase } from '../store/inbox.js';
import { PostgresDatabase } from '../store/postgres/database.js';
import type { PostgresOptions } from '../store/postgres/options.js';

export type { PostgresOptions, PostgresPool } from '../store/postgres/options.js';
export type { Transaction } from '../store/shared.js';
export * from './adapters.js';

/** A store in PostgreSQL, for `openBroker` and `openInbox`. It connects only when one of them opens it. */
export function postgres(options: PostgresOptions): InboxDatabase {
  return new PostgresDatabase(options);
}
