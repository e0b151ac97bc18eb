import { type EffectContext, InboxDatabase, type InboxStore, type SharedInboxSettings } from '../inbox.js';
import type { NewEntry, SharedStore, Transaction } from '../shared.js';
import { Connections } from './connections.js';
import { openInboxStore } from './inbox-store.js';
import type { PostgresOptions } from './options.js';
import { PostgresStore } from './shared-store.js';
import { type Target, toTarget } from './target.js';
import { toColumn, toIdentifier } from './text.js';

/** A store in PostgreSQL. It holds no connection, and shows no password when it is logged. */
export class PostgresDatabase extends InboxDatabase {
  readonly #target: Target;
  readonly #enqueueSql: string;

  constructor(options: PostgresOptions) {
    super();
    this.#target = toTarget(options);
    // Every client can pass one string, and none takes anything in this text for a placeholder of its own.
    this.#enqueueSql = `insert into ${toIdentifier(this.#target.schemaName)}.intake (id, destination, bucket, fields, body)
      select id, destination, bucket, fields, decode(body, 'base64') from json_to_recordset(cast(cast($1 as text) as json))
      as given (id text, destination text, bucket integer, fields text, body text)`;
  }

  /** The caller closes them. */
  connect(): Connections {
    return new Connections(this.#target);
  }

  join(profile: string): Promise<SharedStore> {
    return PostgresStore.join(this.connect(), profile);
  }

  openInbox(settings: SharedInboxSettings): Promise<InboxStore<EffectContext>> {
    return openInboxStore(this.#target, settings);
  }

  async enqueue(transaction: Transaction, entries: NewEntry[]): Promise<void> {
    const rows = entries.map(({ destination, body, ...entry }) => ({
      ...entry,
      destination: toColumn(destination),
      body: Buffer.from(body.buffer, body.byteOffset, body.length).toString('base64'),
    }));
    await transaction.query(this.#enqueueSql, [JSON.stringify(rows)]);
  }
}
