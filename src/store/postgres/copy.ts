import { LastwordError } from '../../model/errors.js';
import { plural } from '../../model/words.js';
import type { Source, Target } from '../copy/snapshot.js';
import { LEASE_MS } from '../shared.js';
import type { Connection, Connections } from './connections.js';
import { writeSnapshot } from './copy-in.js';
import { readSnapshot } from './copy-out.js';
import { inTransaction, READ_SNAPSHOT } from './copy-session.js';
import { PostgresDatabase } from './database.js';
import { inspect } from './migrate.js';
import type { PostgresOptions } from './options.js';
import { SCHEMA_VERSION } from './schema.js';

/** A store that no replica has open, and whose intake is empty. */
export function postgresSource(options: PostgresOptions): Source {
  const database = new PostgresDatabase(options);
  return (use) =>
    withConnections(database, async (connections) => {
      const { version } = await inspect(connections);
      if (version < SCHEMA_VERSION) throw notCurrent(connections, version);
      return inTransaction(connections, READ_SNAPSHOT, async (connection) => {
        const revision = await revisionAtRest(connections, connection);
        const { head, pages } = await readSnapshot(connection, connections.schema);
        return use({
          head,
          async *pages(detail) {
            yield* pages(detail);
            // Nothing can stop a replica or a trigger meanwhile, so the copy fails before it counts as whole.
            if ((await revisionAtRest(connections, connections)) !== revision) throw wasOpened(connections);
          },
        });
      });
    });
}

/** A schema that is missing, or has never held a message. It is filled in one transaction, for which replicas wait. */
export function postgresTarget(options: PostgresOptions): Target {
  const database = new PostgresDatabase(options);
  return (snapshot) =>
    withConnections(database, async (connections) => {
      const { schema } = connections;
      await connections.ensureSchema();
      // This comes before the lock too, which must not hold up a store that is in use.
      await refuseUsed(connections, connections);
      await inTransaction(connections, '', async (connection) => {
        await connection.query(`lock table ${schema}.meta, ${schema}.replicas`);
        await refuseUsed(connections, connection);
        await writeSnapshot(connection, schema, snapshot);
      });
    });
}

async function withConnections<Result>(
  database: PostgresDatabase,
  use: (connections: Connections) => Promise<Result>,
): Promise<Result> {
  const connections = database.connect();
  return use(connections).finally(() => connections.close());
}

type Usage = Record<'replicas' | 'intake' | 'seq' | 'revision', number> & { hasMarks: boolean };
type Queryable = Pick<Connection, 'query'>;

/** SQL for the number of replicas whose leases have not run out. */
const liveReplicas = (schema: string): string =>
  `(select count(*) from ${schema}.replicas where renewed_at > clock_timestamp() - interval '${LEASE_MS} ms')`;

/** Refuses a store that is open. */
async function usageOf({ name, schema }: Connections, through: Queryable): Promise<Usage> {
  const [usage] = (await through.query(
    `select seq, revision, ${liveReplicas(schema)} as replicas, (select count(*) from ${schema}.intake) as intake,
      exists (select from ${schema}.marks) as "hasMarks" from ${schema}.counters`,
  )) as [Usage];
  if (usage.replicas === 0) return usage;
  throw new LastwordError(
    'store_locked',
    `${name} is open in ${plural(usage.replicas, 'replica')}. Stop every one first. One that was killed counts for ${LEASE_MS / 1000} s.`,
  );
}

async function revisionAtRest(connections: Connections, through: Queryable): Promise<number> {
  const { intake, revision } = await usageOf(connections, through);
  if (intake === 0) return revision;
  throw new LastwordError(
    'copy_failed',
    `${connections.name} has ${plural(intake, 'message')} in its intake, which a copy would lack. ` +
      'Stop what sends, run a replica that has their destinations until it has taken them in, and copy again.',
  );
}

async function refuseUsed(connections: Connections, through: Queryable): Promise<void> {
  const { seq, intake, hasMarks } = await usageOf(connections, through);
  if (seq === 0 && intake === 0 && !hasMarks) return;
  throw new LastwordError(
    'copy_failed',
    `${connections.name} is not empty. Name a new schema for the copy, with --schema.`,
  );
}

function notCurrent({ name }: Connections, version: number): LastwordError {
  const problem =
    version === 0
      ? 'does not exist. Check the URL and --schema'
      : 'is from an earlier release. Open it once with this one';
  return new LastwordError('invalid_option', `${name} ${problem}.`);
}

function wasOpened({ name }: Connections): LastwordError {
  return new LastwordError(
    'store_locked',
    `${name} was opened while it was being copied. Stop every replica, and copy again.`,
  );
}
