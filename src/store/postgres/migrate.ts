import { LastwordError } from '../../model/errors.js';
import { causeCodeOf } from './failures.js';
import { SCHEMA_VERSION, schemaSql } from './schema.js';

/** The first with `gen_random_uuid` built in. */
const OLDEST_SERVER = 13;
const UNDEFINED_TABLE = '42P01';

/** What is used of `Connections`. */
interface Reader {
  readonly name: string;
  readonly schema: string;
  read<Row>(text: string): Promise<Row[]>;
}

export interface Meta {
  version: number;
  storeId: string;
}

interface Server {
  release: number;
  encoding: string;
  isolation: string;
  isReadOnly: boolean;
}

const SERVER = `current_setting('server_version_num')::integer / 10000 as release,
  current_setting('server_encoding') as encoding,
  current_setting('transaction_isolation') as isolation,
  current_setting('transaction_read_only')::boolean as "isReadOnly"`;

/** A schema that is up to date costs one query, and needs no right to create anything. */
export async function ensureSchema(connections: Reader, schemaName: string): Promise<Meta> {
  const meta = await inspect(connections);
  if (meta.version === SCHEMA_VERSION) return meta;
  await connections.read(schemaSql(schemaName));
  return inspect(connections);
}

/** Refuses a server or a schema that this release cannot use. A schema that is missing or empty has version 0. */
export async function inspect(connections: Reader): Promise<Meta> {
  const { name, schema } = connections;
  const [row] = await connections
    .read<Server & Meta>(`select ${SERVER}, version, store_id as "storeId" from ${schema}.meta`)
    .catch((error) => {
      if (causeCodeOf(error) !== UNDEFINED_TABLE) throw error;
      return connections.read<Server & Meta>(`select ${SERVER}, 0 as version, '' as "storeId"`);
    });
  if (!row) throw new LastwordError('store_damaged', `${name} has an empty "meta" table. Restore a backup.`);
  const problem = problemOf(row);
  if (problem) throw new LastwordError('store_failed', `${name} cannot be used: ${problem}.`);
  const { version, storeId } = row;
  if (version <= SCHEMA_VERSION) return { version, storeId };
  throw new LastwordError(
    'store_too_new',
    `${name} has version ${version}, and this release of Lastword knows only up to ${SCHEMA_VERSION}. Upgrade Lastword.`,
  );
}

function problemOf({ release, encoding, isolation, isReadOnly }: Server): string | undefined {
  if (release < OLDEST_SERVER) return `the server is PostgreSQL ${release}. Use ${OLDEST_SERVER} or later`;
  if (encoding !== 'UTF8')
    return `the database's encoding is ${encoding}. Use one that was created with UTF8`;
  if (isReadOnly) return 'the server is a standby, or read-only for this role. Connect to the primary';
  if (isolation === 'read committed') return undefined;
  return (
    `transactions are "${isolation}" by default. Give the broker a role of its own, and run ` +
    `ALTER ROLE name SET default_transaction_isolation = 'read committed'`
  );
}
