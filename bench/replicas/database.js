import { execute } from '../../test/postgres/servers.js';
import { preloadIntoChildren } from '../peers/preload.js';
import { startPostgres } from '../peers/servers.js';

/** Lends a PostgreSQL with the same settings as beside the peers. */
export async function withServer(use) {
  preloadIntoChildren(process.env.SYNC_DELAY_MS);
  const server = await startPostgres();
  console.log(server.version);
  try {
    await use(server);
  } finally {
    await server.stop();
  }
}

const numberFrom = async (url, text) => Number((await execute(url, text))[0].number);

export const sizeOfTables = (url) =>
  numberFrom(url, 'select sum(pg_total_relation_size(relid)) as number from pg_stat_user_tables');

/** Leaves out the connection that asks. */
export const countConnections = (url) =>
  numberFrom(
    url,
    `select count(*) as number from pg_stat_activity
     where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()`,
  );
