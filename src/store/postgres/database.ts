import { type EffectContext, InboxDatabase, type InboxStore, type SharedInboxSettings } from '../inbox.js';
import type { NewEntry, SharedStore, Transaction } from '../shared.js';
import { Connections } from './connections.js';
import { openInboxStore } from './inbox-store.js';
import type { PostgresOptions } from './options.js';
import { ownBodyOf, sharedBodiesOf } from './shared-bodies.js';
import { PostgresStore } from './shared-store.js';
import { type Target, toTarget } from './target.js';
import { toColumn, toIdentifier } from './text.js';

/** A store in PostgreSQL. It holds no connection, and shows no password when it is logged. */
export class PostgresDatabase extends InboxDatabase {
  readonly #target: Target;
  readonly #enqueueSql: string;
  /** The same with shared bodies, which are the rows that have `holders`. */
  readonly #sharingSql: string;

  constructor(options: PostgresOptions) {
    super();
    this.#target = toTarget(options);
    const schema = toIdentifier(this.#target.schemaName);
    // Every client can pass one string, and none takes anything in this text for a placeholder of its own.
    const rows = 'json_to_recordset(cast(cast($1 as text) as json))';
    this.#enqueueSql = `insert into ${schema}.intake (id, destination, bucket, fields, body, shared_body)
      select id, destination, bucket, fields, decode(body, 'base64'), shared from ${rows}
      as given (id text, destination text, bucket integer, fields text, body text, shared text, holders integer)
      where holders is null`;
    this.#sharingSql = `with held as (insert into ${schema}.shared_bodies (id, holders, body)
      select id, holders, decode(body, 'base64') from ${rows} as given (id text, holders integer, body text)
      where holders is not null) ${this.#enqueueSql}`;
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
    const rows = entries.map(({ body, sharedBody, ...entry }) => ({
      ...entry,
      destination: toColumn(entry.destination),
      body: toBase64(ownBodyOf({ body, sharedBody })),
      shared: sharedBody,
    }));
    const shared = sharedBodiesOf(entries).map((row) => ({ ...row, body: toBase64(row.body) }));
    const sql = shared.length > 0 ? this.#sharingSql : this.#enqueueSql;
    await transaction.query(sql, [JSON.stringify([...rows, ...shared])]);
  }
}

function toBase64(bytes: Uint8Array | undefined): string | undefined {
  return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');
}
